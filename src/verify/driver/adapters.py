"""One adapter for each way to run a model. Each drives its runtime as that runtime's manual says."""

from __future__ import annotations

import contextlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Every release's predictor takes and returns these.
PLAIN_DTYPES = ("float32", "int32", "int64")
ONNX_OPSET = 16


class LimitError(Exception):
    """The predictor's Python interface cannot do something, which is no fault of the model."""


class ReleaseError(Exception):
    """This release lacks the engine."""


@dataclass
class Job:
    file: Path
    is_converted: bool
    inputs: list[str]
    outputs: list[str]
    output_dtypes: dict[str, str]
    allows_onednn: bool

    @property
    def weights(self) -> Path:
        return self.file.with_suffix(".pdiparams")

    @property
    def is_folder(self) -> bool:
        """Without weights, a ProgramDesc loads only from a folder, where it lies as `__model__` too."""
        return self.file.suffix == ".pdmodel" and not self.weights.exists()


class Adapter:
    """Making one imports its runtime. The steps then come in the order of the methods."""

    paddle_version = ""
    has_onednn: bool | None = None

    def __init__(self, job: Job) -> None:
        self.job = job
        self.tools: list[tuple[str, str]] = []

    def convert(self) -> None:
        """Writes the tool's own file."""

    def load(self) -> None:
        raise NotImplementedError

    def output_names(self) -> list[list[str]] | None:
        """The names that each output answers to, for a runtime that may reorder them."""
        return None

    def run(self, feeds: dict[str, Any]) -> list[Any]:
        raise NotImplementedError


def paired(ports: list[list[str]], feeds: dict[str, Any]) -> list[Any]:
    """The array for each input of a converted model: by one of its names, or else by position."""
    named = [[feeds[name] for name in names if name in feeds] for names in ports]
    if all(named):
        return [arrays[0] for arrays in named]
    if len(ports) != len(feeds):
        raise ValueError(f"it takes the inputs {[names[0] for names in ports]}, and there are {list(feeds)}")
    others = iter(array for name, array in feeds.items() if not any(name in names for names in ports))
    return [arrays[0] if arrays else next(others) for arrays in named]


class Paddle(Adapter):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        import paddle.inference

        self.paddle, self.paddle_version = paddle, paddle.__version__

    def load(self) -> None:
        if self.job.file.suffix == ".json" and self.paddle_version.startswith("2."):
            raise RuntimeError("this release cannot read JSON programs")


class Executor(Paddle):
    def load(self) -> None:
        super().load()
        static = self.paddle.static
        self.paddle.enable_static()
        self.executor = static.Executor(self.paddle.CPUPlace())
        if self.job.is_folder:
            # Before 2.4, load_inference_model cannot load a model without weights.
            self.program = static.deserialize_program(self.job.file.read_bytes())
            self.fetches = [self.program.global_block().var(name) for name in self.job.outputs]
        else:
            prefix = str(self.job.file.with_suffix(""))
            self.program, _, self.fetches = static.load_inference_model(prefix, self.executor)

    def run(self, feeds: dict[str, Any]) -> list[Any]:
        return list(self.executor.run(self.program, feed=feeds, fetch_list=self.fetches, return_numpy=False))


class JitLoad(Paddle):
    def load(self) -> None:
        super().load()
        if self.job.file.suffix != ".json" and self.paddle_version.startswith("3."):
            raise RuntimeError("the jit.load of Paddle 3 reads only JSON; migrate the model with `--as json`")
        self.layer = self.paddle.jit.load(str(self.job.file.with_suffix("")))
        self.layer.eval()

    def run(self, feeds: dict[str, Any]) -> list[Any]:
        outputs = self.layer(*map(self.paddle.to_tensor, feeds.values()))
        return [tensor.numpy() for tensor in (outputs if isinstance(outputs, (list, tuple)) else [outputs])]


class Predictor(Paddle):
    def load(self) -> None:
        super().load()
        job = self.job
        if job.file.suffix == ".json" and not job.weights.exists() and self.paddle_version.startswith("3.0."):
            raise LimitError("load a JSON program without weights")
        config = self.paddle.inference.Config(
            *map(str, [job.file.parent] if job.is_folder else [job.file, job.weights])
        )
        config.disable_glog_info()
        self.set_up(config)
        self.has_onednn = config.mkldnn_enabled()
        self.predictor = self.paddle.inference.create_predictor(config)

    def set_up(self, config: Any) -> None:
        # Before 2.6 it is off, and cannot be turned off.
        if not self.job.allows_onednn and hasattr(config, "disable_mkldnn"):
            config.disable_mkldnn()

    def run(self, feeds: dict[str, Any]) -> list[Any]:
        for name in self.predictor.get_input_names():
            self.feed(self.predictor.get_input_handle(name), feeds[name])
        if self.predictor.run() is False:
            raise RuntimeError("the predictor reported a failure")
        return [self.fetch(name) for name in self.predictor.get_output_names()]

    def feed(self, handle: Any, array: Any) -> None:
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
            raise LimitError(f"take a {array.dtype.name} input")

    def fetch(self, name: str) -> Any:
        try:
            return self.predictor.get_output_handle(name).copy_to_cpu()
        except Exception as error:
            dtype = self.job.output_dtypes.get(name) or "non-tensor"
            # Every release speaks of a type then. Other errors are the model's, as when a pass has lost the output.
            if dtype in PLAIN_DTYPES or (dtype != "non-tensor" and " type" not in str(error)):
                raise
            raise LimitError(f"return a {dtype} output") from error


