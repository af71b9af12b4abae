"""Inside a runtime: save tensors from the middle of an untouched program, on its first input set.

A job is [case, tensors, file]. Each tensor is its name and the position of the op that gives it first.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import paddle

from harness import batch
from harness.cases import Case


def save(job: list[Any]) -> str:
    case, tensors, file = Case(Path(job[0])), job[1], job[2]
    paddle.enable_static()
    runner = paddle.static.Executor(paddle.CPUPlace())
    with paddle.static.scope_guard(paddle.static.Scope()):
        program, names, _ = paddle.static.load_inference_model(str(case.program.with_suffix("")), runner)
        block = program.global_block()
        if case.program.suffix == ".json":
            wanted = [block.ops[position].result(0) for _, position in tensors]
            for op in [op for op in block.ops if op.name() == "pd_op.fetch"]:
                block.remove_op(op)
        else:
            wanted = [block.var(name) for name, _ in tensors]
            for position in reversed([at for at, op in enumerate(block.ops) if op.type == "fetch"]):
                block._remove_op(position)
        inputs = np.load(case.folder / "inputs.npz")
        feed = {name: inputs[name] for name in names}
        values = runner.run(program, feed=feed, fetch_list=wanted, return_numpy=False)
    np.savez(file, *map(np.array, values))
    return ""


if __name__ == "__main__":
    batch.serve(save)
