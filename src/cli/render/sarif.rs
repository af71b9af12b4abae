//! Findings as SARIF 2.1.0: one run, with a result for each finding.

use std::path::{MAIN_SEPARATOR, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use progmig::{Finding, Report, Rule};
use serde_json::{Value, json};

use super::{Checked, Level, Occasion, UNREADABLE, json, sentence};
use crate::cli::terminal::printable;

pub(super) const CLOSING: &str = "\n    ]\n  }]\n}\n";

pub(super) fn opening() -> String {
    let describe = |id: &str, summary: &str, explanation: &str, advice: &str| json!({"id": id, "shortDescription": text(summary), "fullDescription": text(explanation), "help": text(advice)});
    let rules = Rule::all().map(|rule| describe(rule.id(), rule.summary(), rule.explanation(), rule.advice()));
    let unreadable = describe(
        UNREADABLE,
        "The model cannot be read",
        "The path is missing, or holds a damaged program or something other than a Paddle model.",
        "download or export the model again",
    );
    let rules: Vec<_> = rules.chain([unreadable]).collect();
    let tool = json!({"driver": {"name": "progmig", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
    format!("{{\n  \"version\": \"2.1.0\",\n  \"runs\": [{{\n    \"tool\": {tool},\n    \"results\": [")
}

/// A viewer takes `{0}` for a placeholder and `[a](b)` for a link.
fn text(plain: &str) -> Value {
    let text = printable(plain).replace('{', "{{").replace('}', "}}");
    json!({"text": if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text }})
}

fn uri(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let encoded = utf8_percent_encode(&path.replace(MAIN_SEPARATOR, "/"), ESCAPED).to_string();
    if Path::new(path).is_absolute() { format!("file:///{}", encoded.trim_start_matches('/')) } else { encoded }
}

pub(super) fn results(model: &Checked, occasion: Occasion) -> Vec<Value> {
    // A model has no lines, but code scanning wants one.
    let file =
        json!({"physicalLocation": {"artifactLocation": {"uri": uri(&model.label)}, "region": {"startLine": 1}}});
    let result = |report: &Report, finding: &Finding| {
        let mut location = file.clone();
        if let Some(place) = &finding.place {
            let path = format!("block {}/op {}", place.block, place.op_index);
            location["logicalLocations"] = json!([{"name": place.op_type, "fullyQualifiedName": path}]);
        }
        json!({
            "ruleId": finding.rule.id(),
            "level": match occasion.level(finding) {
                Level::Note => "note",
                Level::Warning => "warning",
                Level::Error => "error",
            },
            "message": text(&format!("on {}: {}", report.target, sentence(finding))),
            "locations": [location],
            "properties": {
                "target": report.target.to_string(),
                "severity": finding.severity.to_string(),
                "place": finding.place.as_ref().map(json::place),
            },
        })
    };
    match &model.reports {
        Ok(reports) => reports.iter().flat_map(|report| report.findings.iter().map(|it| result(report, it))).collect(),
        Err(cause) => {
            vec![json!({"ruleId": UNREADABLE, "level": "error", "message": text(cause), "locations": [file]})]
        }
    }
}
