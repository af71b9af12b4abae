"""Inside the runtime of a deployment tool: convert programs as its manual says, run them on the CPU, and judge them."""

from __future__ import annotations

import importlib
import importlib.util
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np

from harness import batch
from harness.engines import ENGINES, Runner
from harness.judge import judge

ONNX_OPSET = 16
DEFAULT_OPSET = 9  # of the command, which raises it where an op needs more


def lite(program_file: Path) -> Runner:
    from paddlelite import lite as api

    optimizer, weights = api.Opt(), program_file.with_suffix(".pdiparams")
    if weights.exists():
        optimizer.set_model_file(str(program_file))
        optimizer.set_param_file(str(weights))
    else:  # only the folder layout loads without weights
        shutil.copy(program_file, program_file.with_name("__model__"))
        optimizer.set_model_dir(str(program_file.parent))
    optimizer.set_valid_places("x86")
    optimizer.set_model_type("naive_buffer")
    optimizer.set_optimize_out(str(program_file.with_suffix("")))
    optimizer.run()
    config = api.MobileConfig()
    config.set_model_from_file(str(program_file.with_suffix(".nb")))
    model = api.create_paddle_predictor(config)

    def run(inputs: dict[str, Any]) -> list[tuple[str, Any]]:
        for name in model.get_input_names():
            model.get_input_by_name(name).from_numpy(inputs[name])
        model.run()
        return [(name, np.array(model.get_output(at).numpy())) for at, name in enumerate(model.get_output_names())]

    return run


def openvino(program_file: Path) -> Runner:
    from openvino import Core

    core = Core()
    # A CPU that has bfloat16 would otherwise compute in it.
    model = core.compile_model(core.read_model(str(program_file)), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def run(inputs: dict[str, Any]) -> list[tuple[str, Any]]:
        results = model({name: inputs[name] for port in model.inputs for name in port.names if name in inputs})
        return [(Aliases(port.names), results[port]) for port in model.outputs]

    return run


class Aliases(str):
    """An OpenVINO output answers to the name of every tensor that was merged into it."""

    def __init__(self, names: set[str]) -> None:
        self.names = names

    def __eq__(self, other: object) -> bool:
        return other in self.names

    __hash__ = str.__hash__


def paddle2onnx(program_file: Path, opset: int = ONNX_OPSET) -> Runner:
    import onnxruntime
    import paddle2onnx as converter

    weights, graph = program_file.with_suffix(".pdiparams"), str(program_file.with_suffix(".onnx"))
    # Version 2 dumps a graph whose shapes it cannot infer into the current folder.
    home = Path.cwd()
    os.chdir(program_file.parent)
    try:
        converter.export(str(program_file), str(weights) if weights.exists() else "", graph, opset_version=opset)
    finally:
        os.chdir(home)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(graph, options)

    def run(inputs: dict[str, Any]) -> list[tuple[str, Any]]:
        results = model.run(None, {port.name: inputs[port.name] for port in model.get_inputs()})
        return [(port.name, result) for port, result in zip(model.get_outputs(), results)]

    return run


TOOLS = {
    "paddlelite": (lite, ["paddlelite.lite"]),
    "openvino": (openvino, ["openvino"]),
    "paddle2onnx": (paddle2onnx, ["paddle2onnx", "onnxruntime"]),
}


def install() -> None:
    """Make every engine the tool of this runtime, and load its modules once, before the forks."""
    engine, modules = next(tool for package, tool in TOOLS.items() if importlib.util.find_spec(package))
    if importlib.util.find_spec("onnx_graphsurgeon"):  # with which Paddle2ONNX 2 folds constants
        modules = [*modules, "onnx_graphsurgeon", "polygraphy.backend.onnx"]
    for module in modules:
        importlib.import_module(module)
    ENGINES.update(dict.fromkeys([*ENGINES, "tool"], engine))
    ENGINES["default_opset"] = lambda program_file: paddle2onnx(program_file, DEFAULT_OPSET)


if __name__ == "__main__":
    install()
    # On Lite a job may corrupt the heap and still pass.
    batch.serve(judge, jobs_per_child=1 if importlib.util.find_spec("paddlelite") else batch.JOBS_PER_CHILD)
