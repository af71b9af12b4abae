#!/usr/bin/env python3
"""Time `progmig diff` beside `cmp` and beside numpy with safetensors, on two 400 MB files.

    PYTHONPATH=tools python3 -m bench.diff target/release/progmig

Needs numpy and safetensors, and 2.4 GB of temporary space. Fails when a floor is missed: on equal files, twice the CPU
time of `cmp`; when every value differs slightly, half of numpy's; 64 MiB throughout.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.cost import measure
from harness.results import publish

MAX_MIB = 64

# Scripts, so that this process stays small: a child's peak memory starts from its parent's.
WRITE_FILES = """
import numpy as np
from safetensors.numpy import save_file
random = np.random.default_rng(0)
tensors = {f"w{n}": random.standard_normal((1000, 1000), dtype=np.float32) for n in range(100)}
nudged = {name: np.nextafter(values, np.float32("inf")) for name, values in tensors.items()}
for stem, contents in ("a", tensors), ("same", tensors), ("nudged", nudged):
    save_file(contents, stem + ".safetensors")
    np.savez(stem + ".npz", **contents)
"""

NUMPY_DIFF = """
import sys
import numpy as np
from safetensors.numpy import load_file
a, b = map(load_file, sys.argv[1:])
sys.exit(not all([np.allclose(a[name], b[name], rtol=1e-10, atol=0) for name in a]))
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    progmig, numpy = [str(options.binary.resolve()), "diff"], [sys.executable, "-c", NUMPY_DIFF]
    equal, nudged = ["a.safetensors", "same.safetensors"], ["a.safetensors", "nudged.safetensors"]
    runs = {
        "equal: cmp": (["cmp", *equal], 0),
        "equal: progmig": ([*progmig, *equal], 0),
        "equal: progmig, npz with checksums": ([*progmig, "a.npz", "same.npz"], 0),
        "equal: numpy": ([*numpy, *equal], 0),
        "all differ: progmig": ([*progmig, *nudged], 1),
        "all differ: progmig, npz with checksums": ([*progmig, "a.npz", "nudged.npz"], 1),
        "all differ: numpy": ([*numpy, *nudged], 1),
    }
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", WRITE_FILES], cwd=folder, check=True)
        costs = {name: measure(*run, Path(folder), options.repeats) for name, run in runs.items()}

    rows = [[name, f"{cost.cpu_seconds:.2f}", f"{cost.peak_mib:.0f}"] for name, cost in costs.items()]
    publish("diff", ["Run", "CPU seconds", "Peak MiB"], rows)
    floors = {
        "equal, times cmp": (costs["equal: progmig"].cpu_seconds / costs["equal: cmp"].cpu_seconds, 2),
        "all differ, times numpy": (
            costs["all differ: progmig"].cpu_seconds / costs["all differ: numpy"].cpu_seconds,
            0.5,
        ),
        "peak MiB": (max(cost.peak_mib for name, cost in costs.items() if "progmig" in name), MAX_MIB),
    }
    for name, (value, limit) in floors.items():
        print(f"{name}: {value:.2f} ({'within' if value <= limit else 'PAST'} {limit})")
    return int(any(value > limit for value, limit in floors.values()))


if __name__ == "__main__":
    sys.exit(main())
