#!/usr/bin/env python3
"""Write tables/pir/ from the real Paddle 3 releases. Needs g++ and nm.

    PYTHONPATH=tools python3 -m dump.pir_tables

An op gets a row in lowering.tsv when one of the cases holds it. docs/architecture.md describes the tables.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from harness.cases import find_cases
from pir_tables import embedded, lowering, signatures

ROOT = Path(__file__).resolve().parents[2]
CASES = [ROOT / "tests/cases/json", ROOT / "tests/cases/quantised"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", nargs="+", type=Path, default=CASES, metavar="FOLDER")
    cases = [case for case in find_cases(parser.parse_args().cases) if case.program.suffix == ".json"]
    releases = [signatures.probe(name) for name in signatures.RELEASES]
    signed = {op.rstrip("_") for release in releases for op in release.ops}
    joiner, rows, faults = lowering.Joiner(releases, ROOT / "tables/paddle"), [], []
    for op in sorted(signed & {op.rstrip("_") for case in cases for op in case.facts["ops"]}):
        try:
            rows.append(joiner.row(op))
        except ValueError as fault:
            faults.append(f"{fault}: settle it in tools/pir_tables/exceptions.py")
    beta = signatures.departures(signatures.probe(signatures.BETA), releases[0])
    tables = {
        "signatures": [signatures.HEADER, *signatures.rows([beta, *releases])],
        "lowering": [lowering.HEADER, *rows],
        "patches": [embedded.PATCHES_HEADER, *embedded.patch_rows(releases)],
        "others": [embedded.OTHERS_HEADER, *embedded.other_rows(releases)],
    }
    for name, lines in tables.items():
        (ROOT / f"tables/pir/{name}.tsv").write_text("\n".join([*lines, ""]))
    print(*faults, f"{len(rows)} ops can be lowered", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
