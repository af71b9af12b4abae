"""Inside a Paddle 3 release: print its op signatures, CPU kernels and ProgramDesc names as one line of JSON."""

from __future__ import annotations

import ctypes
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import paddle

PACKAGE = Path(paddle.__file__).parent
LIBRARY = PACKAGE / "base/libpaddle.so"
SIGNATURE_GETTER = re.compile(r" T (_ZN6paddle7dialect\d+(\w+?)Op9GetOpInfoB5cxx11Ev)")
NOT_FOR_DENSE_INFERENCE = re.compile(r"Grad|(Sp|Sr)_?$|Sparse")
# The headers include glog, which the wheels leave out.
GLOG = "#include <iostream>\n#define VLOG(level) while (false) std::clog\n"


def build_probe() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "glog").mkdir()
        Path(scratch, "glog/logging.h").write_text(GLOG)
        source, probe = Path(__file__).with_suffix(".cc"), f"{scratch}/probe.so"
        includes = [f"-I{PACKAGE}/include", f"-I{PACKAGE}/include/third_party", f"-idirafter{scratch}"]
        subprocess.run(["g++", "-std=c++17", "-shared", "-fPIC", *includes, source, "-o", probe], check=True)
        return ctypes.CDLL(probe, os.RTLD_LAZY)


def ask(function: Any, subject: Any) -> list[list[str]]:
    facts = []
    sink = ctypes.CFUNCTYPE(None, ctypes.c_char_p)(lambda fact: facts.append(fact.decode().split("\t")[:-1]))
    function(subject, sink)
    return facts


def cpu_dtypes(kernel_keys: list[str]) -> list[str]:
    """A key reads `(CPU, NCHW, float32)`."""
    keys = (key.strip("()").split(", ") for key in kernel_keys)
    return sorted({key[-1] for key in keys if key[0] == "CPU"})


def main() -> None:
    library, probe = ctypes.CDLL(str(LIBRARY), ctypes.RTLD_GLOBAL), build_probe()
    symbols = subprocess.run(["nm", "-D", LIBRARY], check=True, capture_output=True, text=True).stdout
    kernels = paddle.base.core._get_registered_phi_kernels("all")
    ops = {}
    for symbol, op_class in SIGNATURE_GETTER.findall(symbols):
        if not NOT_FOR_DENSE_INFERENCE.search(op_class):
            (_, name), (_, kernel), *facts = ask(probe.tell_signature, library[symbol])
            name = name.rstrip("_") + "_" * op_class.endswith("_")
            ops[name] = {"facts": facts, "dtypes": cpu_dtypes(kernels.get(kernel, []))}
    normalizer = library["_ZN6paddle10translator16OpNameNormalizer8instanceEv"]
    normalizer.restype = ctypes.c_void_p
    print(json.dumps({"ops": ops, "old_names": ask(probe.tell_old_names, ctypes.c_void_p(normalizer()))}))


if __name__ == "__main__":
    main()
