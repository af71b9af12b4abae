"""Elementwise functions of one tensor, activations and casts."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F

from harness.models import (
    HALVES,
    INF,
    NON_FINITE,
    among,
    call,
    flags,
    ints,
    model,
    of_dtype,
    positive,
    real,
    ties,
    unit,
    weight,
)

EVERYWHERE = """abs atan asinh ceil cos cosh erf exp expm1 floor isfinite isinf isnan neg round sign sin sinh square
tan tanh trunc frac i0 i0e i1 i1e angle conj nan_to_num stanh deg2rad signbit F.relu F.relu6 F.sigmoid F.silu F.swish
F.mish F.gelu F.elu F.selu F.celu F.leaky_relu F.hardswish F.hardsigmoid F.hardtanh F.hardshrink F.softshrink F.softplus
F.softsign F.tanhshrink F.log_sigmoid F.thresholded_relu"""
ON_UNIT_INTERVAL = "acos asin atanh log log2 log10 log1p sqrt rsqrt reciprocal logit erfinv lgamma digamma"
ON_INTEGERS = "abs ceil exp expm1 floor isnan isinf isfinite log log2 log1p neg round sign sin sqrt square trunc"
OFTEN_SCALAR = "abs ceil exp floor isnan round sign sin square tanh log sqrt rsqrt reciprocal F.relu F.sigmoid F.gelu"

for path in (*EVERYWHERE.split(), *ON_UNIT_INTERVAL.split()):
    name, draw = path.replace("F.", ""), real if path in EVERYWHERE.split() else unit
    model(name, call(path), draw(-2, 7))
    model(f"{name}_edges", call(path), among((*HALVES, *NON_FINITE), 3, 6))
    if path in OFTEN_SCALAR.split() or path.startswith("F."):
        model(f"{name}_float64", call(path), draw(2, 7, dtype="float64"))
    if path in OFTEN_SCALAR.split():
        model(f"{name}_0d", call(path), draw())
for name in ON_INTEGERS.split():
    model(f"{name}_int64", call(name), ints(2, 7))
for name in ("abs", "square", "isnan", "exp"):
    model(f"{name}_int32", call(name), ints(2, 7, dtype="int32"))
model("acosh", call("acosh"), real(2, 7, low=1, high=5))
model("polygamma", call("polygamma", 2), positive(2, 7))

OPTIONS: dict[str, dict[str, Any]] = {
    "F.gelu": {"approximate": True},
    "F.elu": {"alpha": 0.3},
    "F.selu": {"scale": 1.3, "alpha": 0.7},
    "F.celu": {"alpha": 0.6},
    "F.leaky_relu": {"negative_slope": 0.3},
    "F.hardsigmoid": {"slope": 0.2, "offset": 0.4},
    "F.hardtanh": {"min": -0.7, "max": 1.9},
    "F.hardshrink": {"threshold": 1.1},
    "F.softshrink": {"threshold": 1.1},
    "F.softplus": {"beta": 1.7, "threshold": 2.1},
    "F.thresholded_relu": {"threshold": 0.3},
    "F.rrelu": {"lower": 0.1, "upper": 0.4, "training": False},
    "stanh": {"scale_a": 0.4, "scale_b": 1.2},
    "logit": {"eps": 0.1},
    "nan_to_num": {"nan": 1.0, "posinf": 9.0, "neginf": -9.0},
}
for path, options in OPTIONS.items():
    for dtype in ("float32", "float64"):
        model(f"{path.replace('F.', '')}_options_{dtype}", call(path, **options), real(-2, 9, dtype=dtype))
model("thresholded_relu_value", call("F.thresholded_relu", 0.5, value=-2.0), real(2, 7))
model("leaky_relu_steep", call("F.leaky_relu", 2.5), real(2, 7))
for decimals in (1, -1):
    model(f"round_decimals_{decimals}", call("round", decimals=decimals), among((0.25, -0.35, 15, 25, -45, 1.26), 6))
model("round_ties_float64", call("round"), among(HALVES, 12, dtype="float64"))

for axis in (0, 1, -1):
    model(f"softmax_axis_{axis}", call("F.softmax", axis), real(2, -3, 4))
    model(f"log_softmax_axis_{axis}", call("F.log_softmax", axis), real(2, -3, 4))
for name in ("softmax", "log_softmax"):
    model(f"{name}_0d", call(f"F.{name}"), real())
    model(f"{name}_masked", call(f"F.{name}"), among((-INF, -1e4, -100.0, 0.0, 1.0, 2.0), 3, 6))
    model(f"{name}_to_float64", call(f"F.{name}", dtype="float64"), real(2, 5))
model("prelu_all", lambda x: F.prelu(x, weight(1)), real(-2, 3, 4, 4))
model("prelu_channel", lambda x: F.prelu(x, weight(3)), real(-2, 3, 4, 4))
model("prelu_nhwc", lambda x: F.prelu(x, weight(3), data_format="NHWC"), real(-2, 4, 4, 3))
model("maxout", call("F.maxout", 2), real(-1, 4, 3, 3))
model("maxout_last", call("F.maxout", 3, axis=3), real(1, 2, 3, 6))
model("glu", call("F.glu", 1), real(-2, 6, 3))
model("swiglu", call("incubate.F.swiglu"), real(-2, 6), real(-2, 6))
model("swiglu_halves", call("incubate.F.swiglu"), real(-2, 6))

DTYPES = ("bool", "uint8", "int32", "int64", "float16", "float32", "float64")
for source in DTYPES:
    for target in DTYPES:
        if source != target and not (target == "uint8" and "float" in source):
            model(f"cast_{source}_to_{target}", call("cast", target), of_dtype(source, -2, 9))
model("cast_0d", call("cast", "int64"), real())
model("cast_non_finite_to_bool", call("cast", "bool"), among(NON_FINITE, 6))
for dtype in ("int8", "int16", "bfloat16"):
    model(f"cast_through_{dtype}", lambda x, dtype=dtype: x.astype(dtype).astype("float32"), real(2, 9))

for dtype in ("int32", "int64", "float32", "float64"):
    model(f"scale_{dtype}", call("scale", 3.0, -2.0), of_dtype(dtype, -2, 5))
    model(f"scale_fraction_{dtype}", call("scale", 0.1, 1.7, bias_after_scale=False), of_dtype(dtype, 2, 5))
    model(f"clip_{dtype}", call("clip", -1, 2), of_dtype(dtype, -2, 5))
    model(f"clip_min_{dtype}", call("clip", min=0), of_dtype(dtype, 2, 5))
    model(f"pow_cube_{dtype}", call("pow", 3), of_dtype(dtype, 2, 5))
for dtype in ("float32", "float64"):
    model(f"clip_fraction_{dtype}", call("clip", -0.1, 0.7), real(2, 5, dtype=dtype))
    model(f"pow_fraction_{dtype}", call("pow", -0.3), positive(2, 5, dtype=dtype))
model("scale_large_int64", lambda x: x * 16777217 + 33554433, ints(2, 5))
model("scale_by_tensor", lambda x, k: paddle.scale(x, k, 1.0), real(2, 5), real(1))
model("scale_by_0d", lambda x, k: paddle.scale(x, k), real(2, 5), real())
model("scale_0d", call("scale", 2.0, 1.0), real())
model("clip_by_tensors", call("clip"), real(2, 5), real(1, high=0), real(1, low=0))
model("clip_by_0d", call("clip"), real(2, 5), real(high=0), real(low=0))
model("clip_int_by_shape", lambda x: paddle.clip(x, 0, paddle.shape(x)[0].astype("int64")), ints(-3, 4))
model("clip_0d", call("clip", -1, 1), real())
model("clip_non_finite", call("clip", -1, 1), among(NON_FINITE, 6))
model("pow_edges", call("pow", 0.5), among((*HALVES, *NON_FINITE), 18))
model("pow_square_0d", call("pow", 2), real())
model("increment", lambda x: paddle.increment(x * 2, 3.0), real(1))
model("increment_int64", lambda x: paddle.increment(x * 2), ints(1))
model("logical_not", call("logical_not"), flags(-2, 3))
model("logical_not_0d", call("logical_not"), flags())
model("logical_not_float", call("logical_not"), ties(2, 3))
for dtype in ("bool", "int32", "uint8"):
    model(f"bitwise_not_{dtype}", call("bitwise_not"), of_dtype(dtype, 2, 5))
for mode in ("upscale_in_train", "downscale_in_infer"):
    model(f"dropout_{mode}", call("F.dropout", 0.3, training=False, mode=mode), real(-2, 5))
model("dropout_0d", call("F.dropout", 0.3, training=False), real())
model("log1p_of_little", lambda x: paddle.log1p(x) * 1e6, among((1e-8, -1e-6, 0.4, -1, 9, INF), 6))
