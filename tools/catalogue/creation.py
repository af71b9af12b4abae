"""Constants, ranges and the ends of a model."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import paddle

from harness.models import (
    INF,
    NAN,
    Forward,
    Tensor,
    among,
    call,
    flags,
    given,
    ints,
    model,
    real,
    weight,
)


def constant(name: str, make: Forward) -> None:
    """A model needs an input, so one is passed through beside the constant."""
    model(name, lambda x: [make(), x * 2], real(1))


def tenths_below(numbers: Tensor, bounds: list[int]) -> Tensor:
    shares = [(numbers < bound).astype("float32").mean().reshape([1]) for bound in bounds]
    return paddle.floor(paddle.concat(shares) * 10 + 0.5)


FILLS = {"bool": True, "int32": -7, "int64": 2**40 + 1, "float16": 0.5, "float32": 0.1, "float64": 0.1, "uint8": 200}
for dtype, value in FILLS.items():
    constant(f"full_{dtype}", call("full", [2, 3], value, dtype))
    constant(f"full_0d_{dtype}", call("full", [], value, dtype))
    model(f"full_like_{dtype}", call("full_like", value, dtype), real(-2, 3))
    constant(f"assign_value_{dtype}", lambda dtype=dtype, value=value: paddle.assign(np.array([[value, 0, 1]], dtype)))
for label, value in (("infinity", -INF), ("nan", NAN), ("largest", 3.4028234663852886e38), ("tiny", 1e-30)):
    constant(f"full_{label}", call("full", [2], value, "float32"))
    model(f"full_like_{label}", call("full_like", value), real(2))
constant("full_int64_largest", call("full", [2], 2**62, "int64"))
constant("full_int_from_fraction", call("full", [2], -2.7, "int32"))
constant("full_empty", call("full", [0, 2], 1.0))
constant("assign_value_0d", lambda: paddle.assign(np.array(2.5, "float32")))
constant("assign_value_infinite", lambda: paddle.assign(np.array([INF, -INF, -0.0], "float32")))
constant("to_tensor", call("to_tensor", [[1, 2], [3, 4]]))
model("full_by_sizes", lambda x: paddle.full([paddle.shape(x)[0], 2], 1.5), real(-2))
model("full_by_shape", lambda x: paddle.full(paddle.shape(x), 3, "int64"), real(-2, 3))
model("full_by_value", lambda v: paddle.full([2, 2], v), real(1))
model("full_by_0d_value", lambda v: paddle.full([2, 2], v, "float32"), ints())
model("full_0d_by_value", lambda v: paddle.full([], v), real(1))
model("full_like_0d", call("full_like", 2.0), real())
model("full_like_by_value", call("full_like"), real(-2, 3), real(1))
model("zeros_like", call("zeros_like"), ints(-2, 3))
model("ones_like_of_bool", call("ones_like", "float32"), flags(-2, 3))
model("zeros_by_sizes", lambda x: paddle.zeros([paddle.shape(x)[0], 2], "int32"), real(-2))
model("empty_shape", lambda x: paddle.shape(paddle.empty([paddle.shape(x)[0], 2])), real(-2))
model("empty_like_shape", lambda x: paddle.shape(paddle.empty_like(x)), real(-2, 3))
model(
    "full_batch_size_like",
    lambda x: paddle._C_ops.full_batch_size_like(x, [2, -1], paddle.float32, 1.5, 0, 1, paddle.CPUPlace()),
    real(-3, 2),
)
for dtype in ("int32", "int64", "float32", "float64"):
    constant(f"arange_{dtype}", call("arange", 9, -2, -3, dtype))
    constant(f"linspace_{dtype}", call("linspace", -3, 8, 5, dtype))
    model(f"arange_by_size_{dtype}", lambda x, dtype=dtype: paddle.arange(paddle.shape(x)[0], dtype=dtype), real(-3))
constant("arange_fraction", call("arange", 0.5, 2.0, 0.3, "float32"))
constant("arange_empty", call("arange", 3, 3))
model("arange_by_inputs", call("arange"), given([1]), given([7], [9]), given([2]))
model("linspace_by_size", lambda x: paddle.linspace(0, 1, paddle.shape(x)[0].astype("int32")), real(-3))
constant("logspace", call("logspace", 0, 3, 4, 2))
constant("eye", call("eye", 3, 4, "int64"))
constant("eye_square", call("eye", 3))
model("eye_by_size", lambda x: paddle.eye(paddle.shape(x)[0]), real(-2))
constant("tril_indices", call("tril_indices", 4, 3, -1))
constant("triu_indices", call("triu_indices", 4, 3, 1, "int32"))

# Releases draw different numbers, so only what every draw shares is compared.
constant("uniform_bounds", lambda: paddle.floor(paddle.uniform([2, 3], min=4.1, max=4.9)))
constant("gaussian_bounds", lambda: paddle.floor(paddle.normal(7.5, 0.001, [2, 3])))
constant("randint_bounds", call("randint", 5, 6, [2, 3], "int32"))
DRAWS: dict[str, Callable[[Any], Tensor]] = {
    "uniform": lambda sizes: paddle.uniform(sizes, min=4.1, max=4.9),
    "gaussian": lambda sizes: paddle.normal(7.5, 0.001, sizes),
}
for label, draw in DRAWS.items():
    model(f"{label}_by_shape", lambda x, draw=draw: draw(paddle.shape(x)).floor(), real(-2, 3))
    model(f"{label}_by_fixed_shape", lambda x, draw=draw: draw(paddle.shape(x)).floor(), real(2, 3))
    model(f"{label}_by_a_size", lambda x, draw=draw: draw([paddle.shape(x)[0], 2]).floor(), real(-2, 3))
    model(f"{label}_by_a_constant", lambda x, draw=draw: draw([paddle.full([], 2, "int32"), 3]).floor() + x, real(3))
    model(f"{label}_of_no_axes", lambda x, draw=draw: [draw([]).floor(), x * 2], real(1))
constant("uniform_spread", lambda: tenths_below(paddle.uniform([100_000], min=-2.0, max=8.0), [-1, 1, 3, 7]))
model("uniform_by_bounds", lambda x: paddle.uniform([2], min=x + 0.1, max=x + 0.9).floor(), given([4], [7], "float32"))
constant("randperm_sorted", lambda: paddle.sort(paddle.randperm(5)))
model("bernoulli_certain", call("bernoulli"), among((0.0, 1.0), 2, 4))
model("multinomial_certain", call("multinomial", 2, True), given([[0, 1, 0], [0, 0, 3]], dtype="float32"))

model("output_is_input", lambda x, y: [x, x + y], real(2), real(2))
model("output_twice", lambda x: [x.exp()] * 2, real(2))
model("output_is_weight", lambda x: [weight(2), x * 2], real(2))
model("output_feeds_another", lambda x: [y := x.exp(), y.sum()], real(2))
model("weight_0d", lambda x: x * weight(), real(2))
model("weight_float64", lambda x: x + weight(2, dtype="float64"), real(2, dtype="float64"))
model("input_0d_to_output", call("assign"), real())
model("clone", lambda x: x.clone() + x.detach(), real(2))


def ranges_that_may_cross(end: Tensor, step: Tensor) -> Tensor:
    return paddle.concat([end, paddle.arange(0, end), paddle.arange(0, -end, -1), paddle.arange(0, end, step)])


model("range_to_a_negative_end", ranges_that_may_cross, given([-2], [3]), given([1], [-1]))
