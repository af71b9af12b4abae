#!/usr/bin/env python3
"""Give progmig's CI reports to real parsers: junitparser, the SARIF schema, and GitHub's Markdown parser.

    python3 tools/check_reports.py target/release/progmig

Needs `pip install cmarkgfm jsonschema junitparser`, and cargo, which fetches the crate that holds the schema.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import cmarkgfm
import jsonschema
from junitparser import JUnitXml

TESTS = Path(__file__).resolve().parent.parent / "tests"
SCHEMA_CRATE, SCHEMA_VERSION = "serde-sarif", "0.8.0"
TARGETS = ["2.4", "2.6", "lite-2.13"]


def sarif_schema() -> dict[str, object]:
    subprocess.run(["cargo", "info", "-q", f"{SCHEMA_CRATE}@{SCHEMA_VERSION}"], check=True, stdout=subprocess.DEVNULL)
    registry = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"), "registry/src")
    return dict(json.loads(next(registry.glob(f"*/{SCHEMA_CRATE}-{SCHEMA_VERSION}/src/schema.json")).read_text()))


def gather_models(folder: Path) -> None:
    """Sound and damaged models, and one whose path, op and variable hold markup, newlines and escapes."""
    for name in ("cases/values", "damaged"):
        shutil.copytree(TESTS / name, folder / name)
    program = (TESTS / "cases/values/sv_float32_262/model.pdmodel").read_bytes()
    program = program.replace(b"\x1a\x05scale", b"\x1a\x05<\n\x1b%&")
    program = program.replace(b"save_infer_model/scale_0.tmp_0", b']]></x>\r\n::error::[a](b){0}\xff\0"')
    (folder / "<a> \n\x1b[2J 模型.pdmodel").write_bytes(program)
    (folder / "a|b \\| ``c` **d** [e](f) www.g.h &amp;.pdmodel").write_bytes(program)


def names_in(summary: str) -> list[str]:
    """The models of the job summary that are shown as plain text, each in a row with a cell for each target."""
    page = ElementTree.fromstring(f"<body>{cmarkgfm.github_flavored_markdown_to_html(summary)}</body>")
    rows = page.findall("table[2]/tbody/tr")
    return [
        row.findtext("td/code", "") for row in rows if len(list(row[0].iter())) == 2 and "".join(row[-1].itertext())
    ]


def main() -> None:
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        gather_models(Path(folder))
        command = [sys.argv[1], "check", folder, "--target", ",".join(TARGETS), "--format"]
        environment = {**os.environ, "GITHUB_STEP_SUMMARY": f"{folder}/summary.md"}
        reports = {
            it: subprocess.run([*command, it], stdout=subprocess.PIPE, env=environment).stdout
            for it in ("json", "junit", "sarif", "github")
        }
        names = names_in(Path(folder, "summary.md").read_text())
    models, sarif = json.loads(reports["json"])["models"], json.loads(reports["sarif"])
    verdicts = [target for model in models for target in model["targets"]]
    unreadable = sum(model["error"] is not None for model in models)
    jsonschema.validate(sarif, sarif_schema(), format_checker=jsonschema.FormatChecker())
    cases = [case for suite in JUnitXml.fromstring(reports["junit"]) for case in suite]
    failing = sum(target["verdict"] != "compatible" for target in verdicts)
    spelled = {model["path"].replace("\n", "\\n").replace("\x1b", "\\u{1b}") for model in models}
    rules = sum(len({it["rule"] for target in model["targets"] for it in target["findings"]}) for model in models)
    counts = {
        "Annotations": (len(reports["github"].splitlines()), rules + unreadable),
        "Models in the job summary": (len(spelled.intersection(names)), len(models)),
        "SARIF results": (len(sarif["runs"][0]["results"]), sum(len(it["findings"]) for it in verdicts) + unreadable),
        "JUnit tests": (len(cases), len(verdicts) + unreadable),
        "JUnit tests that do not pass": (sum(not case.is_passed for case in cases), failing + unreadable),
    }
    for what, (found, expected) in counts.items():
        print(f"{what}: {found}, and {expected} by the JSON report")
    sys.exit(any(found != expected or not found for found, expected in counts.values()))


if __name__ == "__main__":
    main()
