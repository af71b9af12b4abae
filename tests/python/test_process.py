"""The module is a guest in its process, and the wheel's command is the owner of its own."""

import os
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import progmig

COMMAND = str(Path(sysconfig.get_path("scripts"), "progmig"))
needs_pipes = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")


def python(script):
    return subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE, timeout=300).stdout


def test_the_command_has_the_exit_codes_and_the_version():
    def run(*words):
        return subprocess.run([COMMAND, *words], capture_output=True, encoding="utf-8")

    assert run("--version").stdout == f"progmig {progmig.__version__}\n"
    codes = [run("check", "examples/complex.pdmodel", "--target", it).returncode for it in ("2.6", "2.4", "1.8")]
    assert codes == [0, 1, 2]
    assert "Usage: progmig check" in run("check", "--help").stdout


def test_the_command_passes_a_model_through_its_streams():
    program = Path("examples/loop.pdmodel").read_bytes()
    ran = subprocess.run([COMMAND, "--to-legacy", "-"], input=program, capture_output=True)
    assert ran.stdout == progmig.to_legacy(program)


@needs_pipes
@pytest.mark.parametrize("words", [["check", "--target", "2.4"], ["--to-legacy", "--dry-run"]])
def test_ctrl_c_ends_the_command_at_once(words):
    os.mkfifo("pipe.pdmodel")
    with subprocess.Popen(
        [COMMAND, *words, "pipe.pdmodel"], preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process, Path("pipe.pdmodel").open("wb"):
        process.send_signal(signal.SIGINT)
        assert process.wait(300) == -signal.SIGINT


@needs_pipes
@pytest.mark.parametrize("call", ["to_legacy(pipe)", "check(pipe, '2.4')", "inspect(pipe)"])
def test_other_threads_run_meanwhile(call):
    """The call waits for a pipe that only another thread of Python fills."""
    os.mkfifo("pipe.pdmodel")
    script = f"""
import pathlib, threading, progmig
pipe, program = pathlib.Path("pipe.pdmodel"), pathlib.Path("examples/loop.pdmodel").read_bytes()
threading.Thread(target=pipe.write_bytes, args=[program]).start()
print(type(progmig.{call}).__name__)
"""
    assert python(script).strip() in (b"bytes", b"Report", b"Summary")


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_signal_handler_and_no_thread_is_left():
    script = """
def state():
    return [line for line in open("/proc/self/status") if line.startswith(("SigCgt", "SigIgn", "SigBlk", "Threads"))]
before = state()
import progmig
progmig.migrate("examples/resnet", "2.4", "out.tar")
progmig.migrate("examples/loop.pdmodel", "2.4", "out.pdmodel")
progmig.check(".", "2.4")
print(len(before), state() == before)
"""
    assert python(script).split() == [b"4", b"True"]
