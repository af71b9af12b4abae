"""Hand jobs to a real runtime, and remember what it said of each program."""

from __future__ import annotations

import hashlib
import json
import os
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any, Mapping, Sequence

from harness.cases import Case
from runtime import Runtime

CACHE = Path(os.environ.get("PROGMIG_SWEEP_CACHE", Path.home() / ".cache/progmig-sweep"))
_JUDGE_SOURCE = b"".join(Path(__file__).with_name(name).read_bytes() for name in ("judge.py", "engines.py"))


def run_jobs(runtime: Runtime, module: str, jobs: Sequence[Any], pir: bool, processes: int = 1) -> list[str]:
    """Give `jobs` to a module that calls `batch.serve`, and return its answers in order."""

    def run_share(share: Sequence[Any]) -> list[str]:
        lines = "".join(json.dumps(job) + "\n" for job in share)
        command, environment = runtime.command("-m", module), runtime.environment(pir)
        done = subprocess.run(command, env=environment, input=lines, capture_output=True, text=True, errors="replace")
        answers = [json.loads(line) for line in done.stdout.splitlines()]
        if done.returncode or len(answers) != len(share):
            raise SystemExit(f"{done.stderr}\n{module} did not finish on {runtime.name}")
        return answers

    size = max(1, -(-len(jobs) // processes))
    with ThreadPoolExecutor(processes) as pool:
        shares = pool.map(run_share, (jobs[start : start + size] for start in range(0, len(jobs), size)))
        return [answer for share in shares for answer in share]


def judge(runtime: Runtime, engine: str, programs: Mapping[Case, Path], processes: int = 1) -> dict[Case, str]:
    """For each case, how its program's outputs differ from the expected ones; empty when they are equal."""
    setting = hashlib.sha256(f"{runtime.name} {engine}".encode() + _JUDGE_SOURCE).digest()
    keys = {case: hashlib.sha256(setting + case.digest + path.read_bytes()).digest() for case, path in programs.items()}
    CACHE.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(CACHE / "verdicts.sqlite", timeout=60)) as verdicts:
        verdicts.execute("CREATE TABLE IF NOT EXISTS verdicts (key BLOB PRIMARY KEY, problem TEXT)")
        problems = {
            case: str(problem)
            for case, key in keys.items()
            for (problem,) in verdicts.execute("SELECT problem FROM verdicts WHERE key = ?", (key,))
        }
        for pir in (False, True):
            cases = [
                case for case, path in programs.items() if case not in problems and (path.suffix == ".json") == pir
            ]
            jobs = [[engine, str(case.folder), str(programs[case])] for case in cases]
            module = "harness.judge" if runtime.is_paddle else "harness.devices"
            problems.update(zip(cases, run_jobs(runtime, module, jobs, pir, processes)))
            # A death may be the machine's doing (a timeout, no memory), so it is never remembered.
            lasting = [(keys[case], problems[case]) for case in cases if not problems[case].startswith("dies")]
            with verdicts:
                verdicts.executemany("REPLACE INTO verdicts VALUES (?, ?)", lasting)
    return problems
