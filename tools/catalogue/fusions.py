"""Neighbours that the passes of a predictor fold or fuse, although that changes their meaning."""

from __future__ import annotations

import paddle
import paddle.nn.functional as F

from harness.models import Tensor, given, index, ints, model, real, weight


def linear(x: Tensor, width: int = 4) -> Tensor:
    return paddle.matmul(x, weight(x.shape[-1], width)) + weight(width)


def convolution(x: Tensor, channels: int = 4) -> Tensor:
    return F.conv2d(x, weight(channels, x.shape[1], 3, 3), padding=1)


def normalized(x: Tensor) -> Tensor:
    channels = x.shape[1]
    return F.batch_norm(x, weight(channels), weight(channels, low=0.5, high=2), weight(channels), weight(channels))


def tied_weight(tokens: Tensor) -> Tensor:
    table = weight(6, 4)
    return paddle.matmul(F.embedding(tokens, table).tile([1, 2])[:, :6], table) * 0.5


def shared_filter(x: Tensor, y: Tensor) -> list[Tensor]:
    kernel = weight(4, 2, 3, 3)
    return [normalized(F.conv2d(x, kernel)), normalized(F.conv2d(y, kernel))]


def one_filter_twice(x: Tensor) -> list[Tensor]:
    kernel = weight(4, 2, 3, 3)
    return [F.conv2d(x, kernel, padding=1), F.conv2d(x, kernel, padding=2, dilation=2)]


def attention_residual(scores: Tensor, values: Tensor, residual: Tensor) -> Tensor:
    return paddle.matmul(scores, values).transpose([0, 2, 1, 3]).reshape([0, 0, 8]) + residual


def packed_attention(x: Tensor) -> Tensor:
    packed = x.reshape([-1, 5, 3, 2, 4]).transpose([2, 0, 3, 1, 4])
    queries, keys, values = packed[0], packed[1], packed[2]
    scores = F.softmax(paddle.matmul(queries, keys.transpose([0, 1, 3, 2])) * 0.5, axis=2)
    return paddle.matmul(scores, values).transpose([0, 2, 1, 3]).reshape([-1, 5, 8])


def gram(x: Tensor) -> Tensor:
    heads = x.reshape([0, 0, 2, 4]).transpose([0, 2, 1, 3])
    return paddle.matmul(heads, heads, transpose_y=True)


def non_local(x: Tensor) -> Tensor:
    features = convolution(x, 8)
    return paddle.matmul(features, convolution(x, 8), transpose_y=True)


def joined_convolutions(x: Tensor) -> Tensor:
    return F.relu(paddle.concat([F.sigmoid(convolution(x)) for _ in range(2)], axis=1))


def grouped_transposed(x: Tensor) -> Tensor:
    return normalized(F.conv2d_transpose(x, weight(4, 3, 2, 2), stride=2, groups=2))


model("predictor_tied_weight", tied_weight, index(6, 3))
model("predictor_shared_filter", shared_filter, real(1, 2, 4, 4), real(1, 2, 4, 4))
model(
    "predictor_batch_of_one",
    lambda x, y: paddle.matmul(x, y),
    given([[[1, 2]]], [[[1, 2]], [[3, 4]], [[5, 6]]], "float32"),
    given([[[1], [2]], [[3], [4]]], [[[5], [6]]], "float32"),
)
model("onednn_one_filter_twice", one_filter_twice, real(1, 2, 5, 5))
model("onednn_integer_sum", lambda x, y: paddle.abs(x + y), ints(2, 3), ints(2, 3))
model("onednn_two_activations", lambda x: F.sigmoid(paddle.tanh(linear(x))), real(2, 3))
model("onednn_scaled_linear", lambda x: linear(x) * 0.5, real(2, 2, 2, 3))
model("onednn_joined_convolutions", joined_convolutions, real(1, 2, 4, 4))
model("onednn_clip_by_tensors", lambda x, low: paddle.clip(x * x, low, low + 1), real(2, 6), real(1, low=1, high=2))
model("onednn_larger_addend", lambda x, y, z: paddle.matmul(x, y) + z, real(1, 2, 3), real(1, 3, 4), real(5, 2, 4))
model("onednn_attention_residual", attention_residual, real(2, 2, 3, 3), real(2, 2, 3, 4), real(2, 3, 8))
model("onednn_unsqueeze_twice", lambda x: x.transpose([1, 0]).unsqueeze([2, 0]), real(2, 3))
model("onednn_unsqueezed_scalar", lambda x: (x.sum() * x.max()).unsqueeze(0), real(2, 3))
model("onednn_non_local", non_local, real(1, 2, 4, 4))
model("onednn_packed_attention", packed_attention, real(-1, 5, 24))
model("onednn_gram", gram, real(2, 3, 8))
model("onednn_conv_leaky", lambda x: F.leaky_relu(F.conv2d(x, weight(4, 2, 3, 3)), 0.1), real(1, 2, 6, 6))
model("onednn_grouped_transposed", grouped_transposed, real(1, 4, 3, 3))
model(
    "onednn_no_shuffle",
    lambda x: x.reshape([1, 2, 3, 4, 4]).transpose([0, 2, 1, 3, 4]).reshape([1, 6, 2, 8]),
    real(1, 6, 4, 4),
)
model("onednn_idle_squeeze", lambda x: x.squeeze(1).transpose([2, 0, 1]), real(2, 3, 4))
model("onednn_scaled_quotient", lambda x, y: (x / y) * 0.5, real(3), real(2, 3, low=1))
model("onednn_reshaped_parts", lambda x: paddle.concat([x.transpose([1, 2, 0]).reshape([-1, 2])] * 2), real(2, 3, 4))
model("predictor_two_casts", lambda x: x.astype("float16").astype("float32") + 1, real(6))
model("predictor_two_scales", lambda x: (x * 0.1 + 3) * 7, real(6, dtype="float64"))
model("predictor_two_integer_scales", lambda x: (x * 4099 + 1) * 4099, ints(6))
