"""Migrate cases with a progmig binary, or with Paddle's converter, and judge the results on a real runtime."""

from __future__ import annotations

import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Mapping, Sequence

import runtime
from harness import referee
from harness.cases import Case

RUN_AS = {
    "executor": "Executor",
    "default": "Predictor with no settings",
    "predictor": "Predictor with oneDNN off",
    "new_ir": "Predictor as PaddleX sets it",
    "jit_load": "`jit.load`",
    "tool": "Converted by the tool",
    "default_opset": "Converted at the default opset",
}
ENGINES = list(RUN_AS)


class Outcome(Enum):
    EQUAL = "equal"
    REFUSED = "refused"
    MISSED = "missed"  # refused, though the case is proven for the target
    WRONG = "wrong"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    cause: str = ""


@dataclass(frozen=True)
class Trial:
    """Where migrated programs are to run."""

    target: str
    engine: str = "executor"
    run_on: str | None = None
    processes: int = 1

    def judge(self, programs: Mapping[Case, Path]) -> dict[Case, Verdict]:
        problems = referee.judge(runtime.find(self.run_on or self.target), self.engine, programs, self.processes)
        return {case: Verdict(Outcome.WRONG if found else Outcome.EQUAL, found) for case, found in problems.items()}


def score_progmig(binary: Path, cases: Sequence[Case], trial: Trial) -> dict[Case, Verdict]:
    verdicts, written = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for number, case in enumerate(cases):
            stays_json = case.program.suffix == ".json" and trial.target.startswith(("3.", "paddle2onnx-2"))
            output = Path(scratch, f"{number}.json" if stays_json else f"{number}.pdmodel")
            verdict = _migrate(binary, case, trial.target, output)
            if verdict:
                verdicts[case] = verdict
            else:
                written[case] = output
        return {**verdicts, **trial.judge(written)}


def _migrate(binary: Path, case: Case, target: str, output: Path) -> Verdict | None:
    """The verdict, unless it is for the runtime to give."""
    command = [str(binary), "--to", target, str(case.program), "-o", str(output)]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    said = " ".join((done.stdout + done.stderr).split())
    if (done.returncode, output.exists()) == (0, True):
        return Verdict(Outcome.WRONG, "must be refused") if target in case.facts.get("must_refuse", []) else None
    if (done.returncode, output.exists()) != (1, False):
        return Verdict(Outcome.WRONG, f"exit {done.returncode}, output written: {output.exists()}: {said}")
    unnamed = [word for word in case.facts.get("refusal_names", {}).get(target, []) if word not in said]
    if unnamed:
        return Verdict(Outcome.WRONG, f"the refusal does not name {unnamed}")
    outcome = Outcome.MISSED if target in case.facts.get("proven", []) else Outcome.REFUSED
    return Verdict(outcome, said.replace(str(case.program), case.program.name))


def score_paddle_converter(converter: runtime.Runtime, cases: Sequence[Case], trial: Trial) -> dict[Case, Verdict]:
    with tempfile.TemporaryDirectory() as scratch:
        outputs = {case: Path(scratch, f"{number}.pdmodel") for number, case in enumerate(cases)}
        jobs = [[str(case.program), str(output)] for case, output in outputs.items()]
        errors = dict(zip(cases, referee.run_jobs(converter, "harness.peer", jobs, pir=False)))
        refused = {case: Verdict(Outcome.REFUSED, error) for case, error in errors.items() if error}
        return {**refused, **trial.judge({case: outputs[case] for case in cases if case not in refused})}


def tally(verdicts: Mapping[Case, Verdict]) -> Counter[Outcome]:
    return Counter(verdict.outcome for verdict in verdicts.values())


def report(title: str, verdicts: Mapping[Case, Verdict], width: int = 220) -> None:
    """Print every case that is not equal, worst last, and then the counts."""
    for outcome in (Outcome.REFUSED, Outcome.MISSED, Outcome.WRONG):
        for case, verdict in sorted(verdicts.items()):
            if verdict.outcome is outcome:
                print(f"{outcome.value:8}{case.name}: {verdict.cause[:width]}")
    counts = tally(verdicts)
    summary = ", ".join(f"{counts[outcome]} {outcome.value}" for outcome in Outcome if counts[outcome])
    print(f"{title}: {len(verdicts)} cases, {summary}", flush=True)
