#!/usr/bin/env python3
"""Run a script with the Python of a real Paddle release or deployment tool, installing it on first use.

    python3 tools/runtime.py 2.4.2 script.py ARGS...

Each runtime takes about a minute and up to 2.5 GB in ~/.cache/progmig-runtimes, or in $RUNTIMES.
Installing needs micromamba; Paddle 2.0 to 2.3 also need gcc.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

TOOLS = Path(__file__).resolve().parent
ROOT = Path(os.environ.get("RUNTIMES", Path.home() / ".cache/progmig-runtimes"))

# glibc 2.34 removed this private symbol, which Paddle 2.0 to 2.3 call.
DL_SYM_SHIM = """
#define _GNU_SOURCE
#include <dlfcn.h>
void *_dl_sym(void *library, const char *symbol, void *caller) { return dlvsym(library, symbol, "GLIBC_2.2.5"); }
"""


@dataclass(frozen=True)
class Runtime:
    """One installable environment."""

    name: str
    python: str
    pip_arguments: tuple[str, ...]
    needs_cudart: bool = False
    needs_dl_sym: bool = False

    @property
    def home(self) -> Path:
        return ROOT / self.name

    @property
    def is_paddle(self) -> bool:
        return self.name[0].isdigit()

    def command(self, *arguments: str | Path) -> list[str]:
        """The command line that gives `arguments` to this runtime's Python, which is installed if need be."""
        self._ensure_installed()
        return [str(self.home / "bin/python"), *map(str, arguments)]

    def environment(self, pir: bool | None = None) -> dict[str, str]:
        """The environment for `command`. `pir` chooses between Paddle 3's JSON and ProgramDesc modes."""
        self._ensure_installed()
        variables = {
            "GLOG_minloglevel": "2",
            **os.environ,
            "LD_LIBRARY_PATH": str(self.home / "extra"),
            "OMP_NUM_THREADS": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "PYTHONPATH": str(TOOLS),
            "PYTHONWARNINGS": "ignore",
        }
        if self.needs_dl_sym:
            variables["LD_PRELOAD"] = str(self.home / "extra/dl_sym.so")
        if pir is not None:
            variables["FLAGS_enable_pir_api"] = str(int(pir))
        return variables

    def _ensure_installed(self) -> None:
        ready = self.home / "ready"
        if ready.exists():
            return
        ROOT.mkdir(parents=True, exist_ok=True)
        with (ROOT / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not ready.exists():
                self._install()
                ready.touch()

    def _install(self) -> None:
        print(f"installing {self.name} in {self.home}", file=sys.stderr)
        shutil.rmtree(self.home, ignore_errors=True)
        _create_environment(self.home, f"python={self.python}", "pip")
        pip = ["-m", "pip", "install", "-q", "--no-cache-dir", "--root-user-action=ignore"]
        _run(self.home / "bin/python", *pip, *self.pip_arguments)
        extra, support = self.home / "extra", ROOT / "support"
        extra.mkdir()
        if self.needs_cudart:
            if not (support / "lib/libcudart.so.10.2").exists():
                _create_environment(support, "cudatoolkit=10.2", "patchelf")
            for library in (support / "lib").glob("libcudart.so*"):
                shutil.copy(library, extra, follow_symlinks=False)
        if self.needs_dl_sym:
            (extra / "dl_sym.c").write_text(DL_SYM_SHIM)
            _run("gcc", "-shared", "-fPIC", extra / "dl_sym.c", "-o", extra / "dl_sym.so")
            core = self.home / f"lib/python{self.python}/site-packages/paddle/fluid/core_avx.so"
            _run(support / "bin/patchelf", "--clear-symbol-version", "_dl_sym", core)


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=sys.stderr)


def _create_environment(folder: Path, *packages: str) -> None:
    _run("micromamba", "create", "-q", "-y", "-p", folder, "-c", "conda-forge", *packages)


def _gpu_build(release: str, *pins: str) -> Runtime:
    """PyPI keeps releases before 2.6 only as GPU builds, which run on a CPU once libcudart loads."""
    packages = (f"paddlepaddle-gpu=={release}", *pins)
    return Runtime(release, "3.8", packages, needs_cudart=True, needs_dl_sym=release < "2.4")


def _cpu_build(release: str, *pins: str) -> Runtime:
    return Runtime(release, "3.11", (f"paddlepaddle=={release}", "setuptools", *pins))


_ONNX_PACKAGES = ("setuptools==75.8.0", "onnxruntime==1.23.2", "numpy==1.26.4", "packaging")

RUNTIMES = (
    *(_gpu_build(release, "protobuf==3.20.0", "numpy<1.20") for release in ("2.0.2", "2.1.3", "2.2.2")),
    *(_gpu_build(release, "protobuf==3.20.0", "numpy<1.24") for release in ("2.3.2", "2.4.2")),
    _gpu_build("2.5.2", "numpy<1.24"),
    _cpu_build("2.6.2", "numpy<2"),
    *(_cpu_build(release) for release in ("3.0.0", "3.1.1", "3.2.2", "3.3.1", "3.0.0b2")),
    Runtime("lite-2.13", "3.10", ("paddlelite==2.13rc0", "numpy==1.26.4")),
    Runtime("lite-2.14", "3.7", ("paddlelite==2.14rc0", "numpy==1.21.6")),
    # --no-deps keeps out openvino-telemetry, which sends a usage event on import.
    Runtime("openvino-2024.6", "3.10", ("--no-deps", "openvino==2024.6.0", "numpy==1.26.4", "packaging==24.2")),
    Runtime("openvino-2026.4", "3.10", ("--no-deps", "openvino==2026.4.1", "numpy==2.2.6", "packaging")),
    Runtime("paddle2onnx-1.3", "3.10", ("paddle2onnx==1.3.1", "paddlepaddle==2.6.2", *_ONNX_PACKAGES)),
    # Its first conversion would install onnx_graphsurgeon, with which it folds constants.
    Runtime(
        "paddle2onnx-2.1",
        "3.10",
        ("paddle2onnx==2.1.0", "paddlepaddle==3.0.0", "onnx_graphsurgeon==0.6.1", *_ONNX_PACKAGES),
    ),
)
DEVICE_TOOLS = [runtime.name for runtime in RUNTIMES if not runtime.is_paddle]


def find(name: str) -> Runtime:
    """The runtime called `name`; a target such as `2.4` stands for its last patch release."""
    for runtime in RUNTIMES:
        if name == runtime.name or (runtime.is_paddle and name == runtime.name.rpartition(".")[0]):
            return runtime
    raise ValueError(f"unknown runtime {name!r}; choose from {', '.join(runtime.name for runtime in RUNTIMES)}")


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        sys.exit(__doc__)
    try:
        runtime = find(sys.argv[1])
    except ValueError as error:
        sys.exit(str(error))
    command = runtime.command(*sys.argv[2:])
    os.execve(command[0], command, runtime.environment())


if __name__ == "__main__":
    main()
