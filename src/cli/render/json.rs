//! Findings as JSON. docs/cli.md gives the shape, to which keys may be added but from which none is taken.

use progmig::{Finding, Report, Verdict};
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

pub fn document(models: &[Checked]) -> String {
    let model = |model: &Checked| {
        let targets: Vec<_> = model.reports.iter().flatten().map(report).collect();
        json!({"path": model.label, "error": model.reports.as_ref().err(), "targets": targets})
    };
    pretty(&json!({"models": models.iter().map(model).collect::<Vec<_>>()}))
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

fn finding(finding: &Finding) -> Value {
    let place = finding.place.as_ref().map(|place| {
        json!({"block": place.block, "op_index": place.op_index, "op_type": place.op_type, "writes": place.writes})
    });
    json!({
        "rule": finding.rule.id(),
        "severity": finding.severity.to_string(),
        "message": finding.message,
        "place": place,
    })
}
