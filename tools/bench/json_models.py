#!/usr/bin/env python3
"""Measure the conversion of JSON programs: how fast it is, and how its output compares with a native export.

    PYTHONPATH=tools python3 -m bench.json_models target/release/progmig [PROGRAM.json...]

Fails when ten times the ops take more than twelve times as long, or when a converted network has 5% more ops or
latency on Paddle 2.6 than that release's own export.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import runtime
from harness import cost
from harness.results import publish

RUNS = 21


def cpu_seconds(*command: str | Path) -> float:
    return cost.measure([str(word) for word in command], 0, Path.cwd(), RUNS).cpu_seconds


def repeated(program: Path, times: int, destination: Path) -> Path:
    """The program so many times side by side, each copy with values and names of its own."""
    document = json.loads(program.read_text())
    block = document["program"]["regions"][0]["blocks"][0]
    text, ops = json.dumps(block["ops"]), []
    for copy in range(times):

        def shifted(found: re.Match[str], by: int = copy * 1_000_000) -> str:
            number = int(found[2])
            return f"{found[1]}{number + by * ((number > 0) - (number < 0))}"

        for op in json.loads(re.sub(r'("[%#]": )(-?\d+)', shifted, text)):
            if op["#"] == "p":
                op["A"][-1] += f".{copy}"
            for name in (attribute["AT"] for attribute in op["A"] if op["#"] != "p" and attribute["N"] == "name"):
                name["D"] += f".{copy}"
            ops.append(op)
    block["ops"] = ops
    destination.write_text(json.dumps(document, separators=(",", ":")))
    return destination


def conversion_speed(binary: Path, programs: list[Path], scratch: Path) -> bool:
    holds, rows = True, []
    for program in programs:
        own, tenfold = (
            cpu_seconds(binary, "--to-legacy", path, "-o", scratch / "out.pdmodel")
            for path in (program, repeated(program, 10, scratch / "tenfold.json"))
        )
        rows.append([program.parent.name, program.stat().st_size // 1000, f"{own * 1e3:.1f}", f"{tenfold * 1e3:.1f}"])
        holds &= tenfold < 12 * own
    publish("json", ["Program", "KB", "`--to-legacy`, ms", "Ten times the ops, ms"], rows)
    return holds


def inside(release: str, *arguments: str | Path) -> str:
    paddle = runtime.find(release)
    command, environment = paddle.command("-m", "harness.native", *arguments), paddle.environment(release >= "3")
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout


def race(a: Path, b: Path, inputs: Path) -> list[tuple[int, float]]:
    """Each program's op count and latency. Both go first once, since that place costs up to 7% between equals."""
    ahead, behind = (json.loads(inside("2.6", "race", *order, inputs).splitlines()[-1]) for order in ((a, b), (b, a)))
    return [(ops, (one + other) / 2) for (ops, one), (_, other) in zip(ahead, reversed(behind))]


def output_quality(binary: Path, scratch: Path) -> bool:
    inside("2.6", "export", scratch / "native")
    inside("3.3", "export", scratch / "json")
    holds, rows = True, []
    for folder in sorted((scratch / "json").iterdir()):
        converted, native = folder / "model.pdmodel", scratch / "native" / folder.name / "model.pdmodel"
        subprocess.run([binary, "--to", "2.6", folder / "model.json", "-o", converted], check=True, capture_output=True)
        (ops, seconds), (native_ops, native_seconds) = race(converted, native, folder / "input.npy")
        rows.append([folder.name, ops, native_ops, f"{seconds * 1e3:.2f}", f"{native_seconds * 1e3:.2f}"])
        holds &= ops <= 1.05 * native_ops and seconds <= 1.05 * native_seconds
    publish("native", ["Network", "Ops, converted", "Ops, native", "Latency, converted, ms", "Native, ms"], rows)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("programs", nargs="*", type=Path, help="to time; by default the networks that are compared")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        is_native = output_quality(options.binary, scratch)
        print()
        is_fast = conversion_speed(options.binary, options.programs or sorted(scratch.glob("json/*/*.json")), scratch)
    return int(not (is_native and is_fast))


if __name__ == "__main__":
    sys.exit(main())
