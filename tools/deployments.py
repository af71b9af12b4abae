#!/usr/bin/env python3
"""Migrate whole programs, and run them as people deploy them.

    python3 tools/deployments.py target/release/progmig networks
    python3 tools/deployments.py target/release/progmig composed --seeds 2 3 --on 2.4:executor 3.3:default

Exports and verdicts are cached as those of the sweep are. Fails when any result is wrong.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness import corpus
from harness.results import publish
from harness.scoring import RUN_AS, Outcome, Trial, report, score_progmig, tally
from runtime import DEVICE_TOOLS

COLUMNS = (Outcome.EQUAL, Outcome.REFUSED, Outcome.WRONG)
DEPLOYMENTS = {
    "networks": [
        *(f"{release}:default" for release in ("2.2", "2.4", "2.6", "3.0", "3.3")),
        "3.3:new_ir",
        "2.4:jit_load",
        "2.6:jit_load",
        *(f"{tool}:tool" for tool in DEVICE_TOOLS),
    ],
    "composed": ["2.4:executor", "2.6:default", "3.3:default"],
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("corpus", choices=DEPLOYMENTS)
    parser.add_argument("--on", nargs="+", metavar="TARGET:ENGINE", help=f"the engines are {', '.join(RUN_AS)}")
    parser.add_argument("--only", default="", metavar="REGEX", help="the networks whose names match")
    parser.add_argument("--seeds", nargs="+", type=int, default=[1], help="of the composed programs")
    parser.add_argument("--jobs", type=int, default=1, help="runtime processes")
    options = parser.parse_args()
    is_networks = options.corpus == "networks"
    cases = corpus.networks(options.only, options.jobs) if is_networks else corpus.composed(options.seeds, options.jobs)
    if not cases:
        parser.error("no program matches")

    rows, wrong = [], 0
    for deployment in options.on or DEPLOYMENTS[options.corpus]:
        target, _, engine = deployment.partition(":")
        if engine not in RUN_AS:
            parser.error(f"`{deployment}` names no engine")
        verdicts = score_progmig(options.binary.resolve(), cases, Trial(target, engine, processes=options.jobs))
        report(deployment, verdicts)
        counts = tally(verdicts)
        wrong += counts[Outcome.WRONG]
        rows.append([target, RUN_AS[engine], len(cases), *(counts[outcome] for outcome in COLUMNS)])
    publish(options.corpus, ["Target", "Run as", "Models", *(it.value.title() for it in COLUMNS)], rows, keys=2)
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
