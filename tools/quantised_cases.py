"""Write tests/cases/quantised. Run it inside each producer, in this order:

    for release in 2.4 2.6 3.3; do python3 tools/runtime.py $release tools/quantised_cases.py; done

Paddle 3 dequantises wrongly on a CPU, so its cases take their expected outputs from 2.6's export of the same network.
Each case keeps its list of proven targets, which `tools/conformance.py --proven` runs again.
"""

from __future__ import annotations

import importlib
import json
import shutil
from pathlib import Path
from typing import Any, Callable

import numpy as np
import paddle
from paddle import nn

FOLDER = Path(__file__).resolve().parent.parent / "tests/cases/quantised"
IS_JSON = paddle.__version__ >= "3"
TAG = paddle.__version__.replace(".", "") + "_json" * IS_JSON
PACKAGE = "paddle.base" if paddle.__version__ >= "2.6" else "paddle.fluid"
MOVING = "fake_quantize_moving_average_abs_max"
MOVING_PAIR = "fake_quantize_dequantize_moving_average_abs_max"
SCALED = ("Out", "OutScale")


class Net:
    """Builds the models that `main` names. Slots and attributes are in the order of the JSON op."""

    def __init__(self) -> None:
        self.random, self.weights = np.random.RandomState(2), 0
        self.x = paddle.static.data("x", [-1, 3, 4, 4], "float32")

    def weight(self, values: Any) -> Any:
        array = np.asarray(values, "float32")
        self.weights += 1
        return paddle.static.create_parameter(
            list(array.shape), "float32", f"w{self.weights}", default_initializer=nn.initializer.Assign(array)
        )

    def whole(self, *shape: int) -> Any:
        return self.weight(self.random.randint(-127, 128, shape))

    def state(self) -> dict[str, Any]:
        return {slot: self.weight([0]) if IS_JSON else None for slot in ("InAccum", "InState")}

    def op(self, kind: str, inputs: dict[str, Any], slots: tuple[str, ...], **attrs: Any) -> list[Any]:
        if IS_JSON:
            results = getattr(paddle._C_ops, kind)(*inputs.values(), *attrs.values())
            return list(results) if isinstance(results, (list, tuple)) else [results]
        helper = importlib.import_module(f"{PACKAGE}.layer_helper").LayerHelper(kind)
        outputs = {slot: helper.create_variable_for_type_inference("float32") for slot in slots}
        unwritten = {"qmin", "qmax", *["round_type"] * (kind.startswith("fake") and attrs.get("round_type") == 1)}
        given = {slot: value for slot, value in inputs.items() if value is not None}
        kept = {name: value for name, value in attrs.items() if name not in unwritten}
        helper.append_op(type=kind, inputs=given, outputs=outputs, attrs=kept)
        return list(outputs.values())

    def linear(self, kind: str, x: Any, scale: Any, axis: int = -1, bits: int = 8, **options: Any) -> Any:
        inputs = {"X": x, "Scale": self.weight(scale), "ZeroPoint": self.weight(np.zeros_like(scale)), **self.state()}
        bounds = {"qmin": -(2 ** (bits - 1)), "qmax": 2 ** (bits - 1) - 1}
        options = {"round_type": 0, "is_test": True, "only_observer": False, **options}
        return self.op(kind, inputs, ("Y",), quant_axis=axis, bit_length=bits, **bounds, **options)[0]

    def pair(self, x: Any, scale: Any, **options: Any) -> Any:
        return self.linear("dequantize_linear", self.linear("quantize_linear", x, scale, **options), scale, **options)

    def moving(self, kind: str, x: Any, scale: Any, ties: int = 1, bits: int = 8) -> Any:
        inputs = {"X": x, "InScale": scale, "InAccum": None, "InState": None}
        return self.op(kind, inputs, SCALED, moving_rate=0.9, bit_length=bits, is_test=True, round_type=ties)[0]

    def by_maximum(self, kind: str, x: Any, ties: int = 1, bits: int = 8, **options: Any) -> list[Any]:
        return self.op(f"fake_{kind}_abs_max", {"X": x}, SCALED, bit_length=bits, round_type=ties, **options)

    def forms(self) -> list[Any]:
        return [
            self.pair(self.x, [127 / 4]),
            self.pair(self.x, [1.3], round_type=1),
            self.pair(self.x, [7 / 4, 0, 2.1], axis=1, bits=4),
            self.pair(self.x, [127 / 4, 0.7, 0], axis=1, round_type=1),
            self.pair(paddle.transpose(self.x, [1, 0, 2, 3]), [1, 2, 3], axis=0),
        ]

    def observer(self) -> list[Any]:
        return [paddle.tanh(self.pair(self.x, [0.5], only_observer=True))]

    def linear_net(self) -> list[Any]:
        x = self.pair(self.x, [2.5])
        kernel = self.linear("dequantize_linear", self.whole(4, 3, 3, 3), self.random.rand(4) + 0.1, axis=0)
        x = nn.functional.relu(nn.functional.conv2d(x, kernel, self.weight(self.random.randn(4))))
        x = self.pair(x.flatten(1), [9.0])
        return [
            paddle.matmul(x, self.linear("dequantize_linear", self.whole(16, 3), self.random.rand(3) + 0.1, axis=1))
        ]

    int8_net = linear_net

    def deep_net(self) -> list[Any]:
        x = self.x
        for _ in range(5):
            x = nn.functional.conv2d(self.pair(x, [4.0]), self.weight(self.random.randn(3, 3, 1, 1)))
        return [x]

    def float_weights(self) -> list[Any]:
        x = self.pair(self.x, [2.5])
        kernel = self.pair(self.weight(self.random.randn(4, 3, 3, 3)), self.random.rand(4) + 1, axis=0)
        x = self.pair(nn.functional.relu(nn.functional.conv2d(x, kernel)).flatten(1), [9.0])
        return [paddle.matmul(x, self.pair(self.weight(self.random.randn(16, 3)), [2.0]))]

    def qat_net(self) -> list[Any]:
        x, kernel = self.moving(MOVING_PAIR, self.x, self.weight([2.5])), self.weight(self.random.randn(4, 3, 3, 3))
        x = nn.functional.conv2d(x, self.by_maximum("channel_wise_quantize_dequantize", kernel, quant_axis=0)[0])
        x = self.moving(MOVING_PAIR, nn.functional.relu(x).flatten(1), self.weight([9.0]))
        return [paddle.matmul(x, self.by_maximum("quantize_dequantize", self.weight(self.random.randn(16, 3)))[0])]

    def fake(self, ties: int = 1) -> list[Any]:
        def by_range() -> Any:
            inputs = {"X": self.x, "InScale": self.weight([127 / 4]), "Iter": None}
            options = {"window_size": 100, "bit_length": 8, "is_test": True, "round_type": ties}
            return self.op("fake_quantize_range_abs_max", inputs, SCALED, **options)[0]

        return [
            self.moving(MOVING_PAIR, self.x, self.weight([127 / 4]), ties),
            self.moving(MOVING, self.x, self.weight([7 / 4]), ties, 4),
            self.by_maximum("channel_wise_quantize_dequantize", self.x, ties, 6, quant_axis=1)[0],
            *self.by_maximum("quantize", self.x, ties, 6),
            self.by_maximum("quantize_dequantize", self.x, ties, 5)[0],
            by_range(),
            *self.by_maximum("channel_wise_quantize", self.x, ties, 7, quant_axis=1, is_test=False),
        ]

    def fake_even(self) -> list[Any]:
        return self.fake(ties=0)

    def frozen_net(self) -> list[Any]:
        scale = self.weight([2.5])
        x = nn.functional.conv2d(self.moving(MOVING, self.x, scale), self.whole(4, 3, 3, 3))
        inputs = {"X": x, "Scales": [self.weight(self.random.rand(4) + 0.1), scale]}
        options = {"quant_bits": [8, 8], "quant_axis": 0, "x_num_col_dims": 1}
        x = self.op("fake_channel_wise_dequantize_max_abs", inputs, ("Out",), **options)[0]
        x = self.moving(MOVING, nn.functional.relu(x).flatten(1), self.weight([9.0]))
        inputs = {"X": paddle.matmul(x, self.whole(16, 3)), "Scale": self.weight([9.0])}
        return self.op("fake_dequantize_max_abs", inputs, ("Out",), max_range=127 * 127 / 0.7)

    def watched(self) -> list[Any]:
        inputs = {"X": self.x, **self.state()}
        return [paddle.tanh(self.op("moving_average_abs_max_scale", inputs, SCALED, moving_rate=0.8, is_test=True)[0])]

    def in_place(self) -> list[Any]:
        scale = self.weight([2.5])
        inputs = {"X": self.moving(MOVING + "_" * IS_JSON, self.x, scale), "Scale": scale}
        return self.op("fake_dequantize_max_abs", inputs, ("Out",), max_range=127.0)


