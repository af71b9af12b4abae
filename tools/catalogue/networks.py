"""Whole networks of the kinds that people deploy, kept small."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import nn

from harness.models import (
    Tensor,
    index,
    real,
    traced,
)


class ResidualBlock(nn.Layer):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2D(width, width, 3, padding=1, bias_attr=False), nn.BatchNorm2D(width), nn.ReLU(),
            nn.Conv2D(width, width, 3, padding=1, groups=width), nn.BatchNorm2D(width), nn.Hardswish(),
        )  # fmt: skip
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2D(1), nn.Conv2D(width, width, 1), nn.Hardsigmoid())

    def forward(self, x: Tensor) -> Tensor:
        y = self.body(x)
        return F.relu(x + y * self.gate(y))


def classifier(width: int = 4, depth: int = 2) -> Any:
    stem = (nn.Conv2D(3, width, 3, 2, 1), nn.BatchNorm2D(width), nn.ReLU6(), nn.MaxPool2D(3, 2, 1))
    head = (nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Dropout(0.2), nn.Linear(width, 5), nn.Softmax())
    return nn.Sequential(*stem, *(ResidualBlock(width) for _ in range(depth)), *head)


class TextEncoder(nn.Layer):  # type: ignore[misc]
    def __init__(self, width: int = 8, depth: int = 2) -> None:
        super().__init__()
        self.words, self.positions = nn.Embedding(20, width, padding_idx=0), nn.Embedding(128, width)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(width, 2, 4 * width, activation="gelu"), depth)
        self.pooler = nn.Linear(width, 3)

    def forward(self, ids: Tensor) -> Tensor:
        ones = paddle.ones_like(ids)
        mask = (ids == 0).astype("float32").unsqueeze([1, 2]) * -1e4
        states = self.encoder(self.words(ids) + self.positions(ones.cumsum(1) - ones), mask)
        return self.pooler(states[:, 0]).tanh()


class RotaryAttention(nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(8, 24, bias_attr=False)

    def forward(self, x: Tensor) -> Tensor:
        batch, length = paddle.shape(x)[0], paddle.shape(x)[1]
        x = x * paddle.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)
        q, k, v = self.project(x).reshape([batch, length, 3, 2, 4]).transpose([2, 0, 3, 1, 4]).unbind()
        angles = paddle.arange(length).astype("float32")[:, None] * paddle.to_tensor([1.0, 0.1, 1.0, 0.1])
        q = q * angles.cos() + paddle.concat([-q[..., 2:], q[..., :2]], -1) * angles.sin()
        scores = paddle.matmul(q, k, transpose_y=True) / 2 + paddle.triu(paddle.full([length, length], -1e9), 1)
        return (F.softmax(scores) @ v).transpose([0, 2, 1, 3]).reshape([batch, length, -1])


class Segmenter(nn.Layer):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.Sequential(nn.Conv2D(3, 4, 3, 2, 1), nn.InstanceNorm2D(4), nn.PReLU(4))
        self.up = nn.Conv2DTranspose(4, 2, 2, 2)

    def forward(self, x: Tensor) -> Any:
        features = self.down(x)
        resized = F.interpolate(features, paddle.shape(x)[2:], mode="bilinear")
        logits = paddle.concat([resized, self.up(features)], 1)
        return logits, logits.argmax(1, dtype="int32")


traced("net_classifier", classifier, real(-1, 3, -16, 16))
traced("net_text_encoder", TextEncoder, index(20, -1, -5))
traced("net_rotary_attention", RotaryAttention, real(-1, -3, 8))
traced("net_segmenter", Segmenter, real(-1, 3, -6, -4))
traced("net_transformer_decoder", lambda: nn.TransformerDecoderLayer(8, 2, 16), real(-1, -3, 8), real(-1, 4, 8))
