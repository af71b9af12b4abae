#!/usr/bin/env python3
"""Migrate frozen cases with a progmig binary and run the results on the real releases.

    python3 tools/conformance.py target/release/progmig --targets 2.4 2.6

Fails when a result is wrong, or when a case that is proven for the target is refused.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness.cases import find_cases
from harness.scoring import ENGINES, Outcome, Trial, report, score_progmig, tally

FROZEN_CASES = Path(__file__).resolve().parent.parent / "tests/cases"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--targets", nargs="+", default=["2.4", "2.6"], metavar="TARGET")
    parser.add_argument("--cases", nargs="+", type=Path, default=[FROZEN_CASES], metavar="FOLDER")
    parser.add_argument("--engine", choices=ENGINES, default="executor")
    parser.add_argument("--run-on", metavar="RELEASE", help="run on this release instead of the target")
    parser.add_argument("--proven", action="store_true", help="only the cases that list the target as proven")
    parser.add_argument("--jobs", type=int, default=1, help="runtime processes")
    options = parser.parse_args()
    cases = find_cases(options.cases)
    if not cases:
        parser.error("no case.json found")

    failures = 0
    for target in options.targets:
        trial = Trial(target, options.engine, options.run_on, options.jobs)
        chosen = [case for case in cases if not options.proven or target in case.facts.get("proven", [])]
        chosen = [case for case in chosen if not target.startswith(tuple(case.facts.get("outside", [])))]
        verdicts = score_progmig(options.binary.resolve(), chosen, trial)
        report(target, verdicts)
        counts = tally(verdicts)
        failures += counts[Outcome.WRONG] + counts[Outcome.MISSED]
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
