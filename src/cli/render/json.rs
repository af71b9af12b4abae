//! Findings as JSON. docs/cli.md gives the shape, to which keys may be added but from which none is taken.

use progmig::{Finding, Place, Report, Verdict};
use serde_json::{Value, json};

use super::Checked;

pub fn pretty(value: &Value) -> String {
    format!("{value:#}\n")
}

pub fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Compatible => "compatible",
        Verdict::NeedsMigration => "needs-migration",
        Verdict::Blocked => "blocked",
    }
}

/// `value` as an element of an array that is `depth` levels deep, for a document that is printed in pieces.
pub fn element(value: &Value, depth: usize, is_first: bool) -> String {
    let line = format!("\n{}", "  ".repeat(depth));
    format!("{}{line}{}", if is_first { "" } else { "," }, format!("{value:#}").replace('\n', &line))
}

pub const OPENING: &str = "{\n  \"models\": [";
pub const CLOSING: &str = "\n  ]\n}\n";

pub fn model(model: &Checked) -> Value {
    let targets: Vec<_> = model.reports.iter().flatten().map(report).collect();
    json!({"path": model.label, "error": model.reports.as_ref().err(), "targets": targets})
}

fn report(report: &Report) -> Value {
    json!({
        "target": report.target.to_string(),
        "producer": report.producer.to_string(),
        "verdict": verdict(report.verdict()),
        "nearest_target": report.nearest_target.map(|target| target.to_string()),
        "findings": report.findings.iter().map(finding).collect::<Vec<_>>(),
    })
}

pub fn place(place: &Place) -> Value {
    json!({"block": place.block, "op_index": place.op_index, "op_type": place.op_type, "writes": place.writes})
}

fn finding(finding: &Finding) -> Value {
    json!({
        "rule": finding.rule.id(),
        "severity": finding.severity.to_string(),
        "message": finding.message,
        "place": finding.place.as_ref().map(place),
    })
}
