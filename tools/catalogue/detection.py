"""The special ops of detection models, and simulated quantisation."""

from __future__ import annotations

from typing import Any

import paddle

from harness.models import (
    Tensor,
    call,
    given,
    model,
    positive,
    real,
    unit,
    weight,
)


def boxes(corners: Tensor) -> Tensor:
    """Well-formed boxes within about 16 by 16, from numbers between 0 and 1."""
    origin, extent = paddle.split(corners * 8, 2, axis=-1)
    return paddle.concat([origin, origin + extent + 1], axis=-1)


def multiclass_nms(corners: Tensor, scores: Tensor, threshold: float) -> Any:
    """Paddle has no function for it, so detection libraries append the op themselves."""
    options = {
        "score_threshold": threshold,
        "nms_top_k": 6,
        "keep_top_k": 5,
        "nms_threshold": 0.4,
        "normalized": False,
        "nms_eta": 1.0,
        "background_label": -1,
    }
    if type(scores).__name__ == "Value":
        return paddle._C_ops.multiclass_nms3(boxes(corners), scores, None, *options.values())
    kinds = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
    outputs = {slot: scores.block.create_var(dtype=dtype) for slot, dtype in kinds.items()}
    inputs = {"BBoxes": boxes(corners), "Scores": scores}
    scores.block.append_op(type="multiclass_nms3", inputs=inputs, outputs=outputs, attrs=options)
    return list(outputs.values())


def with_boxes(name: str, path: str, *arguments: Any, **options: Any) -> None:
    pool = call(f"vision.ops.{path}", *arguments, **options)
    model(
        name,
        lambda x, corners, n: pool(x, boxes(corners), n),
        real(2, 8, 9, 9),
        unit(3, 4),
        given([1, 2], dtype="int32"),
    )


model("multiclass_nms", lambda b, s: multiclass_nms(b, s, 0.3), unit(-1, 8, 4), unit(-1, 3, 8))
model("multiclass_nms_nothing_found", lambda b, s: multiclass_nms(b, s, 0.99), unit(1, 8, 4), unit(1, 3, 8))
model(
    "matrix_nms",
    lambda b, s: paddle.vision.ops.matrix_nms(boxes(b), s, 0.2, 0.1, 6, 5, True, 1.5, -1, False, True),
    unit(-1, 8, 4),
    unit(-1, 3, 8),
)
model("nms", lambda b: paddle.vision.ops.nms(boxes(b), 0.2), unit(-6, 4))
model("nms_scored", lambda b, s: paddle.vision.ops.nms(boxes(b), 0.2, s), unit(9, 4), unit(9))
with_boxes("roi_align", "roi_align", (2, 3), 0.5, 2)
with_boxes("roi_align_unaligned", "roi_align", 2, 0.5, aligned=False)
with_boxes("roi_pool", "roi_pool", (2, 3), 0.5)
with_boxes("psroi_pool", "psroi_pool", 2, 0.5)
model(
    "yolo_box",
    call("vision.ops.yolo_box", [10, 13, 16, 30], 2, 0.3, 8, False, scale_x_y=1.1),
    real(1, 14, 3, 3),
    given([[24, 32]], dtype="int32"),
)
model(
    "yolo_box_iou",
    call("vision.ops.yolo_box", [10, 13], 2, 0.1, 8, iou_aware=True, iou_aware_factor=0.4),
    real(1, 8, 3, 3),
    given([[24, 32]], dtype="int32"),
)
model(
    "prior_box",
    call(
        "vision.ops.prior_box",
        [2.0, 4.0],
        [5.0, 7.0],
        [2.0],
        flip=True,
        clip=True,
        steps=[3.0, 4.0],
        offset=0.4,
        min_max_aspect_ratios_order=True,
    ),
    real(1, 2, 3, 3),
    real(1, 3, 9, 12),
)
model(
    "box_coder_encode",
    lambda p, t: paddle.vision.ops.box_coder(boxes(p), [0.1, 0.1, 0.2, 0.2], boxes(t)),
    unit(3, 4),
    unit(2, 4),
)
model(
    "box_coder_decode",
    lambda p, v, t: paddle.vision.ops.box_coder(boxes(p), v, t, "decode_center_size", False, 1),
    unit(3, 4),
    unit(3, 4),
    unit(3, 2, 4),
)
model(
    "deform_conv",
    lambda x, at: paddle.vision.ops.deform_conv2d(x, at, weight(3, 2, 2, 2), stride=2, padding=1),
    real(1, 2, 4, 4),
    real(1, 8, 3, 3),
)
model(
    "deform_conv_masked",
    lambda x, at, m: paddle.vision.ops.deform_conv2d(x, at, weight(2, 1, 2, 2), groups=2, mask=m),
    real(1, 2, 4, 4),
    real(1, 8, 3, 3),
    unit(1, 4, 3, 3),
)
model(
    "distribute_fpn_proposals",
    lambda b, n: paddle.vision.ops.distribute_fpn_proposals(boxes(b), 2, 4, 3, 4, True, n),
    unit(12, 4),
    given([5, 7], dtype="int32"),
)
model(
    "generate_proposals",
    lambda s, d, size, a, v: paddle.vision.ops.generate_proposals(
        s, d, size, boxes(a), v, 12, 5, 0.6, 0.5, return_rois_num=True
    ),
    unit(1, 2, 3, 3),
    unit(1, 8, 3, 3),
    given([[20, 20]], dtype="float32"),
    unit(3, 3, 2, 4),
    unit(3, 3, 2, 4),
)
model("bipartite_match", call("_C_ops.bipartite_match", "per_prediction", 0.3), unit(3, 5))
model(
    "anchor_generator",
    call("_C_ops.anchor_generator", [8.0], [0.5, 2.0], [0.1, 0.1, 0.2, 0.2], [4.0, 4.0], 0.4),
    real(1, 2, 3, 3),
)
model("fake_quantize_dequantize", call("_C_ops.fake_quantize_dequantize_abs_max", 6, 0), real(3, 5))
model(
    "fake_quantize_dequantize_channels",
    call("_C_ops.fake_channel_wise_quantize_dequantize_abs_max", 6, 0, 1),
    real(3, 5),
)
model("fake_quantize", call("_C_ops.fake_quantize_abs_max", 6, 0), real(3, 5))
model("fake_quantize_channels", call("_C_ops.fake_channel_wise_quantize_abs_max", 6, 0, 1, False), real(3, 5))
model("fake_dequantize", call("_C_ops.fake_dequantize_max_abs", 31.0), real(3, 5), positive(1))
