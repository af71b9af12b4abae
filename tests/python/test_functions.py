"""The module does what the command does, and says so in values and exceptions."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import progmig

LOOP, COMPLEX, RESNET = "examples/loop.pdmodel", "examples/complex.pdmodel", "examples/resnet"


def command(*words):
    return subprocess.run([sys.executable, "-m", "progmig", *words], capture_output=True, encoding="utf-8")


def contents(path):
    path = Path(path)
    return {it.name: contents(it) for it in path.iterdir()} if path.is_dir() else path.read_bytes()


@pytest.mark.parametrize("form", [str, Path, contents, lambda it: bytearray(contents(it))])
def test_a_program_in_any_form_gives_the_bytes_that_the_command_writes(form):
    command("--to-legacy", LOOP, "-o", "legacy.pdmodel").check_returncode()
    command("--to-unified", "legacy.pdmodel", "-o", "unified.pdmodel").check_returncode()
    assert progmig.to_legacy(form(LOOP)) == contents("legacy.pdmodel") != contents(LOOP)
    assert progmig.to_unified(form("legacy.pdmodel")) == contents("unified.pdmodel") != contents("legacy.pdmodel")


@pytest.mark.parametrize(
    ("model", "target", "output", "keywords", "flags"),
    [
        (RESNET, "2.4", "out", {}, []),
        (RESNET, "lite", "out.pdmodel", {}, []),
        (f"{RESNET}/inference.json", "2.2", "out/", {"verbose": True}, ["-v"]),
        (RESNET, "2.6", "out", {"no_onednn": True, "from_": "3.3"}, ["--no-onednn", "--from", "3.3"]),
        (LOOP, "3.3", "out.json", {"format": "sarif"}, ["--format", "sarif"]),
        (LOOP, "3.3", "out", {"as_json": True}, ["--as", "json"]),
        (LOOP, "2.4", "out/", {"allow": "weights-missing"}, ["--allow", "weights-missing"]),
    ],
)
def test_a_migration_writes_and_prints_what_the_command_does(model, target, output, keywords, flags):
    ran = command("--to", target, model, "-o", output, *flags)
    Path(output).rename("expected")
    report = progmig.migrate(model, target, output, **keywords)
    assert contents(output) == contents("expected")
    assert (str(report), report.program) == ((ran.stdout + ran.stderr).rstrip(), None)


def test_edits_go_by_the_names_that_inspect_lists():
    summary = progmig.inspect(RESNET, ops=True)
    (image,), first = summary.inputs, next(op for op in summary.ops if op.op_type.endswith("relu")).outputs[0]
    sizes = [2, *(size if size > 0 else 32 for size in image.shape[1:])]
    edits = {"shape": {image.name: sizes}, "stop_at": first.name, "rename": {image.name: "图像"}}
    cut = progmig.inspect(progmig.migrate(RESNET, "2.4", **edits).program)
    assert cut.inputs == [progmig.Port("图像", "float32", sizes)]
    assert [port.name for port in cut.outputs] == [first.name]
    assert progmig.inspect(RESNET, start_at=[first.name]).inputs[0].name == first.name


def test_inspect_gives_what_the_command_does():
    summary, expected = progmig.inspect(COMPLEX), json.loads(command("inspect", COMPLEX, "--format", "json").stdout)
    assert (summary.format, summary.producer, summary.op_counts) == ("program-desc", "2.6", expected["op_counts"])
    assert (summary.targets["2.4"], summary.targets["2.6"], summary.ops) == ("blocked", "compatible", [])
    assert str(summary) == command("inspect", COMPLEX).stdout.rstrip()
    assert str(progmig.inspect(COMPLEX, ops=True)) == command("inspect", COMPLEX, "--ops").stdout.rstrip()


def test_a_refusal_carries_its_findings_and_writes_nothing():
    Path("out.pdmodel").write_bytes(contents(LOOP))
    with pytest.raises(RuntimeError, match="Invalid data type") as raised:
        progmig.migrate(COMPLEX, "2.4", "out.pdmodel")
    assert contents("out.pdmodel") == contents(LOOP)
    # It must cross from a worker of `multiprocessing`.
    refused = pickle.loads(pickle.dumps(raised.value))
    (finding,) = refused.findings
    assert isinstance(refused, progmig.Refused)
    assert (finding.rule, finding.severity, finding.path) == ("complex-constant", "blocking", COMPLEX)
    assert finding.place == progmig.Place(0, 1, "set_value", "set_value_0.tmp_0")
    assert (refused.report.verdict, refused.report.results[0].nearest_target) == ("blocked", "2.5")
    with pytest.raises(progmig.Refused, match="Invalid data type"):
        progmig.to_legacy(contents(COMPLEX))


def test_one_blocked_model_keeps_a_tree_from_being_written():
    with pytest.raises(progmig.Refused, match="but nothing was written"):
        progmig.migrate("examples", "2.4", "out", allow="weights-missing")
    assert not Path("out").exists()


def test_the_edits_that_lift_a_refusal_are_keywords(checkout):
    results = progmig.check(checkout / "tests/cases/edits", "paddle2onnx-1.3").results
    lifted = [(result.path, edits) for result in results for edits in result.lifted_by]
    assert lifted
    assert all(progmig.migrate(path, "paddle2onnx-1.3", **edits).program for path, edits in lifted)


def test_in_place_dry_run_and_force():
    before, legacy = contents("."), progmig.to_legacy(LOOP)
    assert progmig.migrate(RESNET, "2.4", "out", dry_run=True).verdict == "needs-migration"
    assert len(progmig.migrate("examples", "2.6", dry_run=True, allow=["weights-missing"]).results) == 3
    assert contents(".") == before
    progmig.migrate(LOOP, 2.4, in_place=True)
    assert contents(LOOP) == legacy
    Path("out").mkdir()
    Path("out/inference.pdiparams").write_bytes(b"mine")
    with pytest.raises(OSError, match="force"):
        progmig.migrate(RESNET, "2.4", "out")
    assert contents("out") == {"inference.pdiparams": b"mine"}
    progmig.migrate(RESNET, "2.4", "out", force=True)
    assert progmig.check("out", "2.4")


def test_an_archive_is_written_and_read():
    progmig.migrate(RESNET, "2.4", "out.zip")
    assert progmig.to_legacy("out.zip") == progmig.to_legacy(RESNET)


def test_check_adds_up_models_and_targets():
    report = progmig.check("examples", ["2.4", "2.6"])
    assert (report.verdict, report.passed, bool(report), len(report.results)) == ("blocked", False, False, 6)
    assert str(report) == command("check", "examples", "--target", "2.4,2.6").stdout.rstrip()
    assert {it.target for it in report.findings if it.severity == "blocking"} == {"2.4"}
    assert not progmig.check("examples", "2.4", exclude="complex.*")
    report = progmig.check([LOOP, contents(LOOP), COMPLEX], "2.4", exclude=["complex.*"], fail_on="blocked")
    assert (report.verdict, bool(report)) == ("needs-migration", True)
    assert [result.path for result in report.results] == [LOOP, "<program>"]
    assert str(progmig.check(LOOP, "all", format="junit")).count("<testcase ") == len(progmig.inspect(LOOP).targets)


@pytest.mark.parametrize(
    "function",
    [progmig.to_legacy, progmig.inspect, lambda it: progmig.check(it, "2.4"), lambda it: progmig.migrate(it, "2.4")],
)
def test_what_cannot_be_read_raises_and_names_the_cause(function):
    Path("half.pdmodel").write_bytes(contents(LOOP)[:999])
    Path("nothing").mkdir()
    for model, error, words in [
        ("absent.pdmodel", FileNotFoundError, "absent.pdmodel: cannot read it"),
        ("-", FileNotFoundError, "cannot read it"),
        ("half.pdmodel", ValueError, "half.pdmodel: damaged program"),
        ("nothing", ValueError, "nothing: "),
        (f"{RESNET}/inference.pdiparams", ValueError, "not a Paddle program"),
        (b"", ValueError, "the file is empty"),
        (None, TypeError, "and not NoneType"),
    ]:
        with pytest.raises(error, match=words):
            function(model)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: progmig.migrate(LOOP, "1.8"), "invalid value '1.8' for target"),
        (lambda: progmig.check(LOOP, "2.4,light"), "no target `light`"),
        (lambda: progmig.check(LOOP, []), "name a model and a target"),
        (lambda: progmig.check(LOOP, "2.4", exclude="*"), "leaves no model"),
        (lambda: progmig.check(LOOP, "2.4", fail_on="never"), "choose from needs-migration, blocked"),
        (lambda: progmig.to_legacy(COMPLEX, allow="complex-constant"), "cannot be allowed"),
        (lambda: progmig.to_legacy(LOOP, from_="9"), "invalid value '9' for from_"),
        (lambda: progmig.migrate(LOOP, "2.4", shape={"absent": [1]}), "absent"),
        (lambda: progmig.migrate(LOOP, "2.4", as_json=True), "does not read JSON"),
        (lambda: progmig.migrate(LOOP, "2.4", "out", in_place=True), "not both"),
        (lambda: progmig.migrate(LOOP, "2.4", LOOP), "the output is the input"),
        (lambda: progmig.migrate(contents(LOOP), "2.4", "out/"), "name a file to write"),
    ],
)
def test_bad_arguments_are_value_errors_and_change_nothing(call, words):
    before = contents(".")
    with pytest.raises(ValueError, match=words):
        call()
    assert contents(".") == before


def test_bytes_come_of_one_program_alone():
    shutil.copy(LOOP, RESNET)
    with pytest.raises((OSError, ValueError), match="loop"):
        progmig.to_legacy(RESNET)
