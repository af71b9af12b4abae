"""Harder forms of what the migration rules rewrite."""

from __future__ import annotations

import paddle

from harness.models import (
    NON_FINITE,
    Tensor,
    among,
    call,
    flags,
    given,
    index,
    ints,
    model,
    positive,
    real,
    since,
)


def put(x: Tensor, value: Tensor, *indices: Tensor) -> Tensor:
    return paddle.index_put(x, indices, value)


def add(x: Tensor, value: Tensor, *indices: Tensor) -> Tensor:
    return paddle.index_put(x, indices, value, accumulate=True)


def backwards(x: Tensor, end: Tensor, step: Tensor) -> Tensor:
    return paddle.strided_slice(x, [1], [4], [end], [step])


model("index_put_mask_of_values", put, real(2, 3), real(3), given([[1, 0, 1], [0, 1, 0]], dtype="bool"))
model("index_put_mask_of_rows", put, real(-4, 3), real(3), flags(-4))
model("index_put_mask_adding", add, real(3, 4), real(1), flags(3, 4))
model("index_put_broadcast_indices", put, real(-3, -4, 2), real(2), given([[0], [-1]]), given([1, -1, 0]))
model("index_put_repeats_adding", add, ints(3, 4), ints(5), index(3, 5, dtype="int32"), index(4, 5, dtype="int32"))
model("index_put_bools", put, flags(4, 2), flags(1), given([0, 3]))
model("index_put_0d_indices", put, real(3, 4), real(), index(3), index(4))
model("strided_slice_by_end_and_step", backwards, real(2, -5), given([1], [-4]), given([-1], [-2]))
model("strided_slice_to_a_dynamic_end", call("strided_slice", [0], [-1], [-3], [-1]), real(-4))
model("take_along_first_axis", call("take_along_axis", 0), real(3, -2, 2), index(3, 4, -2, 2))
model("take_along_vector", call("take_along_axis", 0), real(5), index(5, 3))
model("gather_negative_on_any_axis", since("3.0", paddle.gather), real(3, 4), given([-1, 0]), given([1], [-2]))
model("gather_nd_negative_dynamic", since("3.0", paddle.gather_nd), real(-3, 4), given([[-1, -2]]))
model("pow_of_row", paddle.pow, positive(3), real(-2, 2, 3))
model("sum_of_0d_bool", call("sum"), flags())
model("sort_non_finite_float64", since("2.3", call("sort", descending=True)), among(NON_FINITE, 2, 6, dtype="float64"))
model("einsum_ellipses", lambda x, y: paddle.einsum("...ij,...jk->...ik", x, y), real(-2, 2, 3, 4), real(2, 4, 2))
model("det_in_arithmetic", lambda x: paddle.linalg.det(x) * 2 + 1, real(3, 3))
model("0d_in_reduced_product", lambda x, k: (x.sum() * k + x.mean()).unsqueeze(0), real(-2, 3), real())
model("0d_twice_as_output", lambda x: [x.sum(), x.sum() * x], real(-2))
model("strided_slice_from_before_the_start", since("2.3", call("strided_slice", [0], [-9], [4], [2])), real(5))
model("split_by_int64", lambda x, size: paddle.split(x, [size, -1], 1), real(-2, 7), given([2], [3]))
model(
    "resize_to_int64",
    since("3.0", lambda x, to: paddle.nn.functional.interpolate(x, [to, to])),
    real(1, 2, 3, 3),
    given([6]),
)
model("full_subnormal", lambda x: x * paddle.full([1], 1e-310, "float64"), real(3, dtype="float64"))


def scale_with_bias_tensor(x: Tensor) -> Tensor:
    out = x.block.create_var(name="scaled", dtype="float32")
    inputs = {"X": x, "BiasTensor": paddle.full([1], 1.5)}
    x.block.append_op(type="scale", inputs=inputs, outputs={"Out": out}, attrs={"scale": 2.0})
    return out


model("scale_with_bias_tensor", since("3.0", scale_with_bias_tensor), real(-2, 3))

model("crossed_slice_joined", lambda x: paddle.concat([x, paddle.slice(x, [1], [3], [1])], 1), real(-2, 4))
model(
    "group_norm_float64",
    since("3.0", call("_C_ops.group_norm", None, None, 1e-5, 2, "NCHW")),
    real(2, 4, 3, 3, dtype="float64"),
)
