#!/usr/bin/env python3
"""Write tables/devices/TOOL.tsv: the ops of a deployment tool, and the attributes that it cannot do without.

    PYTHONPATH=tools python3 -m dump.device_table lite-2.13

Paddle gives an absent attribute its default, and the tools often do not. To find where, this takes a small model of
each op from the sweep's catalogue, gives it every attribute that Paddle 2.4 has a default for, and runs it on the
tool with one removed at a time. It takes a few minutes. The two columns of dtypes come from the sweep, and are
kept as they are.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Dict, List, NamedTuple

import runtime
from harness import referee
from harness.cases import Case
from harness.producers import Producer

TABLES = Path(__file__).resolve().parents[2] / "tables"
HEADER = (
    "# op\tbuilds\tattributes that must be present, or ? where no model of the op ran\t"
    "dtypes with a sound kernel, where not those of Paddle 2.4\tfloat64: exact, fails, or else computed in float32"
)
EXAMPLES_PER_OP = 4
EXTRA_TYPES = {bool: "boolean", int: "int", float: "float", str: "string"}

Defaults = Dict[str, List[List[Any]]]


class Variant(NamedTuple):
    case: Case
    with_extras: bool
    op: str
    removed: str = ""


def defaults_of_2_4(with_extras: bool) -> Defaults:
    defaults: Defaults = {}
    for line in (TABLES / "paddle/2.4.ops.tsv").read_text().splitlines()[1:]:
        op, _, _, declared, extras, *_ = line.split("\t") + [""] * 4
        for word in declared.split() + (extras.split() if with_extras else []):
            declaration, _, text = word.partition("=")
            name, _, attr_type = declaration.rstrip("@").partition(":")
            value = json.loads(text) if text else None
            attr_type = attr_type or EXTRA_TYPES.get(type(value), "")
            if attr_type and value is not None:
                defaults.setdefault(op, []).append([name, attr_type, value])
    return defaults


DEFAULTS = {with_extras: defaults_of_2_4(with_extras) for with_extras in (False, True)}


def problems(tool: runtime.Runtime, variants: list[Variant]) -> dict[Variant, str]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{number}.pdmodel" for number in range(len(variants))]
        edits = []
        for (case, with_extras, op, removed), path in zip(variants, paths):
            additions = {kind: DEFAULTS[with_extras].get(kind, []) for kind in case.facts["ops"]}
            edits.append([str(case.program), path, additions, op, removed])
        for error in filter(None, referee.run_jobs(runtime.find("2.6"), "device_tables.variants", edits, pir=False)):
            sys.exit(error)
        runs = [["executor", str(variant.case.folder), path] for variant, path in zip(variants, paths)]
        return dict(zip(variants, referee.run_jobs(tool, "harness.devices", runs, pir=False)))


def needed_attributes(tool: runtime.Runtime, ops: set[str]) -> dict[str, list[str]]:
    """For each op of which some model runs equal, the attributes without which it does not."""
    cases = [case for case in Producer("2.6.2").export()[0] if set(case.facts["ops"]) <= ops]
    cases.sort(key=lambda case: (len(case.facts["ops"]), len(case.name)))
    examples = {op: [case for case in cases if op in case.facts["ops"]] for op in ops & DEFAULTS[False].keys()}
    sound: dict[str, Variant] = {}
    for rank in range(EXAMPLES_PER_OP):
        for with_extras in (False, True):
            waiting = [op for op in sorted(examples) if op not in sound and rank < len(examples[op])]
            tried = problems(tool, [Variant(examples[op][rank], with_extras, op) for op in waiting])
            sound.update({variant.op: variant for variant, problem in tried.items() if not problem})
    removals = [it._replace(removed=row[0]) for it in sound.values() for row in DEFAULTS[it.with_extras][it.op]]
    failing = [variant for variant, problem in problems(tool, removals).items() if problem]
    return {op: sorted(variant.removed for variant in failing if variant.op == op) for op in sound}


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    tool = runtime.find(sys.argv[1])
    command = tool.command("-m", "device_tables.ops", tool.name.partition("-")[0])
    listing = subprocess.run(command, env=tool.environment(), stdout=subprocess.PIPE, text=True, check=True).stdout
    builds = json.loads(listing.splitlines()[-1])
    needed = needed_attributes(tool, {op for op in builds if "x86" in builds[op]})
    table = TABLES / f"devices/{tool.name}.tsv"
    earlier = [line.split("\t") for line in table.read_text().splitlines()] if table.exists() else []
    lines, dtypes = [HEADER], {op: rest[2:] for op, *rest in earlier}
    for op in sorted(builds):
        attributes = needed.get(op, ["?"] if op in DEFAULTS[False] else [])
        lines.append("\t".join([op, builds[op], " ".join(attributes), *dtypes.get(op, [])]).rstrip())
    table.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
