#!/usr/bin/env python3
"""Hold docs/errors.md against the real runtimes: each message must be printed, and its command must cure it.

    python3 tools/check_errors.py target/release/progmig [--targets 2.4 ...]

A comment in each row names the engine, and the case in tests/cases. The runtime is the target of the row's command.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import runtime
from harness import referee
from harness.cases import Case

CHECKOUT = Path(__file__).resolve().parent.parent
ROW = re.compile(r"\| (`+)(.+?)\1 \| .+ \| `progmig (--to (\S+) .+)` <!-- (\w+) (\S+) --> \|")


@dataclass(frozen=True)
class Entry:
    message: str
    arguments: str
    target: str
    engine: str
    case: Case

    def is_in(self, printed: str) -> bool:
        parts = (re.escape(part.strip()) for part in self.message.split("…"))
        return re.search(".*".join(parts), printed, re.DOTALL) is not None

    def cured(self, binary: Path, folder: str) -> Path:
        words = [str(self.case.program) if word == "MODEL" else word for word in self.arguments.split()]
        done = subprocess.run([binary, *words], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{self.message}: {done.stderr}")
        return Case(Path(folder, "out")).program


def entries() -> list[Entry]:
    found = []
    for line in (CHECKOUT / "docs/errors.md").read_text(encoding="utf-8").splitlines():
        if line.startswith("| `"):
            row = ROW.fullmatch(line) or sys.exit(f"cannot read this row: {line}")
            found.append(Entry(row[2], row[3], row[4], row[5], Case(CHECKOUT / "tests/cases" / row[6])))
    return found


def faults(target: str, is_json: bool, programs: list[tuple[Entry, Path]]) -> list[str]:
    jobs = [[it.engine, str(it.case.folder), str(file)] for it, cured in programs for file in (it.case.program, cured)]
    printed = referee.run_jobs(runtime.find(target), "harness.complaints", jobs, pir=is_json)
    found = []
    for (entry, _), before, after in zip(programs, printed[::2], printed[1::2]):
        found += [] if entry.is_in(before) else [f"{target} does not say `{entry.message}`, but: {before[-500:]}"]
        found += [f"`{entry.message}` is not cured on {target}: {after[-500:]}"] if after else []
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--targets", nargs="+", metavar="TARGET", help="by default all that the page names")
    args = parser.parse_args()
    chosen = [entry for entry in entries() if not args.targets or entry.target in args.targets]
    with tempfile.TemporaryDirectory() as scratch:
        groups = defaultdict(list)
        for entry in chosen:
            cured = entry.cured(args.binary.resolve(), tempfile.mkdtemp(dir=scratch))
            groups[entry.target, cured.suffix == ".json"].append((entry, cured))
        found = [fault for (target, is_json), programs in groups.items() for fault in faults(target, is_json, programs)]
    print(*found, f"{len(chosen)} messages, {len(found)} faults", sep="\n")
    sys.exit(bool(found or not chosen))


if __name__ == "__main__":
    main()
