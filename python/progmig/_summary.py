"""What a model is."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._native import _Told
    from ._report import Verdict


@dataclass(frozen=True)
class Port:
    """A tensor. `dtype` is spelled as in numpy, and is None for what is no tensor. -1 is a size left free."""

    name: str
    dtype: str | None
    shape: list[int]


@dataclass(frozen=True)
class Operation:
    """An op with its tensors. `depth` counts the loops and branches around it."""

    block: int
    op_index: int
    op_type: str
    depth: int
    inputs: list[Port]
    weights: list[Port]
    outputs: list[Port]


@dataclass(frozen=True)
class Summary:
    """What `inspect` found. It prints as the command does.

    `format` is "program-desc" or "json". `targets` has the verdict on each target. `ops` is empty unless asked for.
    """

    path: str
    format: str
    json_version: int | None
    producer: str
    inputs: list[Port]
    outputs: list[Port]
    weight_faults: list[str]
    blocks: int
    op_counts: dict[str, int]
    targets: dict[str, Verdict]
    ops: list[Operation] = field(repr=False)
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text.rstrip("\n")


def summary_of(told: _Told) -> Summary:
    described = _with_ports(json.loads(told["json"]), "inputs", "outputs")
    described["targets"] = {it["target"]: it["verdict"] for it in described["targets"]}
    described["ops"] = [Operation(**_with_ports(op, "inputs", "weights", "outputs")) for op in described.get("ops", ())]
    return Summary(**described, _text=told["text"])


def _with_ports(fields: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {**fields, **{key: [Port(**port) for port in fields[key]] for key in keys}}
