"""Reductions, scans, sorting and searching."""

from __future__ import annotations

from typing import Any

import paddle

from harness.models import (
    INF,
    NAN,
    NON_FINITE,
    among,
    call,
    flags,
    given,
    index,
    ints,
    model,
    of_dtype,
    real,
    since,
    ties,
)

AXES: dict[str, dict[str, Any]] = {
    "all": {},
    "all_keep": {"keepdim": True},
    "last": {"axis": -1},
    "two_keep": {"axis": [0, 2], "keepdim": True},
    "every_axis": {"axis": [0, 1, 2]},
}
for name in ("sum", "mean", "max", "min", "prod", "amax", "amin", "logsumexp", "all", "any"):
    draw = flags if name in ("all", "any") else real
    for label, options in AXES.items():
        model(f"{name}_{label}", call(name, **options), draw(-2, 3, 2))
    model(f"{name}_of_0d", call(name), draw())
    model(f"{name}_of_vector", call(name, axis=0), draw(-3))
for name in ("sum", "mean", "max", "min", "prod"):
    for dtype in ("int32", "int64", "float64"):
        model(f"{name}_{dtype}", call(name, axis=1), of_dtype(dtype, 3, 4))
    first_defined = "3.0" if name in ("max", "min") else "2.0"
    model(f"{name}_non_finite", since(first_defined, call(name, axis=1)), among(NON_FINITE, 9, 2))
for name in ("var", "std", "nansum", "nanmean", "median", "nanmedian", "count_nonzero"):
    model(f"{name}_all", call(name), real(3, 4))
    model(f"{name}_axis_keep", call(name, axis=1, keepdim=True), real(-2, 4, 3))
model("median_of_only_axis", lambda x: paddle.median(x, axis=-1) - x.sum(), real(-5))
model("nanmedian_of_only_axis", lambda x: paddle.nanmedian(x, axis=-1) - x.sum(), real(-5))
for name in ("var", "std"):
    model(f"{name}_biased", call(name, axis=[0, -1], unbiased=False), real(-2, 4, 3, dtype="float64"))
for name in ("nansum", "nanmedian"):
    model(f"{name}_with_nan", call(name, axis=1), among((NAN, 1.0, -2.0, 4.0, 0.5), 4, 5))
model("sum_bool", call("sum", axis=0), flags(5, 3))
model("sum_to_float64", call("sum", axis=0, dtype="float64"), real(5, 3))
model("sum_int_to_float", call("sum", dtype="float32"), ints(5, 3))
model("sum_axis_tensor", call("sum"), real(3, 3, 3), given([1], [2]))
model("any_float", call("any", axis=1), ties(4, 2))
model("reduced_then_broadcast", lambda x: (x - x.mean()) / (x.max() - x.min()), real(-2, 5))
model("reduced_then_stacked", lambda x: paddle.stack([x.sum(), x.max(), x[0, 0]]), real(-2, 5))
model("mean_all_op", call("_C_ops.mean_all"), real(-2, 5))
model("squared_l2_norm", call("_C_ops.squared_l2_norm"), real(-2, 5))
model("l1_norm", call("_C_ops.l1_norm"), real(-2, 5))
model("clip_by_norm", call("_C_ops.clip_by_norm", 1.5), real(-2, 5))

for order in (1, 2, 3, 0, INF, -INF):
    model(f"norm_{order}", call("linalg.norm", p=order, axis=1), real(-2, 4, 3))
model("norm_all", call("linalg.norm"), real(-2, 4))
model("norm_1_all", call("linalg.norm", p=1), real(5))
model("norm_all_keep", call("linalg.norm", p=2, keepdim=True), real(5))
model("norm_frobenius", call("linalg.norm", p="fro", axis=[1, 2], keepdim=True), real(-2, 4, 3))
model("norm_frobenius_matrix", call("linalg.norm", p="fro", axis=[0, 1]), real(4, 3))
model("normalize", call("F.normalize", axis=-1, epsilon=1e-3), real(-2, 4))
model("l2_normalize", lambda x: paddle._C_ops.norm(x, 1, 1e-3, True)[0], real(-2, 4))
model("cosine_similarity", call("F.cosine_similarity"), real(-2, 4), real(-2, 4))
model("dist", call("dist", 3), real(2, 4), real(4))
model("renorm", call("renorm", 2.0, 1, 1.5), real(2, 4, 3))

