"""The whole programs of `corpora/` as Paddle 2.6.2 and 3.3.1 export them, cached as case folders."""

from __future__ import annotations

import hashlib
import json
import re
import subprocess
import sys
from typing import Sequence

import runtime
from harness import referee
from harness.cases import Case
from harness.producers import Producer

PRODUCERS = (Producer("2.6.2"), Producer("3.3.1-json"))
PROGRAMS_PER_SEED = 80


def networks(pattern: str = "", processes: int = 1) -> list[Case]:
    """Every listed network must export."""
    cases = []
    for producer in PRODUCERS:
        command = producer.release.command("-m", "corpora.networks.export", "--list")
        listing = subprocess.check_output(command, env=producer.release.environment(), stderr=subprocess.DEVNULL)
        names = [name for name in json.loads(listing.splitlines()[-1]) if re.search(pattern, name)]
        exported, skipped = _export("networks", producer, names, processes)
        if skipped:
            sys.exit(f"{producer.name} did not export {skipped}")
        cases += exported
    return cases


def composed(seeds: Sequence[int], processes: int = 1) -> list[Case]:
    """A program that its producer cannot save and run is left out."""
    names = [f"s{seed}n{number:03}" for seed in seeds for number in range(PROGRAMS_PER_SEED)]
    return [case for producer in PRODUCERS for case in _export("composed", producer, names, processes)[0]]


def _export(corpus: str, producer: Producer, names: list[str], processes: int) -> tuple[list[Case], dict[str, str]]:
    sources = sorted(runtime.TOOLS.glob(f"corpora/{corpus}/*.py"))
    edition = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    home = referee.CACHE / f"{corpus}-{edition}"
    home.mkdir(parents=True, exist_ok=True)
    folders = {name: home / f"{name}-{producer.release.name}" for name in names}
    ledger = home / f".{producer.name}.json"
    errors = json.loads(ledger.read_text()) if ledger.exists() else {}
    jobs = [[name, str(folder)] for name, folder in folders.items() if name not in errors and not folder.exists()]
    if jobs:
        print(f"{producer.name}: exporting {len(jobs)} programs", file=sys.stderr)
        answers = referee.run_jobs(producer.release, f"corpora.{corpus}.export", jobs, producer.saves_json, processes)
        errors.update({name: answer for (name, _), answer in zip(jobs, answers) if answer})
        ledger.write_text(json.dumps(errors, indent=1))
    skipped = {name: errors[name] for name in names if name in errors}
    return [Case(folder) for name, folder in folders.items() if name not in skipped], skipped