def finish(name: str, inputs: list[Any], run: Callable[[Any], list[Any]]) -> None:
    folder = FOLDER / f"{name}_{TAG}"
    for suffix, x in zip(("", "_b"), inputs):
        np.savez(folder / f"inputs{suffix}.npz", x=x)
        if IS_JSON:
            shutil.copy(FOLDER / f"{name}_262/expected{suffix}.npz", folder)
        else:
            np.savez(folder / f"expected{suffix}.npz", **{str(at): array for at, array in enumerate(run(x))})
    for extra in folder.glob("*.info"):
        extra.unlink()
    if IS_JSON:
        (block,) = json.loads((folder / "model.json").read_text())["program"]["regions"][0]["blocks"]
        kinds = {op["#"][2:] for op in block["ops"] if op["#"].startswith("1.")}
    else:
        path = folder / "model.pdmodel"
        program = importlib.import_module(f"{PACKAGE}.proto.framework_pb2").ProgramDesc.FromString(path.read_bytes())
        for attr in (attr for op in program.blocks[0].ops for attr in op.attrs if attr.name == "op_callstack"):
            del attr.strings[:]
        path.write_bytes(program.SerializeToString())
        kinds = {op.type for op in program.blocks[0].ops}
    facts = folder / "case.json"
    earlier = json.loads(facts.read_text()) if facts.exists() else {}
    facts.write_text(json.dumps({**earlier, "producer": paddle.__version__, "ops": sorted(kinds)}) + "\n")


