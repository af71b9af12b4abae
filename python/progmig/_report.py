"""What a check or a migration found."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing import Literal

    from ._native import _Told

    Verdict = Literal["compatible", "needs-migration", "blocked"]

_BEST_FIRST = ("compatible", "needs-migration", "blocked")


@dataclass(frozen=True)
class Place:
    """An op in the file that was read: its block, its position there, its type, and a variable that it writes."""

    block: int
    op_index: int
    op_type: str
    writes: str | None


@dataclass(frozen=True)
class Finding:
    """One difference between a model and a target.

    `severity` is "blocking", "repaired", "allowed", "note" or "info". `place` is None for a finding about the whole
    file. `progmig explain RULE` gives the reasons for a rule.
    """

    rule: str
    severity: str
    message: str
    place: Place | None
    path: str
    target: str


@dataclass(frozen=True)
class Result:
    """One model on one target.

    For a blocked model, `nearest_target` is the closest one that takes it, and each item of `lifted_by` holds keywords
    with which this target does. `verification` is what `verify=True` found, as `--format json` has it.
    """

    path: str
    target: str
    producer: str
    verdict: Verdict
    findings: list[Finding]
    nearest_target: str | None
    lifted_by: list[dict[str, Any]]
    verification: dict[str, Any] | None


@dataclass(frozen=True)
class Report:
    """What `check` or `migrate` found. It prints as the command does, and is true if that would exit with 0.

    `results` has one item for each model and target. `notes` tell of a folder that was written, such as the links that
    were left out. `program` is the migrated program, if there is one and it was not written.
    """

    results: list[Result]
    passed: bool
    notes: list[str]
    program: bytes | None = field(repr=False)
    _text: str = field(repr=False)

    @property
    def verdict(self) -> Verdict:
        """The worst of the results: "compatible", "needs-migration" or "blocked". It is that of the input."""
        return max((result.verdict for result in self.results), key=_BEST_FIRST.index)

    @property
    def findings(self) -> list[Finding]:
        """Those of all results, with the most serious of each result first."""
        return [finding for result in self.results for finding in result.findings]

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self._text.rstrip("\n")


class Refused(RuntimeError):
    """The model cannot be made to give the same outputs on its target, so nothing was written."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    @property
    def findings(self) -> list[Finding]:
        """All that was found. The obstacles have the severity "blocking"."""
        return self.report.findings

    def __str__(self) -> str:
        return str(self.report)


def report_of(told: _Told) -> Report:
    models = json.loads(told["json"])["models"]
    results = [_result(model["path"], judged) for model in models for judged in model["targets"]]
    return Report(results, told["passed"], told["notes"], told["program"], told["text"])


def _result(path: str, judged: dict[str, Any]) -> Result:
    target = judged["target"]
    findings = [
        Finding(it["rule"], it["severity"], it["message"], it["place"] and Place(**it["place"]), path, target)
        for it in judged["findings"]
    ]
    return Result(
        path=path,
        target=target,
        producer=judged["producer"],
        verdict=judged["verdict"],
        findings=findings,
        nearest_target=judged["nearest_target"],
        lifted_by=[_as_keywords(edits) for edits in judged["lifted_by"]],
        verification=judged.get("verification"),
    )


def _as_keywords(edits: dict[str, Any]) -> dict[str, Any]:
    keywords = {
        "shape": dict(edits["shapes"]),
        "start_at": edits["start_at"],
        "stop_at": edits["stop_at"],
        "rename": dict(edits["renames"]),
    }
    return {keyword: value for keyword, value in keywords.items() if value}
