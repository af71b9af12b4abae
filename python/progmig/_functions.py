"""The functions of the package. Its docstring has the keywords that they share."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Mapping, Sequence, cast

from . import _native
from ._arguments import keywords, names, source
from ._report import Refused, Report, report_of
from ._summary import Summary, summary_of
from ._verification import Verification, as_file, flags, verification_of

if TYPE_CHECKING:
    from ._arguments import Inputs, Model, Names, Path, Ranges, Shapes


def to_legacy(program: Model, *, allow: Names = (), from_: str | None = None) -> bytes:
    """The program for Paddle 2.4, as the bytes of a .pdmodel. The weights need no change.

    It replaces `program.desc.serialize_to_string(legacy_format=True)`, and raises `Refused` where 2.4 would fail or
    give other outputs.
    """
    return cast(bytes, migrate(program, _native.LEGACY, allow=allow, from_=from_).program)


def to_unified(program: Model, *, allow: Names = (), from_: str | None = None, no_onednn: bool = False) -> bytes:
    """The program for Paddle 2.6, as the bytes of a .pdmodel. It is otherwise as `to_legacy`."""
    return cast(bytes, migrate(program, _native.UNIFIED, allow=allow, from_=from_, no_onednn=no_onednn).program)


def migrate(
    model: Model,
    target: str,
    output: Path | None = None,
    *,
    in_place: bool = False,
    force: bool = False,
    dry_run: bool = False,
    allow: Names = (),
    from_: str | None = None,
    no_onednn: bool = False,
    as_json: bool = False,
    shape: Shapes | None = None,
    stop_at: Names = (),
    start_at: Names = (),
    rename: Mapping[str, str] | None = None,
    format: str = "text",
    verbose: bool = False,
    verify: bool = False,
    test_shape: Shapes | None = None,
    python_a: Path | None = None,
    python_b: Path | None = None,
    inputs: Inputs | None = None,
    range: Ranges | None = None,
    seed: int | None = None,
    engine: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    timeout: float | None = None,
    locate: bool = False,
    save_case: Path | None = None,
) -> Report:
    """Rewrite a model for `target`, such as "2.4" or "lite", or raise `Refused` and write nothing.

    `output` is a program file, or a folder, .zip or .tar for the whole model. Without it, the one program is returned
    as the report's `program`. `in_place` replaces the input instead, and `force` replaces weights and side files in
    `output` that have other contents. `dry_run` only reports, on any number of programs. `format` and `verbose` say
    how the report prints.

    `verify` runs the original and the result on the same inputs first, and refuses unless they agree. `test_shape`
    sizes its random inputs. `help(progmig)` has the other keywords.
    """
    request = {
        "model": source(model),
        "target": str(target),
        "output": None if output is None else os.fsdecode(output),
        "in_place": bool(in_place),
        "force": bool(force),
        "dry_run": bool(dry_run),
        "format": str(format),
        "verbose": bool(verbose),
    }
    shared = keywords(allow, from_, no_onednn, as_json, shape, stop_at, start_at, rename)
    here = sys.executable if verify else None
    verifying = flags(verify=bool(verify), python_a=python_a or here, python_b=python_b or here, engine=engine)
    verifying += flags(rtol=rtol, atol=atol, timeout=timeout, locate=bool(locate), save_case=save_case)
    with as_file(inputs) as file:
        verifying += flags(inputs=file, test_shape=test_shape, range=range, seed=seed)
        report = report_of(_native.migrate(request, shared, verifying))
    if not report.passed:
        raise Refused(report)
    return report


def check(
    model: Model | Sequence[Model],
    target: Names,
    *,
    fail_on: str = "needs-migration",
    exclude: Names = (),
    allow: Names = (),
    from_: str | None = None,
    no_onednn: bool = False,
    as_json: bool = False,
    shape: Shapes | None = None,
    stop_at: Names = (),
    start_at: Names = (),
    rename: Mapping[str, str] | None = None,
    format: str = "text",
    verbose: bool = False,
) -> Report:
    """Say whether models would work on targets as they are. A blocked model is a verdict, and raises nothing.

    `model` and `target` may be lists, and the target "all" stands for every one. The report is true if every model
    works as it is, or with `fail_on="blocked"` if none is blocked. `exclude` takes globs of files and folders to leave
    out. `format` and `verbose` say how the report prints. `help(progmig)` has the other keywords.
    """
    models = model if isinstance(model, (list, tuple)) else [cast("Model", model)]
    request = {
        "models": [source(it) for it in models],
        "targets": names(target),
        "fail_on": str(fail_on),
        "exclude": names(exclude),
        "format": str(format),
        "verbose": bool(verbose),
    }
    shared = keywords(allow, from_, no_onednn, as_json, shape, stop_at, start_at, rename)
    return report_of(_native.check(request, shared))


def inspect(
    model: Model,
    *,
    ops: bool = False,
    allow: Names = (),
    from_: str | None = None,
    no_onednn: bool = False,
    as_json: bool = False,
    shape: Shapes | None = None,
    stop_at: Names = (),
    start_at: Names = (),
    rename: Mapping[str, str] | None = None,
) -> Summary:
    """Say what a model is, and where it runs. `ops` lists each op with its tensors, by the names that `stop_at` takes.

    `help(progmig)` has the other keywords.
    """
    shared = keywords(allow, from_, no_onednn, as_json, shape, stop_at, start_at, rename)
    return summary_of(_native.inspect(source(model), bool(ops), shared))


def verify(
    a: Path,
    b: Path,
    *,
    on: str | None = None,
    no_onednn: bool = False,
    shape: Shapes | None = None,
    save_inputs: Path | None = None,
    python_a: Path | None = None,
    python_b: Path | None = None,
    inputs: Inputs | None = None,
    range: Ranges | None = None,
    seed: int | None = None,
    engine: str | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    timeout: float | None = None,
    locate: bool = False,
    save_case: Path | None = None,
) -> Verification:
    """Run the reference `a` and the model `b` on the same inputs, each in a new process, and compare the outputs.

    A difference, or a model that fails on its runtime, is a result and raises nothing. A missing runtime is an OSError.

    `b` may be an .onnx, .nb or .xml, or be converted `on` "lite", "openvino" or "paddle2onnx". `no_onednn` turns the
    predictor's oneDNN off. `shape` sizes the random inputs, and `save_inputs` keeps them. `help(progmig)` has the
    other keywords.
    """
    words = flags(python_a=python_a or sys.executable, python_b=python_b or sys.executable, engine=engine)
    words += flags(on=on, no_onednn=bool(no_onednn), save_inputs=save_inputs)
    words += flags(rtol=rtol, atol=atol, timeout=timeout, locate=bool(locate), save_case=save_case)
    with as_file(inputs) as file:
        words += flags(inputs=file, shape=shape, range=range, seed=seed)
        return verification_of(_native.verify([*words, "--", os.fsdecode(a), os.fsdecode(b)]))
