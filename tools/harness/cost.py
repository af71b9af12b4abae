"""What a whole process costs. A child's peak memory starts from its parent's, so callers stay small."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_mib: float


def measure(
    command: list[str], expected_code: int, folder: Path, repeats: int, environment: dict[str, str] | None = None
) -> Cost:
    """The median CPU time and the peak memory."""
    usages, quiet = [], subprocess.DEVNULL
    for _ in range(repeats):
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        if not os.WIFEXITED(status) or os.WEXITSTATUS(status) != expected_code:
            sys.exit(f"{command} did not exit with {expected_code}")
        usages.append(usage)
    cpu_seconds = statistics.median(usage.ru_utime + usage.ru_stime for usage in usages)
    return Cost(cpu_seconds, max(usage.ru_maxrss for usage in usages) / 1024)