class PaddleX(Predictor):
    def set_up(self, config: Any) -> None:
        if self.paddle_version.startswith("2."):
            raise ReleaseError(f"PaddleX's settings need Paddle 3, and it has {self.paddle_version}")
        config.disable_mkldnn()
        config.enable_new_ir(True)
        config.enable_new_executor()
        config.set_optimization_level(3)


class Lite(Adapter):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        from paddlelite import lite

        self.lite = lite
        # The package does not know its version, and Python 3.7 has no importlib.metadata.
        records = Path(lite.__file__).parents[1].glob("paddlelite-*-info")
        self.tools = [("Paddle Lite", next((record.stem.split("-")[1] for record in records), "of unknown version"))]

    def convert(self) -> None:
        job = self.job
        if job.is_converted:
            return
        optimizer = self.lite.Opt()
        if job.is_folder:
            optimizer.set_model_dir(str(job.file.parent))
        else:
            optimizer.set_model_file(str(job.file))
            optimizer.set_param_file(str(job.weights))
        optimizer.set_valid_places("x86")
        optimizer.set_model_type("naive_buffer")
        optimizer.set_optimize_out(str(job.file.with_suffix("")))
        optimizer.run()
        job.file = job.file.with_suffix(".nb")

    def load(self) -> None:
        config = self.lite.MobileConfig()
        config.set_model_from_file(str(self.job.file))
        self.predictor = self.lite.create_paddle_predictor(config)

    def output_names(self) -> list[list[str]]:
        return [[name] for name in self.predictor.get_output_names()]

    def run(self, feeds: dict[str, Any]) -> list[Any]:
        for position, array in enumerate(paired([[name] for name in self.predictor.get_input_names()], feeds)):
            self.predictor.get_input(position).from_numpy(array)
        self.predictor.run()
        # An array points into its tensor, so it is copied while that lives.
        tensors = [self.predictor.get_output(position) for position in range(len(self.output_names()))]
        return [tensor.numpy().copy() for tensor in tensors]


class OpenVino(Adapter):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        # Importing OpenVINO would otherwise send a usage event.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino

        self.core, self.tools = openvino.Core(), [("OpenVINO", openvino.get_version().split("-")[0])]

    def convert(self) -> None:
        self.graph = self.core.read_model(str(self.job.file))

    def load(self) -> None:
        # A CPU that has bfloat16 would otherwise compute in it.
        self.model = self.core.compile_model(self.graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})

    def output_names(self) -> list[list[str]]:
        return [sorted(port.names) for port in self.model.outputs]

    def run(self, feeds: dict[str, Any]) -> list[Any]:
        arrays = paired([sorted(port.names) for port in self.model.inputs], feeds)
        results = self.model(dict(enumerate(arrays)))
        return [results[port] for port in self.model.outputs]


class OnnxRuntime(Adapter):
    def __init__(self, job: Job) -> None:
        super().__init__(job)
        if not job.is_converted:
            # Paddle2ONNX 2 has Polygraphy run `pip install`, unless that has read this setting first.
            os.environ["POLYGRAPHY_AUTOINSTALL_DEPS"] = "0"
            with contextlib.suppress(ImportError):
                import polygraphy.config  # noqa: F401
            import paddle2onnx

            self.converter, self.tools = paddle2onnx, [("Paddle2ONNX", paddle2onnx.__version__)]
        import onnxruntime

        self.onnxruntime = onnxruntime
        self.tools.append(("ONNX Runtime", onnxruntime.__version__))

    def convert(self) -> None:
        job = self.job
        if not job.is_converted:
            graph, weights = job.file.with_suffix(".onnx"), str(job.weights) if job.weights.exists() else ""
            self.converter.export(str(job.file), weights, str(graph), opset_version=ONNX_OPSET)
            job.file = graph

    def load(self) -> None:
        self.session = self.onnxruntime.InferenceSession(str(self.job.file), providers=["CPUExecutionProvider"])

    def output_names(self) -> list[list[str]]:
        return [[port.name] for port in self.session.get_outputs()]

    def run(self, feeds: dict[str, Any]) -> list[Any]:
        names = [port.name for port in self.session.get_inputs()]
        return list(self.session.run(None, dict(zip(names, paired([[name] for name in names], feeds)))))


ADAPTERS: dict[str, type[Adapter]] = {
    "executor": Executor,
    "jit-load": JitLoad,
    "predictor": Predictor,
    "paddlex": PaddleX,
    "lite": Lite,
    "openvino": OpenVino,
    "onnxruntime": OnnxRuntime,
}
