#!/usr/bin/env python3
"""Check `progmig run`, `progmig verify` and `--verify` on real Paddle releases and deployment tools.

    python3 tools/conformance_verify.py target/release/progmig
    python3 tools/conformance_verify.py target/release/progmig --releases 2.2 2.5 3.0 3.3 --tools lite-2.14

2.4, 2.6 and 3.3 always run. Each of their engines, and each tool in --tools, gets a model that must pass, one that must
differ and one that must crash. Each release in --releases also runs models whose outputs are recorded.
"""

from __future__ import annotations

import argparse
import json
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator

import runtime

TESTS = runtime.TOOLS.parent / "tests"
CASES = TESTS / "cases"
NETWORK = CASES / "upgrade/net_resnet_202"
ENGINES = {"executor": "2.6", "predictor": "2.6", "jit-load": "2.6", "paddlex": "3.3"}


@dataclass(frozen=True)
class Check:
    about: str
    arguments: list[str | Path]
    code: int
    words: str


def launcher(release: str, folder: Path) -> Path:
    """An executable that stands for the release's Python, with the environment that it needs."""
    runtime.find(release).command()  # Installing must not count against progmig's timeout.
    path = folder / f"python-{release}"
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, runtime.__file__, release])} "$@"\n')
    path.chmod(0o755)
    return path


def recorded(case: Path) -> list[str | Path]:
    return ["run", case, "--inputs", case / "inputs.npz", "--expect", case / "expected.npz"]


def across_releases(folder: Path) -> Iterator[Check]:
    new, old = launcher("2.6", folder), launcher("2.4", folder)
    sides: list[str | Path] = ["--python-a", new, "--python-b", old]

    network, migrated = CASES / "downgrade/net_swin_262/model.pdmodel", folder / "migrated (2.4).pdmodel"
    inputs, outputs = folder / "inputs.npz", folder / "outputs.npz"
    yield Check("migrate a network", ["--to", "2.4", network, "-o", migrated], 0, "")
    yield Check("it is equal", ["verify", network, migrated, *sides, "--save-inputs", inputs], 0, "equal: 1 output")
    yield Check("untouched, it fails", ["verify", network, network, *sides], 1, "fails on Paddle 2.4.2")
    again: list[str | Path] = ["run", "--inputs", inputs, "--weights", network.with_suffix(".pdiparams")]
    yield Check(
        "outputs are saved", [*again, network, "--python", new, "-o", outputs], 0, "ran on Paddle 2.6.2, executor"
    )
    yield Check("and met again", [*again, migrated, "--python", old, "--expect", outputs], 0, "equal: 1 output")
    yield Check(
        "but not by other inputs", ["run", network, "--python", new, "--seed=1", "--expect", outputs], 1, "differ"
    )

    floordiv, negatives = CASES / "downgrade/floordiv_neg_262", CASES / "upgrade/floordiv_neg_242/inputs.npz"
    yield Check(
        "floor division differs", ["verify", floordiv, floordiv, *sides, "--inputs", negatives], 1, "-4 against -3"
    )
    located: list[str | Path] = ["verify", floordiv, floordiv, *sides, "--locate"]
    yield Check("on random inputs too, at its op", located, 1, "block 0, op 2 (elementwise_floordiv)")
    verified: list[str | Path] = [floordiv, "--dry-run", "--verify", *sides]
    yield Check("its migration is verified", ["--to", "2.4", *verified], 0, "B ran on Paddle 2.4.2, predictor")
    yield Check("but not one for another release", ["--to", "2.6", *verified], 1, "error[verify-failed]")

    unknown_op = recorded(CASES / "downgrade/op_cummax_262")
    yield Check("an unknown op is named", [*unknown_op, "--python", old], 1, "Operator (cummax) is not registered")
    doubles = CASES / "values/sv_float64_262"
    yield Check("migrate a float64 model", ["--to", "2.4", doubles / "model.pdmodel", "-o", migrated], 0, "")
    yield Check("it falls back on the executor", ["verify", doubles, migrated, *sides], 0, "2.4.2, executor (")
    yield Check("unless told not to", ["run", migrated, "--python", old, "--engine=predictor"], 2, "float64 input")

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "bare"], check=True)
    yield Check("no Paddle", ["run", floordiv, "--python", folder / "bare"], 2, "pip install paddlepaddle")
    yield Check("no tool", ["run", floordiv, "--on=openvino", "--python", folder / "bare"], 2, "pip install openvino")


@dataclass(frozen=True)
class Variants:
    """A network in the form that every runtime takes, and two copies with a fault in the middle."""

    sound: Path
    miswired: Path
    unknown_op: Path
    faulty_place: str


