"""A program that grows by one statement at a time. A statement stays if it runs, with a small, finite result."""

from __future__ import annotations

import contextlib
import re
import zlib
from random import Random
from typing import Any

import numpy as np
import paddle

from corpora.composed.fields import Fields, Values
from corpora.composed.templates import TEMPLATES

SIZES = {"": {"N": 2, "T": 5}, "_b": {"N": 3, "T": 4}, "_c": {"N": 1, "T": 6}}
HEADER = (
    "import numpy as np\nimport paddle\nimport paddle as P\nimport paddle.nn.functional as F\nfrom paddle import nn\n"
)
SHAPES = ["N,4", "N,T", "N,T,4", "N,3,T,4", "N,3,4,6", "3,4", "T", "4", "2,3,4", "N,1", "N,T,1", "", "1"]
MOST_ELEMENTS, LARGEST_VALUE = 600, 2000


def sample(line: str, sizes: dict[str, int], random: Any) -> Any:
    """An array for the line `input NAME DTYPE [SHAPE]`."""
    dtype, shape = [*line.split()[2:], ""][:2]
    dims = [sizes.get(size) or int(size) for size in shape.split(",") if size]
    values = np.asarray(random.uniform(*((-3, 3) if dtype[0] == "f" else (-6, 7)), dims))
    return np.asarray(values > 0 if dtype == "bool" else values if dtype[0] == "f" else np.floor(values)).astype(dtype)


def input_sets(name: str, lines: list[str]) -> dict[str, dict[str, Any]]:
    """By the suffix of their files."""
    random = np.random.RandomState(zlib.crc32(name.encode()))
    inputs = [line for line in lines if line.startswith("input ")]
    return {key: {line.split()[1]: sample(line, sizes, random) for line in inputs} for key, sizes in SIZES.items()}


def indented(line: str) -> str:
    return "    " * (len(line) - len(line.lstrip(">"))) + line.lstrip(">")


class Draft:
    def __init__(self, name: str) -> None:
        self.random = draw = Random(name)
        self.dtypes = ["float32", "float32", "int32", "int64", "bool"] + ["float64"] * (draw.random() < 0.2)
        self.inputs = [f"input x0 float32 {draw.choice(SHAPES[:7])}"]
        self.inputs += [
            f"input x{i} {draw.choice(self.dtypes)} {draw.choice(SHAPES)}" for i in range(1, draw.randint(2, 3))
        ]
        if draw.random() < 0.25:
            self.inputs = [line.replace("N", "2").replace("T", "5") for line in self.inputs]
        # Each program uses only some families, so that one common fault does not hide the others.
        families = [TEMPLATES[it].strip().splitlines() for it in draw.sample(sorted(TEMPLATES), draw.randint(3, 6))]
        self.values: Values = {}
        self.counts: list[str] = []
        self.statements: list[tuple[str, str]] = []
        self.holder = paddle.nn.Layer()
        self.scopes = [self.scope(arrays) for arrays in input_sets(name, self.inputs).values()]
        for line in self.inputs:
            self.admit(line.split()[1])
        length = draw.randint(5, 25)
        for _ in range(length * 12):
            if len(self.statements) < length:
                names = list(self.values)
                self.attempt(draw.choice(draw.choice(families)), draw.choice(names + names[-2:] * len(names)))

    def scope(self, arrays: dict[str, Any]) -> dict[str, Any]:
        scope = {"self": self.holder, **{key: paddle.to_tensor(array) for key, array in arrays.items()}}
        scope["range"] = lambda count: [paddle.full_like(count, i) for i in range(int(count))]
        exec(HEADER, scope)
        return scope

    def admit(self, name: str) -> bool:
        arrays = [scope[name].numpy() for scope in self.scopes]
        if len({array.ndim for array in arrays}) > 1 or arrays[0].ndim > 5 or str(arrays[0].dtype) not in self.dtypes:
            return False
        if not all(
            0 < it.size <= MOST_ELEMENTS and np.all(np.abs(it.astype("float64")) < LARGEST_VALUE) for it in arrays
        ):
            return False
        self.values[name] = str(arrays[0].dtype), [array.shape for array in arrays]
        if all(it.dtype.kind == "i" and it.size == 1 and it.ndim < 2 and 0 < it.item() < 7 for it in arrays):
            self.counts.append(name)
        return True

    def attempt(self, template: str, operand: str) -> None:
        kinds, ranks, text = template.split(None, 2)
        fields = Fields(self.values, self.counts, self.dtypes, self.random, operand, f"v{len(self.statements)}")
        if fields.dtype_a[0] not in kinds or not int(ranks[0]) <= fields.rank <= int(ranks[2]):
            return
        code = "\n".join(map(indented, (text if "{o}" in text else "{o} = " + text).split(";"))).format_map(fields)
        with contextlib.suppress(Exception):  # most often, the operands do not fit the template
            for _, name, layer in (line.split(None, 2) for line in fields.layers):
                setattr(self.holder, name, eval(layer, self.scopes[0]))
            for scope in self.scopes:
                exec(code, scope)
            if self.admit(fields["o"]):
                self.statements.append((fields["o"], "\n".join([*fields.layers, code])))

    def is_read(self, name: str) -> bool:
        return any(re.search(rf"\b{name}\b", code) for other, code in self.statements if other != name)

    def lines(self) -> list[str]:
        body = "\n".join(code for _, code in self.statements).splitlines()
        outputs = [name for name, _ in self.statements if not self.is_read(name) or self.random.random() < 0.15]
        inputs = [line for line in self.inputs if self.is_read(line.split()[1])]
        return [*inputs, *body, f"return {', '.join(outputs)},"]
