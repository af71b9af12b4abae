"""Ops that later releases dropped. No Python function of those releases makes them, so they are added by name."""

from __future__ import annotations

from typing import Any

import paddle

from harness.models import Forward, Tensor, index, model, real, unit


def op(kind: str, dtype: str = "float32", **attributes: Any) -> Forward:
    def forward(x: Tensor) -> Tensor:
        out = x.block.create_var(name=paddle.utils.unique_name.generate(kind), dtype=dtype)
        x.block.append_op(type=kind, inputs={"X": x}, outputs={"Out": out}, attrs=attributes)
        return out

    return forward


def with_second(kind: str, slot: str, dtype: str, **attributes: Any) -> Forward:
    def forward(x: Tensor) -> Tensor:
        outputs = {name: x.block.create_var(name=name, dtype=it) for name, it in (("Out", "float32"), (slot, dtype))}
        x.block.append_op(type=kind, inputs={"X": x}, outputs=outputs, attrs=attributes)
        return outputs["Out"]

    return forward


def nms_with_index(boxes: Tensor, scores: Tensor) -> list[Tensor]:
    kept, origin = (
        boxes.block.create_var(name=name, dtype=dtype) for name, dtype in (("a", "float32"), ("b", "int32"))
    )
    options = {"background_label": -1, "keep_top_k": 4, "nms_top_k": 5, "score_threshold": 0.1, "nms_threshold": 0.4}
    inputs = {"BBoxes": paddle.cumsum(boxes, axis=2), "Scores": scores}
    boxes.block.append_op(type="multiclass_nms2", inputs=inputs, outputs={"Out": kept, "Index": origin}, attrs=options)
    return [kept, origin]


def cos_sim(x: Tensor, y: Tensor) -> Tensor:
    outputs = {slot: x.block.create_var(name=slot, dtype="float32") for slot in ("Out", "XNorm", "YNorm")}
    x.block.append_op(type="cos_sim", inputs={"X": x, "Y": y}, outputs=outputs)
    return outputs["Out"]


def mul(x: Tensor, y: Tensor) -> Tensor:
    out = x.block.create_var(name="product", dtype="float32")
    x.block.append_op(type="mul", inputs={"X": x, "Y": y}, outputs={"Out": out}, attrs={"x_num_col_dims": 1})
    return out


model("retired_mul", mul, real(-2, 3, 2), real(6, 4))
model("retired_cos_sim", cos_sim, real(-3, 2, 4), real(-3, 2, 4))
model("retired_cos_sim_one_row", cos_sim, real(-3, 5), real(1, 5))
model("retired_flatten", op("flatten", axis=2), real(-2, 3, 4))
model("retired_squeeze", op("squeeze", axes=[1]), real(-2, 1, 4))
model("retired_unsqueeze", op("unsqueeze", axes=[0, 2]), real(-2, 4))
model("retired_fill_zeros_like", op("fill_zeros_like"), real(-2, 4))
model("retired_one_hot", op("one_hot", depth=5), index(5, -3, 2, 1))
model("retired_multiclass_nms2", nms_with_index, real(2, 6, 4, low=0, high=0.4), real(2, 3, 6, low=0, high=1))
for mode in ("constant", "reflect", "edge"):
    for layout in ("NCHW", "NHWC"):
        padded = op("pad2d", paddings=[1, 0, 2, 1], mode=mode, pad_value=0.5, data_format=layout)
        model(f"retired_pad2d_{mode}_{layout}", padded, real(-2, 3, 4, 5))
model("retired_expand", op("expand", expand_times=[2, 1, 3]), real(-2, 3, 2))
model("retired_crop", op("crop", shape=[2, 2], offsets=[1, 1]), real(3, 4))
model("retired_top_k", with_second("top_k", "Indices", "int64", k=2), real(-2, 3, 5))
model("retired_flatten2", with_second("flatten2", "XShape", "float32", axis=2), real(-2, 3, 4, 2))
for method in ("nearest", "bilinear"):
    for label, size in (("sized", {"out_h": 5, "out_w": 7}), ("scaled", {"out_h": -1, "out_w": -1, "scale": 1.5})):
        resized = op(f"{method}_interp", interp_method=method, align_corners=False, **size)
        model(f"retired_{method}_{label}", resized, real(1, 2, -3, 5))
model("retired_reduce_all", op("reduce_sum", dim=[0], reduce_all=True), real(-2, 3))
model("retired_cross_entropy", lambda x, label: paddle.fluid.layers.cross_entropy(x, label), unit(2, 3), index(3, 2, 1))
