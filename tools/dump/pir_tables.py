#!/usr/bin/env python3
"""Write tables/pir/ from the real Paddle 3 releases. Needs g++ and nm.

    PYTHONPATH=tools python3 -m dump.pir_tables

An op gets a row in lowering.tsv when one of the cases holds it. docs/json.md describes both tables.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness.cases import find_cases
from pir_tables import lowering, signatures

ROOT = Path(__file__).resolve().parents[2]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", nargs="+", type=Path, default=[ROOT / "tests/cases/json"], metavar="FOLDER")
    cases = [case for case in find_cases(parser.parse_args().cases) if case.program.suffix == ".json"]
    releases = [signatures.probe(name) for name in signatures.RELEASES]
    signed = {op.rstrip("_") for release in releases for op in release.ops}
    joiner, rows, faults = lowering.Joiner(releases, ROOT / "tables/paddle"), [], []
    for op in sorted(signed & {op.rstrip("_") for case in cases for op in case.facts["ops"]}):
        try:
            rows.append(joiner.row(op))
        except ValueError as fault:
            faults.append(f"{fault}: settle it in tools/pir_tables/exceptions.py")
    (ROOT / "tables/pir/signatures.tsv").write_text("\n".join([signatures.HEADER, *signatures.rows(releases), ""]))
    (ROOT / "tables/pir/lowering.tsv").write_text("\n".join([lowering.HEADER, *rows, ""]))
    print(*faults, f"{len(rows)} ops can be lowered", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
