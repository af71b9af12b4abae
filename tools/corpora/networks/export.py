"""Inside a runtime: save networks as cases. A job is [name, case folder]. With `--list`, print the names instead."""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from corpora.networks import detection, ocr, packages, text, vision  # noqa: F401 (they list their networks)
from corpora.networks.network import NETWORKS
from corpora.networks.training import calibrate, randomise
from harness import batch, engines

TOLERANCE = 3e-4  # a hundred layers of float32 rounding
FLIPS = 1e-4


def dullness(outputs: list[Any]) -> str:
    """Why equal outputs would prove nothing, if that is so."""
    largest = max(outputs, key=np.size)
    if not all(output.size and np.isfinite(output).all() for output in outputs):
        return "an output is empty, or not finite"
    if len(np.unique(largest.round(3))) < min(largest.size, 7 if largest.dtype.kind == "f" else 2):
        return "the output has too few distinct values"
    if len(largest) == 2 and np.allclose(*largest, 5 * TOLERANCE, 5 * TOLERANCE):
        return "the output does not depend on the input"
    return ""


def save(name: str, prefix: Path) -> list[dict[str, Any]]:
    """Returns the input sets."""
    network, seed = NETWORKS[name], zlib.crc32(name.encode())
    packages.load(network.package)
    paddle.seed(seed)
    np.random.seed(seed)
    random = np.random.default_rng(seed)
    input_sets = [{feed.name: feed.sample(random, input_set) for feed in network.feeds} for input_set in (0, 1)]

    def arguments(values: dict[str, Any]) -> list[Any]:
        return [values] if network.takes_dict else list(values.values())

    layer = network.build()
    layer.eval()
    randomise(layer, random)
    examples = [arguments({key: paddle.to_tensor(array) for key, array in inputs.items()}) for inputs in input_sets]
    calibrate(layer, examples[::-1])
    specs = arguments({feed.name: feed.spec() for feed in network.feeds})
    layer = paddle.jit.to_static(network.deploy(layer, examples[1]), input_spec=specs, full_graph=True)
    paddle.jit.save(layer, str(prefix))
    prefix.with_suffix(".pdiparams.info").unlink(missing_ok=True)
    # A case lists its inputs in the model's order, and Paddle takes those of a dict by their names.
    return [dict(sorted(inputs.items())) if network.takes_dict else inputs for inputs in input_sets]


def export(job: list[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for suffix, inputs in zip(("", "_b"), save(job[0], folder / "model")):
            # Loaded anew each time: in the executor of 2.6, tensor arrays spoil a second run.
            run = engines.executor(folder / ("model.json" if packages.SAVES_JSON else "model.pdmodel"))
            outputs = [output for _, output in run(inputs)]
            if dullness(outputs):
                return dullness(outputs)
            np.savez(folder / f"inputs{suffix}.npz", **inputs)
            np.savez(folder / f"expected{suffix}.npz", **{str(i): output for i, output in enumerate(outputs)})
        facts = {"producer": paddle.__version__, "about": job[0], "tolerance": TOLERANCE, "flips": FLIPS}
        (folder / "case.json").write_text(json.dumps(facts, indent=1) + "\n")
        shutil.copytree(folder, job[1])
    return ""


if __name__ == "__main__":
    if sys.argv[1:] == ["--list"]:
        print(json.dumps([name for name, network in NETWORKS.items() if paddle.__version__ not in network.not_on]))
    else:
        packages.install()
        batch.serve(export, jobs_per_child=1)  # an export leaves global state behind