def save_by_toolkit(name: str) -> None:
    """As `paddle.quantization` exports a network, after training (`ptq`) or during it (`qat`)."""
    toolkit, random = paddle.quantization, np.random.RandomState(1)
    net = nn.Sequential(nn.Conv2D(3, 4, 3, padding=1), nn.ReLU(), nn.Flatten(), nn.Linear(64, 3))
    for parameter in net.parameters():
        parameter.set_value(random.randn(*parameter.shape).astype("float32") * 0.3)
    inputs = [random.randn(2, 3, 4, 4).astype("float32") for _ in range(2)]
    if name == "ptq":
        net.eval()
        method, watcher = toolkit.PTQ, importlib.import_module("paddle.quantization.observers").AbsmaxObserver
    else:
        method = toolkit.QAT
        watcher = importlib.import_module("paddle.quantization.quanters").FakeQuanterWithAbsMaxObserver
    quantiser = method(toolkit.QuantConfig(activation=watcher(), weight=watcher()))
    net = quantiser.quantize(net)
    net(paddle.to_tensor(inputs[0]))
    net = quantiser.convert(net) if name == "ptq" else net
    net.eval()
    paddle.jit.save(net, str(FOLDER / f"{name}_{TAG}/model"), [paddle.static.InputSpec([2, 3, 4, 4], "float32", "x")])
    finish(name, inputs, lambda x: [net(paddle.to_tensor(x)).numpy()])


def save(name: str) -> None:
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup):
        net = Net()
        outputs = getattr(net, name)()
    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(startup)
    if name == "int8_net":  # As Paddle's own passes store weights, while the program goes on declaring floats.
        for weight in (weight for weight in main.all_parameters() if len(weight.shape) > 1):
            tensor = paddle.static.global_scope().find_var(weight.name).get_tensor()
            tensor.set(np.array(tensor).astype("int8"), paddle.CPUPlace())
    ties = net.random.randint(-24, 25, (2, 3, 4, 4)) / 8
    spread = net.random.randn(1, 3, 4, 4) * (1 if name.endswith(("net", "weights")) else 20)
    options = {} if IS_JSON else {"clip_extra": TAG == "242"}
    prefix = str(FOLDER / f"{name}_{TAG}/model")
    paddle.static.save_inference_model(prefix, [net.x], outputs, executor, program=main, **options)
    finish(name, [x.astype("float32") for x in (ties, spread)], lambda x: executor.run(main, {"x": x}, outputs))


def main() -> None:
    names = ["qat_net"]
    if TAG != "242":
        save_by_toolkit("qat")
        save_by_toolkit("ptq")
        names += ["forms", "observer", "linear_net", "float_weights", "fake", "fake_even", "frozen_net", "watched"]
        names += ["in_place", *["int8_net", "deep_net"] * (not IS_JSON)]
    paddle.enable_static()
    for name in names:
        save(name)


if __name__ == "__main__":
    main()
