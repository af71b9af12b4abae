#!/usr/bin/env python3
"""Install a wheel, without Rust, into the Pythons of real runtimes, and run tests/python in each.

python3 tools/check_wheel.py dist/progmig-*.whl [--runtimes 2.6 ...]
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import runtime

TESTS = Path(__file__).resolve().parent.parent / "tests/python"


def passes(wheel: Path, host: runtime.Runtime, folder: str) -> bool:
    """The environment is a new one that sees the runtime's packages, so the runtime stays as it is."""
    print(f"Python {host.python} of {host.name}", flush=True)
    subprocess.run(host.command("-m", "venv", "--system-site-packages", "--without-pip", folder), check=True)
    python, environment = f"{folder}/bin/python", {**host.environment(), "PATH": os.defpath}
    pip = [python, "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
    subprocess.run([*pip, "--no-index", str(wheel)], check=True, env=environment)
    subprocess.run([*pip, "pytest"], check=True, env=environment)
    pytest = [python, "-m", "pytest", "--quiet", "--disable-warnings", "-p", "no:cacheprovider", str(TESTS)]
    return subprocess.run(pytest, env=environment).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--runtimes", nargs="+", default=["lite-2.14", "2.4", "2.6", "3.3"])
    args = parser.parse_args()
    failed = []
    for name in args.runtimes:
        with tempfile.TemporaryDirectory() as folder:
            failed += [] if passes(args.wheel, runtime.find(name), folder) else [name]
    sys.exit(f"failed on {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
