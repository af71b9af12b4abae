"""Joins JSON signatures to ProgramDesc schemas, as rows of tables/pir/lowering.tsv."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Iterable

from pir_tables.exceptions import BY_CODE, COUNTERPARTS, RENAMED
from pir_tables.signatures import Release, bare

HEADER = "# op\tProgramDesc op\toperands and attributes\tresults\tother outputs\tother attributes"
HINTS = {"use_mkldnn", "use_onednn", "mkldnn_data_type", "onednn_data_type", "use_quantizer", "use_cudnn"}


@dataclass(frozen=True)
class Schema:
    """The words of one row of tables/paddle/*.ops.tsv, by name."""

    inputs: dict[str, str]
    outputs: dict[str, str]
    attributes: dict[str, str]


def read_schemas(table: Path) -> dict[str, Schema]:
    schemas = {}
    for line in table.read_text().splitlines()[1:]:
        columns = [*line.split("\t"), "", "", ""]
        schemas[columns[0]] = Schema(*({bare(word): word for word in column.split()} for column in columns[1:4]))
    return schemas


class Joiner:
    def __init__(self, releases: list[Release], tables: Path) -> None:
        self.releases = releases
        self.last_2x = read_schemas(tables / "2.6.ops.tsv")
        self.schemas = {**self.last_2x, **read_schemas(tables / f"{releases[-1].name}.ops.tsv")}
        self.old_names = releases[-1].old_names

    def told(self, *prefix: str) -> list[list[str]]:
        return [fact[len(prefix) :] for fact in self.old_names if tuple(fact[: len(prefix)]) == prefix]

    def counterpart(self, op: str) -> str:
        """Of several old ops that became this one, the latest, which is the one with a `2` in its name."""
        if op in COUNTERPARTS:
            return COUNTERPARTS[op]
        candidates = [old for old, new in self.told("op") if new.rstrip("_") == op and old in self.schemas] or [op]
        return max(candidates, key=lambda old: (old.endswith("2"), old))

    def match(self, old_op: str, name: str, among: Iterable[str]) -> str | None:
        wanted = [*(old for (old,) in self.told("argument", old_op, name)), name]
        exact = (old for old in wanted if old in among)
        loose = (old for old in among if old.replace("_", "").lower() == name.replace("_", "").lower())
        return next(exact, None) or next(loose, None)

    def argument(self, old_op: str, name: str, is_operand: bool) -> str | None:
        """A slot, or an attribute with the slots that can stand in for it."""
        schema = self.schemas[old_op]
        slot, attribute = (self.match(old_op, name, among) for among in (schema.inputs, schema.attributes))
        slots = [slot for (slot,) in self.told("slot", old_op, name) if slot in schema.inputs] if is_operand else []
        if is_operand and slot and not slots:
            return slot
        if not attribute:
            return None
        typed = schema.attributes[attribute].partition("=")[0]
        return "|".join([typed, *(schema.inputs[slot].rstrip("?") for slot in slots)])

    def row(self, op: str) -> str:
        if op in BY_CODE:
            return op
        forms = [release.ops[name] for release in self.releases for name in (op, op + "_") if name in release.ops]
        old_op, renamed = self.counterpart(op), RENAMED.get(op, {})
        if old_op not in self.schemas:
            raise ValueError(f"{op} has no counterpart")
        schema = self.schemas[old_op]
        operands = {bare(word): True for form in forms for word in form.operands}
        attributes = {bare(word): False for form in forms for word in form.attributes if not word.endswith(":place")}
        arguments = {
            name: renamed.get(name) or self.argument(old_op, name, is_operand)
            for name, is_operand in {**operands, **attributes}.items()
        }
        result_names = dict.fromkeys(bare(word) for form in forms for word in form.results)
        results = {name: renamed.get(f">{name}") or self.match(old_op, name, schema.outputs) for name in result_names}
        unmatched = [name for name, old in (*arguments.items(), *results.items()) if not old]
        if unmatched:
            raise ValueError(f"{op}: {old_op} has nothing for {', '.join(unmatched)}")

        taken = {bare(old) for old in arguments.values() if old}
        lasting = self.last_2x.get(old_op, schema).attributes.keys() - HINTS - taken
        columns = (
            [f"{name}={old}" for name, old in arguments.items()],
            [f"{name}={old}" for name, old in results.items()],
            [slot for slot, word in schema.outputs.items() if slot not in results.values() and "?" not in word],
            [word.replace("@", "") for name, word in schema.attributes.items() if name in lasting and "=" in word],
        )
        return "\t".join([op, old_op, *map(" ".join, columns)]).rstrip("\t")
