"""Elementwise functions of two or three tensors, with broadcasting."""

from __future__ import annotations

import operator

import paddle

from harness.models import (
    HALVES,
    INF,
    NON_FINITE,
    among,
    call,
    flags,
    index,
    ints,
    model,
    of_dtype,
    positive,
    real,
    since,
    ties,
    unit,
)

ARITHMETIC = "add subtract multiply divide maximum minimum remainder floor_divide pow"
COMPARISONS = "equal not_equal less_than less_equal greater_than greater_equal"
DIVISORS = (-7, -3, -2, -1, 1, 2, 3, 5)
SHAPES = {
    "row": ((-2, 3, 4), (4,)),
    "small_left": ((3, 1), (-2, 3, 4)),
    "both_grow": ((-2, 1, 4), (3, 1)),
    "0d_right": ((-2, 3), ()),
    "0d_left": ((), (-2, 3)),
    "0d": ((), ()),
}

for name in ARITHMETIC.split():
    for label, (left, right) in SHAPES.items():
        if name == "floor_divide":
            model(f"{name}_{label}", call(name), ints(*left), among(DIVISORS, *right, dtype="int64"))
        else:
            model(f"{name}_{label}", call(name), (positive if name == "pow" else real)(*left), real(*right))
    for dtype in ("int32", "int64", "float64"):
        divisors = (0, 1, 2, 3) if name == "pow" else DIVISORS
        model(f"{name}_{dtype}", call(name), of_dtype(dtype, 4, 8), among(divisors, 4, 8, dtype=dtype))
    model(f"{name}_non_finite", call(name), among(NON_FINITE, 6, 1), among(NON_FINITE, 1, 6))
for name in ("remainder", "floor_divide"):
    model(f"{name}_halves", call(name), among(HALVES, 12, 1), among((-2, -0.5, 0.5, 1.5), 12, 4))
for name in COMPARISONS.split():
    for label in ("small_left", "both_grow", "0d_right", "0d"):
        model(f"{name}_{label}", call(name), *(ties(*shape) for shape in SHAPES[label]))
    model(f"{name}_int64", call(name), ties(3, 6, dtype="int64"), ties(6, dtype="int64"))
    model(f"{name}_non_finite", call(name), among(NON_FINITE, 6, 1), among(NON_FINITE, 1, 6))
for name in ("equal", "not_equal"):
    model(f"{name}_bool", call(name), flags(2, 6), flags(2, 6))
    model(f"{name}_tiny", call(name), among((0, 1e-9, 1e-12, 1e-7), 4, 1), among((0, 1e-9, -1e-10), 1, 3))
for name in ("and", "or", "xor"):
    model(f"logical_{name}", call(f"logical_{name}"), flags(3, 1), flags(-2, 3, 4))
    model(f"logical_{name}_0d", call(f"logical_{name}"), flags(), flags())
    model(f"logical_{name}_float", call(f"logical_{name}"), ties(3, 4), ties(3, 4))
    model(f"bitwise_{name}", call(f"bitwise_{name}"), ints(-2, 4, dtype="int32"), ints(4, dtype="int32"))
    model(f"bitwise_{name}_bool", call(f"bitwise_{name}"), flags(2, 4), flags())
for name in ("fmax", "fmin", "atan2", "heaviside", "nextafter", "copysign", "hypot", "logaddexp"):
    model(name, call(name), real(-2, 5), real(-2, 5))
    broadcasts_since = {"atan2": "2.5", "nextafter": "2.6"}.get(name, "2.0")
    model(f"{name}_small_left", since(broadcasts_since, call(name)), real(5), real(-2, 5))
    model(f"{name}_non_finite", call(name), among(NON_FINITE, 6, 6), among(NON_FINITE, 6, 6))
for name in ("bitwise_left_shift", "bitwise_right_shift", "gcd"):
    model(name, call(name), ints(2, 5), index(4, 2, 5))
for name in ("add", "multiply"):
    model(f"{name}_bool", call(name), flags(2, 5), flags(2, 5))
    model(f"{name}_float16", call(name), real(2, 5, dtype="float16"), real(5, dtype="float16"))

for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "gt", "eq"):
    apply = getattr(operator, name)
    model(f"python_{name}_float", lambda x, apply=apply: apply(x, 1.5), positive(-2, 5))
    model(f"python_{name}_int", lambda x, apply=apply: apply(x, 3), ints(-2, 5))
    model(f"python_{name}_reflected", lambda x, apply=apply: apply(2.0, x), positive(2, 5))
    model(f"python_{name}_0d", lambda x, apply=apply: apply(x, 2), ints(dtype="int32"))
for name in ("add", "sub", "mul", "truediv", "gt"):
    apply = getattr(operator, name)
    model(f"python_{name}_float64", lambda x, apply=apply: apply(x, 0.1), real(2, 5, dtype="float64"))
    model(f"promote_{name}_floats", apply, real(2, 5), real(5, dtype="float64"))
    model(f"promote_{name}_0d_int", apply, real(2, 5), ints(low=1))
    model(f"promote_{name}_int_by_fraction", lambda x, apply=apply: apply(x, 0.5), ints(2, 5))
model("python_truediv_ints", operator.truediv, ints(2, 5), ints(2, 5, low=1))

for dtype in ("float32", "float64", "int32", "int64"):
    model(f"where_{dtype}", call("where"), flags(-2, 4), of_dtype(dtype, -2, 4), of_dtype(dtype, -2, 4))
    model(f"masked_fill_{dtype}", lambda x, m: paddle.masked_fill(x, m, -7), of_dtype(dtype, -2, 3, 4), flags(3, 1))
model("where_broadcast", call("where"), flags(3, 1), real(-2, 1, 4), real(4))
model("where_scalars", lambda c: paddle.where(c, 1.0, -INF), flags(2, 4))
model("where_0d", call("where"), flags(), real(), real())
model("where_0d_condition", call("where"), flags(), real(2, 3), real(2, 3))
model("masked_fill_infinity", lambda x, m: paddle.masked_fill(x, m, -INF), among(NON_FINITE, -2, 6), flags(-2, 6))
model("masked_fill_tensor", call("masked_fill"), real(2, 4), flags(4), real())
model("masked_fill_larger_mask", lambda x, m: paddle.masked_fill(x, m, 2.0), real(1, 4), flags(-3, 4))
model("lerp", call("lerp"), real(-2, 4), real(4), unit(-2, 1))
model("lerp_scalar", call("lerp", 0.3), real(2, 4), real(2, 4))
model("lerp_0d", call("lerp"), real(), real(), unit())
model("add_n", lambda *xs: paddle.add_n(list(xs)), real(-2, 3), real(-2, 3), real(-2, 3))
model("add_n_0d", lambda *xs: paddle.add_n(list(xs)), ints(), ints())
for name in ("isclose", "allclose"):
    model(name, call(name, rtol=0.3, atol=1.1), ties(2, 4), ties(2, 4))
    model(f"{name}_nan", lambda x, name=name: call(name, equal_nan=True)(x, x + 1e-7), among(NON_FINITE, 6))
model("isclose_0d", call("isclose"), ties(), ties())
model("equal_all", lambda x, y: [paddle.equal_all(x, y), paddle.equal_all(x, x)], ints(2, 3), ints(2, 3))
