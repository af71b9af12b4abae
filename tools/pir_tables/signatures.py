"""What each Paddle 3 release accepts in a JSON program, as rows of tables/pir/signatures.tsv."""

from __future__ import annotations

import json
import re
import subprocess
from dataclasses import dataclass
from typing import Iterator

import runtime

RELEASES = ("3.0", "3.1", "3.2", "3.3")
BETA = "3.0.0b2"
"""Writes version 1 of the format, as 3.0 does, with other forms of a few ops."""
HEADER = "# op\treleases\toperands\tattributes\tresults\tCPU kernels"
ATTRIBUTE_TYPES = {
    "Bool": "bool", "Int32": "i32", "Int64": "i64", "Float": "f32", "Double": "f64", "Str": "str", "Array": "array",
    "IntArray": "intarray", "Scalar": "scalar", "DataType": "dtype", "Place": "place",
}  # fmt: skip


@dataclass(frozen=True)
class Signature:
    operands: tuple[str, ...]
    """`*` marks a list and `?` an operand that may be absent."""
    attributes: tuple[str, ...]
    """`name:type`, where `[]` marks a list."""
    results: tuple[str, ...]
    """`=n` marks a result that overwrites operand n."""
    dtypes: tuple[str, ...]


def bare(word: str) -> str:
    """The name in a word of a table."""
    return re.split(r"[*?:=@]", word)[0]


def attribute_type(cpp_name: str) -> str:
    *outer, inner = re.findall(r"(\w+)Attribute", cpp_name)
    return ATTRIBUTE_TYPES[inner] + "[]" * len(outer)


def signature_of(facts: list[list[str]], dtypes: list[str]) -> Signature:
    def told(kind: str) -> list[list[str]]:
        return [fact[1:] for fact in facts if fact[0] == kind]

    operands = [name for name, *_ in told("operand")]
    overwritten = {result: f"={operands.index(name)}" for result, name in told("overwrites") if name in operands}
    return Signature(
        tuple(name + "*" * ("Vector" in kind) + optional for name, kind, optional in told("operand")),
        tuple(f"{name}:{attribute_type(kind)}" for name, kind in told("attribute")),
        tuple(name + "*" * ("Vector" in kind) + overwritten.get(name, "") for name, kind in told("result")),
        tuple(dtypes),
    )


@dataclass(frozen=True)
class Release:
    name: str
    ops: dict[str, Signature]
    old_names: list[list[str]]


def probe(name: str) -> Release:
    release = runtime.find(name)
    command = release.command("-m", "pir_tables.probe")
    output = subprocess.run(command, env=release.environment(), check=True, stdout=subprocess.PIPE, text=True).stdout
    told = json.loads(output.splitlines()[-1])
    ops = {op: signature_of(entry["facts"], entry["dtypes"]) for op, entry in told["ops"].items()}
    return Release(name, ops, told["old_names"])


def departures(beta: Release, release: Release) -> Release:
    """The forms that the beta gives otherwise than its release."""

    def parts(form: Signature) -> list[object]:
        return [len(form.operands), form.attributes, len(form.results)]

    ops = {op: form for op, form in beta.ops.items() if op in release.ops and all(form.operands)}
    return Release("beta", {op: form for op, form in ops.items() if parts(form) != parts(release.ops[op])}, [])


def rows(releases: list[Release]) -> Iterator[str]:
    """One row for each form of each op, with the releases that have that form."""
    for op in sorted({op for release in releases for op in release.ops}):
        forms: dict[Signature, list[str]] = {}
        for release in releases:
            if op in release.ops:
                forms.setdefault(release.ops[op], []).append(release.name)
        for form, names in forms.items():
            columns = (names, form.operands, form.attributes, form.results, form.dtypes)
            yield "\t".join([op, *map(" ".join, columns)]).rstrip("\t")
