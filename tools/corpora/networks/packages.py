"""Install the model packages, and import their modelling code without what trains, reads data or downloads.

They go to ~/.cache/progmig-zoo-packages, or to $ZOO_PACKAGES.
"""

from __future__ import annotations

import contextlib
import fcntl
import importlib
import importlib.abc
import importlib.machinery
import os
import subprocess
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np
import paddle

PINS = [
    "paddledet==2.6.0",
    "paddleseg==2.8.0",
    "paddleclas==2.6.0",
    "paddlenlp==2.8.1",
    "paddlex==3.7.2",
    "PyYAML==6.0.2",
    "six==1.17.0",
    "colorlog==6.9.0",
]
# Imported by the packages and never called while a model is built. With `requests` a placeholder, nothing can download.
UNUSED = [
    "aistudio_sdk",
    "cv2",
    "datasets",
    "filelock",
    "huggingface_hub",
    "jieba",
    "jinja2",
    "lap",
    "matplotlib",
    "modelscope",
    "motmetrics",
    "pandas",
    "pkg_resources",
    "prettytable",
    "pycocotools",
    "regex",
    "requests",
    "rich",
    "ruamel",
    "safetensors",
    "scipy",
    "sentencepiece",
    "shapely",
    "skimage",
    "sklearn",
    "tqdm",
    "ujson",
    "visualdl",
]
# PaddleDetection 2.6, the last on PyPI, predates 0-D tensors and concatenates `t[i]`.
EDITS = {
    "ppdet/modeling/proposal_generator/rpn_head.py": {"shape(topk_rois)[0]": "shape(topk_rois)[0:1]"},
    "ppdet/modeling/post_process.py": {
        "= bbox_num[i]": "= bbox_num[i:i + 1]", "[i][0]": "[i][0:1]", "[i][1]": "[i][1:2]",
        "id_start = 0": "id_start = paddle.zeros([1], 'int32')",
    },
    "ppdet/modeling/layers.py": {"(cate_scores)[0] - 1": "(cate_scores)[0:1] - 1"},
    "ppdet/modeling/heads/solov2_head.py": {
        "(sum_masks)[0]": "(sum_masks)[0:1]", "(kernel_preds)[0]": "(kernel_preds)[0:1]", "'int32')[0]": "'int32')",
        "sum_masks > strides,": "sum_masks > strides.astype('float32'),",
    },
}  # fmt: skip
FOLDER = Path(os.environ.get("ZOO_PACKAGES", Path.home() / ".cache/progmig-zoo-packages"))
SAVES_JSON = paddle.__version__ >= "3"


class Placeholder(type):
    """A class that has every attribute, and can be called, subclassed or caught."""

    def __getattr__(cls, name: str) -> Any:
        return placeholder(name)


def placeholder(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return Placeholder(name, (Exception,), {"__init__": lambda self, *args, **kwargs: None})


class UnusedModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if name.split(".")[0] in UNUSED else None

    def exec_module(self, module: Any) -> None:
        module.__getattr__ = placeholder


def install() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    stamp = FOLDER / "pins"
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text().split() != PINS:
            pip = [
                sys.executable,
                "-m",
                "pip",
                "install",
                "-q",
                "--root-user-action=ignore",
                "--disable-pip-version-check",
            ]
            subprocess.run([*pip, "--no-deps", "--no-compile", "--upgrade", "--target", str(FOLDER), *PINS], check=True)
            stamp.write_text("\n".join(PINS))
        for name, edits in EDITS.items():
            old = new = (FOLDER / name).read_text()
            for before, after in edits.items():
                new = new.replace(before, after)
            if new != old:
                (FOLDER / name).write_text(new)
    for variable in "PPNLP_HOME", "SEG_HOME", "PADDLE_PDX_CACHE_HOME":
        os.environ[variable] = str(FOLDER / "home")
    sys.path.append(str(FOLDER))
    sys.meta_path.append(UnusedModules())
    sys.dont_write_bytecode = False


def hollow(*names: str) -> None:
    """Register packages without running their __init__.py."""
    for name in names:
        module = sys.modules[name] = types.ModuleType(name)
        module.__path__ = [str(FOLDER.joinpath(*name.split(".")))]
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)


def load_paddleclas() -> None:
    hollow("paddleclas", "paddleclas.ppcls", "paddleclas.ppcls.arch", "paddleclas.ppcls.arch.backbone")
    importlib.import_module("paddleclas.ppcls.arch.backbone.base.theseus_layer")


def load_paddleseg() -> None:
    hollow("paddleseg")
    importlib.import_module("paddleseg.models")


def load_paddlenlp() -> None:
    hollow("paddlenlp", "paddlenlp.data", "paddlenlp.transformers")
    vars(sys.modules["paddlenlp"])["__version__"] = "2.8.1"
    transformers = sys.modules["paddlenlp.transformers"]
    for name in "configuration_utils", "model_utils", "tokenizer_utils":
        module = importlib.import_module(f"paddlenlp.transformers.{name}")
        for key in {
            "AddedToken",
            "PretrainedConfig",
            "PretrainedModel",
            "PretrainedTokenizer",
            "register_base_model",
        } & vars(module).keys():
            setattr(transformers, key, getattr(module, key))


def load_paddlex() -> None:
    models = "paddlex.inference.models"
    tasks = "common image_classification image_unwarping object_detection table_structure_recognition"
    tasks += " text_detection text_recognition"
    hollow("paddlex", "paddlex.inference", models, *(f"{models}.{task}" for task in tasks.split()))
    hollow(f"{models}.doc_vlm", f"{models}.doc_vlm.modeling")
    importlib.import_module(f"{models}.common.transformers.transformers")


def load_ppdet() -> None:
    for alias, kind in ("int", int), ("float", float):  # removed from NumPy after PaddleDetection 2.6
        setattr(np, alias, kind)
    hollow("ppdet", "ppdet.data", "ppdet.data.transform")
    with contextlib.redirect_stdout(None):  # it asks for numba, which only trackers need
        importlib.import_module("ppdet.modeling")
    if SAVES_JSON:
        port_detection_ops(sys.modules["ppdet.modeling.ops"])


def port_detection_ops(ops: Any) -> None:
    """PaddleDetection 2.6 appends these ops in a way that Paddle 3 dropped. Use what Paddle itself offers."""

    def multiclass_nms(
        bboxes: Any, scores: Any, score_threshold: float, nms_top_k: int, keep_top_k: int, nms_threshold: float = 0.3,
        normalized: bool = True, nms_eta: float = 1.0, background_label: int = -1, return_index: bool = False,
        rois_num: Any = None, **_: Any,
    ) -> tuple[Any, Any, Any]:  # fmt: skip
        settings = score_threshold, nms_top_k, keep_top_k, nms_threshold, normalized, nms_eta, background_label
        boxes, index, count = paddle._C_ops.multiclass_nms3(bboxes, scores, rois_num, *settings)
        return boxes, count, index if return_index else None

    ops.multiclass_nms = paddle.jit.not_to_static(multiclass_nms)
    ops.matrix_nms = paddle.jit.not_to_static(lambda **settings: paddle.vision.ops.matrix_nms(**settings))
    ops.prior_box = paddle.jit.not_to_static(lambda **settings: paddle.vision.ops.prior_box(**settings))


def load(package: str) -> None:
    loaders = {
        loader.__name__: loader
        for loader in (load_paddleclas, load_paddlenlp, load_paddleseg, load_paddlex, load_ppdet)
    }
    if package != "paddle":
        loaders[f"load_{package}"]()
