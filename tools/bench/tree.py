#!/usr/bin/env python3
"""Time `progmig check` on trees of 100, 1,000 and 10,000 copies of one model folder. Linux only.

PYTHONPATH=tools python3 -m bench.tree target/release/progmig [MODEL_FOLDER]
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness.results import publish

DEFAULT_MODEL = Path(__file__).resolve().parents[2] / "tests/cases/consumers/swish_pir"
ROUNDS = 3


def measure(binary: str, tree: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MiB. GNU time reads them, since a child of Python inherits its peak."""
    command = ["/usr/bin/time", "-f", "%e %U %S %M", binary, "check", str(tree), "--target", "2.4", "--format", "json"]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    wall, user, system, peak = map(float, done.stderr.split()[-4:])
    return wall, user + system, peak / 1024


def main() -> None:
    if len(sys.argv) not in (2, 3) or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        tree = Path(folder)
        shutil.copytree(sys.argv[2] if len(sys.argv) == 3 else DEFAULT_MODEL, tree / "0")
        for count in (100, 1_000, 10_000):
            for number in range(len([*tree.iterdir()]), count):
                shutil.copytree(tree / "0", tree / str(number), copy_function=os.link)
            wall, cpu, peak = min(measure(sys.argv[1], tree) for _ in range(ROUNDS))
            rows.append([count, f"{wall:.2f} s", f"{cpu:.2f} s", f"{cpu / count * 1000:.1f} ms", f"{peak:.0f} MiB"])
    publish("tree", ["Models", "Wall", "CPU", "CPU a model", "Peak memory"], rows)


if __name__ == "__main__":
    main()