for name in ("argmax", "argmin"):
    model(f"{name}_ties", call(name, axis=1), ties(-3, 6))
    model(f"{name}_all", call(name), real(-3, 4))
    model(f"{name}_all_keep", call(name, keepdim=True), real(3, 4))
    model(f"{name}_keep_int32", call(name, axis=-1, keepdim=True, dtype="int32"), ints(3, 4))
    model(f"{name}_of_vector", call(name, axis=0), real(5))
    model(f"{name}_of_0d", call(name), real())
    model(f"{name}_nan", call(name, axis=1), among(NON_FINITE, 6, 3))
for name in ("cumsum", "logcumsumexp", "cummax", "cummin"):
    model(name, call(name, axis=1), real(-2, 5))
    model(f"{name}_flat", call(name), real(2, 5))
for dtype in ("int32", "int64", "float64"):
    model(f"cumsum_{dtype}", call("cumsum", axis=-1), of_dtype(dtype, 2, 5))
model("cumsum_of_0d", call("cumsum"), real())
model("cumsum_bool_mask", lambda x: paddle.cumsum(x > 0, axis=1, dtype="int64"), real(2, 5))
model("cumsum_reverse_exclusive", call("_C_ops.cumsum", 1, False, True, True), real(2, 5))
model("cummax_ties_int32", call("cummax", axis=0, dtype="int32"), ties(6, 2))
model("cumprod", call("cumprod", dim=1), real(-2, 5))
model("cumprod_int64", call("cumprod", dim=-1), ints(2, 5))
model("cumprod_reverse", call("_C_ops.cumprod", 1, False, True), real(2, 5))
for name in ("argsort", "sort"):
    model(name, call(name, axis=0), real(-4, 3))
    model(f"{name}_descending_ties", call(name, descending=True), ties(2, 9))
    model(f"{name}_of_0d", call(name), real())
    model(f"{name}_nan", since("2.3", call(name)), among(NON_FINITE, 2, 6))
model("argsort_stable", call("argsort", stable=True), ties(2, 40))
model("argsort_long_ties", call("argsort"), ties(2, 40))
model("topk", call("topk", 3), real(-2, 7))
model("topk_smallest_axis", call("topk", 2, axis=0, largest=False), real(5, 3))
model("topk_ties", call("topk", 4), ties(2, 9, dtype="int64"))
model("topk_tensor_k", call("topk"), real(2, 7), given([2], [4], "int32"))
model("topk_0d_k", lambda x: paddle.topk(x, paddle.shape(x)[0]), real(-2, 7))
model("topk_of_0d", call("topk", 1), real())
model("kthvalue", call("kthvalue", 2, axis=0, keepdim=True), real(5, 3))
model("kthvalue_of_vector", call("kthvalue", 2), real(5))
model("mode", call("mode", axis=1, keepdim=True), ties(3, 7))
model("mode_of_vector", call("mode"), ties(7))
model("max_with_index", call("compat.max", dim=1), real(3, 5))
model("searchsorted", call("searchsorted"), given([-1, 0, 0, 2], dtype="float32"), ties(2, 4))
model("searchsorted_right", call("searchsorted", out_int32=True, right=True), given([-1, 0, 0, 2]), ints(2, 4))
model("unique", call("unique"), ints(-9, low=0, high=5))
model("unique_everything", call("unique", True, True, True, dtype="int32"), ints(3, 4, low=0, high=5))
model("unique_rows", call("unique", return_counts=True, axis=0), index(2, 7, 2))
model("unique_consecutive", call("unique_consecutive", True, True), index(2, 12))
model("nonzero", call("nonzero"), ties(-2, 4))
model("nonzero_tuple", call("nonzero", as_tuple=True), flags(3, 4))
model("nonzero_none", lambda x: paddle.nonzero(x > 9), real(3, 4))
model("masked_select", call("masked_select"), real(-2, 4), flags(-2, 4))
model("masked_select_broadcast", call("masked_select"), real(2, 4), flags(4))
model("masked_select_0d", call("masked_select"), real(), given(True, dtype="bool"))
model("bincount", call("bincount", minlength=8), index(5, 12))
model("bincount_weights", call("bincount"), index(5, 12), real(12))
model("histogram", call("histogram", bins=4, min=-2, max=2), real(20))
model("histogram_fraction", call("histogram", bins=4, min=-0.5, max=2.5), real(20))
for name in ("sum", "mean", "max"):
    model(f"segment_{name}", call(f"geometric.segment_{name}"), real(5, 3), given([0, 0, 1, 3, 3], dtype="int32"))
model("sum_kept_as_int32", lambda x: x.sum(-1, dtype="int32") + 1, ints(2, 5, dtype="int32"))
model("sum_kept_as_bool", lambda x: x.sum(-1, dtype="bool").cast("int32"), flags(4, 2))
