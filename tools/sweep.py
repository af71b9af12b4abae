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
from harness.scoring import (
    ENGINES,
    RUN_AS,
    Outcome,
    Trial,
    Verdict,
    report,
    score_paddle_converter,
    score_progmig,
    tally,
)
from runtime import DEVICE_TOOLS

COLUMNS = (Outcome.EQUAL, Outcome.REFUSED, Outcome.WRONG)
TOOLS = [f"{tool}:tool" for tool in DEVICE_TOOLS]
# A target without an engine is run on the one that `--engine` names.
ROUTES = {
    "3.3.1-json": [
        "2.2",
        "2.3",
        "2.4",
        "2.5",
        "2.6:default",
        "2.6:jit_load",
        "3.0",
        "3.3:default",
        "3.3:new_ir",
        *TOOLS,
    ],
    "3.0.0-json": ["2.4", "3.3"],
    "2.6.2": ["2.2", "2.4", "2.6:default", "2.6:jit_load", "3.3:default", "3.3:new_ir", *TOOLS],
    "2.4.2": ["2.6:default", "3.3:new_ir"],
    "2.2.2": ["3.3"],
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path, nargs="?", help="without it, only export")
    parser.add_argument("--producers", nargs="+", default=["2.6.2", "3.0.0"])
    parser.add_argument("--targets", nargs="+", default=["2.2", "2.3", "2.4", "2.5"], metavar="TARGET[:ENGINE]")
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
        for route in targets if options.binary else ():
            target, _, engine = route.partition(":")
            trial = Trial(target, engine or options.engine, processes=options.jobs)
            verdicts = score_progmig(options.binary.resolve(), cases, trial)
            report(f"{name} to {route}", verdicts)
            wrong += tally(verdicts)[Outcome.WRONG]
            ours.append([name, target, RUN_AS[trial.engine], len(cases), *counts(verdicts)])
            if options.peer and not producer.saves_json and producer.release.name >= "2.6":
                verdicts = score_paddle_converter(producer.release, cases, trial)
                theirs.append([name, target, RUN_AS[trial.engine], len(cases), *counts(verdicts)])
    columns = ["Producer", "Target", "Run as", "Models", *(outcome.value.title() for outcome in COLUMNS)]
    for table, rows in (("sweep", ours), ("converter", theirs)):
        if rows:
            print(f"\n{table}")
            publish(table, columns, rows, keys=3)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
