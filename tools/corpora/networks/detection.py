"""Detectors, with their post-processing."""

from __future__ import annotations

import importlib
from typing import Any

from corpora.networks.network import BATCH, NETWORKS, Feed, Layer, Network, Size, image, size_in


def for_deployment(layer: Layer, _example: list[Any]) -> Layer:
    for part in layer.sublayers():
        if hasattr(part, "convert_to_deploy"):
            part.convert_to_deploy()
    return layer


def det(
    name: str,
    architecture: str,
    size: tuple[Size, Size],
    feeds: tuple[str, ...] = ("image", "im_shape", "scale_factor"),
    shared: dict[str, Any] | None = None,
    batch: Size = BATCH,
    **sections: Any,
) -> None:
    """`sections` are those of a PaddleDetection configuration, and `shared` its keys at the top."""

    def build() -> Layer:
        workspace = importlib.import_module("ppdet.core.workspace")
        workspace.merge_config({"num_classes": 4, **(shared or {}), **sections})
        layer = workspace.create(architecture)
        for switch in "deploy", "export_post_process", "export_nms":
            if hasattr(layer, switch):
                setattr(layer, switch, True)
        for part_name, part in layer.named_sublayers():
            part.keeps_weights = part_name.endswith("proj_conv")  # the fixed 0..16 of a distribution focal head
        return layer

    def im_shape(_random: Any, shape: list[int], input_set: int) -> Any:
        return [[size_in(input_set, side) for side in size]] * shape[0]

    offered = [
        image(*size, "image", batch),
        Feed("im_shape", (batch, 2), draw=im_shape),
        Feed("scale_factor", (batch, 2), draw=lambda random, shape, _: random.uniform(0.5, 1.5, shape)),
    ]
    taken = [feed for feed in offered if feed.name in feeds]
    NETWORKS[f"det_{name}"] = Network("ppdet", build, taken, for_deployment, takes_dict=True)


NMS = {"name": "MultiClassNMS", "nms_top_k": 100, "keep_top_k": 12, "score_threshold": 0.02, "nms_threshold": 0.6}
ANY_SIZE = (96, 128), (128, 96)
NO_IM_SHAPE = "image", "scale_factor"
RESNET = {"depth": 18, "ch_in": 16, "norm_type": "bn", "return_idx": [0, 1, 2, 3]}
CSP = {"depth_mult": 0.33, "width_mult": 0.25}
PPYOLOE: dict[str, Any] = {
    "CSPResNet": {"use_large_stem": True, "use_alpha": True},
    "CustomCSPPAN": {"out_channels": [768, 384, 192], "act": "swish", "spp": True},
}
ROI = {"resolution": 7, "sampling_ratio": 0, "aligned": True}
RCNN: dict[str, Any] = {
    "ResNet": RESNET,
    "FPN": {"out_channel": 16},
    "RPNHead": {
        "anchor_generator": {"anchor_sizes": [[32], [64], [128], [256], [512]], "strides": [4, 8, 16, 32, 64]},
        "test_proposal": {"min_size": 0.0, "nms_thresh": 0.7, "pre_nms_top_n": 50, "post_nms_top_n": 20},
    },
    "BBoxHead": {"head": "TwoFCHead", "bbox_assigner": "BBoxAssigner", "roi_extractor": ROI},
    "TwoFCHead": {"out_channel": 32},
    "BBoxPostProcess": {"decode": "RCNNBox", "nms": NMS},
}
TWO_STAGES = {
    "backbone": "ResNet",
    "neck": "FPN",
    "rpn_head": "RPNHead",
    "bbox_head": "BBoxHead",
    "bbox_post_process": "BBoxPostProcess",
}

