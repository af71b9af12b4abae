"""Ops that a predictor gets wrong, although the executor runs them. `fusions.py` has those that need a neighbour."""

from __future__ import annotations

from typing import Callable

import paddle
import paddle.nn.functional as F

from harness.models import HALVES, Forward, Tensor, among, call, given, index, ints, model, real, traced, weight


def ramp(side: int) -> list[list[list[list[int]]]]:
    return [[[[row * side + column for column in range(side)] for row in range(side)]]]


def sine_and_cosine(x: Tensor) -> Tensor:
    product = paddle.matmul(x, weight(3, 4))
    return paddle.sin(product) + paddle.cos(product)


def element_flattened(x: Tensor) -> Tensor:
    elements = [x.max()]
    for _ in range(paddle.shape(x)[0]):
        elements.append(elements[-1] + 1)
    return elements[-1].flatten()


def without_bias(x: Tensor) -> Tensor:
    return F.layer_norm(x, [4], weight(4))


def overwritten_constant(x: Tensor) -> Tensor:
    total = paddle.zeros([3])
    total[0] = x.min()
    total[-1] += x.max()
    return total * x


def branch_result(x: Tensor) -> Tensor:
    once = x * 2
    chosen = paddle.assign(paddle.concat([once, once], 1) if paddle.shape(x)[0] > 2 else once)
    chosen[0] = 1.0
    return chosen


def branch_alias(x: Tensor) -> list[Tensor]:
    kept = x * 2
    chosen = kept if x.sum() > 0 else -kept
    return [chosen + 1, paddle.sin(kept)]


def reshaped_alias(x: Tensor) -> list[Tensor]:
    kept = x * 2
    changed = (kept if x.sum() > 0 else -kept).reshape([3, 1]) + 1
    return [changed, kept + changed.sum()]


def assigned_alias(x: Tensor) -> list[Tensor]:
    kept = x * 2
    chosen = kept if x.sum() > 0 else -kept
    chosen[0] = 7
    return [chosen, kept + chosen.sum()]


def alias_read_in_a_branch(x: Tensor) -> list[Tensor]:
    kept = x * 2
    chosen = kept if x.sum() > 0 else -kept
    changed = chosen + (chosen.cos() if x.max() > 0 else chosen.exp())
    return [changed, kept + changed.sum()]


def nested_alias(x: Tensor) -> list[Tensor]:
    kept = x * 2
    changed = (kept if x.max() > 0 else -kept) + 1 if x.sum() > 0 else kept - 1
    return [changed, kept + changed.sum()]


def twin_loop_results(x: Tensor) -> list[Tensor]:
    first, second = x + 1, x * 2
    for _ in range(paddle.shape(x)[0]):
        first = second = first + 1
    changed = first * 2
    return [changed, second + changed.sum()]


def start_passed_through_a_loop(x: Tensor) -> list[Tensor]:
    passed = x
    for _ in range(paddle.shape(x)[0]):
        if passed.sum() > 0:
            break
        passed = passed + 1
    return [x / (passed + 1)]


def alias_measured_later(x: Tensor) -> list[Tensor]:
    kept = x * 2
    chosen = kept if x.sum() > 0 else -kept
    changed = chosen + 1
    return [changed + kept, paddle.shape(chosen)[0].astype("float32") + changed.sum()]


