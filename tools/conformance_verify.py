#!/usr/bin/env python3
"""Check `progmig run` and `progmig verify` on real Paddle releases.

    python3 tools/conformance_verify.py target/release/progmig
    python3 tools/conformance_verify.py target/release/progmig --releases 2.2 2.5 3.0 3.3

2.6 and 2.4 always run, with a model that must come out equal and models that must not. Each release in --releases
also runs models whose outputs are recorded, on both engines.
"""

from __future__ import annotations

import argparse
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

import runtime

TESTS = runtime.TOOLS.parent / "tests"
CASES = TESTS / "cases"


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
        "outputs are saved", [*again, network, "--python", new, "-o", outputs], 0, "ran on Paddle 2.6.2, predictor"
    )
    yield Check("and met again", [*again, migrated, "--python", old, "--expect", outputs], 0, "equal: 1 output")
    yield Check(
        "but not by other inputs", ["run", network, "--python", new, "--seed=1", "--expect", outputs], 1, "differ"
    )

    floordiv, negatives = CASES / "downgrade/floordiv_neg_262", CASES / "upgrade/floordiv_neg_242/inputs.npz"
    yield Check(
        "floor division differs", ["verify", floordiv, floordiv, *sides, "--inputs", negatives], 1, "-4 against -3"
    )
    ranges = ["--range=x0=-99,-1", "--range=x1=100,200"]
    yield Check("on random inputs too", ["verify", floordiv, floordiv, *sides, *ranges], 1, "-1 against 0")

    unknown_op = recorded(CASES / "downgrade/op_cummax_262")
    yield Check("an unknown op is named", [*unknown_op, "--python", old], 1, "Operator (cummax) is not registered")
    doubles = CASES / "values/sv_float64_262"
    yield Check("migrate a float64 model", ["--to", "2.4", doubles / "model.pdmodel", "-o", migrated], 0, "")
    yield Check("it falls back on the executor", ["verify", doubles, migrated, *sides], 0, "2.4.2, executor")
    yield Check("unless told not to", ["run", migrated, "--python", old, "--engine=predictor"], 2, "float64 input")

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "bare"], check=True)
    yield Check("no Paddle", ["run", floordiv, "--python", folder / "bare/bin/python"], 2, "pip install paddlepaddle")


def on_release(release: str, folder: Path) -> Iterator[Check]:
    python = launcher(release, folder)
    cases = [CASES / "upgrade/net_resnet_202"]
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
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        checks = list(across_releases(Path(name)))
        checks += [check for release in options.releases for check in on_release(release, Path(name))]
        failures = sum(not passes(options.binary.resolve(), check) for check in checks)
    print(f"{len(checks)} checks, {failures} failed")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
