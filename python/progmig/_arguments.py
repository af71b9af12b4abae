"""Brings what callers pass into the plain forms that the Rust side takes."""

from __future__ import annotations

import operator
import os
import sys
from typing import TYPE_CHECKING, Any, Iterable, Mapping, Sequence

if TYPE_CHECKING:
    from typing import Protocol, Union

    class Program(Protocol):
        """A `paddle.static.Program`."""

        def global_block(self) -> Any: ...

    Path = Union[str, "os.PathLike[str]"]
    Model = Union[Path, bytes, bytearray, memoryview, Program]
    Names = Union[str, Iterable[str]]
    Shapes = Mapping[str, Sequence[int]]
    Ranges = Mapping[str, Sequence[float]]
    Inputs = Union[Path, Mapping[str, Any]]


def source(model: Model) -> bytes | str:
    """The contents of a program file, or a path."""
    if isinstance(model, (bytes, bytearray, memoryview)):
        return bytes(model)
    if isinstance(model, (str, os.PathLike)):
        return os.fsdecode(model)
    desc = getattr(model, "desc", model)
    if hasattr(desc, "serialize_to_string"):
        return bytes(desc.serialize_to_string())
    if hasattr(model, "global_block"):
        return _as_json(model)
    raise TypeError(f"a model is a path, bytes or a paddle.static.Program, and not {type(model).__name__}")


def _as_json(program: Program) -> bytes:
    """A Program of Paddle 3, which only a file can be made of."""
    import pathlib
    import tempfile

    if not any(op.name() == "pd_op.fetch" for op in program.global_block().ops):
        raise ValueError(
            "this Program names no outputs, and its tensors have no names to be fetched by; "
            "pass paddle.static.normalize_program(program, feed_vars, fetch_vars)"
        )
    # Whoever has a Program has imported Paddle.
    serialize = sys.modules["paddle"].core.serialize_pir_program
    with tempfile.TemporaryDirectory() as folder:
        file = pathlib.Path(folder, "program.json")
        try:
            serialize(program, str(file))
        except TypeError:  # Paddle 3.0 has to be told its own version of the format.
            serialize(program, str(file), pir_version=1)
        return file.read_bytes()


def names(given: Names | float) -> list[str]:
    """One name, or several. A target such as 2.4 may come as a number."""
    return [str(given)] if isinstance(given, (str, float)) else [str(name) for name in given]


def sizes(shapes: Shapes | None) -> list[tuple[str, list[int]]]:
    return [(name, [operator.index(size) for size in shape]) for name, shape in dict(shapes or {}).items()]


def keywords(
    allow: Names,
    from_: str | None,
    no_onednn: bool,
    as_json: bool,
    shape: Shapes | None,
    stop_at: Names,
    start_at: Names,
    rename: Mapping[str, str] | None,
) -> dict[str, object]:
    return {
        "allow": names(allow),
        "from": None if from_ is None else str(from_),
        "no_onednn": bool(no_onednn),
        "as_json": bool(as_json),
        "shape": sizes(shape),
        "stop_at": names(stop_at),
        "start_at": names(start_at),
        "rename": list(dict(rename or {}).items()),
    }
