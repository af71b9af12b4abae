"""Ways to load a model inside a runtime. Each returns a function from named inputs to named outputs."""

from __future__ import annotations

import shutil
from functools import partial
from pathlib import Path
from typing import Any, Callable, Dict, List, Tuple

import numpy as np

Runner = Callable[[Dict[str, Any]], List[Tuple[str, Any]]]


def executor(program_file: Path) -> Runner:
    import paddle

    paddle.enable_static()
    static = paddle.static
    runner, scope = static.Executor(paddle.CPUPlace()), static.Scope()
    if program_file.suffix == ".json" or program_file.with_suffix(".pdiparams").exists():
        with static.scope_guard(scope):
            program, names, outputs = static.load_inference_model(str(program_file.with_suffix("")), runner)
    else:  # 2.2 and 2.3 insist on a weights file
        program = static.deserialize_program(program_file.read_bytes())
        block = program.global_block()
        ends = sorted((op for op in block.ops if op.type in ("feed", "fetch")), key=lambda op: op.attr("col"))
        names = [op.output("Out")[0] for op in ends if op.type == "feed"]
        outputs = [block.var(op.input("X")[0]) for op in ends if op.type == "fetch"]

    def as_array(tensor: Any) -> Any:
        """Up to 2.4, `fetch` skips an empty tensor, so its shape and dtype cannot be seen. That gives None."""
        return None if paddle.__version__ < "2.5" and not tensor._is_initialized() else np.array(tensor)

    def run(inputs: dict[str, Any]) -> list[tuple[str, Any]]:
        with static.scope_guard(scope):
            feed = {name: inputs[name] for name in names}
            results = runner.run(program, feed=feed, fetch_list=outputs, return_numpy=False)  # which LoD would stop
        is_named = program_file.suffix != ".json"  # only its fetch ops have names
        return [(output.name if is_named else "", as_array(result)) for output, result in zip(outputs, results)]

    return run


def jit_load(program_file: Path) -> Runner:
    """A layer takes its inputs by position, and gives no names."""
    import paddle

    paddle.disable_static()
    layer = paddle.jit.load(str(program_file.with_suffix("")))
    layer.eval()

    def run(inputs: dict[str, Any]) -> list[tuple[str, Any]]:
        outputs = layer(*map(paddle.to_tensor, inputs.values()))
        listed = outputs if isinstance(outputs, (list, tuple)) else [outputs]
        return [("", output.numpy().reshape(output.shape)) for output in listed]  # 2.5 gives [1] for 0-D

    return run


def without_onednn(config: Any) -> None:
    if hasattr(config, "disable_mkldnn"):  # before 2.6 it is off, and cannot be turned off
        config.disable_mkldnn()


def as_paddlex(config: Any) -> None:
    without_onednn(config)
    config.enable_new_ir(True)
    config.enable_new_executor()
    config.set_optimization_level(3)


def predictor(program_file: Path, set_up: Callable[[Any], None] = without_onednn) -> Runner:
    from paddle import inference

    weights = program_file.with_suffix(".pdiparams")
    if program_file.suffix == ".json" or weights.exists():
        config = inference.Config(str(program_file), str(weights))
    else:  # only the folder layout loads without weights
        shutil.copy(program_file, program_file.with_name("__model__"))
        config = inference.Config(str(program_file.parent))
    config.disable_glog_info()
    set_up(config)
    model = inference.create_predictor(config)

    def run(inputs: dict[str, Any]) -> list[tuple[str, Any]]:
        for name in model.get_input_names():
            model.get_input_handle(name).copy_from_cpu(inputs[name])
        model.run()
        return [(name, np.array(model.get_output_handle(name).copy_to_cpu())) for name in model.get_output_names()]

    return run


ENGINES: dict[str, Callable[[Path], Runner]] = {
    "executor": executor,
    "predictor": predictor,
    "default": partial(predictor, set_up=lambda _: None),
    "new_ir": partial(predictor, set_up=as_paddlex),
    "jit_load": jit_load,
}
