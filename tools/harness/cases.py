"""A case: a folder holding a model, its input sets, and the outputs that its producer gave.

model.pdmodel or model.json    the program, with model.pdiparams if it has weights
inputs*.npz, expected*.npz     input sets by name; outputs under `0`, `1`... in fetch order
case.json                      `tolerance` (0 is bit-exact), `flips` (the share of an integer output that rounding may
                               push across a threshold), `proven` and `must_refuse` (lists of targets),
                               `refusal_names` (target -> words that the refusal must hold), `ops`
"""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Iterable


@dataclass(frozen=True, order=True)
class Case:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def program(self) -> Path:
        as_json = self.folder / "model.json"
        return as_json if as_json.exists() else self.folder / "model.pdmodel"

    @property
    def weights(self) -> Path:
        return self.folder / "model.pdiparams"

    @property
    @lru_cache(maxsize=None)  # noqa: B019 (Paddle Lite 2.14 runs on Python 3.7, which has no cached_property)
    def facts(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "case.json").read_text()))

    def json_output_names(self) -> list[str]:
        ops = json.loads(self.program.read_text())["program"]["regions"][0]["blocks"][0]["ops"]
        fetches = [{attr["N"]: attr["AT"]["D"] for attr in op["A"]} for op in ops if op["#"] == "1.fetch"]
        return [fetch["name"] for fetch in sorted(fetches, key=lambda fetch: fetch["col"])]

    def input_sets(self) -> list[tuple[Path, Path]]:
        """Each file of inputs, with the file of outputs that it must give."""
        found = sorted(self.folder.glob("inputs*.npz"))
        return [(inputs, inputs.with_name(inputs.name.replace("inputs", "expected"))) for inputs in found]

    @property
    def digest(self) -> bytes:
        """A hash of everything but the program that decides a verdict."""
        digest = hashlib.sha256(repr([self.facts.get("tolerance"), self.facts.get("flips")]).encode())
        for path in sorted([*self.folder.glob("*.npz"), *self.folder.glob("*.pdiparams")]):
            digest.update(path.name.encode() + path.read_bytes())
        return digest.digest()


def find_cases(roots: Iterable[Path]) -> list[Case]:
    return sorted({Case(found.parent.resolve()) for root in roots for found in root.rglob("case.json")})
