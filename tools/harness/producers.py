"""The catalogue as each release exports it, cached as case folders."""

from __future__ import annotations

import fcntl
import hashlib
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

import runtime
from harness import referee
from harness.cases import Case


@dataclass(frozen=True)
class Producer:
    """A release, which saves `.pdmodel` files, or a release and `-json`."""

    name: str

    @property
    def saves_json(self) -> bool:
        return self.name.endswith("-json")

    @property
    def release(self) -> runtime.Runtime:
        return runtime.find(self.name.partition("-")[0])

    def export(self, pattern: str = "", processes: int = 1) -> tuple[list[Case], dict[str, str]]:
        """The cases whose names match, and the reason for each model that this release cannot save and run itself."""
        home = referee.CACHE / self.name
        home.mkdir(parents=True, exist_ok=True)
        with (home / ".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            wanted = {name: mark for name, (mark, _) in self._listing().items() if re.search(pattern, name)}
            ledger_file = home / ".exported.json"
            ledger = json.loads(ledger_file.read_text()) if ledger_file.exists() else {}
            stale = [name for name, mark in wanted.items() if ledger.get(name, {}).get("fingerprint") != mark]
            if stale:
                print(f"{self.name}: exporting {len(stale)} models", file=sys.stderr)
                for name in stale:
                    shutil.rmtree(home / name, ignore_errors=True)
                jobs = [[name, str(home / name)] for name in stale]
                errors = referee.run_jobs(self.release, "harness.export", jobs, self.saves_json, processes)
                ledger.update({name: {"fingerprint": wanted[name], "error": why} for name, why in zip(stale, errors)})
                ledger_file.write_text(json.dumps(ledger, indent=1))
        skipped = {name: ledger[name]["error"] for name in wanted if ledger[name]["error"]}
        return [Case(home / name) for name in wanted if name not in skipped], skipped

    def groups(self) -> dict[str, str]:
        return {name: group for name, (_, group) in self._listing().items()}

    def _listing(self) -> dict[str, list[str]]:
        sources = [*sorted(runtime.TOOLS.glob("catalogue/*.py")), runtime.TOOLS / "harness/models.py"]
        edition = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
        listing = referee.CACHE / self.name / f".catalogue-{edition}.json"
        if not listing.exists():
            command = self.release.command("-m", "harness.export", "--list")
            done = subprocess.run(
                command, env=self.release.environment(self.saves_json), capture_output=True, text=True
            )
            if done.returncode:
                raise SystemExit(f"{done.stderr}\nthe catalogue does not load on {self.release.name}")
            listing.write_text(done.stdout.splitlines()[-1])
        return dict(json.loads(listing.read_text()))
