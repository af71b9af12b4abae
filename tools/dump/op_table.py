"""Write what the running Paddle release accepts into tables/paddle/.

    python3 tools/runtime.py 2.4.2 tools/dump/op_table.py

docs/architecture.md describes the two files that this writes.
"""

from __future__ import annotations

import importlib
import json
import math
import re
import struct
from pathlib import Path
from typing import Any

import paddle

TABLES = Path(__file__).resolve().parents[2] / "tables" / "paddle"
# Every op has these, and none of them reaches a kernel.
BOOKKEEPING = {"op_role", "op_role_var", "op_namescope", "op_callstack", "op_device", "with_quant_attr"}
DTYPES = {
    "bool": "bool", "int8_t": "int8", "uint8_t": "uint8", "int16_t": "int16", "int": "int32", "int64_t": "int64",
    "float16": "float16", "bfloat16": "bfloat16", "float": "float32", "double": "float64",
    "complex<float>": "complex64", "complex64": "complex64", "complex<double>": "complex128",
    "complex128": "complex128", "RAW": "any",
}  # fmt: skip


def shortest_float32(value: float) -> float:
    """0.1 for the float32 that Python shows as 0.10000000149011612."""
    candidates = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next(
        (c for c in candidates if abs(c) < 3.4e38 and struct.unpack("f", struct.pack("f", c))[0] == value), value
    )


def plain(value: Any, is_float64: bool) -> Any:
    if isinstance(value, (list, tuple)):
        return [plain(item, is_float64) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value)
    return shortest_float32(value) if isinstance(value, float) and not is_float64 else value


def default_text(value: Any, is_float64: bool = False) -> str:
    """JSON without a space, since spaces separate the items of a column."""
    return "=" + json.dumps(plain(value, is_float64), separators=(",", ":")).replace(" ", "\\u0020")


def slots_text(slots: Any) -> str:
    return " ".join(slot.name + "*" * slot.duplicable + "?" * slot.dispensable for slot in slots)


def attributes_text(proto: Any, defaults: dict[str, Any], type_names: dict[int, str]) -> str:
    words = []
    for attr in sorted(proto.attrs, key=lambda attr: attr.name):
        if attr.name in BOOKKEEPING:
            continue
        kind = type_names[attr.type]
        word = f"{attr.name}:{kind}" + "@" * getattr(attr, "support_tensor", False)
        words.append(word + (default_text(defaults[attr.name], "float64" in kind) if attr.name in defaults else ""))
    return " ".join(words)


def kernel_dtypes(kernels: list[str], place: str) -> str:
    """Leaves out oneDNN kernels, which the user must turn on, and strided ones, which only dynamic mode runs."""
    found = set()
    for kernel in kernels:
        fields = dict(re.findall(r"(data_type|place|library_type)\[([^\]]*)\]", kernel))
        if (
            re.search(place, fields["place"], re.IGNORECASE)
            and fields["library_type"] != "MKLDNN"
            and "STRIDED" not in kernel
        ):
            found.add(DTYPES.get(fields["data_type"].split("::")[-1].split("(")[0]))
    return " ".join(sorted(dtype for dtype in found if dtype))


def kernels_by_op(core: Any, names: list[str]) -> dict[str, list[str]]:
    """A kernel that several ops share is listed under only one of them, such as `cast` under `transfer_dtype`."""
    kernels: dict[str, list[str]] = core._get_all_register_op_kernels()
    kernel_name = getattr(core, "_get_phi_kernel_name", str)
    shared: dict[str, list[str]] = {}
    for name, listed in kernels.items():
        shared.setdefault(kernel_name(name), []).extend(listed)
    for name in names:
        if not kernel_dtypes(kernels.get(name, []), "cpu") and kernel_name(name) != "deprecated":
            kernels[name] = kernels.get(name, []) + shared.get(kernel_name(name), [])
    return kernels


def main() -> None:
    release = paddle.__version__.rsplit(".", 1)[0]
    package = "paddle.fluid" if release < "2.6" else "paddle.base"
    core = importlib.import_module(f"{package}.core")
    messages = importlib.import_module(f"{package}.proto.framework_pb2")
    type_names = {
        value.number: value.name.lower() for value in messages.DESCRIPTOR.enum_types_by_name["AttrType"].values
    }
    protos = {proto.type: proto for proto in (messages.OpProto.FromString(bytes(b)) for b in core.get_all_op_protos())}
    kernels = kernels_by_op(core, list(protos))
    # Gradient ops have no proto. Before 2.4 only their kernels give them away.
    names = core.get_all_op_names() if release >= "2.4" else [*kernels, "while_grad", "conditional_block_grad"]
    gradients = {name for name in names if name.endswith("_grad") and name not in protos}

    rows = ["# op\tinputs\toutputs\tattributes\textra attributes\tCPU kernels\tGPU kernels"]
    for name in sorted({*protos, *gradients}):
        schema = ["-", "-", "-", "-"]
        if name in protos:
            proto = protos[name]
            extras = core.get_op_extra_attrs(name) if release >= "2.4" else {}
            schema = [
                slots_text(proto.inputs),
                slots_text(proto.outputs),
                attributes_text(proto, core.get_op_attrs_default_value(name.encode()), type_names),
                " ".join(key + default_text(value) for key, value in sorted(extras.items())),
            ]
        dtypes = [kernel_dtypes(kernels.get(name, []), place) for place in ("cpu", "gpu|cuda")]
        rows.append("\t".join([name, *schema, *dtypes]).rstrip("\t"))
    (TABLES / f"{release}.ops.tsv").write_text("\n".join(rows) + "\n")
    versions = sorted(core.get_op_version_map().items())
    (TABLES / f"{release}.versions.tsv").write_text("".join(f"{op}\t{v.version_id()}\n" for op, v in versions))


if __name__ == "__main__":
    main()
