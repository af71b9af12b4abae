"""What the converters of OpenVINO's Paddle frontend assume and do not check. Every name starts with `converted_`."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.vision import ops as vision

from harness.models import (
    Forward,
    Input,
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
    unit,
    weight,
)


def case(name: str, forward: Forward, *inputs: Input) -> None:
    model(f"converted_{name}", forward, *inputs)


def appended(kind: str, inputs: dict[str, Any], results: dict[str, str] | None = None, **attributes: Any) -> Any:
    """Every result of an op in a form that no function of the API writes. `results` has the dtype of each slot."""
    block, fresh = paddle.static.default_main_program().current_block(), paddle.utils.unique_name.generate
    outputs = {
        slot: block.create_var(name=fresh(kind), dtype=it) for slot, it in (results or {"Out": "float32"}).items()
    }
    block.append_op(type=kind, inputs=inputs, outputs=outputs, attrs=attributes)
    return list(outputs.values())


def on_x(kind: str, **attributes: Any) -> Forward:
    return lambda x: appended(kind, {"X": x}, **attributes)


def on_all(kind: str, **attributes: Any) -> Forward:
    return lambda *operands: appended(kind, {"X": list(operands)}, **attributes)


def floats(first: Any, second: Any = None) -> Input:
    return given(first, second, "float32")


def size(x: Tensor, axis: int = 0) -> Tensor:
    return paddle.shape(x)[axis]


IMAGE, ANY_IMAGE, VOLUME = real(1, 2, 5, 6), real(1, 2, -5, -3), real(1, 2, 4, 5, 3)

# An operand that is one of several results of an op.
READERS: dict[str, Forward] = {
    "cumsum": call("cumsum", 1),
    "dropout": call("F.dropout", 0.3, training=False),
    "add_n": lambda x: paddle.add_n([x, x * 2]),
    "add_n_of_one": lambda x: paddle.add_n([x]),
    "copy_and_cumsum": lambda x: paddle.cumsum(paddle.assign(x), 1),
    "detach_and_cumsum": lambda x: paddle.cumsum(x.detach(), 1),
    "two_dropouts": lambda x: F.dropout(F.dropout(x, training=False), training=False),
}
for name, reader in READERS.items():
    case(f"{name}_of_a_part", lambda x, read=reader: read(paddle.split(x, 2, 1)[1]), real(-2, 6))
case("cumsum_of_sorted", lambda x: paddle.cumsum(paddle.topk(x, 3)[0], 1), real(-2, 6))
case("cumsum_of_counts", lambda x: paddle.cumsum(paddle.unique(x, return_counts=True)[1], 0), index(4, 9))
case("add_n_of_an_input", lambda x: paddle.add_n([x]), real(-2, 3))
case("dropout_of_an_output", lambda x: [y := x.exp(), F.dropout(y, training=False)], real(-2, 3))
case("detached_output", lambda x: [y := x.exp(), y.detach()], real(-2, 3))
case("add_n_of_an_output", lambda x: [y := x.exp(), paddle.add_n([y])], real(-2, 3))


def lined_up(kind: str, axis: int, dtype: str = "float32") -> Forward:
    return lambda x, y: appended(kind, {"X": x, "Y": y}, {"Out": dtype}, axis=axis)[0].astype("float32")


case("axis_of_a_smaller_left", lined_up("elementwise_sub", 1), real(3), real(-2, 3, 3))
case("first_axis_of_a_smaller_left", lined_up("elementwise_mul", 0), real(3), real(3, 3))
case("axis_of_a_smaller_matrix", lined_up("elementwise_add", 0), real(3, 3), real(3, 3, 3))
case("axis_of_a_comparison", lined_up("less_than", 0, "bool"), real(3, 3), real(3))
case("axis_of_a_quotient", lined_up("elementwise_floordiv", 0, "int64"), ints(3, 3, low=0), ints(3, low=1))
case("axis_of_a_remainder", lined_up("elementwise_mod", 0, "int64"), ints(3, 3), ints(3, low=1))


MULTIPLES = among([sign * 41 * 47 * it for it in range(5) for sign in (1, -1)], -5, 2, dtype="int64")
case("whole_quotients", lambda x: [x.abs() // 41, x.abs() // 47, x % 41, x % 47], MULTIPLES)
case("quotient_multiplied", lambda x, y: [(x // y) * y + 1, paddle.divide(x, y) * y], ints(-4, 3), ints(3, low=2))
case("quotient_of_constants", lambda x: x + paddle.divide(paddle.arange(-4, 4), paddle.full([1], 3, "int64")), ints(8))
case("quotient_of_sizes", lambda x: [(1 - size(x) * 2) // 4, (1 - size(x) * 2) % 4], real(-3))
case(
    "quotient_of_static_sizes",
    lambda x: [(1 - size(x) * 2) // 4 + x, (1 - size(x) * 2) % 4 + x],
    ints(3, dtype="int32"),
)
case("quotient_of_broadcast", call("floor_divide"), ints(-2, 3, 4, low=0), ints(3, 1, low=1))
case("quotient_by_one_row", call("floor_divide"), ints(-2, 3, low=0), given([[1, 2, 3]], [[1, 2, 3]] * 4))
case("integer_powers", call("pow"), ints(-4, 6, low=-11, high=12), index(6, 6))
case("integer_root", call("pow", 2.5), ints(8, low=0))
case("integers_clipped_by_fractions", lambda x: [paddle.clip(x, 0.5, 4.5), paddle.clip(x, -4.5, -1.5)], ints(-6, 4))
case("integers_scaled_by_a_tensor", lambda x, k: paddle.scale(x, k, 0.5), ints(-2, 4), floats([2.5]))
case("truncated_and_scaled", lambda x: (x * 3).astype("int32") * 2 + 1, real(-2, 9))
case("negative_slopes", lambda x: [F.leaky_relu(x, -0.5), F.hardsigmoid(x, -0.3, 0.4), F.elu(x, -0.5)], real(-2, 9))
case(
    "far_activations", lambda x: [F.silu(x), F.softplus(x), F.gelu(x), F.tanhshrink(x)], among((-200, -90, 30, 200), 8)
)
case("hard_swish_options", on_x("hard_swish", threshold=4.0, scale=5.0, offset=2.0), real(-2, 9))
case("relu6_threshold", on_x("relu6", threshold=2.0), real(-2, 9))
case("swish_beta", on_x("swish", beta=2.0), real(-2, 9))


def resized(mode: str, **options: Any) -> Forward:
    return call("F.interpolate", mode=mode, **options)


for mode in ("nearest", "bilinear", "bicubic"):
    case(f"{mode}_keeping_one_size", resized(mode, scale_factor=[1.125, 2]), IMAGE)
    case(f"{mode}_keeping_both_sizes", resized(mode, scale_factor=1.125), IMAGE)
    case(f"{mode}_keeping_any_size", resized(mode, scale_factor=1.125), ANY_IMAGE)
    sized = {"interp_method": mode, "align_corners": False, "align_mode": 0, "out_h": 4, "out_w": 4}
    case(f"{mode}_by_size_and_factor", on_x(f"{mode}_interp_v2", scale=[2.0, 2.0], **sized), IMAGE)
for mode in ("bilinear", "bicubic"):
    case(f"{mode}_to_a_given_row", resized(mode), IMAGE, given([1, 4], [3, 1], "int32"))
    case(f"{mode}_to_a_row_of_sizes", lambda x, y, m=mode: F.interpolate(x, [size(y), 4], mode=m), IMAGE, real(-1))
    case(f"{mode}_halved_to_a_row", resized(mode, scale_factor=0.5), real(1, 2, -3, -4))
    case(f"{mode}_to_a_static_row", resized(mode, size=[1, 4]), ANY_IMAGE)
    case(f"{mode}_corners_by_factor", resized(mode, scale_factor=[1.5, 0.5], align_corners=True), ANY_IMAGE)
case(
    "bilinear_back_to_its_source",
    lambda x: F.interpolate(F.conv2d(x, weight(2, 2, 3, 3), None, 2, 1), paddle.shape(x)[2:], mode="bilinear"),
    real(1, 2, -1, -3),
)
case("linear_to_a_given_point", resized("linear", data_format="NCW"), real(1, 2, 5), given([1], [3], "int32"))
case("linear_by_factor", resized("linear", scale_factor=1.5, data_format="NWC"), real(1, 5, 2))
case(
    "trilinear_to_a_given_plane",
    resized("trilinear", data_format="NCDHW"),
    VOLUME,
    given([1, 4, 2], [3, 1, 1], "int32"),
)
case("trilinear_by_factors", resized("trilinear", scale_factor=[2, 1.5, 0.7], data_format="NDHWC"), VOLUME)
case("long_bilinear", resized("bilinear", size=[2, 190], align_mode=1), real(1, 1, 2, 70, low=1, high=2))
case("nearest_by_41", resized("nearest", scale_factor=[1, 41]), real(1, 1, 1, -3))
case("nearest_of_integers", resized("nearest", scale_factor=2), ints(1, 2, 3, 3))


def pooled(kind: str, window: list[int], stride: list[int], **attributes: Any) -> Forward:
    return on_x(f"pool{len(window)}d", pooling_type=kind, ksize=window, strides=stride, **attributes)


for kind in ("avg", "max"):
    pool = f"F.{kind}_pool"
    case(f"{kind}_same_and_ceil", call(f"{pool}2d", 3, 2, "SAME", ceil_mode=True), IMAGE)
    case(f"{kind}_same_with_gaps", call(f"{pool}2d", 2, 4, "SAME"), real(1, 2, 8, 5))
    case(f"{kind}_valid_and_ceil", pooled(kind, [2, 3], [2, 2], padding_algorithm="VALID", ceil_mode=True), IMAGE)
    case(f"{kind}_sided", call(f"{pool}2d", 3, 2, [0, 2, 1, 0]), ANY_IMAGE)
    case(f"{kind}_sided_and_ceil", call(f"{pool}2d", 3, 2, [0, 1, 1, 0], ceil_mode=True), ANY_IMAGE)
    case(f"{kind}_short_and_ceil", call(f"{pool}2d", 3, 2, ceil_mode=True), real(1, 2, -2, 7))
    case(f"{kind}_short_by_one_step", call(f"{pool}2d", [6, 2], [2, 2], ceil_mode=True), IMAGE)
    case(f"{kind}_global", pooled(kind, [2, 2], [1, 1], global_pooling=True, paddings=[1, 1]), ANY_IMAGE)
    case(f"{kind}_volume_sided", call(f"{pool}3d", 2, 2, [0, 1, 1, 0, 1, 1]), VOLUME)
    case(f"{kind}_volume_same", call(f"{pool}3d", 3, 2, "SAME"), VOLUME)
case("max_past_the_image", call("F.max_pool2d", 1, 3, ceil_mode=True), IMAGE)
case("max_in_the_padding", call("F.max_pool2d", 2, 1, 2), IMAGE)
case("inclusive_same", call("F.avg_pool2d", 3, 2, "SAME", exclusive=False), ANY_IMAGE)
case("inclusive_static_same", call("F.avg_pool2d", 3, 2, "SAME", exclusive=False), IMAGE)
case("inclusive_sided", call("F.avg_pool2d", 3, 1, [1, 2, 2, 1], exclusive=False), ANY_IMAGE)
case("inclusive_ceil", call("F.avg_pool2d", 2, 2, ceil_mode=True, exclusive=False), ANY_IMAGE)
case("inclusive_short", call("F.avg_pool2d", [8, 2], [3, 2], 1, exclusive=False), IMAGE)
case("inclusive_volume", call("F.avg_pool3d", 3, 2, 1, exclusive=False), VOLUME)


def convolved(kind: str, **attributes: Any) -> Forward:
    return lambda x: appended(kind, {"Input": x, "Filter": weight(2, 2, 3, 3)}, {"Output": "float32"}, **attributes)


def normalized(layout: str) -> Forward:
    def forward(x: Tensor) -> Tensor:
        y = F.batch_norm(x, *(weight(2, low=0.5) for _ in range(4)))
        y.op._set_attr("data_layout", layout)
        return y

    return forward


def deformed(x: Tensor, offsets: Tensor, mask: Tensor) -> Tensor:
    return vision.deform_conv2d(x, offsets, weight(2, 4, 2, 2), None, 1, [1, 0], [2, 1], 2, mask=mask)


for kind in ("conv2d", "conv2d_transpose"):
    case(f"{kind}_of_any_layout", convolved(kind, data_format="AnyLayout"), IMAGE)
    case(
        f"{kind}_valid_and_padded",
        convolved(kind, data_format="NCHW", padding_algorithm="VALID", paddings=[1, 1]),
        IMAGE,
    )
case(
    "transposed_sided",
    lambda x: F.conv2d_transpose(x, weight(2, 2, 3, 2), None, 2, [3, 0, 1, 2], 0, dilation=2, groups=2),
    ANY_IMAGE,
)
case("transposed_by_an_input", call("F.conv2d_transpose", stride=2), IMAGE, real(2, 3, 2, 2))
case("transposed_by_any_filter", call("F.conv2d_transpose"), IMAGE, real(2, 3, -2, 2))
case("grouped_by_an_input", call("F.conv2d", groups=2), ANY_IMAGE, real(4, 1, 2, 2))
case("deformed_in_groups", deformed, real(-1, 4, 4, 4), real(-1, 16, 4, 3), unit(-1, 8, 4, 3))
case("batch_norm_of_rows", normalized("NHWC"), real(-2, 2, 2))
case("batch_norm_of_a_volume", normalized("NCHW"), VOLUME)
case("batch_norm_by_inputs", call("F.batch_norm"), IMAGE, real(2), positive(2), real(2), real(2))
case("layer_norm_of_a_volume", lambda x: [F.layer_norm(x, x.shape[first:]) for first in (1, 2, 3)], VOLUME)
case("layer_norm_of_six_axes", lambda x: F.layer_norm(x, [2, 3], weight(6), weight(6)), real(-1, 2, 1, 2, 2, 3))
STATISTICS = dict.fromkeys(("Y", "Mean", "Variance"), "float32")
case("layer_norm_statistics", lambda x: appended("layer_norm", {"X": x}, STATISTICS, begin_norm_axis=1), real(-2, 4))
case("group_norm_statistics", lambda x: appended("group_norm", {"X": x}, STATISTICS, groups=2), IMAGE)
case("group_norm_of_a_matrix", lambda x: nn.GroupNorm(2, 6)(x), real(-2, 6))
case("group_norm_of_a_volume", lambda x: nn.GroupNorm(2, 2)(x), VOLUME)
for mode in ("bilinear", "nearest"):
    grid = real(1, 4, -3, 2, low=-3.5, high=3.5)
    for label, image in (("image", IMAGE), ("row", real(1, 2, 1, 4))):
        case(
            f"{mode}_samples_of_a_far_{label}",
            lambda x, at, mode=mode: [
                F.grid_sample(x, at, mode, padding, corners)
                for padding in ("zeros", "border", "reflection")
                for corners in (False, True)
            ],
            image,
            grid,
        )

SEQUENCES, LENGTHS = real(3, 4, 2), given([4, 1, 2], [2, 3, 3])
case(
    "lstm_both_ways_with_lengths",
    lambda x, n: nn.LSTM(2, 3, 2, "bidirect")(x, None, n.astype("int32")),
    SEQUENCES,
    LENGTHS,
)
case(
    "lstm_with_an_empty_sequence",
    lambda x, n, h: nn.LSTM(2, 3)(x, (h, -h), n),
    SEQUENCES,
    given([4, 0, 2], dtype="int32"),
    real(1, 3, 3),
)
case("lstm_with_states", lambda x, h: nn.LSTM(2, 3, 2, time_major=True)(x, (h, -h)), real(-3, -2, 2), real(2, -2, 3))


def flattened(first: int, last: int) -> Forward:
    results = {"Out": "float32", "XShape": "float32"}
    return lambda x: appended("flatten_contiguous_range", {"X": x}, results, start_axis=first, stop_axis=last)[0]


def filled_for_batch(dtype: str, code: int, text: str) -> Forward:
    def forward(x: Tensor) -> Tensor:
        options = {"shape": [-1, 2], "input_dim_idx": 1, "dtype": code, "value": float(text), "str_value": text}
        return appended("fill_constant_batch_size_like", {"Input": x}, {"Out": dtype}, **options)[0].astype("float32")

    return forward


case("flatten_to_the_last", flattened(1, -1), real(-2, 3, 4))
case("flatten_from_the_end", flattened(-3, -2), real(-2, 3, 4))
for label, axes in (("descending", [2, 0]), ("repeated", [1, 1]), ("from_the_end", [-1, -2]), ("last_twice", [-1, -1])):
    case(f"unsqueeze_{label}", call("unsqueeze", axes), real(-2, 3))
case("squeeze_some", lambda x: [x.squeeze([1, 2]), x.squeeze(1), x.squeeze([-1, 2])], real(-2, 3, 1))
case("slice_to_a_far_input", lambda x, i, j: paddle.slice(x, [1], i, j), real(2, 5), given([1], [-9]), given([99], [4]))
case(
    "slice_to_the_largest",
    lambda x, i: paddle.slice(x, [1], i, paddle.full([1], 2**31 - 1, "int32")),
    real(2, 5),
    given([1], [2], "int32"),
)
case("split_by_mixed_sizes", lambda x, n: paddle.split(x, [n, 2, 4 - n], 1), real(2, 6), given([1], [3]))
case("split_with_nothing", lambda x: paddle.split(x, [2, 0, 4], 1)[::2], real(-2, 6))
case("flip_twice", call("flip", [1, -1]), real(-2, 3))
case("reverse", on_x("reverse", axis=[-1, 0]), real(-2, 3))
case("roll_one_axis_twice", call("roll", [1, 2], [1, -1]), real(-2, 5))
case("roll_by_two_inputs", lambda x, k: paddle.roll(x, k, [0, 1]), real(3, 4), given([1, -5], [0, 2]))
case("triangle_of_a_batch", lambda x: [paddle.tril(x), paddle.triu(x, -1)], real(2, 3, 4))
case("triangle_of_a_matrix", lambda x: [paddle.tril(x, 9), paddle.triu(x, 1)], real(3, 4))
case("meshgrid_of_three", call("meshgrid"), ints(-2), ints(1), ints(3))
case("tile_of_truths", lambda x: paddle.tile(x, [2, 1, 2]).astype("int32"), flags(-2, 3))
case("reshape_by_a_zero", call("reshape"), real(-2, 6), given([0, 2, -1], [0, -1, 2], "int32"))
case("reshape_by_a_picked_size", lambda x, n: x.reshape([n[n > 0], -1]), real(12), given([0, 3], [2, 0], "int32"))
case("full_by_a_picked_size", lambda n: paddle.full([n[n > 0], 2], 1.5), given([0, 3], [2, 0], "int32"))
case("reshape_by_a_tail", lambda x, y: x.reshape(paddle.shape(y)[1:]), real(-6), real(2, -2, 3))
case(
    "full_of_another_dtype",
    lambda v: appended("fill_constant", {"ValueTensor": v}, {"Out": "int64"}, shape=[2], dtype=3),
    ints(1),
)
case("full_like_its_input", on_x("fill_any_like", value=2.5, dtype=-1), ints(-2, 3))
case("full_like_a_fraction", call("full_like", -2.7, "int64"), real(-2, 3))
case("batch_of_truths", filled_for_batch("bool", 0, "1"), real(2, -3))
case("batch_of_infinities", filled_for_batch("float32", 5, "-inf"), real(2, -3))
case("batch_of_integers", filled_for_batch("int64", 3, "1e3"), real(2, -3))
case("square_eye", lambda x: x + appended("eye", {}, num_rows=3, num_columns=-1, dtype=5)[0], real(3))
case("argmax_of_no_dtype", lambda x: appended("arg_max", {"X": x}, {"Out": "int64"}, axis=1, dtype=-1), real(-2, 4))
case("padded_integers", call("F.pad", [1, 0, 0, 2, 1, 0], value=7, data_format="NCDHW"), ints(1, 2, 2, 2, 3))
case("mirrored_integers", call("F.pad", [1, 0, 0, 1], "reflect"), ints(1, 2, 2, 3))
case("negative_padding", call("F.pad", [-1, 2, 1, -2], value=1.5), IMAGE)
case("negative_edge_padding", call("F.pad", [-1, 2, 1, -2], "replicate"), IMAGE)
case(
    "integer_linspace",
    lambda x: [x + paddle.linspace(0, stop, 42, "int32") for stop in (41, 82, -123, 7)],
    ints(1, dtype="int32"),
)
case(
    "linspace_between_inputs",
    lambda a, b: paddle.linspace(a, b, 5, "float32"),
    ints(1, dtype="int32"),
    ints(1, dtype="int32"),
)
case("range_by_tenths", call("arange", dtype="float32"), floats([0], [1]), floats([0.3], [1.6]), floats([0.1]))
case(
    "constant_range_by_tenths",
    lambda x: [x + paddle.arange(0, end, 0.1, "float32") for end in (0.3, 0.6, 1.1)],
    real(1),
)
case("range_downwards", call("arange"), given([7], [4]), given([-2], [3]), given([-3]))
case("norms_of_odd_orders", lambda x: [paddle.linalg.norm(x, order, 0, True) for order in (-1, 0.5)], real(-2, 3))
case("norm_of_a_vector", call("linalg.norm", 3, 0), real(-4))
case("first_product_of_vectors", lambda x, y: appended("matmul", {"X": x, "Y": y}), real(3), real(3))
case(
    "first_product_of_a_column",
    lambda x, y: appended("matmul", {"X": x, "Y": y}, transpose_X=True),
    real(3),
    real(1, 2),
)
case(
    "first_product_with_a_vector", lambda x, y: appended("matmul", {"X": x, "Y": y}, alpha=0.5), real(-2, 2, 3), real(3)
)
case(
    "one_hot_of_integers", lambda x: appended("one_hot_v2", {"X": x}, {"Out": "int64"}, depth=3, dtype=3), index(3, -4)
)
case("padded_lookup_in_an_input", call("F.embedding", 1), index(3, -6), real(3, 2))
for kind in ("partial_sum", "partial_concat"):
    for label, count, start, length in (("of_three", 3, 1, 2), ("to_the_end", 2, 1, -1), ("of_one", 1, 0, 2)):
        case(f"{kind}_{label}", on_all(kind, start_index=start, length=length), *[real(-2, 4)] * count)
case("partial_concat_from_the_end", on_all("partial_concat", start_index=-2, length=2), real(2, 4), real(2, 4))

case("scatter_by_a_column", call("scatter"), real(4, 2), given([[3], [0]]), real(2, 2))
case("scatter_twice", call("scatter"), real(4, 2), given([1, 3, 1]), real(3, 2))
case("scatter_by_a_slice", lambda x, i, v: paddle.scatter(x, i[1:3], v), real(4, 2), given([1, 3, 0]), real(2, 2))
case(
    "scatter_by_a_row",
    lambda x, i, v: paddle.scatter(x, i[0].expand([1, 2])[0], v),
    real(4, 2),
    given([[1, 3]], [[2, 0], [1, 1]]),
    real(2, 2),
)
case("scatter_add_to_all", call("scatter_nd_add"), ints(3, 2), index(3, 9, 1), ints(9, 2))
case("gather_nd_of_no_axis", lambda x: paddle.gather_nd(x, paddle.zeros([2, 0], "int64")), real(2, 3))
case(
    "take_from_a_corner",
    lambda x, i: appended("take_along_axis", {"Input": x, "Index": i}, {"Result": "float32"}, Axis=1),
    real(3, 4),
    index(4, 2, 2),
)
case("take_without_broadcast", call("take_along_axis", 1, False), real(3, 4), index(4, 2, 2))
case("unstack_a_slice", lambda x: paddle.unstack(x[1:3], 1), real(4, 3))
case("unstack_a_row", lambda x: paddle.unstack(x[0]), real(-2, 3, 2))
case("unstack_a_pick", lambda x, i: paddle.unstack(x[i]), real(4, 3, 2), index(4))
case("unique_floats", call("unique", True, True, True), among((-1.5, 0.25, 2), -3, 4))
case("unique_rows", call("unique", True, True, True, 0), index(2, 12, 3))
case("unique_columns", call("unique", True, True, True, 1), index(2, 2, 7))
case("unique_of_the_last_axis", call("unique", axis=-1), index(2, 2, 2, 9))
case(
    "unique_in_order_of_sight",
    lambda x: appended("unique", {"X": x}, {"Out": "int64", "Index": "int32"}, dtype=2),
    ints(9, high=0),
)
case("nonzero_fractions", call("nonzero"), among((0, 0.25, -0.5), -6))
case("top_integers", lambda x: [paddle.topk(x, 5)[0], paddle.topk(x, 2, 0, False)[0]], ints(-3, 5))
case("assigned_to_any_batch", lambda x, v: paddle.static.setitem(x * 2, np.s_[:, 1:3], v), real(-2, 4), real(1, 2))

case("flatten_of_no_rows", lambda x: paddle.flatten(x[2:], 1), real(-2, 3, 2))


def boxes(corners: Tensor) -> Tensor:
    origin, extent = paddle.split(corners, 2, axis=-1)
    return paddle.concat([origin * 8, origin * 8 + extent * 8 + 1], axis=-1)


def suppressed(corners: Tensor, scores: Tensor, counts: Tensor = None, **options: Any) -> Any:
    inputs = {"BBoxes": corners, "Scores": scores, **({} if counts is None else {"RoisNum": counts})}
    usual = {"score_threshold": 0.25, "nms_top_k": -1, "keep_top_k": -1, "nms_threshold": 0.3, "background_label": -1}
    results = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
    return appended("multiclass_nms3", inputs, results, **{**usual, **options})


def decayed(corners: Tensor, scores: Tensor, **options: Any) -> Any:
    usual = {"score_threshold": 0.25, "post_threshold": 0.1, "nms_top_k": -1, "keep_top_k": -1, "background_label": -1}
    return vision.matrix_nms(corners, scores, return_index=True, **{**usual, **options})


SUPPRESSIONS: dict[str, dict[str, Any]] = {
    "without_limits": {},
    "with_a_background": {"background_label": 1, "keep_top_k": 4, "normalized": False},
    "of_few_candidates": {"nms_top_k": 2},
    "of_nothing": {"score_threshold": 0.99},
}
CANDIDATES = unit(-1, 9, 4), unit(-1, 3, 9)
for label, options in SUPPRESSIONS.items():
    case(f"nms_{label}", lambda b, s, options=options: suppressed(boxes(b), s, **options), *CANDIDATES)
    case(f"matrix_nms_{label}", lambda b, s, options=options: decayed(boxes(b), s, **options), *CANDIDATES)
case(
    "nms_adaptive", lambda b, s: suppressed(boxes(b), s, nms_threshold=0.9, nms_eta=0.6), unit(1, 24, 4), unit(1, 2, 24)
)
case("nms_of_any_overlap", lambda b, s: suppressed(boxes(b), s, nms_threshold=0.0), *CANDIDATES)
case("nms_of_flipped_boxes", suppressed, *CANDIDATES)
case("matrix_nms_of_flipped_boxes", decayed, *CANDIDATES)
case(
    "nms_by_class", lambda b, s, n: suppressed(boxes(b), s, n), unit(7, 3, 4), unit(7, 3), given([3, 4], dtype="int32")
)
HALF_COVERED, AT_THE_THRESHOLD = floats([[[0, 0, 4, 4], [0, 0, 4, 2], [8, 8, 9, 9]]]), floats([[[0.75, 0.5, 0.25]]])
case("nms_at_the_score", lambda b, s: suppressed(b, s, nms_threshold=0.75), HALF_COVERED, AT_THE_THRESHOLD)
case(
    "nms_at_the_overlap",
    lambda b, s: suppressed(b, s, nms_threshold=0.5, score_threshold=0.1),
    HALF_COVERED,
    AT_THE_THRESHOLD,
)
case("nms_read_further", lambda b, s: suppressed(b, s, keep_top_k=3)[0][:, 1:] * 2, HALF_COVERED, AT_THE_THRESHOLD)
case("matrix_nms_at_the_score", decayed, HALF_COVERED, AT_THE_THRESHOLD)


def proposed(**options: Any) -> Forward:
    usual = {"pre_nms_top_n": 12, "post_nms_top_n": 5, "nms_thresh": 0.6, "min_size": 0.5, "return_rois_num": True}
    return lambda s, d, image, a, v: vision.generate_proposals(s, d, image, boxes(a), v, **{**usual, **options})


PROPOSALS: dict[str, dict[str, Any]] = {
    "in_pixels": {"pixel_offset": True, "min_size": 4.0},
    "large": {"min_size": 4.0},
    "adaptive": {"eta": 0.7, "nms_thresh": 0.9},
    "of_nothing": {"min_size": 99.0},
    "of_all": {"pre_nms_top_n": -1},
    "unsuppressed": {"nms_thresh": 0.0},
}
for label, options in PROPOSALS.items():
    operands = unit(2, 2, 3, 2), real(2, 8, 3, 2, low=-1, high=1), floats([[12, 14], [20, 9]]), *[unit(3, 2, 2, 4)] * 2
    case(f"proposals_{label}", proposed(**options), *operands)

PRIORS: dict[str, dict[str, Any]] = {
    "by_the_image": {"min_sizes": [2.0, 4.0], "max_sizes": [5.0, 7.0], "aspect_ratios": [2.0, 3.0], "flip": True},
    "off_centre": {"min_sizes": [2.0], "offset": 0.25},
    "by_steps": {"min_sizes": [2.5], "aspect_ratios": [3.0, 0.5], "steps": [4.0, 4.0], "offset": 0.25, "clip": True},
    "of_repeated_ratios": {"min_sizes": [2.0], "aspect_ratios": [1.0, 2.0, 0.5, 2.0], "flip": True},
    "in_order": {
        "min_sizes": [2.0, 4.0],
        "max_sizes": [5.0, 7.0],
        "aspect_ratios": [2.0],
        "min_max_aspect_ratios_order": True,
    },
}
for label, options in PRIORS.items():
    case(f"priors_{label}", call("vision.ops.prior_box", **options), real(1, 2, -2, 3), real(1, 3, -9, 10))
    case(f"static_priors_{label}", call("vision.ops.prior_box", **options), real(1, 2, 2, 3), real(1, 3, 9, 10))
for label, variances in (("listed", [0.1, 0.1, 0.2, 0.3]), ("no", None)):
    case(
        f"boxes_of_{label}_variances",
        lambda p, t, v=variances: appended(
            "box_coder",
            {"PriorBox": boxes(p), "TargetBox": t},
            {"OutputBox": "float32"},
            code_type="decode_center_size",
            variance=v or [],
        ),
        unit(3, 4),
        unit(-2, 3, 4),
    )
ODD_REGIONS = floats([[-6, -3, 4, 5], [3, 3, 3, 3], [4, 1, 30, 9], [2, 1, 5, 4], [1, 1, 1.5, 1.25]])


def odd_regions(x: Tensor, regions: Tensor) -> list[Tensor]:
    count = paddle.full([1], 5, "int32")
    return [vision.roi_align(x, regions, count, 2, 1.0, *options) for options in ((-1, False), (2, False), (2, True))]


case("odd_regions", odd_regions, IMAGE, ODD_REGIONS)
YOLO = given([[48, 64]], dtype="int32")
case("yolo_at_the_threshold", call("vision.ops.yolo_box", [10, 13], 2, 0.5, 8), among((0, 1, -1), 1, 7, 3, 3), YOLO)
case(
    "yolo_of_a_large_box",
    call("vision.ops.yolo_box", [10, 13], 2, 0.3, 8),
    floats(np.reshape([0, 0, 20, 99, 9, 1, 1], (1, 7, 1, 1)).tolist()),
    YOLO,
)
case(
    "yolo_of_far_logits",
    call("vision.ops.yolo_box", [10, 13], 2, 0.3, 8),
    floats(np.reshape([0, 0, 99, 99, -9, 1, 1], (1, 7, 1, 1)).tolist()),
    YOLO,
)
model("converted_stride_and_known_last", lambda x: x[::2, -1 - paddle.shape(x)[1] % 4], real(-3, 4))
model("converted_known_last", lambda x: x[:, -1 - paddle.shape(x)[1] % 4], real(-3, 4))
