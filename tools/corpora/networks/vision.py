"""Classifiers and segmenters."""

from __future__ import annotations

from typing import Any

import paddle
from paddle.quantization import PTQ, QuantConfig
from paddle.quantization.observers import AbsmaxObserver

from corpora.networks.network import CLASSES, NETWORKS, Layer, Network, Size, find, image


def vision(name: str, function: str, side: Size, **config: Any) -> None:
    def build() -> Layer:
        return getattr(paddle.vision.models, function)(num_classes=CLASSES, **config)

    NETWORKS[f"vision_{name}"] = Network("paddle", build, [image(side, side)])


def quantised(layer: Layer, example: list[Any]) -> Layer:
    quantiser = PTQ(QuantConfig(activation=AbsmaxObserver(), weight=AbsmaxObserver()))
    observed = quantiser.quantize(layer)
    observed(*example)
    return quantiser.convert(observed)


def with_softmax(layer: Layer, _example: list[Any]) -> Layer:
    for part in layer.sublayers():
        if hasattr(part, "re_parameterize") and not getattr(part, "is_repped", False):
            part.re_parameterize()
    whole = paddle.nn.Sequential(layer, paddle.nn.Softmax())
    whole.eval()
    return whole


def clas(name: str, path: str, side: Size, **config: Any) -> None:
    def build() -> Layer:
        return find(f"paddleclas.ppcls.arch.backbone.{path}")(class_num=CLASSES, **config)

    NETWORKS[f"clas_{name}"] = Network("paddleclas", build, [image(side, side)], with_softmax)


def seg(
    name: str,
    architecture: str,
    backbone: str = "",
    backbone_config: dict[str, Any] | None = None,
    output: str = "softmax",
    size: tuple[Size, Size] = ((64, 96), (96, 128)),
    **config: Any,
) -> None:
    def build() -> Layer:
        if backbone:
            config["backbone"] = find(f"paddleseg.models.backbones.{backbone}")(**backbone_config or {})
        layer = find(f"paddleseg.models.{architecture}")(num_classes=4, **config)
        return find("paddleseg.deploy.export.WrappedModel")(layer, output)

    NETWORKS[f"seg_{name}"] = Network("paddleseg", build, [image(*size)])


vision("resnet18", "resnet18", (64, 96))
vision("mobilenet_v3", "mobilenet_v3_small", (64, 96), scale=0.5)
vision("shufflenet_v2", "shufflenet_v2_x0_25", 64)
# The `dequantize_linear` of 3.3.1 is itself wrong on a CPU.
NETWORKS["quant_mobilenet_v1"] = Network(
    "paddle",
    lambda: paddle.vision.models.mobilenet_v1(scale=0.25, num_classes=CLASSES),
    [image(32, 32)],
    quantised,
    not_on=("3.3.1",),
)

clas("pplcnet", "legendary_models.pp_lcnet.PPLCNet_x0_25", 64)
clas("hgnet_v2", "legendary_models.pp_hgnet_v2.PPHGNetV2_B0", 64)
clas("efficientnet", "model_zoo.efficientnet.EfficientNetB0", 64)
clas(
    "vit",
    "model_zoo.vision_transformer.VisionTransformer",
    64,
    img_size=64,
    embed_dim=48,
    depth=2,
    num_heads=3,
    qkv_bias=True,
)
clas(
    "swin",
    "legendary_models.swin_transformer.SwinTransformer",
    64,
    img_size=64,
    embed_dim=24,
    depths=[2, 2],
    num_heads=[2, 4],
    window_size=4,
)
clas("convnext", "model_zoo.convnext.ConvNeXt", 64, depths=[1, 1, 2, 1], dims=[16, 32, 48, 64])
clas("mobilevit", "model_zoo.mobilevit.MobileViT_XXS", 64)

seg("ppliteseg", "PPLiteSeg", "stdcnet.STDCNet", {"base": 16, "layers": [2, 2, 2]}, "argmax", arm_out_chs=[32, 64, 128])
seg("humanseg_lite", "PPHumanSegLite")
seg("bisenet_v2", "BiSeNetV2")
seg("unet", "UNet", size=((32, 48), (48, 32)))
seg("deeplab_v3p", "DeepLabV3P", "ResNet18_vd", size=((32, 48), (48, 64)))
seg(
    "segformer",
    "SegFormer",
    "mix_transformer.MixVisionTransformer",
    {"patch_size": 4, "embed_dims": [16, 32, 48, 64], "depths": [1] * 4, "qkv_bias": True},
    embedding_dim=32,
)
