"""Ops that rearrange a tensor, with constant and run-time shapes."""

from __future__ import annotations

import paddle

from harness.models import (
    Forward,
    Tensor,
    call,
    flags,
    given,
    index,
    ints,
    model,
    of_dtype,
    real,
    since,
)


def size(x: Tensor, axis: int) -> Tensor:
    return paddle.shape(x)[axis]


model("reshape", call("reshape", [0, -1, 2]), real(-2, 3, 4))
model("reshape_to_0d", call("reshape", []), real(1, 1))
model("reshape_from_0d", call("reshape", [1, 1]), real())
model("reshape_0d_to_any", call("reshape", [-1]), real())
model("reshape_by_sizes", lambda x: x.reshape([size(x, 1), 2, size(x, 0) * 2]), real(-2, -3, 4))
model("reshape_by_size_and_rest", lambda x: x.reshape([size(x, 0), -1, 2]), real(-2, -3, 4))
model("reshape_by_shape", lambda x, y: x.reshape(paddle.shape(y)), real(-12), real(-3, 4))
model("reshape_by_input", call("reshape"), real(12), given([3, 4], [2, 6]))
model("reshape_by_input_int32", call("reshape"), real(12), given([3, -1], [2, 6], "int32"))
model("reshape_by_concat", lambda x: x.reshape(paddle.concat([paddle.shape(x)[1:], paddle.shape(x)[:1]])), real(-2, 3))
model("shape", call("shape"), real(-2, 3, -1))
model("shape_of_0d", call("shape"), real())
model("shape_element", lambda x: size(x, 0), real(-2, 3))
model("shape_hashed", lambda x: paddle.arange(size(x, 0), dtype="int32") * 1103515245 // 7, real(-4))
model("shape_arithmetic", lambda x: (size(x, 0) * 3 + 1) // 2 - size(x, 1) % 4, real(-2, -3))
model("shape_as_float", lambda x: x / size(x, 1).astype("float32") ** 0.5, real(2, -3))
model("numel", call("numel"), real(-2, 3))
model("numel_of_0d", call("numel"), real())
model("rank", lambda x: paddle.rank(x) + x.sum().astype("int32"), ints(2, 3))
model("is_empty", call("is_empty"), real(-2, 3))
model("flatten", call("flatten", 1, 2), real(-2, 3, 4, 2))
model("flatten_all", call("flatten"), real(-2, 3))
model("flatten_negative", call("flatten", -2), real(2, -3, 2))
model("flatten_0d", call("flatten"), real())
model("squeeze", call("squeeze", [0, -1]), real(1, -3, 1))
model("squeeze_all", call("squeeze"), real(1, 3, 1))
model("squeeze_longer_axis", call("squeeze", [0, 1]), real(1, 3, 1))
model("squeeze_to_0d", call("squeeze"), real(1, 1))
model("squeeze_axis_to_0d", lambda x: paddle.stack([x.squeeze(0), x.squeeze(0)]), real(1))
model("squeeze_0d", call("squeeze"), real())
model("unsqueeze", call("unsqueeze", [0, -1, 2]), real(-2, 3))
model("unsqueeze_0d", call("unsqueeze", 0), real())
model("unsqueeze_0d_twice", call("unsqueeze", [0, -1]), ints())
model("unsqueeze_by_tensor", call("unsqueeze"), real(2, 3), given([1], dtype="int32"))
model("transpose", call("transpose", [2, 0, 1]), real(-2, 3, 4))
model("transpose_negative", call("transpose", [0, -1, -2]), real(2, 3, 4))
model("transpose_0d", call("transpose", []), real())
model("moveaxis", call("moveaxis", 0, 2), real(2, 3, 4))
model("expand", call("expand", [2, -1, 4]), real(-3, 1))
model("expand_0d", call("expand", [2, 3]), real())
model("expand_0d_to_0d", call("expand", []), real())
model("expand_by_sizes", lambda x, y: x.expand([size(y, 0), -1, 3]), real(1, 2, 1), real(-2))
model("expand_by_shape", lambda x, y: x.expand(paddle.shape(y)), real(3), real(-2, 3))
model("expand_as", call("expand_as"), real(3), real(2, 3))
model("expand_as_dynamic", call("expand_as"), real(1, 3), real(-2, 3))
model("expand_as_0d", call("expand_as"), real(), real(2, 3))
model("broadcast_to", call("broadcast_to", [2, 3]), ints(3))
model("broadcast_tensors", lambda *xs: paddle.broadcast_tensors(list(xs)), real(2, 1), real(1, 3))
model("broadcast_tensors_0d", lambda *xs: paddle.broadcast_tensors(list(xs)), real(), real(3))
model("tile", call("tile", [2, 1, 2]), real(-2, 3))
model("tile_short", call("tile", [2]), real(2, 3))
model("tile_0d", call("tile", [3]), real())
model("tile_by_sizes", lambda x, y: x.tile([size(y, 0), 2]), real(2, 3), real(-2))
model("tile_by_input", call("tile"), real(2, 3), given([1, 2], [3, 1], "int32"))
model("concat", lambda *xs: paddle.concat(xs, -1), real(-2, 3), real(-2, 1), real(-2, -2))
model("concat_one", lambda x: paddle.concat([x], 1), real(2, 3))
model("concat_axis_tensor", lambda x, y, axis: paddle.concat([x, y], axis), real(2, 2), real(2, 2), given([0], [1]))
model("concat_with_empty", lambda x: paddle.concat([x[x > 9], x]), real(4))
model("stack", lambda *xs: paddle.stack(xs, -1), real(-2, 3), real(-2, 3))
model("stack_0d", lambda *xs: paddle.stack(xs), real(), real(), real())
model("stack_0d_last", lambda *xs: paddle.stack(xs, -1), ints(), ints())
model("split_equal", call("split", 3, 1), real(-2, 6))
model("split_sections", call("split", [1, -1, 2], -1), real(2, -6))
model("split_by_sizes", lambda x: paddle.split(x, [size(x, 0), -1], 1), real(-2, 7))
model("split_partly_used", lambda x: paddle.split(x, 3, 1)[1], real(2, 6))
model("chunk", call("chunk", 2, -1), real(2, -4))
for name in ("unbind", "unstack"):
    model(name, call(name, 1), real(-2, 3))
    model(f"{name}_last", call(name, -1), ints(2, 3))
    model(f"{name}_to_0d", call(name), real(3))
model("flip", call("flip", [0, -1]), real(-2, 3, 2))
model("flip_0d", call("flip", []), real())
model("rot90", call("rot90"), real(2, 3))
model("roll", call("roll", [1, -2], [0, 1]), real(-3, 4))
model("roll_flat", call("roll", 5), real(3, 4))
model("roll_by_tensor", lambda x, k: paddle.roll(x, k, 1), real(3, 4), given([1], [-2]))
for name in ("tril", "triu"):
    model(name, call(name, 1), real(-2, 4, 4))
    model(f"{name}_below_bool", call(name, -1), flags(3, 4))
model("meshgrid", call("meshgrid"), real(-2), real(3))
model("meshgrid_0d", call("meshgrid"), ints(), ints(3))
model("repeat_interleave", call("repeat_interleave", 2, 1), real(-2, 3))
model("repeat_interleave_flat", call("repeat_interleave", 3), ints(2, 2))
model("repeat_interleave_by_tensor", lambda x, n: paddle.repeat_interleave(x, n, 0), real(3, 2), given([1, 3, 2]))
model("diag_of_vector", call("diag", 1, 0.5), real(3))
model("diag_of_matrix", call("diag", -1), real(3, 4))
model("diagflat", call("diagflat"), real(2, 2))
model("diagonal", call("diagonal", 1, 2, 0), real(3, 2, 4))
model("diag_embed", call("F.diag_embed", 1, 0, 2), real(2, 3))
model("fill_diagonal", call("_C_ops.fill_diagonal", 2.5, 1, False), real(4, 4))
model("fill_diagonal_tensor", call("_C_ops.fill_diagonal_tensor", 1, 1, 0), real(4, 4), real(3))
model("crop", call("crop", [2, -1], [1, 2]), real(4, 5))
model("multiplex", lambda x, y, i: paddle.multiplex([x, y], i), real(3, 2), real(3, 2), index(2, 3, 1, dtype="int32"))
for layout in ("NCHW", "NHWC"):
    model(f"pixel_shuffle_{layout}", call("F.pixel_shuffle", 2, layout), real(-1, 4, 2, 4))
    model(f"pixel_unshuffle_{layout}", call("F.pixel_unshuffle", 2, layout), real(-1, 4, 2, 4))
    model(f"channel_shuffle_{layout}", call("F.channel_shuffle", 2, layout), real(-1, 6, 2, 6))
    model(f"temporal_shift_{layout}", call("F.temporal_shift", 2, 0.3, data_format=layout), real(-2, 8, 2, 8))
model("shuffle_channel", call("_C_ops.shuffle_channel", 2), real(1, 6, 2, 2))
model("unfold", call("F.unfold", [2, 3], strides=2, paddings=[1, 0], dilations=[2, 1]), real(-1, 2, 6, 7))
model("fold", call("F.fold", [4, 5], 2, strides=[2, 1], paddings=[1, 0]), real(1, 8, 12))
for mode in ("constant", "reflect", "replicate", "circular"):
    model(f"pad_{mode}", call("F.pad", [1, 2, 0, 1], mode, 1.5), real(-1, 2, 3, 4))
model("pad_1d", call("F.pad", [2, 1], data_format="NLC"), real(1, -3, 2))
model("pad_3d", call("F.pad", [1, 0, 0, 1, 1, 1], "reflect", data_format="NDHWC"), real(1, 2, 3, 3, 2))
model("pad_every_axis", call("F.pad", [1, 0, 0, 2], value=-1.5), real(-2, 3))
model("pad_int64", call("F.pad", [1, 0, 0, 2], value=7), ints(2, 3))
model("pad_float64", call("F.pad", [1, 0, 0, 2], value=0.1), real(1, 1, 2, 3, dtype="float64"))
model("pad_every_axis_float64", call("F.pad", [1, 0, 0, 2], value=0.1), real(2, 3, dtype="float64"))
model("pad_by_tensor", call("F.pad"), real(1, 2, 3, 3), given([1, 0, 2, 1], [0, 1, 0, 0], "int32"))

MOVES: dict[str, Forward] = {
    "reshape": call("reshape", [-1]),
    "transpose": call("transpose", [1, 0]),
    "unsqueeze": call("unsqueeze", 1),
    "concat": lambda x: paddle.concat([x, x]),
    "stack": lambda x: paddle.stack([x, x]),
    "split": call("split", 2),
    "tile": call("tile", [2, 1]),
    "expand": call("expand", [2, 2, 3]),
    "flip": call("flip", [1]),
    "slice": lambda x: x[:, 1:],
    "gather": lambda x: paddle.gather(x, paddle.zeros([3], "int64")),
    "assign": call("assign"),
}
for name, move in MOVES.items():
    for dtype in ("bool", "int32", "float16", "float64"):
        model(f"{name}_of_{dtype}", move, of_dtype(dtype, 2, 3))
model("repeat_last_axis", since("3.0", call("repeat_interleave", 2, -1)), real(2, 3))
