"""Ops that only Paddle 3 has, or that its CPU builds write only when asked directly, and quantised models."""

from __future__ import annotations

from typing import Any

import paddle

from harness.models import (
    HALVES,
    NAN,
    NON_FINITE,
    among,
    call,
    given,
    index,
    ints,
    model,
    positive,
    real,
    ties,
    weight,
)


def op(name: str, *arguments: Any) -> Any:
    return getattr(paddle._C_ops, name)(*arguments)


for name in ("var", "std"):
    model(f"{name}_op", call(f"_C_ops.{name}", [1], True, True, 1.0), real(-2, -4, 3))
    model(f"{name}_op_all", call(f"_C_ops.{name}", [], False, False, 0.0), real(-2, 3, dtype="float64"))
    model(f"{name}_op_correction", call(f"_C_ops.{name}", [0, -1], False, True, 2.5), real(3, 2, 4))
    model(f"{name}_op_too_few", call(f"_C_ops.{name}", [0], False, True, 3.0), real(-2, 2))
model("nansum_op", lambda x: op("nansum", x, [1], x.dtype, True), among((NAN, 1.0, -2.0, 0.5), -2, 5))
model("linear_v2", lambda x: op("linear_v2", x, weight(3, 4), weight(4), False), real(-2, 2, 3))
model("linear_v2_transposed", lambda x: op("linear_v2", x, weight(4, 3), weight(4), True), real(-2, 3))
model("linear_v2_of_vector", lambda x: op("linear_v2", x, weight(3, 4), weight(1), False), real(3))
model("rint", call("_C_ops.rint"), among(HALVES, 12))
model("trunc_divide", call("_C_ops.trunc_divide"), real(-2, 5), among((-2, 0.5, 1.5), 5))
model("swiglu_float64", call("_C_ops.swiglu", None), real(2, -3, 4, dtype="float64"))
for mode in ("avg", "min"):
    model(f"median_{mode}", call("median", axis=1, mode=mode), real(-2, -3))
    model(f"median_{mode}_with_nan", call("median", axis=0, mode=mode), among((NAN, *range(11)), 4, 3))
model("nanmedian_min", call("nanmedian", axis=1, mode="min"), real(3, 4))
model("lp_pool2d_options", call("F.lp_pool2d", 3.0, 3, 2, 1, ceil_mode=True), positive(1, 2, -6, 5))
model("fill_inplace", lambda x: op("fill_", x * 2, 1.5), real(-2, 3))
model("zero_inplace", lambda x: op("full_", x * 2, [2, 3], 1.5, paddle.float32, paddle.CPUPlace()), real(2, 3))
model("empty_like_op", lambda x: paddle.shape(op("empty_like", x, paddle.int32, paddle.CPUPlace())), real(-2, 3))
model("shape32", call("_C_ops.shape"), real(-2, 3))
model("memcpy", lambda x: op("memcpy", x * 2, 0), real(-2, 3))
model("printed", lambda x: paddle.static.Print(x, message="x") * 2, real(2))
model("ctc_align", lambda x, n: op("ctc_align", x, n, 1, False, 7), index(3, 2, 6), given([[6], [4]]))
model("matrix_rank_tolerance", lambda x: paddle.linalg.matrix_rank(x, tol=1.5), real(2, 3, 3))
model("matrix_rank_tolerance_tensor", call("linalg.matrix_rank"), real(2, 3, 3), positive(2))
model("lstsq", lambda x, y: paddle.linalg.lstsq(x + paddle.eye(4, 2) * 9, y, driver="gelsd")[0], real(4, 2), real(4, 1))
model("gumbel_certain", lambda x: op("gumbel_softmax", x, 0.5, True, 0), given([[0, 900], [900, 0]], dtype="float32"))
model("argsort_stable_descending", call("argsort", descending=True, stable=True), ties(2, 40))
model("histogram_density", call("histogram", bins=4, min=-2, max=2, density=True), real(20))
model("max_pool3d_mask_adaptive", call("F.adaptive_max_pool3d", 2, return_mask=True), real(1, 1, 3, 4, 5))
model("bitwise_shift_logical", call("bitwise_right_shift", is_arithmetic=False), ints(2, 5), index(4, 2, 5))
for name in ("fake_quantize_moving_average_abs_max", "fake_quantize_dequantize_moving_average_abs_max"):
    model(name, lambda x, s, name=name: op(name, x, s, None, None, 0.8, 6, True, 1)[0], real(3, 5), positive(1))
