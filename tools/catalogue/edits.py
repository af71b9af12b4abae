"""What fixed shapes decide: arithmetic on sizes, branches on them, and the NMS that ONNX gets for one image."""

from __future__ import annotations

from typing import Any

import numpy as np
import paddle
import paddle.nn.functional as F

from harness.models import Forward, Tensor, among, given, model, real, traced, unit, weight


def suppression(**changes: Any) -> Forward:
    options = {
        "score_threshold": 0.3,
        "nms_top_k": 6,
        "keep_top_k": 5,
        "nms_threshold": 0.4,
        "normalized": False,
        "nms_eta": 1.0,
        "background_label": -1,
        **changes,
    }

    def forward(corners: Tensor, logits: Tensor) -> Any:
        origin, extent = paddle.split(corners * 8, 2, axis=-1)
        boxes, scores = paddle.concat([origin, origin + extent + 1], axis=-1), logits * 1.0
        if type(scores).__name__ == "Value":
            return paddle._C_ops.multiclass_nms3(boxes, scores, None, *options.values())
        kinds = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
        outputs = {slot: scores.block.create_var(dtype=dtype) for slot, dtype in kinds.items()}
        inputs = {"BBoxes": boxes, "Scores": scores}
        scores.block.append_op(type="multiclass_nms3", inputs=inputs, outputs=outputs, attrs=options)
        return list(outputs.values())

    return forward


ONE_IMAGE = (unit(1, 12, 4), unit(1, 3, 12))
model("nms_one_image", suppression(), *ONE_IMAGE)
model("nms_batch", suppression(), unit(-1, 12, 4), unit(-1, 3, 12))
model("nms_adaptive", suppression(nms_eta=0.5, nms_threshold=0.7), *ONE_IMAGE)
model("nms_background", suppression(background_label=1, normalized=True), *ONE_IMAGE)
model("nms_few_candidates", suppression(nms_top_k=3, keep_top_k=8, nms_threshold=0.1), *ONE_IMAGE)
model("nms_no_limits", suppression(nms_top_k=-1, keep_top_k=-1), *ONE_IMAGE)
model("nms_no_box", suppression(score_threshold=0.99, background_label=0), *ONE_IMAGE)
model("nms_one_box", suppression(nms_top_k=1), unit(1, 12, 4), unit(1, 1, 12))
model("nms_tied_scores", suppression(), unit(1, 12, 4), among((0.2, 0.5, 0.75), 1, 3, 12))


def sized_branch(x: Tensor) -> Any:
    if paddle.shape(x)[0] > 2:  # noqa: SIM108 (a statement, as models have it)
        y = x.sum(0, keepdim=True)
    else:
        y = x.reshape([paddle.shape(x)[0] * 2, -1])
    return F.softmax(y * 2)


def sized_branch_in_a_loop(x: Tensor) -> Any:
    while x.abs().sum() < 100:
        if paddle.shape(x)[0] > 2:
            x = x * 3
        elif x.sum() > 0:
            x = x * 2 + 1
        else:
            x = x * 2 - 1
    return x


traced("sized_branch", lambda: sized_branch, real(-2, 4))
traced("sized_branch_in_a_loop", lambda: sized_branch_in_a_loop, real(-2, 4))


def sized_arithmetic(x: Tensor) -> Any:
    sizes = paddle.shape(x)
    half = (sizes[2:].astype("float32") * 0.5 + 0.5).floor().astype("int32")
    small = F.interpolate(x, size=half, mode="bilinear")
    sizes[1] = 1
    rows = paddle.arange(sizes[2]).astype("float32").reshape([-1, 1])
    return small.flatten(2)[:, :, : half[0] - 1], paddle.ones(sizes) * rows, x[:, :, half[0] - 4]


def sized_layers(x: Tensor, bias: Tensor) -> Any:
    hidden = F.relu(F.conv2d(x, weight(4, 2, 3, 3), weight(4)))
    left, right = paddle.split(hidden, 2, axis=1)
    return F.softmax(paddle.matmul((left * right).flatten(1), weight(8, 3)) + bias)


def square_attention(packed: Tensor) -> Any:
    """As many heads as positions."""
    parts = packed.transpose([2, 0, 3, 1, 4])
    weights = F.softmax(paddle.matmul(parts[0], parts[1], transpose_y=True) * 0.25)
    return paddle.matmul(weights, parts[2]).transpose([0, 2, 1, 3]).reshape([1, 4, 20])


def sized_join(x: Tensor) -> Any:
    """Takes only even sides, and only 16 pixels."""
    blurred = F.interpolate(F.avg_pool2d(x, 2), scale_factor=2)
    return paddle.matmul(paddle.concat([x, blurred], 1).flatten(1), weight(64, 3))


def sized_loop_over_batch(x: Tensor) -> Any:
    """As detectors treat each image."""
    rows = []
    for image in range(paddle.shape(x)[0]):
        rows.append(x[image : image + 1].reshape([2, 2]) * 2)
    return paddle.concat(rows)


class Buffered(paddle.nn.Layer):  # type: ignore[misc]
    """Keeps a tensor of dynamic size in an attribute, which Paddle 2 saves as a weight."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("kept", paddle.ones([2, 4]))

    def forward(self, x: Tensor) -> Any:
        self.kept = x * 2
        return self.kept.sum(0)


model("sized_join", sized_join, given(np.ones((1, 2, 4, 4)), np.ones((2, 2, 2, 8)), "float32"))
traced("sized_loop_over_batch", lambda: sized_loop_over_batch, real(-1, 4))
traced("sized_buffer", Buffered, real(-2, 4))
traced("sized_arithmetic", lambda: sized_arithmetic, real(-1, 2, -5, -6))
model("square_attention", square_attention, real(1, 4, 3, 4, 5))
model("sized_layers", sized_layers, real(-1, 2, 4, 4), real(3))
