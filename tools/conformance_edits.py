#!/usr/bin/env python3
"""Edit cases with a progmig binary, and hold the results against the untouched models on real runtimes.

    python3 tools/conformance_edits.py target/release/progmig fixed --targets 2.6 paddle2onnx-1.3
    python3 tools/conformance_edits.py target/release/progmig cut --targets 2.6 3.3 --engine default
    python3 tools/conformance_edits.py target/release/progmig json --targets 3.3

`fixed` gives each input the shape that it has in the first input set. `cut` stops at two tensors from the middle and
starts at one, under new names, and takes their values from the release that exported the model. `json` writes each
.pdmodel as JSON. Fails when a result is wrong.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping

import runtime
from harness import referee
from harness.cases import Case, find_cases
from harness.scoring import Outcome, Trial, Verdict, report, tally

FROZEN_CASES = Path(__file__).resolve().parent.parent / "tests/cases/edits"

Arrays = Mapping[str, bytes]
"""The contents of `.npy` files, by name."""


@dataclass(frozen=True)
class Edit:
    """Flags for a case, and the input sets and outputs of the model that they make."""

    name: str
    source: Case
    flags: list[str]
    runs: list[tuple[Arrays, Arrays]]


def read_arrays(file: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(file) as archive:
        return {name[: -len(".npy")]: archive.read(name) for name in archive.namelist()}


def write_arrays(file: Path, arrays: Arrays) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in arrays.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), data)


def first_run(case: Case) -> tuple[dict[str, bytes], dict[str, bytes]]:
    return read_arrays(case.folder / "inputs.npz"), read_arrays(case.folder / "expected.npz")


def fixed(case: Case) -> Iterator[Edit]:
    inputs, outputs = first_run(case)
    headers = {name: data.partition(b"\n")[0].partition(b"'shape'")[2].decode() for name, data in inputs.items()}
    flags = [f"--shape={name}={','.join(re.findall('[0-9]+', header))}" for name, header in headers.items()]
    yield Edit(case.name, case, flags, [(inputs, outputs)])


def as_json(case: Case) -> Iterator[Edit]:
    if case.program.suffix == ".pdmodel":
        runs: list[tuple[Arrays, Arrays]] = [(read_arrays(a), read_arrays(b)) for a, b in case.input_sets()]
        yield Edit(case.name, case, ["--as=json"], runs)


def middle_tensors(binary: Path, case: Case) -> list[tuple[str, int]]:
    """Two floats that lie between the inputs and the outputs, and that no op overwrites."""
    listed = subprocess.check_output([binary, "inspect", "--ops", "--format=json", case.program])
    ops: list[dict[str, Any]] = json.loads(listed)["ops"]
    written = [port["name"] for op in ops for port in op["outputs"]]
    in_place = [op for op in ops if op["op_type"].endswith("_") and op["op_type"] != "batch_norm_"]
    overwritten = {port["name"] for op in in_place for port in op["inputs"]}
    fed: set[str] = set()
    needed: set[str] = set()
    found = []
    for op in reversed(ops):
        if op["op_type"] == "fetch" or op["depth"] or any(port["name"] in needed for port in op["outputs"]):
            needed.update(port["name"] for port in op["inputs"])
    for op in ops:
        if op["op_type"] in ("feed", "data") or any(port["name"] in fed for port in op["inputs"]):
            fed.update(port["name"] for port in op["outputs"])
            port = (op["outputs"] or [{}])[0]
            is_plain = port.get("dtype") == "float32" and op["inputs"] and not op["depth"]
            if is_plain and port["name"] in needed - overwritten and written.count(port["name"]) == 1:
                found.append((port["name"], op["op_index"]))
    return [found[len(found) // 3], found[2 * len(found) // 3]] if len(found) >= 3 else []


def cuts(binary: Path, cases: list[Case], scratch: Path) -> Iterator[Edit]:
    tensors = {case: found for case in cases for found in [middle_tensors(binary, case)] if found}
    files = {case: scratch / f"middle_{number}.npz" for number, case in enumerate(tensors)}
    origins = {case: (case.facts["producer"].partition("-")[0], case.program.suffix == ".json") for case in tensors}
    for release, is_json in sorted(set(origins.values())):
        group = [case for case, origin in origins.items() if origin == (release, is_json)]
        jobs = [[str(case.folder), tensors[case], str(files[case])] for case in group]
        for case, error in zip(group, referee.run_jobs(runtime.find(release), "harness.intermediates", jobs, is_json)):
            if error:
                raise SystemExit(f"{case.name}: the untouched model {error}")
            (early, _), (late, _) = tensors[case]
            (inputs, outputs), middle = first_run(case), read_arrays(files[case])
            head = [f"--stop-at={late},{early}", f"--rename={early}=early", f"--rename={late}=late"]
            yield Edit(f"{case.name}, head", case, head, [(inputs, {"0": middle["arr_1"], "1": middle["arr_0"]})])
            tail = [f"--start-at={late}", f"--rename={late}=late"]
            yield Edit(f"{case.name}, tail", case, tail, [({"late": middle["arr_1"], **inputs}, outputs)])


def migrate(binary: Path, edit: Edit, target: str, folder: Path) -> Verdict | None:
    """Make `folder` a case that holds the result. Returns the verdict, unless it is for the runtime to give."""
    folder.mkdir(parents=True)
    shutil.copy(edit.source.folder / "case.json", folder)
    is_json = target.startswith("3.") and (edit.source.program.suffix == ".json" or "--as=json" in edit.flags)
    output = folder / ("model.json" if is_json else "model.pdmodel")
    command = [str(binary), "--to", target, str(edit.source.program), "-o", str(output), *edit.flags]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        return Verdict(Outcome.REFUSED if done.returncode == 1 else Outcome.WRONG, " ".join(done.stderr.split()))
    if edit.source.weights.exists():
        Case(folder).weights.symlink_to(edit.source.weights)
    for number, (inputs, outputs) in enumerate(edit.runs):
        write_arrays(folder / f"inputs_{number}.npz", inputs)
        write_arrays(folder / f"expected_{number}.npz", outputs)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("edit", choices=["fixed", "cut", "json"])
    parser.add_argument("--targets", nargs="+", default=["3.3"], metavar="TARGET")
    parser.add_argument("--cases", nargs="+", type=Path, default=[FROZEN_CASES], metavar="FOLDER")
    parser.add_argument("--engine", choices=["executor", "predictor", "default"], default="executor")
    options = parser.parse_args()
    cases, failures = find_cases(options.cases), 0
    with tempfile.TemporaryDirectory() as scratch:
        if options.edit == "cut":
            edits = list(cuts(options.binary, cases, Path(scratch)))
        else:
            edits = [edit for case in cases for edit in {"fixed": fixed, "json": as_json}[options.edit](case)]
        if not edits:
            parser.error("no case takes this edit")
        for target in options.targets:
            made = {Case(Path(scratch, target, str(at), edit.name)): edit for at, edit in enumerate(edits)}
            early = {case: migrate(options.binary, edit, target, case.folder) for case, edit in made.items()}
            verdicts = Trial(target, options.engine).judge({it: it.program for it in made if not early[it]})
            verdicts.update({case: verdict for case, verdict in early.items() if verdict})
            report(target, verdicts)
            failures += tally(verdicts)[Outcome.WRONG]
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
