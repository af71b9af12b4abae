"""The steps around a network in detection, segmentation, recognition and text generation models."""

from __future__ import annotations

from typing import Any

import paddle
import paddle.nn.functional as F
from paddle import nn

from harness.models import (
    Tensor,
    given,
    index,
    model,
    real,
    traced,
    unit,
    weight,
)


def best_boxes(boxes: Tensor, logits: Tensor, size: Tensor) -> Any:
    """As DETR heads pick their results."""
    scores, flat = paddle.topk(F.sigmoid(logits).flatten(1), 4, axis=-1)
    labels, rows = flat % 3, flat // 3
    batch = paddle.arange(paddle.shape(scores)[0]).unsqueeze(-1).tile([1, 4])
    picked = paddle.gather_nd(boxes * size.flip(1).tile([1, 2]).unsqueeze(1), paddle.stack([batch, rows], -1))
    return paddle.concat([labels.unsqueeze(-1).astype("float32"), scores.unsqueeze(-1), picked], -1).reshape([-1, 6])


def anchor_points(features: Tensor) -> Any:
    height, width = paddle.shape(features)[2], paddle.shape(features)[3]
    ys, xs = paddle.meshgrid(paddle.arange(height) + 0.5, paddle.arange(width) + 0.5)
    return paddle.stack([xs, ys], -1).astype("float32").reshape([-1, 2]), paddle.full([height * width, 1], 8.0)


def windows(x: Tensor) -> Any:
    """As Swin pads, shifts and partitions."""
    batch, height, width = (paddle.shape(x)[axis] for axis in range(3))
    paddings = paddle.stack([width * 0, (2 - width % 2) % 2, width * 0, (2 - height % 2) % 2]).astype("int32")
    x = paddle.roll(F.pad(x, paddings, data_format="NHWC"), [-1, -1], [1, 2])
    rows, columns = paddle.shape(x)[1] // 2, paddle.shape(x)[2] // 2
    return x.reshape([batch, rows, 2, columns, 2, 3]).transpose([0, 1, 3, 2, 4, 5]).reshape([-1, 4, 3])


def pyramid_pooling(x: Tensor, other: Tensor) -> Any:
    pooled = F.adaptive_avg_pool2d(x, [paddle.shape(other)[0], paddle.shape(other)[0] + 1])
    return F.interpolate(pooled, paddle.shape(x)[2:], mode="bilinear", align_corners=True)


class GreedyDecoder(nn.Layer):  # type: ignore[misc]
    """Feeds its own tokens back, with a growing cache, until every row has ended."""

    def __init__(self) -> None:
        super().__init__()
        self.words, self.cell, self.head = nn.Embedding(6, 4), nn.GRUCell(4, 4), nn.Linear(4, 6)

    def forward(self, ids: Tensor, limit: Tensor) -> Any:
        batch = paddle.shape(ids)[0]
        state, scores = paddle.zeros([batch, 4]), paddle.zeros([batch, 6, 6])
        step, running = paddle.zeros([], "int64"), paddle.ones([batch, 1], "bool")
        while step < limit and running.any():
            _, state = self.cell(self.words(ids[:, -1]), state)
            logits = self.head(state)
            scores[:, step] = logits
            token = logits.argmax(-1, keepdim=True)
            running = paddle.logical_and(running, token != 5)
            ids, step = paddle.concat([ids, token], 1), step + 1
        return ids, scores[:, :step]


class CallCounter(nn.Layer):  # type: ignore[misc]
    """Keeps state from one run to the next."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("total", paddle.zeros([2]))

    def forward(self, x: Tensor) -> Any:
        before = self.total * 2
        return before, paddle._C_ops.add_(self.total, x).sum()


def checked_in_loop(x: Tensor, n: Tensor) -> Any:
    for _ in range(n):
        paddle.static.nn.control_flow.Assert(x.sum() > 0, [x], 2)
        x = x * 2
    return x


def overwritten_in_loop(x: Tensor, n: Tensor) -> Any:
    total = x * 2
    before = paddle.assign(total)
    for _ in range(n):
        x = paddle._C_ops.add_(total, x) * 0.5
    return before, total + x


def popped(x: Tensor, n: Tensor) -> Any:
    rows = []
    for _ in range(n):
        x = x + 1
        rows.append(x)
    last = rows.pop()
    return last, paddle.stack(rows), rows[0]


def popped_first(x: Tensor, n: Tensor) -> Any:
    rows = [x]
    for _ in range(n):
        rows.append(rows[-1] * 2)
    return rows.pop(0), paddle.stack(rows)


def chosen_list(x: Tensor, n: Tensor) -> Any:
    rows = []
    for i in range(n):
        if i % 2 == 0:
            rows.append(x * paddle.cast(i, "float32"))
    return paddle.concat(rows)


model("best_boxes", best_boxes, unit(-1, 5, 4), real(-1, 5, 3), unit(-1, 2))
model("anchor_points", anchor_points, real(1, 1, -2, -3))
model("windows", windows, real(-1, -3, -5, 3))
model("pyramid_pooling", pyramid_pooling, real(1, 2, -6, 6), real(-2))
model("causal_mask", lambda x: paddle.tril(paddle.ones([paddle.shape(x)[1]] * 2, "bool"))[None, None], real(1, -3))
model(
    "positions", lambda ids: weight(9, 2)[: paddle.shape(ids)[1]] + ids[0, :, None].astype("float32"), index(5, 1, -3)
)
model(
    "transpose_to_size",
    lambda x, n: F.conv2d_transpose(x, weight(1, 1, 3, 3), stride=2, output_size=n),
    real(1, 1, 3, 3),
    given([7, 8], [8, 7], "int32"),
)
traced("net_greedy_decoder", GreedyDecoder, index(5, -1, 2), given(3, 5))
traced("call_counter", CallCounter, real(2))
traced("array_popped", lambda: popped, real(2), given(4, 2))
traced("array_written_in_branch", lambda: chosen_list, real(2), given(5, 2))
traced("array_popped_first", lambda: popped_first, real(2), given(4, 2))
traced("while_asserts", lambda: checked_in_loop, unit(2), given(2, 3))
traced("while_overwrites", lambda: overwritten_in_loop, real(2), given(2, 3))
