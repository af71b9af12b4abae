"""The PP-OCR models of PaddleX. Their own `forward` works on NumPy arrays, so the parts that it calls are chained."""

from __future__ import annotations

from typing import Any

import paddle
from paddle import nn

from corpora.networks.network import NETWORKS, Layer, Network, Size, find, image


class Concatenate(nn.Layer):  # type: ignore[misc]
    def forward(self, maps: list[Any]) -> Any:
        return paddle.concat(maps, axis=1)


def paddlex(name: str, task: str, path: str, parts: list[Any], size: tuple[Size, Size], **config: Any) -> None:
    def build() -> Layer:
        kind = find(f"paddlex.inference.models.{task}.modeling.{path}")
        layer = kind(kind.config_class(**config))
        return nn.Sequential(*(getattr(layer, part) if isinstance(part, str) else part() for part in parts))

    NETWORKS[name] = Network("paddlex", build, [image(*size)])


LINE_BLOCKS = [  # kernel, channels in and out, stride, squeeze-excitation
    [[3, 16, 32, 1, False]], [[3, 32, 64, 1, False]], [[3, 64, 128, [2, 1], False]], [[3, 128, 256, [1, 2], False]],
    [[5, 256, 512, [2, 1], True], [5, 512, 512, [2, 1], False]],
]  # fmt: skip
LINE = 48, (64, 96)
paddlex(
    "ocr_v5_mobile_det",
    "text_detection",
    "pp_ocrv5_mobile_det.PPOCRV5MobileDet",
    ["model", "head"],
    ((64, 96), (96, 64)),
    backbone_config={"scale": 0.75, "divisor": 16, "conv_symmetric_num": 1},
)
paddlex(
    "ocr_v5_server_det",
    "text_detection",
    "pp_ocrv5_server_det.PPOCRV5ServerDet",
    ["model", "head"],
    ((64, 96), (96, 64)),
    neck_out_channels=64,
)
paddlex(
    "ocr_v5_mobile_rec",
    "text_recognition",
    "pp_ocrv5_mobile_rec.PPOCRV5MobileRec",
    ["model", "head"],
    LINE,
    backbone_config={"scale": 0.5, "divisor": 16, "conv_symmetric_num": 1, "block_configs": LINE_BLOCKS},
    head_out_channels=40,
)
paddlex("ocr_uvdoc", "image_unwarping", "uvdoc.UVDocNet", ["backbone", Concatenate, "head"], ((96, 128), (128, 96)))


class TableDecoder(nn.Layer):  # type: ignore[misc]
    """SLANet's cell in a loop of the graph, as in the published model. PaddleX's own Python loop does not export."""

    STEPS, TOKENS, WIDTH = 5, 50, 32

    def __init__(self, head: Layer) -> None:
        super().__init__()
        self.cell, self.classify = head.structure_attention_cell, head.structure_generator

    def forward(self, features: Any) -> Any:
        batch = paddle.shape(features)[0]
        state, token = paddle.zeros([batch, self.WIDTH]), paddle.zeros([batch], "int64")
        scores = paddle.zeros([batch, self.STEPS, self.TOKENS])
        for step in range(paddle.to_tensor(self.STEPS)):
            state = self.cell(state, features, nn.functional.one_hot(token, self.TOKENS))[0]
            logits = self.classify(state)
            token = logits.argmax(axis=1)
            scores[:, step, :] = logits
        return nn.functional.softmax(scores)


def slanet() -> Layer:
    kind = find("paddlex.inference.models.table_structure_recognition.modeling.slanet.SLANet")
    net = kind(kind.config_class(hidden_size=TableDecoder.WIDTH, out_channels=TableDecoder.TOKENS))
    return nn.Sequential(net.backbone, TableDecoder(net.head))


NETWORKS["ocr_slanet"] = Network("paddlex", slanet, [image(64, 64)], not_on=("2.6.2",))
