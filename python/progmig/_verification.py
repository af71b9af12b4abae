"""The options of a verification, and what it found."""

from __future__ import annotations

import json
import os
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Iterator, Mapping

if TYPE_CHECKING:
    from ._arguments import Inputs
    from ._native import _Told


@dataclass(frozen=True)
class Verification:
    """What `verify` found. It prints as the command does, and is true if the outputs are equal.

    The dicts are those of `--format json`. If a model failed on its runtime, `failure` says how, and there are no
    `outputs`. `search` is what `locate` found.
    """

    equal: bool
    inputs: list[dict[str, Any]]
    runtimes: list[dict[str, Any]]
    outputs: list[dict[str, Any]]
    unmatched: list[str]
    failure: dict[str, Any] | None
    search: dict[str, Any] | None
    notes: list[str]
    _text: str = field(repr=False)

    def __bool__(self) -> bool:
        return self.equal

    def __str__(self) -> str:
        return self._text.rstrip("\n")


def verification_of(told: _Told) -> Verification:
    trial = json.loads(told["json"])
    return Verification(
        equal=told["passed"],
        inputs=trial["inputs"],
        runtimes=trial.get("runtimes", []),
        outputs=trial.get("outputs", []),
        unmatched=trial.get("unmatched", []),
        failure=trial.get("failure"),
        search=trial["search"],
        notes=told["notes"] + trial.get("notes", []),
        _text=told["text"],
    )


def flags(**options: object) -> list[str]:
    """The command's flags for these keywords, so that the defaults and the limits are the command's too."""
    words = []
    for keyword, value in options.items():
        flag = "--" + keyword.replace("_", "-")
        if isinstance(value, Mapping):
            words += [f"{flag}={name}={','.join(map(str, numbers))}" for name, numbers in value.items()]
        elif isinstance(value, bool):
            words += [flag] * value
        elif value is not None:
            words.append(f"{flag}={os.fsdecode(value) if isinstance(value, os.PathLike) else value}")
    return words


@contextmanager
def as_file(inputs: Inputs | None) -> Iterator[object]:
    """Arrays go into an .npz for the time being. Whoever has arrays has numpy."""
    if not isinstance(inputs, Mapping):
        yield inputs
        return
    import pathlib
    import tempfile
    import zipfile

    import numpy

    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder, "inputs.npz")
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in inputs.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    numpy.save(member, numpy.asarray(array), allow_pickle=False)
        yield file
