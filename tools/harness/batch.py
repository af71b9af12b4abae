"""Serve many jobs from one runtime process, surviving the crashes of old releases.

Jobs are JSON lines on stdin. Each gets one JSON string on stdout: empty for success, or what went wrong.
The caller imports its heavy modules first, so that a replacement child costs only a fork.
"""

from __future__ import annotations

import json
import os
import re
import signal
import sys
import tempfile
from typing import IO, Any, Callable

SECONDS_PER_JOB = 120
JOBS_PER_CHILD = 100  # Paddle keeps every program it has run

Handler = Callable[[Any], str]


def serve(handle: Handler, retry_failures: bool = True, jobs_per_child: int = JOBS_PER_CHILD) -> None:
    """With `retry_failures`, a failure counts only in a fresh child: an earlier job may have damaged this one."""
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    jobs = [json.loads(line) for line in sys.stdin]
    done = 0
    while done < len(jobs):
        results = _run_child(handle, jobs[done : done + jobs_per_child], stop_on_failure=retry_failures)
        if retry_failures and len(results) > 1 and results[-1]:
            results.pop()
        answers.writelines(json.dumps(result) + "\n" for result in results)
        answers.flush()
        done += len(results)


def _run_child(handle: Handler, jobs: list[Any], stop_on_failure: bool) -> list[str]:
    """The results of the first jobs: at least one, and up to the one that ended the child."""
    with tempfile.TemporaryFile("w+") as report, tempfile.TemporaryFile("w+", encoding="latin-1") as log:
        child = os.fork()
        if not child:
            try:
                _work(handle, jobs, stop_on_failure, report, log)
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitpid(child, 0)[1]
        report.seek(0)
        results = [str(json.loads(line)) for line in report]
        if status and len(results) < len(jobs):
            log.seek(0)
            results.append(f"dies (status {status}): " + " ".join(log.read().split())[-160:])
        return results


def _work(handle: Handler, jobs: list[Any], stop_on_failure: bool, report: IO[str], log: IO[str]) -> None:
    for stream in (1, 2):
        os.dup2(log.fileno(), stream)
    for job in jobs:
        signal.alarm(SECONDS_PER_JOB)
        try:
            result = handle(job)
        except Exception as error:
            result = "fails: " + _cause(error)
        print(json.dumps(result), file=report, flush=True)
        if result and stop_on_failure:
            return


def _cause(error: Exception) -> str:
    """The line that matters in one of Paddle's page-long messages."""
    lines = re.findall(r"^\s*(\(\w+\) .*|\w+Error: .*)$", str(error), re.MULTILINE)
    operator = re.findall(r"\[operator < \S+ > error\]", str(error))
    return " ".join([*operator[:1], *(lines[-1] if lines else repr(error)).split()])[:240]
