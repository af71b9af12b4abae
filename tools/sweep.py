#!/usr/bin/env python3
"""The differential sweep: export the catalogue's models with real releases, migrate them, and run the results.

    python3 tools/sweep.py target/release/progmig --producers 2.6.2 3.3.1-json --targets 2.4 2.2

A producer is a release, which saves `.pdmodel` files, or a 3.x release followed by `-json`. Exports and verdicts are
cached in ~/.cache/progmig-sweep, or in $PROGMIG_SWEEP_CACHE. Fails when any result is wrong.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Mapping

from harness.cases import Case
from harness.producers import Producer
from harness.results import publish
from harness.scoring import ENGINES, Outcome, Trial, Verdict, report, score_paddle_converter, score_progmig, tally
from runtime import DEVICE_TOOLS

COLUMNS = (Outcome.EQUAL, Outcome.REFUSED, Outcome.WRONG)
ROUTES = {
    "3.3.1-json": ["2.2", "2.3", "2.4", "2.5", "2.6", "3.0", "3.1", "3.2", *DEVICE_TOOLS],
    "3.3.1": ["2.4", "2.6", "3.0"],
    "3.0.0-json": ["2.4", "2.6", "3.3"],
    "3.0.0": ["2.2", "2.3", "2.4", "2.5"],
    "2.6.2": ["2.2", "2.3", "2.4", "2.5", "3.3", *DEVICE_TOOLS],
    "2.5.2": ["2.2", "2.4", "2.6", "3.3"],
    "2.4.2": ["2.6", "3.3"],
    "2.2.2": ["2.6", "3.3"],
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, nargs="?", help="without it, only export")
    parser.add_argument("--producers", nargs="+", default=["2.6.2", "3.0.0"])
    parser.add_argument("--targets", nargs="+", default=["2.2", "2.3", "2.4", "2.5"])
    parser.add_argument("--all", action="store_true", help="every producer and target that the manual lists")
    parser.add_argument("--only", default="", metavar="REGEX", help="the models whose names match")
    parser.add_argument("--engine", choices=ENGINES, default="executor")
    parser.add_argument("--peer", action="store_true", help="also score Paddle's own legacy converter")
    parser.add_argument("--skipped", action="store_true", help="list the models that a producer cannot save and run")
    parser.add_argument("--jobs", type=int, default=1, help="runtime processes")
    return parser.parse_args()


def ops_in(cases: list[Case]) -> set[str]:
    return {op for case in cases for op in case.facts["ops"]}


def counts(verdicts: Mapping[Case, Verdict]) -> list[object]:
    return [tally(verdicts)[outcome] for outcome in COLUMNS]


def main() -> int:
    options = parse_options()
    routes = ROUTES if options.all else dict.fromkeys(options.producers, options.targets)
    ours: list[list[object]] = []
    theirs: list[list[object]] = []
    wrong = 0
    for name, targets in routes.items():
        producer = Producer(name)
        cases, skipped = producer.export(options.only, options.jobs)
        for model, reason in skipped.items() if options.skipped else ():
            print(f"skipped {model}: {reason}")
        print(f"{name}: {len(cases)} models with {len(ops_in(cases))} distinct ops, {len(skipped)} skipped")
        if not cases:
            sys.exit(f"{name} exported no model")
        for target in targets if options.binary else ():
            trial = Trial(target, options.engine, processes=options.jobs)
            verdicts = score_progmig(options.binary.resolve(), cases, trial)
            report(f"{name} to {target}", verdicts)
            wrong += tally(verdicts)[Outcome.WRONG]
            ours.append([name, target, len(cases), *counts(verdicts)])
            if options.peer and not producer.saves_json and producer.release.name >= "2.6":
                theirs.append(
                    [name, target, len(cases), *counts(score_paddle_converter(producer.release, cases, trial))]
                )
    columns = ["Producer", "Target", "Models", *(outcome.value.title() for outcome in COLUMNS)]
    for table, rows in (("sweep", ours), ("converter", theirs)):
        if rows:
            print(f"\n{table}")
            publish(table, columns, rows, keys=2)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
