"""Inside a runtime: `export FOLDER` saves full-size networks; `race A B INPUT` times two programs in the predictor."""

from __future__ import annotations

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import paddle

from catalogue.networks import TextEncoder
from harness import engines

RUNS = 200
NETWORKS: dict[str, tuple[Any, list[int], str]] = {
    "MobileNetV3": (paddle.vision.models.mobilenet_v3_small, [-1, 3, 224, 224], "float32"),
    "ResNet-18": (paddle.vision.models.resnet18, [-1, 3, 112, 112], "float32"),
    "Transformer": (lambda: TextEncoder(width=192, depth=6), [-1, -1], "int64"),
}


def export(folder: Path) -> None:
    for name, (make, shape, dtype) in NETWORKS.items():
        network = make()
        network.eval()
        spec = [paddle.static.InputSpec(shape, dtype, "x")]
        paddle.jit.save(paddle.jit.to_static(network, input_spec=spec, full_graph=True), str(folder / name / "model"))
        sizes = [1, *(64 if size < 0 else size for size in shape[1:])]
        np.save(folder / name / "input.npy", np.random.RandomState(0).uniform(1, 9, sizes).astype(dtype))


def race(programs: list[Path], inputs: dict[str, Any]) -> None:
    """Prints each program's op count and median CPU time. They take turns, so that other load slows them alike."""
    runners = [engines.predictor(program) for program in programs]
    seconds: list[list[float]] = [[] for _ in programs]
    for _ in range(RUNS):
        for run, taken in zip(runners, seconds):
            start = time.process_time()
            run(inputs)
            taken.append(time.process_time() - start)
    descs = (paddle.base.core.ProgramDesc(program.read_bytes()) for program in programs)
    counts = [sum(desc.block(block).op_size() for block in range(desc.num_blocks())) for desc in descs]
    print(json.dumps(list(zip(counts, map(statistics.median, seconds)))))


if __name__ == "__main__":
    if sys.argv[1] == "export":
        export(Path(sys.argv[2]))
    else:
        race([Path(path) for path in sys.argv[2:4]], {"x": np.load(sys.argv[4])})
