#!/usr/bin/env python3
"""Hold what progmig infers of each tensor against the tensors of real runs.

    cargo build --release --bins --examples
    python3 tools/conformance_facts.py target/release [--cases FOLDER...] [--releases 2.4 2.6]

A .pdmodel runs on the release that exported it. A JSON program has no ProgramDesc that Paddle 3 wrote, so the facts of
its lowered form are held against a run of its migration to 2.6, in which the variables keep their names.
Fails on any false fact, and when a program stops before its end, which leaves facts unchecked.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import runtime
from harness import referee
from harness.cases import Case, find_cases

FROZEN_CASES = Path(__file__).resolve().parent.parent / "tests/cases"


def release_of(case: Case) -> str:
    return "2.6" if case.program.suffix == ".json" else ".".join(case.facts["producer"].split(".")[:2])


def prepare(build: Path, case: Case, stem: Path) -> list[str] | None:
    """The job for the runtime, unless progmig refuses to convert the case."""
    program, facts = case.program, stem.with_suffix(".facts")
    if program.suffix == ".json":
        program = stem.with_suffix(".pdmodel")
        command = [str(build / "progmig"), "--to", "2.6", str(case.program), "-o", str(program)]
        if subprocess.run(command, capture_output=True).returncode == 1:
            return None
    facts.write_bytes(subprocess.check_output([build / "examples/facts", case.program]))
    return [str(case.folder), str(program), str(facts), str(stem.with_suffix(".result"))]


def knowledge(fact: dict[str, Any]) -> dict[str, bool]:
    shape = fact["shape"]
    return {
        "dtype": fact["dtype"] is not None,
        "rank": shape is not None,
        "every size fixed or symbolic": shape is not None and None not in shape,
        "every size fixed": shape is not None and all(isinstance(size, int) for size in shape),
        "elements": fact["elements"] is not None,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("build", type=Path, help="the folder with progmig and examples/facts")
    parser.add_argument("--cases", nargs="+", type=Path, default=[FROZEN_CASES], metavar="FOLDER")
    parser.add_argument("--releases", nargs="+", metavar="RELEASE", help="leave out the cases that need another")
    options = parser.parse_args()
    by_release = defaultdict(list)
    for case in find_cases(options.cases):
        if reason := case.facts.get("facts_unchecked"):
            print(f"left out {case.name}: {reason}")
        elif case.input_sets() and (not options.releases or release_of(case) in options.releases):
            by_release[release_of(case)].append(case)
    if not by_release:
        parser.error("no case found")

    counts: Counter[str] = Counter()
    known: Counter[str] = Counter()
    for release, cases in sorted(by_release.items()):
        with tempfile.TemporaryDirectory() as scratch:
            prepared = (prepare(options.build, case, Path(scratch, str(number))) for number, case in enumerate(cases))
            jobs = [job for job in prepared if job]
            counts["refused"] += len(cases) - len(jobs)
            for job, error in zip(jobs, referee.run_jobs(runtime.find(release), "harness.observe", jobs, pir=False)):
                name, seen = "/".join(Path(job[0]).parts[-2:]), Path(job[3])
                if error:
                    print(f"stopped {name}: {error}")
                    counts["stopped"] += 1
                result = json.loads(seen.read_text()) if seen.exists() else {"false": [], "values": []}
                for fault in result["false"][:3]:
                    print(f"false   {name}: {fault}")
                counts.update({"programs": 1, "values": len(result["values"]), "false facts": len(result["false"])})
                for fact in result["values"]:
                    known.update(what for what, is_known in knowledge(fact).items() if is_known)
    print(", ".join(f"{counts[what]} {what}" for what in ("programs", "values", "false facts", "stopped", "refused")))
    print("known: " + ", ".join(f"{what} {count / counts['values']:.2%}" for what, count in known.items()))
    return int(counts["false facts"] + counts["stopped"] > 0)


if __name__ == "__main__":
    sys.exit(main())
