#!/usr/bin/env python3
"""Time `progmig --to-legacy` beside the converter of Paddle 2.6.2, as whole processes.

    PYTHONPATH=tools python3 -m bench.convert target/release/progmig

Fails when progmig misses a floor of speed, or takes more memory than four times the file plus 32 MiB.
"""

from __future__ import annotations

import argparse
import sys
import tempfile
from pathlib import Path

import runtime
from harness.cost import measure
from harness.results import publish

MIB = 2**20
TIMES_FASTER = {"1,000 ops": 150, "100,000 ops": 60, "5M-element constant": 50}
PADDLE_CONVERTER = """
import sys
from paddle.base import core
program = core.ProgramDesc(open(sys.argv[1], "rb").read())
open(sys.argv[2], "wb").write(program.serialize_to_string(legacy_format=True))
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    progmig, paddle, is_met = str(options.binary.resolve()), runtime.find("2.6.2"), True
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        measure(paddle.command("-m", "harness.large_programs", *TIMES_FASTER), 0, folder, 1, paddle.environment())
        for name, floor in TIMES_FASTER.items():
            # A short run varies more, and is cheap to repeat.
            ours = measure([progmig, "--to-legacy", name, "-o", "out"], 0, folder, 10 * options.repeats)
            convert = paddle.command("-c", PADDLE_CONVERTER, name, "out")
            theirs = measure(convert, 0, folder, options.repeats, paddle.environment())
            size, ratio = (folder / name).stat().st_size / MIB, theirs.cpu_seconds / ours.cpu_seconds
            is_met &= ratio >= floor and ours.peak_mib <= 4 * size + 32
            times = [f"{ours.cpu_seconds:.3f} s", f"{theirs.cpu_seconds:.2f} s", f"{ratio:.0f}", floor]
            rows.append([name, f"{size:.1f} MiB", *times, f"{ours.peak_mib:.0f} MiB", f"{theirs.peak_mib:.0f} MiB"])
    columns = ["Program", "Size", "progmig", "Paddle", "Times faster", "Floor", "progmig's memory", "Paddle's"]
    publish("convert", columns, rows)
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
