"""Inside a runtime: time two cases' programs by turns on a predictor with no settings, or on its tool.

A job is [case, program, other case, other program]. Its answer is the ratio of the two median CPU times, as text.
"""

from __future__ import annotations

import importlib.util
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from harness import batch, devices
from harness.cases import Case
from harness.engines import ENGINES, Runner

ROUNDS = 16


def load(case: Case, program: Path, folder: Path) -> Runner:
    folder.mkdir()
    staged = Path(shutil.copy(program, folder / f"model{program.suffix}"))
    staged.with_suffix(".pdiparams").symlink_to(case.weights)
    return ENGINES["default"](staged)


def race(job: list[str]) -> str:
    cases, programs = [Case(Path(it)) for it in job[::2]], [Path(it) for it in job[1::2]]
    inputs = [dict(np.load(case.input_sets()[-1][0])) for case in cases]
    seconds: list[list[float]] = [[], []]
    with tempfile.TemporaryDirectory() as scratch:
        runners = [load(cases[side], programs[side], Path(scratch, str(side))) for side in (0, 1)]
        # Each goes first in turn. Its first run is not timed, since the other has emptied the caches.
        for side in (0, 1, 1, 0) * (ROUNDS // 2):
            runners[side](inputs[side])
            start = time.process_time()
            runners[side](inputs[side])
            seconds[side].append(time.process_time() - start)
    return str(statistics.median(seconds[0]) / statistics.median(seconds[1]))


if __name__ == "__main__":
    if any(map(importlib.util.find_spec, devices.TOOLS)):
        devices.install()
    else:
        import paddle  # noqa: F401 (once, before the forks)
    batch.serve(race, retry_failures=False, jobs_per_child=1)