model("fake_quantize_away", call("_C_ops.fake_quantize_dequantize_abs_max", 6, 1), real(3, 5))
model(
    "fake_dequantize_channels",
    lambda x, s: op("fake_channel_wise_dequantize_max_abs", x, [s], [6], 1, 1),
    real(2, 3),
    positive(3),
)
for factor in (0.3, 1 / 3, 0.6, 1.1, 1.2, 2.4):
    for mode in ("nearest", "bilinear"):
        resize = call("F.interpolate", scale_factor=factor, mode=mode)
        model(f"{mode}_by_{factor:.1f}_of_{factor * 30:.0f}", resize, real(1, 1, 30, 15))
        model(f"{mode}_by_{factor:.1f}_of_{factor * 30:.0f}_dynamic", resize, real(1, 1, -45, -5))

model("empty_int32", lambda x: paddle.shape(paddle.empty([paddle.shape(x)[0], 2], "int32")), real(-2))
model("expand_as_shape", call("_C_ops.expand_as", None, [2, 3]), real(3))
model("frame_first_axis", call("signal.frame", 4, 2, 0), real(12, 2))
model("overlap_add_first_axis", call("signal.overlap_add", 2, 0), real(3, 4, 2))
model(
    "lu_unpack_pivots", lambda x, p: op("lu_unpack", x, p, False, True)[0], real(3, 3), given([2, 3, 3], dtype="int32")
)
model("mish_threshold", call("_C_ops.mish", 1.5), real(2, 7))
model("increment_op", lambda x: op("increment_", x * 2, 3.0), real(1))
model("randperm_int32", lambda x: paddle.sort(paddle.randperm(5, "int32")) + x, ints(5, dtype="int32"))
model("repeat_columns", lambda x, n: paddle.repeat_interleave(x, n, 1), real(2, 3), given([1, 3, 2]))
model(
    "sigmoid_cross_entropy_ignoring",
    call("_C_ops.sigmoid_cross_entropy_with_logits", None, True, 2),
    real(2, 6),
    ties(2, 6),
)
model(
    "distribute_without_offset",
    lambda b, n: paddle.vision.ops.distribute_fpn_proposals(b, 2, 3, 3, 4, False, n),
    given([[0, 0, 1, 1], [0, 0, 9, 9]], dtype="float32"),
    given([2], dtype="int32"),
)

# Where Paddle 3 releases disagree among themselves.
QUARTERS = [step / 4 for step in range(-9, 10)]
for padding in ("zeros", "border", "reflection"):
    for corners in (False, True):
        sample = call("F.grid_sample", "nearest", padding, corners)
        model(f"grid_sample_ties_{padding}_{corners}", sample, real(1, 1, 5, -4), among(QUARTERS, 1, 9, 9, 2))
        model(
            f"grid_sample_3d_{padding}_{corners}",
            sample,
            real(1, 1, 3, 7, -11),
            real(1, 6, 6, 6, 3, low=-1.3, high=1.3),
        )
model("grid_sample_ties_3d", call("F.grid_sample", "nearest"), real(1, 1, 3, 5, 1), among(QUARTERS, 1, 4, 4, 4, 3))
FLOAT16_EDGES = (1.0007, 2049, 2051, -4102, 65519, 65520, 1e9, 1e-7, 4.5e-8, 6.1e-5, 0.99999, 2.0, *NON_FINITE)
model("cast_edges_to_float16", call("cast", "float16"), among(FLOAT16_EDGES, 18))
model("cast_zeros_to_float16", lambda x: 1 / x.astype("float16").astype("float32"), among((-1e-10, -0.0, 0.0, 2.0), 4))
model("cast_large_int_to_float16", call("cast", "float16"), ints(20, low=2000, high=60000))
model("full_inexact_float16", lambda x: [paddle.full([2], 1.0007, "float16"), x * 2], real(1))
model("full_like_inexact_float16", call("full_like", 1.0007, "float16"), real(2))
model("setitem_inexact_float16", lambda x: paddle.static.setitem(x.clone(), 0, 1.0007), real(2, dtype="float16"))
for name in ("maximum", "minimum"):
    model(f"{name}_nan_small_left", call(name), among(NON_FINITE, 6), among(NON_FINITE, 6, 6))
model("equal_zero_tiny", lambda x: [x == 0, x != 0.5], among((0, 1e-9, 0.5, NAN), 4))
model("trace_falling_axes", call("trace", -1, -1, 0), real(3, 2, 4))
