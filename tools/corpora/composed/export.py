"""Inside a runtime: save random programs as cases. A job is [name, case folder], and the name is the seed."""

from __future__ import annotations

import importlib
import json
import shutil
import sys
import tempfile
import textwrap
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from corpora.composed.draft import HEADER, Draft, input_sets
from harness import batch, engines

TOLERANCE = 1e-4


def python_source(lines: list[str]) -> str:
    names = [line.split()[1] for line in lines if line.startswith("input ")]
    layers = ["self.{1} = {2}".format(*line.split(None, 2)) for line in lines if line.startswith("layer ")]
    body = [line for line in lines if not line.startswith(("input ", "layer "))]
    methods = "def __init__(self):\n" + textwrap.indent("\n".join(["super().__init__()", *layers]), "    ")
    methods += f"\ndef forward(self, {', '.join(names)}):\n" + textwrap.indent("\n".join(body), "    ")
    return HEADER + "class Net(nn.Layer):\n" + textwrap.indent(methods, "    ") + "\n"


def input_spec(line: str) -> Any:
    _, name, dtype, shape = [*line.split(), ""][:4]
    return paddle.static.InputSpec(
        [-1 if size in "NT" else int(size) for size in shape.split(",") if size], dtype, name
    )


def save(name: str, lines: list[str], scratch: Path) -> Path:
    """Returns the program. `to_static` reads the source of a layer, so that must be a file."""
    (scratch / "composed_layer.py").write_text(python_source(lines))
    sys.path.append(str(scratch))
    paddle.seed(zlib.crc32(name.encode()))
    layer = importlib.import_module("composed_layer").Net()
    layer.eval()
    specs = [input_spec(line) for line in lines if line.startswith("input ")]
    paddle.jit.save(paddle.jit.to_static(layer, input_spec=specs, full_graph=True), str(scratch / "case/model"))
    for leftover in list((scratch / "case").iterdir()):
        if leftover.suffix == ".info" or not leftover.stat().st_size:
            leftover.unlink()
    return next(path for path in (scratch / "case").iterdir() if path.suffix in (".json", ".pdmodel"))


def export(job: list[str]) -> str:
    name, lines = job[0], Draft(job[0]).lines()
    with tempfile.TemporaryDirectory() as scratch:
        program, sets = save(name, lines, Path(scratch)), input_sets(name, lines)
        run, folder = engines.executor(program), program.parent
        results = {suffix: [output for _, output in run(inputs)] for suffix, inputs in sets.items()}
        if not all(np.array_equal(first, again) for first, (_, again) in zip(results[""], run(sets[""]))):
            return "the producer's second run differs"
        for suffix, outputs in results.items():
            if not all(output.size for output in outputs):
                return "an output is empty"
            np.savez(folder / f"inputs{suffix}.npz", **sets[suffix])
            np.savez(folder / f"expected{suffix}.npz", **{str(i): output for i, output in enumerate(outputs)})
        (folder / "source.txt").write_text("\n".join([*lines, ""]))
        facts = {"producer": paddle.__version__, "about": name, "tolerance": TOLERANCE}
        (folder / "case.json").write_text(json.dumps(facts, indent=1) + "\n")
        shutil.copytree(folder, job[1])
    return ""


if __name__ == "__main__":
    paddle.set_device("cpu")
    batch.serve(export, jobs_per_child=1)
