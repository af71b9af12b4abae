"""Run one model on this interpreter's Paddle, for progmig.

The only argument is a folder with job.json, inputs.npz and model/. Results go to outputs.npz. status.json is rewritten
before each step, so that it tells where a crash happened.
"""

from __future__ import annotations

import faulthandler
import json
import os
import sys
from pathlib import Path
from typing import Any

FOLDER = Path(sys.argv[1])
JOB = json.loads((FOLDER / "job.json").read_bytes())
PROGRAM = FOLDER / "model" / JOB["program"]
WEIGHTS = PROGRAM.with_suffix(".pdiparams")
# Every release's predictor takes and returns these.
PLAIN_DTYPES = ("float32", "int32", "int64")

status: dict[str, str] = {}


class PredictorLimitError(Exception):
    """The predictor's Python interface cannot do something, which is no fault of the model."""


def report(**news: str) -> None:
    status.update(news)
    (FOLDER / "status.new").write_text(json.dumps(status))
    (FOLDER / "status.new").replace(FOLDER / "status.json")


def run_predictor(paddle: Any, feeds: dict[str, Any]) -> list[Any]:
    report(stage="load", engine="predictor")
    if PROGRAM.suffix == ".json" and not WEIGHTS.exists() and paddle.__version__.startswith("3.0."):
        raise PredictorLimitError("load a JSON program without weights")
    # Without weights, a ProgramDesc loads only from a folder.
    is_folder = PROGRAM.name == "__model__"
    config = paddle.inference.Config(*([str(PROGRAM.parent)] if is_folder else [str(PROGRAM), str(WEIGHTS)]))
    config.disable_gpu()
    config.disable_glog_info()
    if hasattr(config, "disable_mkldnn"):
        config.disable_mkldnn()
    predictor = paddle.inference.create_predictor(config)
    report(stage="run")
    for name in predictor.get_input_names():
        feed(predictor.get_input_handle(name), feeds[name])
    if predictor.run() is False:
        raise RuntimeError("the predictor reported a failure")
    return [fetch(predictor.get_output_handle(name), name) for name in predictor.get_output_names()]


def feed(handle: Any, array: Any) -> None:
    if array.dtype.name in PLAIN_DTYPES:
        handle.copy_from_cpu(array)
        return
    # A binding that lacks the dtype may cast to int32 without a word.
    try:
        handle.copy_from_cpu(array)
        is_intact = handle.copy_to_cpu().dtype == array.dtype
    except Exception:
        is_intact = False
    if not is_intact:
        raise PredictorLimitError(f"take a {array.dtype.name} input")


def fetch(handle: Any, name: str) -> Any:
    try:
        return handle.copy_to_cpu()
    except Exception as error:
        dtype = JOB["output_dtypes"].get(name) or "non-tensor"
        if dtype in PLAIN_DTYPES:
            raise
        raise PredictorLimitError(f"return a {dtype} output") from error


def run_executor(paddle: Any, feeds: dict[str, Any]) -> list[Any]:
    report(stage="load", engine="executor")
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    if PROGRAM.name == "__model__":
        # Before 2.4, load_inference_model cannot load a model without weights.
        program = paddle.static.deserialize_program(PROGRAM.read_bytes())
        fetches = [program.global_block().var(name) for name in JOB["outputs"]]
    else:
        program, _, fetches = paddle.static.load_inference_model(str(PROGRAM.with_suffix("")), executor)
    report(stage="run")
    return list(executor.run(program, feed=feeds, fetch_list=fetches, return_numpy=False))


def run(paddle: Any, feeds: dict[str, Any]) -> list[Any]:
    if PROGRAM.suffix == ".json" and paddle.__version__.startswith("2."):
        report(stage="load")
        raise RuntimeError("this release cannot read JSON programs; migrate the model with `progmig --to`")
    if JOB["engine"] != "executor":
        try:
            return run_predictor(paddle, feeds)
        except PredictorLimitError as error:
            report(stage="limited", limit=f"the Python predictor of Paddle {paddle.__version__} cannot {error}")
            if JOB["engine"] == "predictor":
                raise
    return run_executor(paddle, feeds)


def main() -> None:
    # progmig stops this process in time. The watchdog is for a wrapper script that does not pass that on.
    faulthandler.dump_traceback_later(JOB["watchdog_seconds"], exit=True)
    report(stage="import")
    import numpy as np
    import paddle.inference

    report(stage="prepare", paddle=paddle.__version__)
    with np.load(FOLDER / "inputs.npz") as inputs:
        feeds = {name: inputs[str(position)] for position, name in enumerate(JOB["inputs"])}
    outputs = [np.array(output) for output in run(paddle, feeds)]
    report(stage="save")
    np.savez(FOLDER / "outputs.npz", **{str(position): output for position, output in enumerate(outputs)})
    report(stage="done")


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        report(error=f"{type(error).__name__}: {error}".encode(errors="replace").decode())
    # Some releases crash while they shut down, after the work is done.
    os._exit(0)
