"""Reading and writing parts of a tensor."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F

from harness.models import (
    INF,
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
    weight,
)


def assigned(x: Tensor, where: Any, value: Any) -> Tensor:
    """A copy of `x` after `x[where] = value`."""
    copy = paddle.assign(x)
    if hasattr(paddle.static, "setitem"):
        return paddle.static.setitem(copy, where, value)
    copy[where] = value
    return copy


AT = np.s_
SUBSCRIPTS = {
    "int": AT[1],
    "last": AT[-1],
    "range": AT[1:, :-1],
    "past_the_end": AT[:, 1:99],
    "ellipsis": AT[..., 0],
    "mixed": AT[0, 1:3, -2],
    "element": AT[1, 2, 3],
    "new_axis": AT[:, None, 1],
    "step": AT[:, ::2, 1::3],
    "reversed": AT[::-1],
    "reversed_static_axis": AT[:, :, ::-1],
    "reversed_part": AT[:, 3:0:-2],
    "reversed_from": AT[:, -2::-1],
    "reversed_to": AT[:, :-3:-1],
    "step_and_int": AT[1, ::2],
    "empty": AT[:, 2:2],
    "crossed": AT[:, 3:1],
    "crossed_from_end": AT[:, -1:1:2],
    "reversed_to_nothing": AT[:, 2:-1:-1],
    "list": AT[[0, 2]],
    "two_lists": AT[[0, 2], [1, 3]],
    "inner_list": AT[:, [3, 0]],
    "negative_list": AT[:, :, [-1, 0]],
    "lists_apart": AT[[0, 1], :, [1, 3]],
    "slice_and_list": AT[1:, [3, 0], ::2],
}
for label, where in SUBSCRIPTS.items():
    model(f"getitem_{label}", lambda x, where=where: x[where], real(-3, 4, 5))
    model(f"setitem_{label}", lambda x, where=where: assigned(x, where, -1.5), real(-3, 4, 5))
for label in ("list", "two_lists", "inner_list", "lists_apart", "slice_and_list"):
    model(f"getitem_{label}_static", lambda x, where=SUBSCRIPTS[label]: x[where], real(3, 4, 5))
    model(f"setitem_{label}_static", lambda x, where=SUBSCRIPTS[label]: assigned(x, where, 2.0), real(3, 4, 5))
model("getitem_of_vector", lambda x: paddle.stack([x[0], x[-1]]), real(-3))
model("getitem_new_axis_of_0d", lambda x: x[None], real())
model("getitem_by_0d", lambda x, i: x[i], real(4, 3), index(4))
model("getitem_by_negative_0d", lambda x, i: x[:, i], real(4, 3), given(-1, -3))
model("getitem_by_0d_to_0d", lambda x, i: x[i], real(4), index(4))
model("getitem_by_bounds", lambda x, i, j: x[:, i:j], real(2, 6), given(1, 0), given(4, -1))
model("getitem_by_size", lambda x, y: x[:, : paddle.shape(y)[0]], real(2, 9), real(-2))
model("getitem_from_size", lambda x, y: x[paddle.shape(y)[0] :], real(9, 2), real(-2))
model("getitem_by_step", lambda x, k: x[::k], real(7), given(2, 3))
model("getitem_by_backward_step", lambda x, k: x[4:1:k], real(7), given(-1, -2))
model("getitem_reversed_from_tensor", lambda x, i: x[i::-1], real(7), given(2, 5))
model("getitem_reversed_to_tensor", lambda x, i: x[:i:-1], real(7), given(2, -1))
model("getitem_by_tensor", lambda x, i: x[i], real(4, 3), index(4, -2, 2))
model("getitem_by_tensors", lambda x, i, j: x[i, j], real(4, 3, 2), index(4, -3), index(3, -3))
model("getitem_by_broadcast_tensors", lambda x, i, j: x[i, j], real(4, 3), index(4, 2, 1), index(3, 3))
model("getitem_by_mask", lambda x: x[x > 0], real(-3, 4))
model("getitem_by_row_mask", lambda x, m: x[m], real(4, 3), flags(4))
model("getitem_by_column_mask", lambda x, m: x[:, m], real(3, 4), flags(4))
model("slice", call("slice", [0, 2], [-2, 1], [100, -1]), real(-3, 2, 5))
model("slice_by_inputs", lambda x, i, j: paddle.slice(x, [0, 1], i, j), real(4, 5), given([1, 0]), given([3, -1]))
model("strided_slice", call("strided_slice", [0, 1], [3, 0], [0, 9], [-1, 2]), real(4, -5))
model("strided_slice_to_minus_one", call("strided_slice", [0], [3], [-1], [-1]), real(5))
model("strided_slice_past_the_start", call("strided_slice", [0], [3], [-9], [-2]), real(-5))

for dtype, value in (("bool", True), ("int32", -7), ("int64", 2**40 + 1), ("float16", 0.5), ("float64", 0.1)):
    model(f"setitem_{dtype}", lambda x, value=value: assigned(x, AT[:, 1], value), of_dtype(dtype, -2, 3))
    model(f"setitem_tensor_{dtype}", lambda x, v: assigned(x, AT[1:], v), of_dtype(dtype, 3, 2), of_dtype(dtype, 2))
model("setitem_infinity", lambda x: assigned(x, AT[0], -INF), real(2, 3))
model("setitem_array", lambda x: assigned(x, AT[:, 1:], np.array([1.5, -2], "float32")), real(-2, 3))
model("setitem_empty_tensor", lambda x: assigned(x, AT[1:1], x[2:2]), real(4, 3))
model("setitem_beyond_the_axis", lambda x: assigned(x, AT[7:9], 2.0), real(4, 3))
model("setitem_0d_value", lambda x, v: assigned(x, AT[1], v), real(2, 3), real())
model("setitem_element_0d_value", lambda x: assigned(x, AT[1], x.sum()), real(3))
model("setitem_of_0d", lambda x: assigned(x, ..., 2.0), real())
model("setitem_by_0d", lambda x, i, v: assigned(x, AT[:, i], v), real(2, 4), index(4), real(2))
model("getitem_stride_from_far_back", lambda x: x[::2, -7:-1], real(3, -4))
model("setitem_by_bounds", lambda x, i, j: assigned(x, AT[i:j], 0.0), real(6), given(1, 0), given(4, -1))
model("setitem_crossed_if_short", lambda x: assigned(x, AT[2:-2], 2.0), real(-3, 2))
model("setitem_back_from_past_the_end", lambda x: assigned(x, AT[3:2:-1], 2.0), real(2, 3))
model("setitem_reversed_tensor", lambda x, v: assigned(x, AT[::-1], v), real(4), real(4))
model("setitem_by_backward_step", lambda x, k: assigned(x, AT[4:1:k], 9.0), real(7), given(-1, -2))
model("setitem_by_mask", lambda x: assigned(x, x > 0, 0.5), real(-3, 4))
model("setitem_by_row_mask", assigned, real(4, 3), flags(4), real(3))
model("setitem_by_tensor", assigned, real(-4, 3), given([3, 0], [-1, 5]), real(2, 3))
model("setitem_by_tensors", lambda x, i, j, v: assigned(x, (i, j), v), real(4, 3), given([3, 0]), index(3, 2), real(2))
model("setitem_twice", lambda x: assigned(assigned(x, 0, 1.0), AT[:, 0], x[:, 1]), real(3, 3))
for accumulate in (False, True):
    model(
        f"index_put_{accumulate}",
        lambda x, i, v, add=accumulate: paddle.index_put(x, (i,), v, add),
        real(4, 2),
        given([1, 3, 1]),
        real(3, 2),
    )

model("gather", call("gather", axis=1), real(-2, 5, 2), index(5, -3))
model("gather_int32_index", call("gather"), ints(5, 2), index(5, 3, dtype="int32"))
model("gather_column_index", call("gather"), real(5, 2), index(5, 3, 1))
model("gather_last_axis", since("3.0", call("gather", axis=-1)), real(2, 5), index(5, 3))
model("gather_negative_index", call("gather"), real(5, 2), given([-1, 0, -5]))
model("gather_0d_index", call("gather", axis=1), real(-2, 5, 2), index(5))
model("gather_to_0d", call("gather"), real(5), index(5))
model("gather_axis_tensor", call("gather"), real(3, 3), index(3, 3), given([0], [1]))
model("gather_nd", call("gather_nd"), real(3, 4, 2), index(3, -2, 2))
model("gather_nd_negative", call("gather_nd"), real(3, 4), given([[-1, 0], [1, -2]]))
model("gather_nd_to_0d", call("gather_nd"), real(3, 4), index(3, 2))
model("index_select", call("index_select", axis=1), real(-2, 5), index(5, 3))
model("index_select_negative", call("index_select", axis=-1), real(2, 5), given([-1, 2]))
model("index_sample", call("index_sample"), real(-2, 5), index(5, -2, 3))
model("index_add", lambda x, i, v: paddle.index_add(x, i, 1, v), real(2, 4), index(4, 3), real(2, 3))
model("index_fill", lambda x, i: paddle.index_fill(x, i, 1, 2.0), real(2, 4), index(4, 2))
model("take", call("take"), real(2, 4), ints(3, low=-8, high=8))
model("take_along_axis", call("take_along_axis", 1), real(3, 5), index(5, 3, 2))
model("take_along_axis_dynamic", call("take_along_axis", -1), real(-3, 5), index(5, -3, 1))
model("take_along_axis_broadcast", call("take_along_axis", 0), ints(3, 5), index(3, 2, 1, dtype="int32"))
model("take_along_axis_negative", since("3.0", call("take_along_axis", 1)), real(2, 5), given([[-1], [-4]]))
for how in ("assign", "add", "mul", "mean", "amax"):
    model(f"put_along_axis_{how}", call("put_along_axis", 1, how), real(2, 4), given([[0, 3], [2, 2]]), real(2, 2))
model("put_along_axis_without_self", call("put_along_axis", 1, "add", False), real(2, 4), index(4, 2, 2), real(2, 2))
model("put_along_axis_scalar", lambda x, i: paddle.put_along_axis(x, i, 9.0, 0), real(3, 4), index(3, 1, 4))
model("scatter", call("scatter"), real(-4, 2), given([3, 0]), real(2, 2))
model("scatter_accumulate", call("scatter", overwrite=False), real(4, 2), given([1, 3, 1]), real(3, 2))
model("scatter_0d_index", call("scatter"), real(4, 2), index(4), real(2))
model("scatter_negative_index", call("scatter"), real(4, 2), given([-1, 0]), real(2, 2))
model("scatter_nd_add", call("scatter_nd_add"), real(3, 3, 2), index(3, -4, 2), real(-4, 2))
model("scatter_nd", call("scatter_nd", [4, 2]), index(4, 3, 1), ints(3, 2))
model("embedding", lambda ids: F.embedding(ids, weight(7, 3)), index(7, -2, 4))
model("embedding_padding", lambda ids: F.embedding(ids, weight(4, 3), padding_idx=-2), index(4, 9, dtype="int32"))
model("embedding_sparse", lambda ids: F.embedding(ids, weight(4, 3), sparse=True), index(4, 2, 1))
model("embedding_0d", lambda ids: F.embedding(ids, weight(4, 3)), index(4))
model("one_hot", call("F.one_hot", 5), index(5, -2, 3))
model("one_hot_0d", call("F.one_hot", 5), index(5))
model("one_hot_by_size", lambda i, y: F.one_hot(i, paddle.shape(y)[0]), index(3, 4, dtype="int32"), real(-3))
model("sequence_mask", call("F.sequence_mask", 6, "float32"), index(6, -3))
model("sequence_mask_longest", call("F.sequence_mask"), ints(3, low=1, high=5))
model("sequence_mask_by_size", lambda n, y: F.sequence_mask(n, paddle.shape(y)[0], "bool"), index(4, 3), real(-4))
model("shard_index", call("shard_index", 20, 2, 1, -3), index(20, 6, 1))
model("gather_tree", call("F.gather_tree"), index(9, 3, 2, 2), index(2, 3, 2, 2))
model(
    "masked_select_dynamic_one",
    lambda x, mask: paddle.masked_select(x, mask),
    given([[1, 2]], [[1, 2], [3, 4], [5, 6]], "float32"),
    given([[1, 0], [1, 1]], [[0, 1]], "bool"),
)
model("setitem_of_deeper_value", lambda x: assigned(x, AT[-1], x[:1] * 2), real(2, 5))
model("setitem_of_all_by_a_deeper_value", lambda x, y: assigned(x, AT[:], y[None, :]), real(-1), real(-1))
model("setitem_of_unique", lambda x, v: assigned(paddle.unique(x), AT[:], v), ints(8), ints())
