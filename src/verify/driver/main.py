"""Run one model on this interpreter's runtime, for progmig.

The arguments are a folder with job.json and the inputs, and the model's file. Each set of inputs gives its outputs.
status.json is rewritten before each step, so that it tells where a crash happened.
"""

from __future__ import annotations

import faulthandler
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import Any

FOLDER = Path(sys.argv[1])
# An isolated or embedded Python does not look beside its script.
sys.path.insert(0, str(FOLDER))

from adapters import ADAPTERS, Job, LimitError, ReleaseError  # noqa: E402

SETTINGS = json.loads((FOLDER / "job.json").read_bytes())
TOOL_PACKAGES = ("paddlelite", "openvino", "paddle2onnx")

status: dict[str, Any] = {}


def report(**news: Any) -> None:
    status.update(news)
    (FOLDER / "status.new").write_text(json.dumps(status))
    (FOLDER / "status.new").replace(FOLDER / "status.json")


def main() -> None:
    # progmig stops this process in time. The watchdog is for a wrapper script that does not pass that on.
    faulthandler.dump_traceback_later(SETTINGS["watchdog_seconds"], exit=True)
    report(stage="import", installed=[tool for tool in TOOL_PACKAGES if importlib.util.find_spec(tool)])
    import numpy as np

    adapter = ADAPTERS[SETTINGS["engine"]](Job(Path(sys.argv[2]), **SETTINGS["model"]))
    report(stage="convert", paddle=adapter.paddle_version, tools=adapter.tools)
    adapter.convert()
    report(stage="load")
    adapter.load()
    report(onednn=adapter.has_onednn, names=adapter.output_names())
    for finished, (source, destination) in enumerate(SETTINGS["sets"]):
        report(stage="prepare", finished=finished)
        with np.load(FOLDER / source) as inputs:
            feeds = {name: inputs[str(position)] for position, name in enumerate(adapter.job.inputs)}
        report(stage="run")
        outputs = [np.array(output) for output in adapter.run(feeds)]
        report(stage="save")
        np.savez(FOLDER / destination, **{str(position): output for position, output in enumerate(outputs)})
    report(stage="done")


if __name__ == "__main__":
    try:
        main()
    except LimitError as error:
        report(stage="limited", error=f"the Python predictor of Paddle {status['paddle']} cannot {error}")
    except ReleaseError as error:
        report(stage="unfit", error=str(error))
    except Exception as error:
        report(error=f"{type(error).__name__}: {error}".encode(errors="replace").decode())
    sys.stdout.flush()
    sys.stderr.flush()
    # Some runtimes crash while they shut down, after the work is done.
    os._exit(0)
