"""Inside a runtime: run programs as `judge` does, and answer with all that was printed by each that fails."""

from __future__ import annotations

import importlib
import importlib.util
import os
import signal
import tempfile
import traceback

from harness import batch
from harness.devices import TOOLS
from harness.engines import ENGINES
from harness.judge import judge


def complaint(job: list[str]) -> str:
    """The job gets a process of its own, since many of the messages are last words."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        child = os.fork()
        if not child:
            for stream in (1, 2):
                os.dup2(log.fileno(), stream)
            signal.alarm(batch.SECONDS_PER_JOB // 4)
            try:
                problem = judge(job)
            except Exception:
                problem = traceback.format_exc()
            print(problem, flush=True)
            os._exit(bool(problem))
        status = os.waitpid(child, 0)[1]
        log.seek(0)
        return f"{log.read()} (status {status})" if status else ""


if __name__ == "__main__":
    tools = (tool for package, tool in TOOLS.items() if importlib.util.find_spec(package))
    ENGINES["tool"], modules = next(tools, (ENGINES["default"], ["paddle"]))
    for module in modules:
        importlib.import_module(module)
    batch.serve(complaint, retry_failures=False)
