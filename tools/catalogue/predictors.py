"""What a predictor with no settings gets wrong, although the executor runs it."""

from __future__ import annotations

import paddle
import paddle.nn.functional as F

from harness.models import HALVES, Tensor, among, call, given, model, real, weight


def ramp(side: int) -> list[list[list[list[int]]]]:
    return [[[[row * side + column for column in range(side)] for row in range(side)]]]


def sine_and_cosine(x: Tensor) -> Tensor:
    product = paddle.matmul(x, weight(3, 4))
    return paddle.sin(product) + paddle.cos(product)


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
model("onednn_conv_leaky", lambda x: F.leaky_relu(F.conv2d(x, weight(4, 2, 3, 3)), 0.1), real(1, 2, 6, 6))
model("onednn_two_readers", sine_and_cosine, real(2, 3))
