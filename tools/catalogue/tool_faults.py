"""What the sources of the deployment tools assume and do not check: in Lite's passes, and in each tool's converters."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F

from harness.models import (
    Forward,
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
    traced,
    unit,
    weight,
)


def layer(x: Tensor, filters: int = 4, width: int = 3, kernel: Tensor = None, **options: Any) -> Tensor:
    kernel = weight(filters, x.shape[1], width, width) if kernel is None else kernel
    return F.conv2d(x, kernel, **options)


def normalized(x: Tensor) -> Tensor:
    channels = x.shape[1]
    return F.batch_norm(x, weight(channels), weight(channels, low=0.5), weight(channels), weight(channels))


def sharing(then: Forward) -> Forward:
    def forward(x: Tensor) -> list[Tensor]:
        kernel = weight(4, 2, 3, 3)
        return [then(layer(x, kernel=kernel)), then(layer(-x, kernel=kernel))]

    return forward


def shared_norm(x: Tensor, y: Tensor) -> Tensor:
    statistics = weight(2), weight(2, low=0.5), weight(2), weight(2)
    return F.batch_norm(x, *statistics) - F.batch_norm(y, *statistics)


def with_bias(x: Tensor) -> Tensor:
    return raw("elementwise_add", {"X": x, "Y": weight(x.shape[1])}, axis=1)


def raw(kind: str, inputs: dict[str, Any], slots: tuple[str, ...] = ("Out",), **attributes: Any) -> Tensor:
    """An op that no function of the API writes. Its first result is returned."""
    block = paddle.static.default_main_program().current_block()
    outputs = {slot: block.create_var(name=paddle.utils.unique_name.generate(kind), dtype="float32") for slot in slots}
    block.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=attributes)
    return outputs[slots[0]]


IMAGE = real(1, 2, 6, 6)
FUSED: dict[str, Forward] = {
    "scaled_past_relu6": lambda x: F.relu6(normalized(layer(x * 3))) / 6,
    "shifted_past_relu": lambda x: F.relu(normalized(layer(x))) * 2 + 1,
    "scaled_after_a_shift": lambda x: paddle.scale(normalized(layer(x)), 2, 1, bias_after_scale=False),
    "shared_and_scaled": sharing(lambda x: with_bias(x) * 2),
    "shared_and_normalized": sharing(normalized),
    "computed_and_normalized": lambda x: normalized(layer(x, kernel=paddle.tanh(weight(4, 2, 3, 3)))),
    "row_as_bias": lambda x: layer(x) + weight(4),
    "pair": lambda x: normalized(layer(normalized(layer(x)), 6, 1)),
    "pair_with_a_stride": lambda x: layer(layer(x), 6, 1, stride=2),
    "two_activations": lambda x: F.relu6(F.relu(layer(x * 3))) + F.leaky_relu(F.relu(layer(x)), 0.2),
    "transposed_and_gated": lambda x: F.hardswish(F.conv2d_transpose(x, weight(2, 4, 2, 2), stride=2)),
    "near_shuffle": lambda x: x.reshape([1, 2, 3, 3, 4]).transpose([0, 2, 1, 3, 4]).reshape([2, 3, 3, 4]),
    "softmax_between": lambda x: F.softmax(x.transpose([0, 2, 3, 1])).transpose([0, 2, 3, 1]),
    "absolute_copy": lambda x: paddle.abs(paddle.scale(x * x - x, 1.0)),
    "tanh_of_product": lambda x: paddle.tanh(x * x[:, :1]) + paddle.tanh(x[:, :1] - x),
}
for name, forward in FUSED.items():
    model(f"fused_{name}", forward, IMAGE)


def first_product(x: Tensor, y: Tensor, transposes_x: bool = False) -> Tensor:
    return raw("matmul", {"X": x, "Y": y}, transpose_X=transposes_x, transpose_Y=False, alpha=1.0)


model("fused_matrix_as_bias", lambda x: first_product(x, weight(4, 3)) + weight(2, 3), real(5, 2, 4))
model("fused_reshaped_rows", lambda x: first_product(x.reshape([-1, 2]), weight(2, 3)), real(2, 4, 1, 1))

for stride in (1, 2):
    model(f"same_by_{stride}", lambda x, by=stride: layer(x, 8, stride=by, padding="SAME"), real(1, 2, -7, -5))
    for label, image in (("static", real(1, 2, 5, 6)), ("dynamic", real(1, 2, -3, -5))):
        model(
            f"same_transposed_{label}_by_{stride}",
            lambda x, by=stride: F.conv2d_transpose(x, weight(2, 3, 3, 4), stride=by, padding="SAME"),
            image,
        )
model("same_dilated", lambda x: layer(x, padding="SAME", dilation=2), IMAGE)
model("same_of_five_by_2", lambda x: layer(x, 8, 5, stride=2, padding="SAME"), real(1, 2, -7, -5))
model("transposed_and_extended", lambda x: F.conv2d_transpose(x, weight(2, 3, 3, 3), None, 2, [0, 1], 1), IMAGE)
model("short_image", call("F.avg_pool2d", [3, 2], [3, 2]), real(1, 2, -2, -7))
model("short_image_maximum", call("F.max_pool2d", 2, 2), real(1, 2, -1, -7))
model("dynamic_bins", call("F.adaptive_avg_pool2d", [3, 2]), real(1, 2, -4, -7))
model("resized_to_a_row", call("F.interpolate", [1, 4], mode="bilinear"), IMAGE)
model("nearest_from_any_size", call("F.interpolate", [9, 14]), real(1, 2, -3, -6))
model(
    "nearest_corners_of_any_size",
    lambda x: raw("nearest_interp_v2", {"X": x}, out_h=5, out_w=9, interp_method="nearest"),
    real(1, 1, -3, -4),
)
model(
    "instance_norm_of_any_channels",
    lambda x: F.instance_norm(x.reshape([paddle.shape(x)[0], -1, 3, 3])),
    real(-2, 4, 3, 3),
)
model("shift_of_any_size", call("F.temporal_shift", 2), real(4, 4, -3, -2))
model("padded_by_a_value", call("F.pad", [1, 2, 0, 1], value=-3.5), real(-1, 2, -3, 4))
model(
    "group_norm_without_bias",
    lambda x: paddle.nn.GroupNorm(2, 2, weight_attr=paddle.nn.initializer.Uniform(), bias_attr=False)(x),
    IMAGE,
)

model("guarded_division", lambda x: x / (paddle.abs(x) + 1e-8), among((0.0, 1e-8, -3e-8, 1.0), -4))
model("nearly_one", lambda x: (x * 1.0000005 - x) * 1e6, among((1.0, 2.0, 4.0), -3))
model("expm1_of_little", lambda x: paddle.expm1(x) * 1e6, among((1e-8, -1e-6, 1e-3, 0.2, 0.3, -0.24, 9.0), -7))
model("log_sigmoid_far_out", call("F.log_sigmoid"), among((-100.0, -30.0, -12.0, 0.0, 5.0, 30.0), -6))
model("normalize_little", call("F.normalize"), real(-2, 4, low=-1e-7, high=1e-7))
model("log_softmax_far_down", call("F.log_softmax"), among((-200.0, -70.0, 0.0, 3.0), -2, 4))
model(
    "atan2_on_the_axes",
    call("atan2"),
    given([0, 0, 1, -1, 0, 2], dtype="float32"),
    given([-1, 1, 0, 0, 0, -3], dtype="float32"),
)

LARGE = ints(-2, 3, low=20_000_001, high=1_000_000_000)
model("large_shifted", lambda x: x * 2 + 1, LARGE)
model("large_clipped", lambda x: paddle.clip(x.astype("int32"), 0, 500_000_000), LARGE)
model("large_divided", lambda x: x // paddle.full([1], 3, "int64"), LARGE)
model("large_summed", lambda x: paddle.add_n([x, x, x]), LARGE)
model("large_squared", lambda x: paddle.pow(x, 2), ints(-2, 3, low=5_001, high=30_000))
model("large_argmax", lambda x: paddle.argmax(x * x, 1), LARGE)
model("rolled_past_the_size", lambda x: [paddle.roll(x, 7, 1), paddle.roll(x, -3, 0), paddle.roll(x, 2)], real(-2, -5))
model("repeated_rows", call("repeat_interleave", 2, 0), real(-3, 2))
model("tiled_by_one_size", lambda x: paddle.tile(x, [paddle.shape(x)[0]]), real(-2, 3))
model("sizes_in_int64", lambda x: paddle.expand(x[:1], paddle.shape(x).astype("int64")), real(-2, 3))
model("linspace_of_one", lambda x: x + paddle.linspace(2, 5, 1), real(-3))
model(
    "scatter_to_zero",
    call("scatter", overwrite=False),
    real(3, 2),
    given([1, 1]),
    given([[1, 2], [-1, 3]], dtype="float32"),
)
model("volume_summed", lambda x: [x.sum(1), x.max(-1, keepdim=True), x.mean([0, 3])], real(-2, 3, 2, -2, 2))
model(
    "product_with_any_batch", call("matmul"), real(-3, 2, 4), given(np.ones((1, 4, 5)), np.ones((6, 4, 5)), "float32")
)
model("product_of_grown_batches", call("matmul"), real(-2, 1, 2, 4), real(3, 4, 2))
model("product_with_a_batch_of_one", lambda x: paddle.matmul(weight(1, 5, 2), x), real(-3, 2, 4))
model("compared_with_a_column", lambda x, y: (x > y).astype("float32"), real(-2, 3, 2, 4), real(3, 1, 4))
model("any_of_two_axes", lambda x: paddle.any(x, [0, 2]).astype("float32"), flags(2, 3, 2))
model(
    "classified",
    lambda x: [test(x / x[:1]).astype("int32") for test in (paddle.isnan, paddle.isinf, paddle.isfinite)],
    given([0, 1, -2], dtype="float32"),
)
model("integer_triangle", call("tril"), ints(-3, 4))
model("computed_filter", lambda x, y: F.conv2d(x, y.unsqueeze([2, 3])), real(1, 2, -3, -4), real(-3, 2))
model("scaled_pixel_filter", lambda x: F.conv2d(x, weight(3, 2, 1, 1).tanh()), real(1, 2, 3, 4))
model(
    "inner_softmax", lambda x: [F.softmax(x, 1), F.softmax(x.transpose([0, 2, 1])).transpose([0, 2, 1])], real(-2, 3, 4)
)
model("expanded_by_a_size", lambda x: weight(1, 1, 3).expand([paddle.shape(x)[0], -1, -1]), real(-2, 3))
model("narrow_argmax", call("argmax", 1, dtype="int32"), real(-2, 3))
model("mask_of_bools", lambda x: F.sequence_mask(x, 4, "bool").astype("int32"), index(4, -3))
model(
    "scatter_of_any_count",
    lambda x, ids: paddle.scatter(x, ids, paddle.gather(-x, ids)),
    real(4, 3),
    given([1, 0], [2, 0, 1]),
)
model("ordered_bools", lambda x, y: (x <= y).astype("int32"), flags(-2, 3), flags(3))
model("layer_norm_of_one", lambda x: F.layer_norm(x, 1, weight(1), weight(1)), real(-2, 3, 1))
model("first_of_equals", lambda x: paddle.argmin(paddle.tile(x, [24, 1]), 0), ints(2, 5))
model("unbound_once", lambda x: paddle.unbind(x, -1)[0] * 2, real(2, 3, 1))
model("at_most", lambda x, y: (x <= y).astype("int32"), ints(-2, 3), ints(3))
model("all_equal", lambda x: [paddle.equal_all(x, y).astype("int32") for y in (x, -x)], real(-2, 3))
model("weight_named_feed", lambda x: x * paddle.create_parameter([3], "float32", name="a_feed"), real(2, 3))


def many_quantised(x: Tensor) -> Tensor:
    image = layer(paddle.tile(x, [1, 1, 40, 40]), 8, 1)
    return raw("fake_quantize_dequantize_abs_max", {"X": image}, ("Out", "OutScale"), bit_length=8).mean([2, 3])


def oblong_grid(x: Tensor, sizes: Tensor) -> Any:
    return paddle.vision.ops.yolo_box(x, sizes, [10, 13, 16, 30], 2, 0.3, 8)


def regions(x: Tensor, boxes: Tensor) -> list[Tensor]:
    count = paddle.full([1], 2, "int32")
    return [paddle.vision.ops.roi_align(x, boxes, count, 2, 0.5, ratio, aligned=ratio < 0) for ratio in (2, -1)]


def polygons(boxes: Tensor, scores: Tensor) -> Tensor:
    limits = {"keep_top_k": 4, "nms_top_k": 5, "score_threshold": 0.1}
    return raw("multiclass_nms3", {"BBoxes": boxes, "Scores": scores}, ("Out", "Index", "NmsRoisNum"), **limits)


def first_nms(boxes: Tensor, scores: Tensor) -> Tensor:
    limits: dict[str, Any] = {"background_label": -1, "keep_top_k": 4, "nms_top_k": 5, "score_threshold": 0.1}
    return raw("multiclass_nms", {"BBoxes": paddle.cumsum(boxes, 2), "Scores": scores}, **limits)


model("many_quantised", many_quantised, real(1, 2, 2, 2))
model("oblong_grid", oblong_grid, real(2, 14, -2, -3), given([[48, 64], [30, 90]], dtype="int32"))
model("regions", regions, real(1, 2, 8, 8), given([[2, 2, 10, 12], [1, 4, 1.5, 14]], dtype="float32"))
model("polygons", polygons, positive(1, 3, 8), unit(1, 2, 3))
model("first_nms", first_nms, real(1, 6, 4, low=0, high=0.4), unit(1, 3, 6))
model("first_expand", lambda x: raw("expand", {"X": x}, expand_times=[2, 1, 3]), real(-2, 3, 1))
model(
    "first_matmul",
    lambda x, y: raw("matmul", {"X": x, "Y": y}, transpose_Y=True, alpha=0.5),
    real(-2, 3, 4),
    real(-2, 5, 4),
)
model(
    "first_fill_for_batch",
    lambda x: raw("fill_constant_batch_size_like", {"Input": x}, shape=[2, -1], output_dim_idx=1, value=1.5, dtype=5),
    real(-3, 2),
)
model("first_top_k", lambda x: raw("top_k", {"X": x}, ("Out", "Indices"), k=2), real(-2, 5))
model("first_lookup", lambda ids: raw("lookup_table", {"W": weight(6, 3), "Ids": ids}, padding_idx=2), index(6, -4, 1))
model(
    "first_affine_channel",
    lambda x: raw("affine_channel", {"X": x, "Scale": weight(2), "Bias": weight(2)}, data_layout="NCHW"),
    IMAGE,
)

for middle in ("int32", "bool"):
    model(f"cast_through_{middle}", lambda x, to=middle: x.astype(to).astype("float32"), real(-2, 4))
model("cast_through_to_bool", lambda x: x.astype("int64").astype("bool").astype("float32"), real(-2, 4, low=-2, high=2))
model("cast_through_float16", lambda x: x.astype("float16").astype("float32"), real(-2, 4))
model("summed_to_bool", lambda x: x.sum(1, dtype="bool").astype("float32"), ints(-4, 2, low=-1, high=2))
model("vectors_turned", call("matmul", transpose_y=True), real(4), real(4))
model(
    "part_copied",
    lambda x: [paddle.assign(paddle.split(x, 2, 1)[1]) * 2, paddle.assign(paddle.topk(x, 2)[0]) * 2],
    real(-2, 4),
)
model(
    "sliced_by_sizes",
    lambda x: [x[: paddle.shape(x)[0] - 1, paddle.shape(x)[1] % 2 :: 2], x[:, ::-1][-1:]],
    real(-3, -5),
)
model("squeeze_of_any_size", call("squeeze", 0), given([[1.0, 2.0]], [[1.0, 2.0], [3.0, 4.0]], "float32"))
model(
    "sorted_to_bool",
    lambda x: paddle.sort(x, 0).astype("bool").astype("float32"),
    ints(-3, 2, low=0, high=2, dtype="float32"),
)
model("counted_by_sums", lambda x: x * paddle.arange(paddle.cumsum(paddle.shape(x))[0], dtype="float32"), real(3))


def loop_of_no_round(x: Tensor) -> Tensor:
    for _ in range(paddle.shape(x)[0] - 1):
        x = x + 1
    return x


def long_loop(x: Tensor) -> Tensor:
    for _ in range(paddle.full([1], 1100, "int32")):
        x = x + 1
    return x


def assignment_in_a_branch(x: Tensor) -> Tensor:
    y = x * 2
    if x.sum() > 0:
        y[0] = 5
    return y


def branch_after_a_loop(x: Tensor) -> Tensor:
    y = x * 2
    while y.max() < 20:
        y = paddle.abs(y) * 2 + x * x + 1
    if x.sum() > 0:
        y = y - x
    return y


def loop_in_a_branch(x: Tensor) -> Tensor:
    if x.sum() > 0:
        for _ in range(paddle.shape(x)[0]):
            x = x + 1
    return x


def loop_that_breaks(x: Tensor) -> Tensor:
    for _ in range(paddle.shape(x)[0] + 2):
        if x.sum() > 0:
            break
        x = x + 1
    return x


def array_joined_in_a_branch(x: Tensor) -> list[Tensor]:
    rows = []
    for i in range(paddle.shape(x)[0]):
        rows.append(x[i : i + 1] * 2)
    y = paddle.concat(rows) if x.sum() > 0 else x
    return [y, paddle.concat(rows)]


def rank_by_branch(x: Tensor) -> Tensor:
    y = x.sum()
    if y > 0:
        y = x.max(0)
    return y.sum()


for function in (
    array_joined_in_a_branch,
    loop_of_no_round,
    long_loop,
    assignment_in_a_branch,
    branch_after_a_loop,
    loop_in_a_branch,
    loop_that_breaks,
    rank_by_branch,
):
    traced(function.__name__, lambda it=function: it, given([[-1.0, -2.0]], [[1.0, 2.0], [3.0, 4.0]], "float32"))
model("shared_norm", shared_norm, real(1, 2, 3, 3), real(1, 2, 3, 3))
model("table_with_nan", lambda x: x + paddle.assign(np.array([1, np.nan], "float32")), real(2))


def resize_after_a_branch(x: Tensor) -> Tensor:
    kept = paddle.gather(x * 2 + 0.01, paddle.nonzero(x.mean([1, 2]) > 0).squeeze(1))
    scores = kept.mean([1, 2])
    count = paddle.shape(scores)[0]
    best = paddle.topk(scores, 8)[1] if count > 8 else paddle.topk(scores, count)[1]
    return F.interpolate(paddle.gather(kept, best).unsqueeze(0), size=[12, 16], mode="bilinear")


traced("resize_after_a_branch", lambda: resize_after_a_branch, real(40, 6, 8))
model("stack_of_ones", lambda x, y: [paddle.stack([x, -x]), paddle.stack([y, -y, y], -1)], real(1), real(1, 1))
model("expand_as_a_scalar", lambda x: paddle.expand_as(x.sum(), x.max()), real(3))
model("sum_as_int32_negated", lambda x: 1 - x.sum([-1], dtype="int32"), flags(4))


def rank_of_the_branch_not_taken(x: Tensor) -> Tensor:
    y = x.max(0, keepdim=True)
    if paddle.shape(x)[0] > 5:
        y = x.min()
    return paddle.count_nonzero(y * 2)


traced("rank_of_the_branch_not_taken", lambda: rank_of_the_branch_not_taken, real(3))
