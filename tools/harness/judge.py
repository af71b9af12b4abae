"""Inside a runtime: run programs and compare their outputs with their cases'. A job is [engine, case, program]."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from harness import batch
from harness.cases import Case
from harness.engines import ENGINES


def agrees(actual: Any, expected: Any, tolerance: float | None) -> Any:
    """Elementwise. A tolerance of 0 tells the zeros apart; without one, rounding may differ."""
    if expected.dtype.kind == "c":
        return agrees(actual.real, expected.real, tolerance) & agrees(actual.imag, expected.imag, tolerance)
    if expected.dtype.kind != "f":
        return actual == expected
    if tolerance == 0:
        identical = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
        return identical | (np.isnan(actual) & np.isnan(expected))
    if tolerance is not None:
        return np.isclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)
    rtol, atol = (1e-12, 0.0) if expected.dtype == np.float64 else (1e-4, 1e-5)
    return np.isclose(actual, expected, rtol=rtol, atol=atol, equal_nan=True)


def first_difference(outputs: list[Any], expected_outputs: Any, facts: dict[str, Any]) -> str:
    if len(outputs) != len(expected_outputs):
        return f"{len(outputs)} outputs, expected {len(expected_outputs)}"
    for index, actual in enumerate(outputs):
        expected = expected_outputs[str(index)]
        if actual is None and not expected.size:
            continue
        if actual is None:
            return f"output {index} is empty, expected {expected.dtype}{[*expected.shape]}"
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return f"output {index} is {actual.dtype}{[*actual.shape]}, expected {expected.dtype}{[*expected.shape]}"
        differing = np.flatnonzero(~agrees(actual, expected, facts.get("tolerance")))
        if differing.size > (0 if expected.dtype.kind in "fc" else facts.get("flips", 0) * expected.size):
            at, share = differing[0], f"{differing.size} of {expected.size} differ"
            return f"output {index}[{at}] is {actual.flat[at]}, expected {expected.flat[at]} ({share})"
    return ""


def judge(job: list[str]) -> str:
    engine, case, program = ENGINES[job[0]], Case(Path(job[1])), Path(job[2])
    input_sets = case.input_sets()
    if not input_sets:
        return "the case has no inputs"
    with tempfile.TemporaryDirectory() as folder:
        staged = Path(shutil.copy(program, Path(folder, "model" + program.suffix)))
        if case.weights.exists():
            staged.with_suffix(".pdiparams").symlink_to(case.weights)
        run = engine(staged)  # loaded once, so that state left by one run shows in the next
        for inputs, expected in input_sets:
            names, outputs = zip(*run(dict(np.load(inputs))))
            if (
                case.program.suffix == ".json" != program.suffix
                and any(names)
                and list(names) != case.json_output_names()
            ):
                return f"the outputs are called {list(names)}, expected {case.json_output_names()}"
            difference = first_difference(list(outputs), np.load(expected), case.facts)
            if difference:
                return f"{difference} on {inputs.name}"
    return ""


if __name__ == "__main__":
    import paddle  # noqa: F401 (once, before the forks)

    batch.serve(judge)
