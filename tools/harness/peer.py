"""Inside Paddle 2.6 or later: its own conversion to the legacy format, for comparison. A job is [input, output]."""

from __future__ import annotations

from pathlib import Path

from paddle.base import core

from harness import batch


def convert(job: list[str]) -> str:
    source, destination = map(Path, job)
    destination.write_bytes(core.ProgramDesc(source.read_bytes()).serialize_to_string(legacy_format=True))
    return ""


if __name__ == "__main__":
    batch.serve(convert, retry_failures=False)
