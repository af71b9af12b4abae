"""What the deployment tools trip over: dtypes other than float32, images that change size, and ops that they lack."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F

from harness.models import Forward, call, flags, index, model, of_dtype, positive, real, ties, weight


def as_float(forward: Forward) -> Forward:
    """Paddle Lite cannot hand over a bool, which would hide whether it was computed rightly."""
    return lambda *inputs: forward(*inputs).astype("float32")


PAIRS = {
    "same": ((-2, 4), (-2, 4)),
    "row": ((-2, 3, 4), (4,)),
    "column": ((-2, 3, 4), (3, 1)),
    "middle": ((2, 3, 4), (2, 1, 4)),
    "small_left": ((3, 1), (-2, 3, 4)),
    "both_grow": ((-2, 1, 4), (1, 3, 1)),
}
for label, shapes in PAIRS.items():
    for name in ("equal", "less_than"):
        for dtype in ("float32", "int64"):
            operands = (ties(*shape, dtype=dtype) for shape in shapes)
            model(f"counted_{name}_{label}_{dtype}", as_float(call(name)), *operands)
    model(f"counted_and_{label}", as_float(call("logical_and")), *(flags(*shape) for shape in shapes))
    model(f"where_{label}", lambda x, y: paddle.where(x > 0, x, y), *(real(*shape) for shape in shapes))
for axis in (0, -1, None):
    model(f"counted_any_{axis}", as_float(call("any", axis)), flags(3, 2))

MOVES: dict[str, Forward] = {
    "concat": lambda x: paddle.concat([x, x], 1),
    "cumsum": call("cumsum", 1),
    "expand": call("expand", [2, 2, 4]),
    "flatten": call("flatten"),
    "gather": lambda x: paddle.gather(x, paddle.arange(1, 3), 1),
    "gather_nd": lambda x: paddle.gather_nd(x, paddle.ones([3, 1], "int64")),
    "index_select": lambda x: paddle.index_select(x, paddle.arange(1, 3), 1),
    "max": call("max", 1),
    "nonzero": call("nonzero"),
    "roll": call("roll", 1, 1),
    "slice": lambda x: x[:, 1:3],
    "split": lambda x: paddle.split(x, 2, 1)[1],
    "stack": lambda x: paddle.stack([x, x], 1),
    "step": lambda x: x[:, ::2],
    "sum": call("sum", 1),
    "tile": call("tile", [2, 1]),
    "transpose": call("transpose", [1, 0]),
    "tril": call("tril"),
    "where": lambda x: paddle.where(x.astype("float32") > 0, x, paddle.zeros_like(x)),
}
for name, forward in MOVES.items():
    for dtype in ("int32", "int64", "bool"):
        model(f"moved_{name}_{dtype}", as_float(forward), of_dtype(dtype, 2, 4))


def convolve(width: int, stride: int, padding: Any, groups: int = 1) -> Forward:
    return lambda x: F.relu(F.conv2d(x, weight(8, 8 // groups, width, width), weight(8), stride, padding, 1, groups))


for width, stride, padding in ((3, 1, 0), (3, 1, 1), (3, 2, 1), (3, 2, 0), (5, 1, 2), (5, 2, 2), (7, 2, 3), (1, 2, 0)):
    for groups in (1, 8):
        name = f"resized_conv_{width}_by_{stride}_padded_{padding}_groups_{groups}"
        model(name, convolve(width, stride, padding, groups), real(-1, 8, -9, -11))
model("resized_conv_same", convolve(3, 2, "SAME"), real(1, 8, -9, -11))
model("static_conv_same", convolve(3, 2, "SAME"), real(-1, 8, 10, 11))
model("static_conv_many_batches", convolve(3, 1, 1), real(-1, 8, 9, 11))
for pool in ("avg_pool2d", "max_pool2d"):
    for width, stride, padding in ((2, 2, 0), (3, 2, 1), (3, 1, 1), (3, 2, 0)):
        for ceil in (False, True):
            forward = call(f"F.{pool}", width, stride, padding, ceil_mode=ceil)
            model(f"resized_{pool}_{width}_by_{stride}_padded_{padding}_{ceil}", forward, real(1, 2, -7, -10))
    for size in ((3, 2), (1, 5), (4, 4), (12, 12)):
        model(f"static_adaptive_{pool}_{size[0]}_{size[1]}", call(f"F.adaptive_{pool}", size), real(-1, 2, 6, 10))
for mode in ("nearest", "bilinear"):
    model(f"resized_{mode}_halved", call("F.interpolate", scale_factor=0.5, mode=mode), real(1, 2, -7, -10))
    model(f"static_{mode}_halved", call("F.interpolate", scale_factor=0.5, mode=mode), real(1, 2, 8, 10))

model("batched_matmul_of_one", call("matmul"), real(2, 3, 4), real(1, 4, 5))
model("batched_matmul_transposed", call("matmul", transpose_y=True), real(-2, 2, 3, 4), real(-2, 2, 5, 4))
model("batched_matmul_by_matrix", call("matmul", transpose_y=True), real(-2, 3, 4), real(5, 4))
model("power_of_negatives", lambda x: x**2 + x**3, real(-2, 9))
model("power_by_tensor", call("pow"), positive(-2, 9), real(-2, 9))
model("prelu_of_a_vector", lambda x: F.prelu(x, weight(3)), real(-2, 3))
model("looked_up_rows", lambda ids: F.embedding(ids, weight(6, 3)), index(6, -2, 4, dtype="int32"))
