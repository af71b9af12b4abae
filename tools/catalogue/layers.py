"""Convolution, pooling, normalisation, resizing, recurrence and losses."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import nn

from harness.models import (
    INF,
    Tensor,
    among,
    call,
    given,
    index,
    model,
    positive,
    real,
    ties,
    traced,
    unit,
    weight,
)


def conv(name: str, path: str, x: tuple[int, ...], kernel: tuple[int, ...], **options: Any) -> None:
    apply = call(f"F.{path}", **options)
    model(name, lambda image: apply(image, weight(*kernel)), real(*x))


IMAGE, IMAGE_NHWC, VOLUME = (-1, 4, -6, 7), (-1, 6, 7, 4), (1, 2, 4, 5, 5)
conv("conv2d", "conv2d", IMAGE, (3, 4, 3, 3), padding=1)
conv("conv2d_options", "conv2d", IMAGE, (6, 2, 3, 2), stride=[2, 1], padding=[1, 0, 2, 1], dilation=[1, 2], groups=2)
conv("conv2d_same", "conv2d", IMAGE, (3, 4, 3, 3), stride=2, padding="SAME")
conv("conv2d_nhwc", "conv2d", IMAGE_NHWC, (3, 4, 3, 3), padding="VALID", data_format="NHWC")
conv("depthwise_conv2d", "conv2d", IMAGE, (8, 1, 3, 3), stride=2, padding=1, groups=4)
conv("conv1d", "conv1d", (-1, 4, 9), (3, 4, 3), stride=2, padding=1)
conv("conv3d", "conv3d", VOLUME, (2, 1, 2, 3, 3), stride=[1, 2, 1], padding=1, groups=2)
conv("conv2d_transpose", "conv2d_transpose", IMAGE, (4, 2, 3, 3), stride=2, padding=1, output_padding=1)
conv("conv2d_transpose_size", "conv2d_transpose", (1, 4, 3, 3), (4, 2, 3, 3), stride=2, output_size=[8, 7], groups=2)
conv("conv2d_transpose_nhwc", "conv2d_transpose", IMAGE_NHWC, (4, 2, 2, 2), dilation=2, data_format="NHWC")
conv("depthwise_conv2d_transpose", "conv2d_transpose", IMAGE, (4, 1, 4, 4), stride=2, padding=1, groups=4)
conv("conv1d_transpose", "conv1d_transpose", (1, 4, 5), (4, 2, 3), stride=2)
conv("conv3d_transpose", "conv3d_transpose", VOLUME, (2, 2, 2, 2, 2), stride=2, padding=[0, 1, 1])
model("conv2d_bias", lambda x: F.conv2d(x, weight(3, 4, 1, 1), weight(3)), real(*IMAGE))
model("conv2d_bias_nhwc", lambda x: F.conv2d(x, weight(3, 4, 1, 1), weight(3), data_format="NHWC"), real(*IMAGE_NHWC))
model("depthwise_conv2d_bias", lambda x: F.conv2d(x, weight(4, 1, 3, 3), weight(4), groups=4), real(*IMAGE))
model("conv2d_transpose_bias", lambda x: F.conv2d_transpose(x, weight(4, 3, 2, 2), weight(3), 2), real(*IMAGE))
model("conv3d_bias", lambda x: F.conv3d(x, weight(2, 1, 2, 2, 2), weight(2), groups=2), real(*VOLUME))
model("conv2d_float64", call("F.conv2d"), positive(1, 2, 4, 4, dtype="float64"), positive(2, 2, 3, 3, dtype="float64"))

for kind in ("max", "avg"):
    pool = f"F.{kind}_pool"
    model(f"{kind}_pool2d", call(f"{pool}2d", 3, 2, 1), real(*IMAGE))
    model(f"{kind}_pool2d_ceil", call(f"{pool}2d", [3, 2], 2, ceil_mode=True), real(*IMAGE))
    model(f"{kind}_pool2d_ceil_padded", call(f"{pool}2d", 2, 2, 1, ceil_mode=True), real(1, 2, 5, 5))
    model(f"{kind}_pool2d_same_nhwc", call(f"{pool}2d", 3, 2, "SAME", data_format="NHWC"), real(*IMAGE_NHWC))
    model(f"{kind}_pool1d", call(f"{pool}1d", 3, 2, 1), real(-1, 2, 9))
    model(f"{kind}_pool3d", call(f"{pool}3d", 2, [1, 2, 2], ceil_mode=True), real(*VOLUME))
    model(f"adaptive_{kind}_pool2d", call(f"F.adaptive_{kind}_pool2d", [4, 3]), real(*IMAGE))
    model(f"adaptive_{kind}_pool2d_global", call(f"F.adaptive_{kind}_pool2d", 1), real(*IMAGE))
    model(f"adaptive_{kind}_pool1d", call(f"F.adaptive_{kind}_pool1d", 4), real(1, 2, 9))
    model(f"adaptive_{kind}_pool3d", call(f"F.adaptive_{kind}_pool3d", [2, 3, 1]), real(*VOLUME))
model("avg_pool2d_inclusive", call("F.avg_pool2d", 3, 2, 1, ceil_mode=True, exclusive=False), real(*IMAGE))
model("max_pool2d_infinite", call("F.max_pool2d", 2), among((-INF, -INF, -INF, -1.0), 1, 1, 6, 6))
model("max_pool2d_mask", call("F.max_pool2d", 3, 2, 1, return_mask=True), ties(*IMAGE))
model("max_pool2d_mask_ceil", call("F.max_pool2d", 2, 2, return_mask=True, ceil_mode=True), real(1, 2, 5, 5))
model("max_pool3d_mask", call("F.max_pool3d", 2, 2, return_mask=True), real(*VOLUME))
model("max_unpool2d", lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_mask=True), 2), real(1, 2, 4, 6))
model("max_unpool3d", lambda x: F.max_unpool3d(*F.max_pool3d(x, 2, return_mask=True), 2), real(1, 1, 4, 4, 2))
model("lp_pool2d", call("F.lp_pool2d", 2.0, 2), positive(1, 2, 4, 4))


def batch_norm(x: Tensor, **options: Any) -> Tensor:
    return F.batch_norm(x, weight(4), weight(4, low=0.5, high=2), weight(4), weight(4), **options)


model("batch_norm", batch_norm, real(*IMAGE))
model("batch_norm_nhwc", lambda x: batch_norm(x, epsilon=1e-3, momentum=0.5, data_format="NHWC"), real(*IMAGE_NHWC))
model("batch_norm_matrix", lambda x: batch_norm(x, data_format="NC"), real(-2, 4))
model("batch_norm_large_epsilon", lambda x: batch_norm(x, epsilon=0.1), real(*IMAGE))
model("batch_norm_large_epsilon_nhwc", lambda x: batch_norm(x, epsilon=0.1, data_format="NHWC"), real(*IMAGE_NHWC))
model("batch_norm_batch_statistics", lambda x: batch_norm(x, use_global_stats=False), real(*IMAGE))
traced("batch_norm_without_affine", lambda: nn.BatchNorm2D(4, weight_attr=False, bias_attr=False), real(*IMAGE))
traced("sync_batch_norm", lambda: nn.SyncBatchNorm(4), real(*IMAGE))
model("layer_norm", lambda x: F.layer_norm(x, [4], weight(4), weight(4), 1e-12), real(-2, 3, 4))
model("layer_norm_two_axes", call("F.layer_norm", [3, 4], epsilon=1e-3), real(-2, 3, 4))
model("layer_norm_large_epsilon", call("F.layer_norm", [4], epsilon=0.1), real(2, 4))
model("layer_norm_of_vector", lambda x: F.layer_norm(x, [4], weight(4)), real(4))
model("layer_norm_float64", call("F.layer_norm", [4]), real(2, 4, dtype="float64"))
model("instance_norm", lambda x: F.instance_norm(x, weight=weight(4), bias=weight(4), eps=1e-4), real(*IMAGE))
model("instance_norm_plain", call("F.instance_norm"), real(2, 3, 5))
model("instance_norm_large_epsilon", call("F.instance_norm", eps=0.1), real(*IMAGE))
traced("group_norm", lambda: nn.GroupNorm(2, 4, epsilon=1e-3, weight_attr=nn.initializer.Uniform()), real(*IMAGE))
traced("group_norm_nhwc", lambda: nn.GroupNorm(2, 4, data_format="NHWC"), real(*IMAGE_NHWC))
traced("group_norm_sequence", lambda: nn.GroupNorm(2, 4, weight_attr=False, bias_attr=False), real(2, 4, 5))
model("local_response_norm", call("F.local_response_norm", 3, 0.1), real(1, 4, 3, 3))
model("rms_norm", lambda x: F.rms_norm(x, [4], weight(4), 1e-3), real(-2, 3, 4))
model("affine_channel", lambda x: paddle._C_ops.affine_channel(x, weight(4), weight(4), "NHWC"), real(*IMAGE_NHWC))
traced("spectral_norm", lambda: nn.SpectralNorm([3, 4], dim=1, power_iters=0), real(3, 4))

for mode in ("nearest", "bilinear", "bicubic"):
    resize = call("F.interpolate", mode=mode)
    model(f"{mode}_to_size", call("F.interpolate", [9, 4], mode=mode), real(*IMAGE))
    model(f"{mode}_by_two", call("F.interpolate", scale_factor=2, mode=mode), real(*IMAGE))
    model(f"{mode}_by_fractions", call("F.interpolate", scale_factor=[0.7, 1.3], mode=mode), real(1, 2, 10, 7))
    model(f"{mode}_nhwc", call("F.interpolate", [3, 9], mode=mode, data_format="NHWC"), real(*IMAGE_NHWC))
    model(
        f"{mode}_to_shape", lambda x, y, resize=resize: resize(x, paddle.shape(y)[2:]), real(1, 2, 3, 3), real(*IMAGE)
    )
    model(f"{mode}_to_sizes", lambda x, resize=resize: resize(x, [paddle.shape(x)[2] * 2, 5]), real(*IMAGE))
for mode in ("bilinear", "bicubic"):
    model(f"{mode}_corners", call("F.interpolate", [9, 1], mode=mode, align_corners=True), real(*IMAGE))
model("bilinear_align_mode", call("F.interpolate", [9, 4], mode="bilinear", align_mode=1), real(*IMAGE))
model("nearest_by_tensor", lambda x, k: F.interpolate(x, scale_factor=k), real(*IMAGE), given([2, 3], dtype="float32"))
model("nearest_to_0d_size", lambda x: F.interpolate(x, paddle.shape(x)[2]), real(*IMAGE))
model("nearest_3d", call("F.interpolate", scale_factor=2, data_format="NCDHW"), real(*VOLUME))
model("linear_resize", call("F.interpolate", [7], mode="linear", data_format="NCW"), real(1, 2, -4))
model("trilinear_resize", call("F.interpolate", [3, 7, 4], mode="trilinear", data_format="NCDHW"), real(*VOLUME))
model("area_resize", call("F.interpolate", [3, 2], mode="area"), real(*IMAGE))
for mode, padding, corners in (
    ("bilinear", "zeros", False),
    ("bilinear", "reflection", True),
    ("nearest", "border", False),
):
    model(
        f"grid_sample_{padding}",
        call("F.grid_sample", mode, padding, corners),
        real(1, 2, 4, 5),
        real(1, 3, -3, 2, low=-1.4, high=1.4),
    )
model(
    "grid_sample_nearest_ties",
    call("F.grid_sample", "nearest"),
    real(1, 1, 5, 5),
    among((-0.75, -0.25, 0.25, 0.75), 1, 4, 4, 2),
)
model("grid_sample_3d", call("F.grid_sample"), real(*VOLUME), real(1, 2, 2, 2, 3, low=-1, high=1))
model("affine_grid", call("F.affine_grid", [2, 1, 3, 4], align_corners=False), real(2, 2, 3))
model("affine_grid_by_shape", lambda t, x: F.affine_grid(t, paddle.shape(x)), real(-1, 2, 3), real(*IMAGE))

traced("lstm", lambda: nn.LSTM(3, 4, num_layers=2, direction="bidirect"), real(-2, -3, 3))
traced("gru", lambda: nn.GRU(3, 4, time_major=True), real(-3, 2, 3))
traced("simple_rnn", lambda: nn.SimpleRNN(3, 4, activation="relu"), real(2, -3, 3))
traced("lstm_cell", lambda: nn.LSTMCell(3, 4), real(-2, 3))
traced("gru_cell_unrolled", lambda: nn.RNN(nn.GRUCell(3, 4)), real(-2, -3, 3))
model(
    "lstm_with_lengths", lambda x, n: nn.LSTM(3, 4)(x, sequence_length=n), real(2, 4, 3), given([4, 2], dtype="int32")
)
model(
    "attention",
    call("F.scaled_dot_product_attention", is_causal=True),
    real(1, 3, 2, 4),
    real(1, 3, 2, 4),
    real(1, 3, 2, 4),
)
model("viterbi_decode", call("text.viterbi_decode", False), real(2, 4, 3), real(3, 3), given([4, 2]))
model(
    "edit_distance",
    lambda x, y, n: nn.functional.loss.edit_distance(x, y, False, None, n, n),
    index(3, 2, 4),
    index(3, 2, 4),
    given([4, 3]),
)

for reduction in ("mean", "none"):
    model(
        f"cross_entropy_{reduction}",
        call("F.cross_entropy", reduction=reduction, ignore_index=1),
        real(-5, 4),
        among((0, 1, 3), -5, dtype="int64"),
    )
    model(
        f"nll_loss_{reduction}",
        call("F.nll_loss", reduction=reduction, ignore_index=1),
        real(5, 4),
        among((0, 1, 3), 5, dtype="int64"),
    )
    for name in ("binary_cross_entropy", "binary_cross_entropy_with_logits", "kl_div", "smooth_l1_loss", "mse_loss"):
        model(f"{name}_{reduction}", call(f"F.{name}", reduction=reduction), unit(-2, 4), unit(-2, 4))
model("cross_entropy_soft", call("F.softmax_with_cross_entropy", True, axis=0), real(3, 4), unit(3, 4))
model("smooth_l1_loss_delta", call("F.smooth_l1_loss", "sum", 0.4), real(2, 4), real(2, 4))
model("kl_div_log_target", call("F.kl_div", "none", log_target=True), real(2, 4), real(2, 4))
model(
    "sigmoid_cross_entropy_weighted",
    lambda x, y, w: F.binary_cross_entropy_with_logits(x, y, pos_weight=w),
    real(2, 4),
    unit(2, 4),
    positive(4),
)
model("log_loss", call("F.log_loss", 0.01), unit(4, 1), unit(4, 1))
model("label_smooth", call("F.label_smooth", epsilon=0.2), unit(2, 4))
model("accuracy", call("metric.accuracy", 2), unit(6, 4), index(4, 6, 1))
model("send_u_recv", call("geometric.send_u_recv", "max"), real(3, 2), index(3, 5), index(3, 5))
model("send_ue_recv", call("geometric.send_ue_recv", "mul", "mean"), real(3, 2), real(5, 2), index(3, 5), index(3, 5))
model("send_uv", call("geometric.send_uv", "mul"), real(3, 2), real(3, 2), index(3, 5), index(3, 5))
