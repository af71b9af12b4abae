#!/usr/bin/env python3
"""Time migrated networks beside their native exports, on a predictor with no settings or on a tool.

    PYTHONPATH=tools python3 -m bench.networks target/release/progmig

Fails when the geometric mean of the ratios is above 1.05, or on Paddle any ratio above 1.25.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import runtime
from harness import corpus, referee
from harness.cases import Case
from harness.results import publish
from harness.scoring import Outcome, Trial

MEAN, WORST = 1.05, 1.25
ROUTES = [
    ("2.6.2", "2.6"),
    ("3.3.1", "2.6"),
    ("3.3.1", "3.3"),
    *(("2.6.2", tool) for tool in runtime.DEVICE_TOOLS),
    ("3.3.1", "paddle2onnx-2.1"),
]


def ratios(binary: Path, cases: list[Case], producer: str, target: str, scratch: Path) -> dict[str, float]:
    """For each network whose native export runs right. A migration that gives that very file has the ratio 1."""
    release = runtime.find(target)
    native_producer = release.name if release.is_paddle else producer
    suffix = ".json" if native_producer >= "3" else ".pdmodel"
    exports = {(case.facts["about"], case.facts["producer"]): case for case in cases}
    jobs = {}
    for (name, exporter), case in exports.items():
        native, output = exports.get((name, native_producer)), scratch / f"{name}-{producer}-{target}{suffix}"
        if exporter == producer and native:
            subprocess.run([binary, "--to", target, case.program, "-o", output], capture_output=True)
            if output.exists():
                jobs[native] = [str(it) for it in (case.folder, output, native.folder, native.program)]
    verdicts = Trial(target, "default" if release.is_paddle else "tool").judge(
        {native: native.program for native in jobs}
    )
    sound = [native for native in jobs if verdicts[native].outcome is Outcome.EQUAL]
    raced = [native for native in sound if Path(jobs[native][1]).read_bytes() != native.program.read_bytes()]
    answers = referee.run_jobs(release, "harness.race", [jobs[native] for native in raced], pir=suffix == ".json")
    measured = dict(zip(raced, map(float, answers)))
    return {native.facts["about"]: measured.get(native, 1.0) for native in sound}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", default="", metavar="REGEX", help="the networks whose names match")
    parser.add_argument("--targets", nargs="+", help="without it, all")
    options = parser.parse_args()
    cases, rows, holds = corpus.networks(options.only), [], True
    with tempfile.TemporaryDirectory() as scratch:
        for producer, target in (route for route in ROUTES if route[1] in (options.targets or route)):
            found = ratios(options.binary, cases, producer, target, Path(scratch))
            print(f"{producer} to {target}:", ", ".join(f"{name} {ratio:.2f}" for name, ratio in found.items()))
            if found:
                mean, worst = statistics.geometric_mean(found.values()), max(found.values())
                rows.append([producer, target, len(found), f"{mean:.2f}", f"{worst:.2f}"])
                holds &= mean <= MEAN and (worst <= WORST or target in runtime.DEVICE_TOOLS)
    publish("latency", ["Producer", "Target", "Networks", "Geometric mean", "Worst"], rows, keys=2)
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