def variants(binary: Path, folder: Path) -> Variants:
    def ask(*arguments: str | Path) -> Any:
        return json.loads(subprocess.check_output([binary, *arguments, "--format=json"]))

    sound, miswired, unknown_op = folder / "sound", folder / "miswired", folder / "unknown_op"
    ask("--to=lite-2.13", NETWORK, "-o", sound)
    layer = [op for op in ask("inspect", "--ops", sound)["ops"] if op["op_type"] == "conv2d"][1]
    name = layer["weights"][0]["name"]
    values = ask("tensors", sound, name)["tensors"][name]["values"]
    kernel, reversed_kernel = (struct.pack(f"<{len(values)}f", *order) for order in (values, values[::-1]))
    changes = [(miswired, "model.pdiparams", kernel, reversed_kernel), (unknown_op, "model.pdmodel", b"relu", b"rulu")]
    for copy, file, old, new in changes:
        shutil.copytree(sound, copy)
        (copy / file).write_bytes((sound / file).read_bytes().replace(old, new))
    return Variants(sound, miswired, unknown_op, f"op {layer['op_index']} (conv2d)")


def on_adapter(name: str, flags: list[str | Path], network: Variants) -> Iterator[Check]:
    tensors = recorded(NETWORK)[2:]
    yield Check(f"{name}: passes", ["run", network.sound, *tensors, *flags], 0, "equal: 1 output")
    yield Check(f"{name}: differs", ["run", network.miswired, *tensors, *flags], 1, "different: 1 of 1")
    yield Check(f"{name}: crashes", ["run", network.unknown_op, *tensors, *flags], 1, "fails on")


def on_tool(tool: str, folder: Path, network: Variants) -> Iterator[Check]:
    python, reference = launcher(tool, folder), launcher("2.6", folder)
    yield from on_adapter(tool, ["--on", tool, "--python", python], network)
    sides: list[str | Path] = ["--python-a", reference, "--python-b", python]
    located: list[str | Path] = ["verify", network.sound, network.miswired, "--on", tool, *sides, "--locate"]
    yield Check(f"{tool}: the fault is located", located, 1, network.faulty_place)
    verified: list[str | Path] = ["--to", tool, NETWORK, "--dry-run", "--verify", *sides]
    yield Check(f"{tool}: a migration is verified", verified, 0, "on x [2, ")


def on_default_predictor(folder: Path) -> Iterator[Check]:
    """A fusion that only oneDNN makes, and that crashes it; a pass that merges two outputs."""
    python, model, case = launcher("3.3", folder), CASES / "predictors/conv_leaky_331_json", folder / "case"
    verify: list[str | Path] = ["verify", model, model, "--python-a", python, "--python-b", python]
    yield Check("a crash in a fusion is located", [*verify, "--save-case", case], 1, "(leaky_relu)")
    yield Check("its case crashes too", [*recorded(case), "--python", python], 1, "SIGSEGV")
    yield Check("and passes without oneDNN", [*recorded(case), "--python", python, "--no-onednn"], 0, "without oneDNN")
    truths = recorded(CASES / "predictors/twin_truths_331_json")
    yield Check("a lost bool output is no limit of the interface", [*truths, "--python", python], 1, "is not found")


def on_release(release: str, folder: Path) -> Iterator[Check]:
    python = launcher(release, folder)
    cases = [NETWORK]
    cases.append(CASES / ("upgrade/floordiv_neg_242" if release < "2.5" else "downgrade/op_nextafter_252"))
    if release >= "3":
        cases.append(TESTS / "weights/programs/loop")
        weightless = TESTS / "weights/programs/setitem.json"
        arguments: list[str | Path] = ["run", weightless, "--shape=x=2,4", "--python", python]
        yield Check(f"{release}: JSON without weights", arguments, 0, "output 0")
    for engine in ("predictor", "executor"):
        for case in cases:
            arguments = [*recorded(case), "--python", python, "--engine", engine]
            yield Check(f"{release}, {engine}: {case.name}", arguments, 0, f"{runtime.find(release).name}, {engine}")


def passes(binary: Path, check: Check) -> bool:
    done = subprocess.run([binary, *check.arguments], capture_output=True, text=True, check=False)
    said = done.stdout + done.stderr
    if done.returncode == check.code and check.words in said:
        print(f"ok      {check.about}", flush=True)
        return True
    print(f"FAILED  {check.about}: expected exit {check.code} and {check.words!r}, got exit {done.returncode}\n{said}")
    return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--releases", nargs="*", default=["2.4", "2.6"], metavar="RELEASE")
    parser.add_argument("--tools", nargs="*", default=["lite-2.13", "openvino-2026.4", "paddle2onnx-1.3"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        binary, folder = options.binary.resolve(), Path(name)
        network, checks = variants(binary, folder), [*across_releases(folder), *on_default_predictor(folder)]
        for engine, release in ENGINES.items():
            checks += on_adapter(engine, ["--engine", engine, "--python", launcher(release, folder)], network)
        checks += [check for tool in options.tools for check in on_tool(tool, folder, network)]
        checks += [check for release in options.releases for check in on_release(release, folder)]
        failures = sum(not passes(binary, check) for check in checks)
    print(f"{len(checks)} checks, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
