"""Inside Paddle 2.6: write the three programs of `bench/convert.py` to the three paths given."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any, Callable

import numpy as np
import paddle
from paddle.base.proto.framework_pb2 import ProgramDesc

ELEMENTS = 5_000_000


def export(shape: list[int], forward: Callable[[Any], Any]) -> Any:
    main = paddle.static.Program()
    with paddle.static.program_guard(main, paddle.static.Program()):
        x = paddle.static.data("x", shape, "float32")
        y = forward(paddle.static.setitem(x, 0, 1.5))
    program = ProgramDesc.FromString(paddle.static.serialize_program([x], [y], program=main))
    for attr in (attr for op in program.blocks[0].ops for attr in op.attrs if attr.name == "op_callstack"):
        del attr.strings[:]
    return program


def transformer(x: Any) -> Any:
    encoder = paddle.nn.TransformerEncoder(paddle.nn.TransformerEncoderLayer(16, 4, 32), 30)
    encoder.eval()
    return encoder(x)


def lengthened(program: Any, op_count: int) -> Any:
    """The program's body over and over, each copy with variables of its own."""
    longer = ProgramDesc.FromString(program.SerializeToString())
    source, block = program.blocks[0], longer.blocks[0]
    body = [op for op in source.ops if op.type not in ("feed", "fetch")]
    written = {name for op in body for slot in op.outputs for name in slot.arguments}
    for copy in range(op_count // len(body)):
        for var in (var for var in source.vars if var.name in written):
            block.vars.append(var)
            block.vars[-1].name += f".{copy}"
        block.ops.extend(body)
        for slot in (slot for op in block.ops[-len(body) :] for slot in (*op.inputs, *op.outputs)):
            slot.arguments[:] = [f"{name}.{copy}" if name in written else name for name in slot.arguments]
    return longer


def large_constant() -> Any:
    program = export([1, ELEMENTS], lambda x: x)
    attrs = {attr.name: attr for op in program.blocks[0].ops if op.type == "set_value" for attr in op.attrs}
    attrs["shape"].longs[:] = [ELEMENTS]
    scalars = attrs["values"].scalars
    kind = scalars.pop().type
    for value in np.random.default_rng(0).standard_normal(ELEMENTS, dtype="float32").tolist():
        scalars.add(type=kind, r=value)
    return program


if __name__ == "__main__":
    paddle.enable_static()
    typical = export([2, 8, 16], transformer)
    for path, program in zip(sys.argv[1:], (typical, lengthened(typical, 100_000), large_constant())):
        Path(path).write_bytes(program.SerializeToString())
