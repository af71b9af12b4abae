"""Inside a runtime: save catalogue models as cases. A job is [model name, case folder].

Names joined by `+` are saved side by side as one model.

With `--list`, print each model's name, fingerprint and group instead.
"""

from __future__ import annotations

import hashlib
import importlib
import json
import os
import pkgutil
import shutil
import sys
import tempfile
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, Iterator

import numpy as np
import paddle

import catalogue
from harness import batch, engines
from harness.models import MODELS, Model, load_family, side_by_side

SAVES_JSON = os.environ.get("FLAGS_enable_pir_api") == "1"  # noqa: SIM112 (Paddle's spelling)


def describe(part: Any, callers: tuple[FunctionType, ...] = ()) -> str:
    """Text that changes when a definition does, and not when it only moves in its file."""
    if isinstance(part, Model):
        return describe(part.build) + repr((part.inputs, part.traced))
    if isinstance(part, type) and part.__module__.startswith("catalogue"):
        return describe([member for member in vars(part).values() if isinstance(member, FunctionType)], callers)
    if isinstance(part, FunctionType) and part.__module__.startswith("catalogue") and part not in callers:
        captured = [cell.cell_contents for cell in part.__closure__ or () if not isinstance(cell.cell_contents, type)]
        return describe([part.__code__, part.__defaults__, captured], (*callers, part))
    if isinstance(part, CodeType):
        used = [callers[-1].__globals__.get(name, name) for name in part.co_names]
        return part.co_code.hex() + describe([part.co_consts, used], callers)
    if isinstance(part, (list, tuple)):
        return "[" + ",".join(describe(item, callers) for item in part) + "]"
    return str(getattr(part, "__name__", None) or repr(part))


def fingerprint(model: Model) -> str:
    return hashlib.sha256(describe(model).encode()).hexdigest()[:16]


def flatten(outputs: Any) -> list[Any]:
    if isinstance(outputs, (list, tuple)):
        return [tensor for output in outputs for tensor in flatten(output)]
    return [] if outputs is None else [outputs]


def save_static(model: Model, prefix: str) -> None:
    static = paddle.static
    paddle.enable_static()
    main, startup, runner = static.Program(), static.Program(), static.Executor(paddle.CPUPlace())
    with static.program_guard(main, startup), static.scope_guard(static.Scope()):
        inputs = [static.data(f"x{i}", spec.declared_shape, spec.dtype) for i, spec in enumerate(model.inputs)]
        outputs = flatten(model.build(*inputs))
        runner.run(startup)
        if paddle.__version__ < "2.4" and not any(var.persistable for var in main.list_vars()):
            # These releases cannot save a model without weights.
            Path(prefix + ".pdmodel").write_bytes(static.serialize_program(inputs, outputs, program=main))
        else:
            static.save_inference_model(prefix, inputs, outputs, runner, program=main)


def save_traced(model: Model, prefix: str) -> None:
    paddle.disable_static(paddle.CPUPlace())
    specs = [paddle.static.InputSpec(spec.declared_shape, spec.dtype, f"x{i}") for i, spec in enumerate(model.inputs)]
    network = model.build()
    if isinstance(network, paddle.nn.Layer):
        network.eval()
    whole_graph = {"full_graph": True} if paddle.__version__ >= "2.6" else {}
    paddle.jit.save(paddle.jit.to_static(network, input_spec=specs, **whole_graph), prefix)


def json_ops(holder: Any) -> Iterator[str]:
    for region in holder.get("regions", []):
        for op in (op for block in region["blocks"] for op in block["ops"]):
            yield op["#"].partition(".")[2] or "parameter"
            yield from json_ops(op)


def scrub_program_desc(path: Path) -> list[str]:
    """Empty the call stacks, which hold the exporter's paths, and return the op types."""
    package = "base" if paddle.__version__ >= "2.6" else "fluid"
    program = importlib.import_module(f"paddle.{package}.proto.framework_pb2").ProgramDesc.FromString(path.read_bytes())
    ops = [op for block in program.blocks for op in block.ops]
    for attribute in (attribute for op in ops for attribute in op.attrs if attribute.name == "op_callstack"):
        del attribute.strings[:]
    path.write_bytes(program.SerializeToString())
    return [op.type for op in ops]


def write_case(model: Model, folder: Path) -> None:
    paddle.seed(model.seed)
    np.random.seed(model.seed)
    with paddle.utils.unique_name.guard():
        (save_traced if model.traced else save_static)(model, str(folder / "model"))
    for leftover in list(folder.iterdir()):
        if leftover.suffix == ".info" or not leftover.stat().st_size:
            leftover.unlink()
    program = folder / ("model.json" if SAVES_JSON else "model.pdmodel")
    ops = json_ops(json.loads(program.read_text())["program"]) if SAVES_JSON else scrub_program_desc(program)
    facts = {"producer": paddle.__version__, "about": model.name, "ops": sorted(set(ops))}

    run, random = engines.executor(program), np.random.RandomState(model.seed)
    for input_set, suffix in enumerate(("", "_b")):
        inputs = {f"x{i}": spec.sample(random, input_set) for i, spec in enumerate(model.inputs)}
        np.savez(folder / f"inputs{suffix}.npz", **inputs)
        expected = {str(i): output for i, (_, output) in enumerate(run(inputs))}
        if any(output.dtype == object for output in expected.values()):
            raise ValueError("this release gives None for an empty output")
        np.savez(folder / f"expected{suffix}.npz", **expected)
    (folder / "case.json").write_text(json.dumps(facts, indent=1) + "\n")


def export(job: list[str]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        write_case(side_by_side([MODELS[name] for name in job[0].split("+")]), Path(scratch))
        shutil.copytree(scratch, job[1], dirs_exist_ok=True)
    return ""


if __name__ == "__main__":
    for family in pkgutil.iter_modules(catalogue.__path__):
        load_family(family.name)
    if sys.argv[1:] == ["--list"]:
        print(json.dumps({name: [fingerprint(model), model.group] for name, model in MODELS.items()}))
    else:
        batch.serve(export)
