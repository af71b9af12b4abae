#!/usr/bin/env python3
"""Write tests/cases/json: the fewest models of the catalogue that prove every JSON op and attribute on Paddle 2.6.

    python3 tools/freeze_json_cases.py target/release/progmig

Models of one family are saved together as one case. Each case lists the targets on which it gave equal outputs.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, Iterator

from harness import referee
from harness.cases import Case
from harness.producers import Producer
from harness.scoring import Outcome, Trial, report, score_progmig
from pir_tables.lowering import read_schemas
from pir_tables.signatures import bare

ROOT = Path(__file__).resolve().parent.parent
FROZEN = ROOT / "tests/cases/json"
TARGETS = ("2.2", "2.3", "2.4", "2.5", "2.6", "3.0", "3.1", "3.2", "3.3")
# Models that take a path of their own through the lowering, or keep an attribute that others lose in it.
WANTED = re.compile(
    r"""while_(rotates|nested|writes_rows)|if_(else|writes_element)|array_(shorter_on_second_run|last_item|popped)
    |inplace_(keeps_copy|chain)|net_classifier|output_(is_input|is_weight|twice)|conv2d_bias|reshape_by_sizes
    |(get|set)item_(reversed|reversed_to_tensor|crossed|bool|int32|int64|float16|float64|inexact_float16)
    |batch_norm_large_epsilon|masked_fill_larger_mask|(full|full_like|assign_value)_(int64|float64|infinity)
    |scale_large_int64|pow_fraction_float64|promote_add_floats|(leaky_relu|softplus|logit)_options_float64|pad_float64
    |round_(ties_float64|decimals_1)|(not_)?equal_tiny|m..imum_non_finite|(hardshrink|angle|digamma)_edges
    |(heaviside|nextafter)_small_left|trace_falling_axes|grid_sample_(ties_reflection|3d_zeros)_False
    |cast_(edges|zeros)_to_float16|(get|set)item_by_backward_step|grown_and_(read|reversed)
    |var_op_too_few|call_counter|net_greedy_decoder|pyramid_pooling|windows|while_(asserts|overwrites)
    |(leaky_relu|softplus|logit|selu)_options_float32|dropout_downscale_in_infer|increment_op|empty_int32|expand_as_shape
    |(frame|overlap_add)_first_axis|mish_threshold|randperm_int32|repeat_columns|sigmoid_cross_entropy_ignoring""",
    re.VERBOSE,
)


def defaults() -> dict[tuple[str, str], Any]:
    """What Paddle 2.6 assumes for each JSON operand or attribute that it takes as an attribute."""
    schemas, found = read_schemas(ROOT / "tables/paddle/2.6.ops.tsv"), {}
    for line in (ROOT / "tables/pir/lowering.tsv").read_text().splitlines()[1:]:
        op, old_op, arguments, *_ = [*line.split("\t"), "", ""]
        for name, _, old in (word.partition("=") for word in arguments.split() if old_op in schemas):
            default = schemas[old_op].attributes.get(bare(old), "").partition("=")[2]
            if default:
                found[op, name] = json.loads(default)
    return found


def plain(attribute: Any) -> Any:
    data = attribute.get("D")
    if attribute["#"] == "0.a_array":
        return [plain(item) for item in data]
    return float(f"{data:.6g}") if isinstance(data, float) else data


def settings(holder: Any, operands: dict[str, list[str]], constants: dict[int, Any]) -> Iterator[tuple[str, str, Any]]:
    """The op, name and value of every attribute and constant operand."""
    for op in (op for region in holder.get("regions", []) for block in region["blocks"] for op in block["ops"]):
        if op["#"] != "p":
            kind, given = op["#"][2:], {attribute["N"]: plain(attribute["AT"]) for attribute in op["A"]}
            if kind in ("full", "full_int_array"):
                constants[op["O"][0]["%"]] = given["value"]
            ids = zip(operands.get(kind, []), (operand["%"] for operand in op["I"]))
            given.update({name: constants[value] for name, value in ids if value in constants})
            yield from ((kind.rstrip("_"), name, value) for name, value in given.items())
            yield from settings(op, operands, constants)


def choose(cases: list[Case]) -> list[Case]:
    """Greedily, by what each shows for its size: ops, and attributes away from their defaults."""
    rows = ([*line.split("\t"), ""] for line in (ROOT / "tables/pir/signatures.tsv").read_text().splitlines()[1:])
    operands, assumed = {row[0]: [bare(word) for word in row[2].split()] for row in rows}, defaults()

    def shown_by(case: Case) -> set[object]:
        found = settings(json.loads(case.program.read_text())["program"], operands, {})
        changed = {(op, name) for op, name, value in found if assumed.get((op, name), value) != value}
        return {*changed, *(op.rstrip("_") for op in case.facts["ops"])}

    shows = {case: shown_by(case) for case in cases}
    size = {case: sum(path.stat().st_size for path in case.folder.iterdir()) for case in cases}
    chosen = [case for case in cases if WANTED.fullmatch(case.name)]
    missing = set().union(*shows.values()).difference(*(shows[case] for case in chosen))
    while missing:
        chosen.append(max(cases, key=lambda case: len(shows[case] & missing) / size[case]))
        missing -= shows[chosen[-1]]
    return sorted(chosen)


def equal_on(binary: Path, cases: list[Case], target: str) -> set[Case]:
    verdicts = score_progmig(binary, cases, Trial(target))
    return {case for case, verdict in verdicts.items() if verdict.outcome is Outcome.EQUAL}


def save(producer: Producer, bundles: dict[str, list[str]]) -> list[Case]:
    jobs = [["+".join(models), str(FROZEN / name)] for name, models in bundles.items()]
    for (name, folder), error in zip(jobs, referee.run_jobs(producer.release, "harness.export", jobs, pir=True)):
        if error:
            sys.exit(f"{folder} ({name}): {error}")
    return [Case(FROZEN / name) for name in bundles]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    binary, newest = parser.parse_args().binary, Producer("3.3.1-json")
    chosen = choose(sorted(equal_on(binary, newest.export()[0], "2.6")))
    on_legacy, groups, bundles = equal_on(binary, chosen, "2.4"), newest.groups(), defaultdict(list)
    for case in chosen:
        bundles[groups[case.name] + ("" if case in on_legacy else "_newer")].append(case.name)
    shutil.rmtree(FROZEN, ignore_errors=True)
    ties = [
        "round_ties_float64",
        "equal_tiny",
        "maximum_non_finite",
        "hardshrink_edges",
        "hardshrink_options_float32",
        "nearest_by_fractions",
        "grid_sample_3d_zeros_True",
    ]
    cases = save(newest, bundles) + save(
        Producer("3.0.0-json"), {"from_3_0": [*ties, "max_pool2d", "repeat_interleave"]}
    )

    proven: dict[Case, list[str]] = defaultdict(list)
    wrong = 0
    for target in TARGETS:
        verdicts = score_progmig(binary, cases, Trial(target))
        report(target, verdicts)
        for case, verdict in verdicts.items():
            proven[case] += [target] * (verdict.outcome is Outcome.EQUAL)
            wrong += verdict.outcome is Outcome.WRONG
    for case in cases:
        (case.folder / "case.json").write_text(json.dumps({**case.facts, "proven": proven[case]}) + "\n")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