det(
    "picodet",
    "PicoDet",
    (128, 128),
    NO_IM_SHAPE,
    {"eval_size": [128, 128]},
    PicoDet={"backbone": "LCNet", "neck": "LCPAN", "head": "PicoHeadV2"},
    LCNet={"scale": 0.35},
    LCPAN={"out_channels": 32, "num_features": 4},
    PicoHeadV2={
        "conv_feat": {
            "name": "PicoFeat",
            "feat_in": 32,
            "feat_out": 32,
            "num_convs": 1,
            "num_fpn_stride": 4,
            "share_cls_reg": True,
            "use_se": True,
        },
        "fpn_stride": [8, 16, 32, 64],
        "feat_in_chan": 32,
        "reg_max": 7,
        "cell_offset": 0.5,
        "loss_class": "VarifocalLoss",
        "nms": NMS,
    },
)
det(
    "ppyoloe",
    "PPYOLOE",
    (96, 96),
    NO_IM_SHAPE,
    dict(CSP, eval_size=[96, 96]),
    PPYOLOE={"post_process": None},
    PPYOLOEHead={"nms": NMS},
    **PPYOLOE,
)
det(
    "ppyoloe_r",
    "YOLOv3",
    ANY_SIZE,
    NO_IM_SHAPE,
    CSP,
    YOLOv3={"backbone": "CSPResNet", "neck": "CustomCSPPAN", "yolo_head": "PPYOLOERHead", "post_process": None},
    PPYOLOERHead={"static_assigner": "ATSSAssigner", "nms": dict(NMS, normalized=False)},
    **PPYOLOE,
)
det(
    "yolov3",
    "YOLOv3",
    ANY_SIZE,
    YOLOv3={"backbone": "MobileNet", "neck": "PPYOLOTinyFPN"},
    MobileNet={"scale": 0.25},
    PPYOLOTinyFPN={"spp": True, "drop_block": True},
    BBoxPostProcess={"decode": {"name": "YOLOBox"}, "nms": NMS},
)
det(
    "ppyolo",
    "YOLOv3",
    (96, 96),
    YOLOv3={"backbone": "ResNet", "neck": "PPYOLOFPN"},
    ResNet=dict(RESNET, variant="d", return_idx=[1, 2, 3], dcn_v2_stages=[3]),
    PPYOLOFPN={"coord_conv": True, "conv_block_num": 0, "spp": True},
    YOLOv3Head={"iou_aware": True},
    BBoxPostProcess={
        "decode": {"name": "YOLOBox", "scale_x_y": 1.05},
        "nms": {"name": "MatrixNMS", "keep_top_k": 12, "background_label": -1},
    },
)
det(
    "ssd",
    "SSD",
    (96, 96),
    SSD={"backbone": "MobileNet", "ssd_head": "SSDHead", "post_process": "BBoxPostProcess"},
    MobileNet={"scale": 0.25, "feature_maps": [11, 13]},
    SSDHead={
        "kernel_size": 1,
        "padding": 0,
        "anchor_generator": {
            "steps": [0, 0],
            "aspect_ratios": [[2.0], [2.0, 3.0]],
            "min_sizes": [20.0, 40.0],
            "max_sizes": [[], 60.0],
        },
    },
    BBoxPostProcess={"decode": {"name": "SSDBox"}, "nms": NMS},
)
det("faster_rcnn", "FasterRCNN", ANY_SIZE, FasterRCNN=TWO_STAGES, **RCNN)
det(
    "ttfnet",
    "TTFNet",
    (96, 96),
    TTFNet={"backbone": "ResNet"},
    ResNet=RESNET,
    TTFFPN={"planes": [32, 16, 16], "shortcut_num": [1, 1, 1]},
    BBoxPostProcess={"decode": {"name": "TTFBox", "max_per_img": 12}},
)
det(
    "solov2",
    "SOLOv2",
    ANY_SIZE,
    batch=(1, 1),
    SOLOv2={"backbone": "ResNet", "neck": "FPN", "solov2_head": "SOLOv2Head", "mask_head": "SOLOv2MaskHead"},
    ResNet=RESNET,
    FPN={"out_channel": 32},
    SOLOv2MaskHead={"in_channels": 32, "mid_channels": 32, "out_channels": 32},
    SOLOv2Head={
        "in_channels": 32,
        "seg_feat_channels": 32,
        "stacked_convs": 1,
        "num_grids": [8, 6, 4, 3, 2],
        "kernel_out_channels": 32,
        "mask_nms": {"name": "MaskMatrixNMS", "pre_nms_top_n": 20, "post_nms_top_n": 8},
    },
)