class LayerBeforeALoop(paddle.nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.linear = paddle.nn.Linear(4, 4)

    def forward(self, x: Tensor) -> list[Tensor]:
        state = x + 1
        for _ in range(paddle.shape(x)[0]):
            state = state * 2
        before = F.hardswish(self.linear(state))
        for _ in range(paddle.shape(x)[0]):
            state = state - 3
        return [state, before]


def scalar_or_row(x: Tensor) -> Tensor:
    total = x.sum()
    return total + x[:1] if total > 0 else 1 - total


def scalar_or_row_flattened(x: Tensor) -> list[Tensor]:
    chosen = scalar_or_row(x)
    return [chosen, chosen.flatten()]


def scalar_grown_in_a_loop(x: Tensor, row: Tensor) -> list[Tensor]:
    """The loop has no round for some inputs, and the result then stays 0-D."""
    total = paddle.gather(row, paddle.shape(x)[0] % 4) * 2
    start = total + 1
    for _ in range(paddle.shape(x)[0] - 2):
        total = total + row
    return [paddle.abs(total - start), total.sum(), paddle.zeros_like(total)]


def constant_grown_in_a_loop(x: Tensor, row: Tensor) -> Tensor:
    total = paddle.full([], 2.0)
    for _ in range(paddle.shape(x)[0] - 2):
        total = total + row
    return paddle.abs(total - 3)


def gathered_and_grown(x: Tensor, row: Tensor) -> Tensor:
    total = paddle.gather(row, paddle.shape(x)[0] % 4)
    for _ in range(paddle.shape(x)[0]):
        total = total + row
    return total + row


def flattened_placeholder(x: Tensor) -> list[Tensor]:
    """After an earlier assignment, Paddle 2.6 gives the other branch a 0-D zero for `changed`."""
    first = x + 1
    first[0] = 2
    changed = first + 1
    if x.sum() > 0:
        changed[:] = -3
    return [paddle.concat([changed.flatten(), x]), changed * x.sum(), changed + x]


def stride_changed_in_a_loop(x: Tensor) -> list[Tensor]:
    rows = x[::2, 1]
    before = rows.max()
    for _ in range(paddle.shape(x)[0]):
        rows = rows - 1
    return [before, rows.sin()]


def einsum_read_twice(x: Tensor) -> list[Tensor]:
    product = paddle.einsum("ij,kj->ik", x, x + 1)
    return [product * 2, product.sin()]


def constant_branch(x: Tensor) -> Tensor:
    factor = paddle.full([], 3.0) if paddle.ones([2]).sum() < 1 else paddle.full([], 5.0)
    return x * factor


def reused_constant(x: Tensor) -> Tensor:
    result = paddle.full([3], 2.0)
    paddle.assign(x + 1, result)
    return result * 2


def buffer(x: Tensor) -> Tensor:
    kept = weight(2, 3)
    x.block.append_op(type="assign", inputs={"X": x}, outputs={"Out": kept})
    return paddle.tanh(kept) + x


model("onednn_nearest_uneven", call("F.interpolate", size=[7, 9], mode="nearest"), real(1, 2, 5, 6))
model("onednn_nearest_doubled", call("F.interpolate", scale_factor=2, mode="nearest"), real(1, 2, 3, 3))
model(
    "onednn_corners",
    lambda x: F.interpolate(x * weight(6), size=[7, 9], mode="bilinear", align_corners=True),
    real(1, 2, 5, 6),
)
model("onednn_pad", call("F.pad", [0, 0, 1, 0, 0, 2]), real(2, 3, 4))
model("onednn_adaptive", call("F.adaptive_avg_pool2d", 3), given(ramp(6), ramp(8), "float32"))
model("onednn_round", lambda x: paddle.round(x), among(HALVES, 12))
model("onednn_slice_to_0d", lambda x: x[1], real(3))
model("onednn_softplus", call("F.softplus", threshold=1), real(12))
model("onednn_layer_norm", lambda x: F.layer_norm(x, [3, 4], weight(12), weight(12)), real(2, 3, 4))
model("onednn_two_readers", sine_and_cosine, real(2, 3))
traced("onednn_branch_result", lambda: branch_result, real(-2, 3, 4))
model("onednn_bytes", lambda x: x + x + x, ints(6, low=90, high=120, dtype="uint8"))
model("onednn_channels_last", lambda x: F.max_pool2d(x + 1, 2, data_format="NHWC") + weight(3), real(1, 4, 6, 3))
model("onednn_computed_filter", lambda x, kernel: F.conv2d(x, kernel), real(1, 2, 5, 5), real(3, 2, 3, 3))
model("onednn_expand", call("expand", [2, -1, -1]), real(3, 4))
model("onednn_inclusive_average", call("F.avg_pool2d", 3, 2, 1, True, False), real(1, 2, 6, 6))
model("onednn_last_rows", lambda x: x[-4:], real(-3, 2))
model("onednn_log_softmax", lambda x: F.log_softmax(x * 50), real(2, 6))
model("onednn_norm_without_bias", without_bias, real(2, 3, 4))
model("onednn_pad_negative", call("F.pad", [-1, 1, 0, -1]), real(1, 2, 4, 4))
model("pad_negative_reflected", call("F.pad", [-2, 3, 1, -1], mode="reflect"), real(1, 2, -4, 4))
model("onednn_scalar_constant", lambda x: paddle.full([], 2.0) - x, real(2, 3))
model("onednn_seven_axes", lambda x: F.relu(x + 1), real(2, 1, 2, 1, 2, 1, 2))
model("onednn_dot_of_squeezed", lambda x: paddle.matmul(x.squeeze(), 1 - x.squeeze()), real(-3))
model("onednn_shape_changed", lambda x: [1 - paddle.shape(x), x.reshape([paddle.shape(x)[1], -1])], real(-2, -3))
model("onednn_smaller_dividend", lambda x, y: x / y, real(3), real(2, 3, low=1))
model("onednn_split", call("split", [1, -1, 2], 1), real(2, -6))
model("onednn_sum_as_integer", call("sum", 1, "int64"), real(2, 6))
model("onednn_sum_of_scalars", lambda x: paddle.add_n([x.sum(), x.max()]), real(2, 3))
model("onednn_transpose_negative", call("transpose", [0, -1, -2]), real(2, 3, 4))
model("predictor_index_put", lambda x, at, y: paddle.index_put(x, (at,), y), real(6), index(6, 2), real(2))
traced("predictor_overwritten_constant", lambda: overwritten_constant, real(3))
model("predictor_reused_constant", reused_constant, real(3))
model("predictor_buffer", buffer, real(2, 3))
traced("predictor_branch_alias", lambda: branch_alias, real(3, low=1))
traced("predictor_reshaped_alias", lambda: reshaped_alias, real(3, low=1))
traced("predictor_assigned_alias", lambda: assigned_alias, real(3, low=1))
traced("predictor_alias_read_in_a_branch", lambda: alias_read_in_a_branch, real(3, low=1))
traced("predictor_nested_alias", lambda: nested_alias, real(3, low=1))
traced("predictor_twin_loop_results", lambda: twin_loop_results, real(3))
traced("predictor_start_passed_through_a_loop", lambda: start_passed_through_a_loop, real(-3, 2, low=1))
model("onednn_idle_transpose_of_bools", lambda x: (x > 0).transpose([0, 1]).reshape([-1, 1]), real(3, 5))
traced("predictor_alias_measured_later", lambda: alias_measured_later, real(-3, 2, low=1))
traced("predictor_layer_before_a_loop", LayerBeforeALoop, real(2, 3, 4))
traced("predictor_scalar_or_row", lambda: scalar_or_row, real(3, high=0))
traced("predictor_scalar_or_row_flattened", lambda: scalar_or_row_flattened, real(3, high=0))
model("predictor_squeezed_and_broadcast", lambda x, y: x.squeeze() * y, given([2], [1, 2, 3, 4], "float32"), real(4))
traced("predictor_scalar_grown_in_a_loop", lambda: scalar_grown_in_a_loop, real(-2, 3), real(4))
traced("onednn_constant_grown_in_a_loop", lambda: constant_grown_in_a_loop, real(-2, 3), real(4))
traced("predictor_gathered_and_grown", lambda: gathered_and_grown, real(-2, 3), real(4))
traced("predictor_flattened_placeholder", lambda: flattened_placeholder, real(-3, high=0))
traced("onednn_stride_changed_in_a_loop", lambda: stride_changed_in_a_loop, real(-4, 3, 2))
model("predictor_einsum_read_twice", einsum_read_twice, real(2, 3))
model("predictor_truths_first", lambda x: [x > 0, x.sum(), x < 1, x * 2], real(2, 3))
model("predictor_scalar_first", lambda x: [x.sum(), x.transpose([1, 0]), x.max()], real(2, 3))
MIXED_SIZES: dict[str, Callable[[Tensor, list[Tensor]], Tensor]] = {
    "full": lambda x, sizes: paddle.full(sizes, 1.5),
    "expand": lambda x, sizes: x[:1].expand(sizes),
    "tile": lambda x, sizes: x.tile(sizes),
    "reshape": lambda x, sizes: x.reshape(sizes),
    "slice": lambda x, sizes: paddle.slice(x, [0, 1], [0, 0], sizes),
    "resize": lambda x, sizes: F.interpolate(x.unsqueeze([0, 1]), sizes, mode="bicubic"),
    "uniform": lambda x, sizes: paddle.uniform(sizes) * 0,
    "normal": lambda x, sizes: paddle.randn(sizes).abs() * 0,
}


def with_mixed_sizes(forward: Callable[[Tensor, list[Tensor]], Tensor]) -> Forward:
    """One size has an axis, and the other is 0-D."""
    return lambda x: forward(x, [paddle.shape(x)[:1], paddle.shape(x)[1]])


for label, forward in MIXED_SIZES.items():
    model(f"predictor_mixed_sizes_{label}", with_mixed_sizes(forward), real(-2, -3))
model("onednn_vector_turned", call("matmul", transpose_y=True), real(3, 4), real(4))
model("onednn_outer_product", lambda x: paddle.matmul(x, x + 1, transpose_y=True), real(2, 5, 1))
model("onednn_misdeclared", lambda x: paddle.equal_all(x, -x).reshape([1]), real(3))
model("onednn_listed_reader", lambda x: paddle.add_n([F.normalize(0.5 - x, axis=0), 0.5 - x]), real(3, 4))
model("predictor_stride_and_last", lambda x, back: x[-1 - back, ::2], real(3, 4), given(0, 1))
model("onednn_unique_squeezed", lambda x: paddle.unique(x).reshape([1, -1]), ints(8))
traced("predictor_constant_branch", lambda: constant_branch, real(3))
model("predictor_twin_outputs", lambda x: [x.sin(), x.sin(), x.sin().cos(), x.sin(), x.sin().cos()], real(2, 4))
model("predictor_twin_einsums", lambda x: [paddle.einsum("ij,kj->ik", x, x) for _ in range(2)], real(2, 4))
model("predictor_twin_truths", lambda x: [(x > 0).flatten(), (x > 0).flatten()], real(2, 4))
model("predictor_twin_scalars", lambda x: [x.sum(), x.sum(), x.argmax(), x.argmax()], real(2, 4))
model("predictor_twin_operands", lambda x, y: [x.maximum(y), y.maximum(x)], real(2, 4), real(2, 4))
model("predictor_twin_values", lambda x: [x.topk(2)[0], x.topk(2)[1] + 1, *x.topk(2)], real(2, 4))
model("predictor_output_thrice", lambda x: [*[x.exp()] * 3, x.exp()], real(2))
traced("onednn_element_flattened", lambda: element_flattened, real(-4))
model("onednn_idle_cast", lambda x: F.conv2d_transpose(x, weight(3, 3, 3, 3)).cast("float32").sin(), real(2, 3, 4, 6))
model("onednn_viewed_dividend", lambda x: [(x + 0.5).unsqueeze(2), (x + 0.5) / x.max()], real(2, 2, 4))
model(
    "onednn_linear_on_an_image",
    lambda x: F.hardswish(F.linear(F.conv2d_transpose(x, weight(3, 3, 3, 3)), weight(8, 2), weight(2))),
    real(2, 3, 4, 6),
)
