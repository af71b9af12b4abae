"""Inside the runtime of a deployment tool: print its ops as JSON, each with the builds that have it."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TABLES = Path(__file__).resolve().parents[2] / "tables"
# Lite lists these for ARM, and `opt` finds no kernel of them unless the package has one.
LISTED_IN_VAIN = {"atan2", "bitwise_or", "bitwise_xor", "bmm"}
# The mappers of Paddle2ONNX 2 that get most uses wrong.
UNSOUND_MAPPERS = {"index_put", "masked_select", "multinomial", "put_along_axis", "repeat_interleave"}
# The ProgramDesc op of each JSON op whose row names none. Tensor arrays are mapped only outside loops, and left out.
LOWERED_BY_CODE = {
    "full": "fill_constant",
    "full_like": "fill_any_like",
    **{op: op for op in ("assign", "assign_value", "cast", "print", "shape", "share_data")},
}


def lite() -> dict[str, str]:
    """Lite lists ops for x86 that the package has no kernel of, so those count only with a kernel."""

    def ask(call: str) -> str:
        script = f"from paddlelite.lite import Opt; opt = Opt(); {call}"
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
        return done.stdout + done.stderr

    def listed(place: str) -> set[str]:
        text = ask(f"opt.set_valid_places('{place}'); opt.print_supported_ops()")
        return set(re.findall(r"^\s*([a-z]\w+)\s+Y", text, re.MULTILINE))

    kernels = ask("opt.display_kernels_info()")
    built = set(re.findall(r"^ - (\w+)$", kernels, re.MULTILINE))
    builds = {"x86": listed("x86") & built, "arm": listed("arm") - (LISTED_IN_VAIN - built)}
    return {op: " ".join(name for name, ops in builds.items() if op in ops) for op in builds["x86"] | builds["arm"]}


def field(number: int, body: bytes) -> bytes:
    """A protobuf field of under 128 bytes."""
    return bytes([number << 3 | 2, len(body)]) + body


def openvino() -> dict[str, str]:
    """OpenVINO has no list, but it says "No creator found" of a program that holds nothing but an unknown op."""
    from openvino import Core

    rows = (line.split("\t") for table in TABLES.glob("paddle/*.ops.tsv") for line in table.read_text().splitlines())
    core, found = Core(), {}
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "model.pdmodel")
        for op in sorted({row[0] for row in rows if row[0][0] != "#" and row[1:2] != ["-"]}):
            program.write_bytes(field(1, b"\x08\x00\x10\x00" + field(4, field(3, op.encode()))))
            try:
                core.read_model(str(program))
            except RuntimeError as error:
                if "No creator found" in str(error):
                    continue
            found[op] = "x86"
    return found


def paddle2onnx() -> dict[str, str]:
    from paddle2onnx import paddle2onnx_cpp2py_export as core

    # The exporter handles these itself, so they have no mapper to list.
    structural = ["feed", "fetch", "while", "conditional_block", "select_input"]
    if not hasattr(core, "get_all_supported_operators_pir"):
        return dict.fromkeys([*core.get_all_supported_operators(), *structural], "x86")
    # From version 2 a mapper has the name of the JSON op, or that of its counterpart.
    mappers = set(core.get_all_supported_operators_pir()) - UNSOUND_MAPPERS
    rows = [line.split("\t") for line in (TABLES / "pir/lowering.tsv").read_text().splitlines() if line[0] != "#"]
    counterparts = {**{row[0]: row[1] for row in rows if row[1:] and row[1]}, **LOWERED_BY_CODE}
    mapped = [
        op for json_op, op in counterparts.items() if op in mappers or json_op in mappers - set(counterparts.values())
    ]
    return dict.fromkeys([*mapped, *structural], "x86")


if __name__ == "__main__":
    print(json.dumps({"lite": lite, "openvino": openvino, "paddle2onnx": paddle2onnx}[sys.argv[1]]()))
