"""Inside Paddle 2.6: write a program again with attributes added and removed.

A job is [program, output, additions, op, attribute]. `additions` maps each op type to [name, type, value] rows, which
are added where they are absent. Then `attribute` is removed from the ops of type `op`.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from paddle.base.proto import framework_pb2

from harness import batch

FIELDS = {"int": "i", "long": "l", "float": "f", "string": "s", "boolean": "b", "booleans": "bools"}


def write(job: list[Any]) -> str:
    source, output, additions, kind, removed = job
    program = framework_pb2.ProgramDesc.FromString(Path(source).read_bytes())
    for op in (op for block in program.blocks for op in block.ops):
        present = {attr.name for attr in op.attrs}
        for name, attr_type, value in (row for row in additions.get(op.type, []) if row[0] not in present):
            attr_field = FIELDS.get(attr_type, attr_type)
            op.attrs.add(name=name, type=getattr(framework_pb2, attr_type.upper()), **{attr_field: value})
        for attr in [attr for attr in op.attrs if (op.type, attr.name) == (kind, removed)]:
            op.attrs.remove(attr)
    Path(output).write_bytes(program.SerializeToString())
    return ""


if __name__ == "__main__":
    batch.serve(write)
