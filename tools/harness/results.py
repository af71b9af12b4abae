"""The measured figures of the manual, which all stand in docs/results.json."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Sequence

RESULTS = Path(__file__).resolve().parents[2] / "docs/results.json"


def publish(table: str, columns: Sequence[str], rows: Sequence[Sequence[object]], keys: int = 1) -> None:
    """Print a table. With RECORD set, its rows also replace the recorded ones that start with the same `keys` cells."""
    for row in [columns, ["---"] * len(columns), *rows]:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    if "RECORD" not in os.environ:
        return
    tables = json.loads(RESULTS.read_text())
    header, *earlier = tables.get(table, [columns])
    merged = {tuple(row[:keys]): row for row in [*(earlier if header == list(columns) else []), *rows]}
    tables[table] = [columns, *merged.values()]
    bodies = (
        f' "{name}": [\n' + ",\n".join(f"  {json.dumps(row)}" for row in rows) + "\n ]" for name, rows in tables.items()
    )
    RESULTS.write_text("{\n" + ",\n".join(bodies) + "\n}\n")
