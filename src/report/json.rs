//! Findings as JSON. docs/cli.md gives the shape, to which keys may be added but from which none is taken.

use serde::Serialize;

use super::{
    finding::{Finding, Report, Verdict},
    wording::Checked,
};
use crate::edits::Edits;

pub(super) const OPENING: &str = "{\n  \"models\": [";
pub(super) const CLOSING: &str = "\n  ]\n}\n";

/// `value` as an element of an array that is `depth` levels deep, for a document that is printed in pieces.
pub(super) fn element(value: &impl Serialize, depth: usize, is_first: bool) -> String {
    let line = format!("\n{}", "  ".repeat(depth));
    // Only a map whose keys are no strings could fail.
    let text = serde_json::to_string_pretty(value).unwrap_or_default();
    format!("{}{line}{}", if is_first { "" } else { "," }, text.replace('\n', &line))
}

#[derive(Serialize)]
pub(super) struct Model<'a> {
    error: Option<&'a str>,
    path: &'a str,
    targets: Vec<Judged<'a>>,
}

#[derive(Serialize)]
struct Judged<'a> {
    findings: &'a [Finding],
    lifted_by: &'a [Edits],
    nearest_target: Option<String>,
    producer: String,
    target: String,
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    verification: Option<&'a serde_json::Value>,
}

impl<'a> Model<'a> {
    pub fn of(model: Checked<'a>) -> Self {
        let judged = |report: &'a Report| Judged {
            findings: &report.findings,
            lifted_by: &report.lifted_by,
            nearest_target: report.nearest_target.map(|target| target.to_string()),
            producer: report.producer.to_string(),
            target: report.target.to_string(),
            verdict: report.verdict(),
            verification: report.verification.as_ref(),
        };
        let targets = model.reports.unwrap_or_default().iter().map(judged).collect();
        Self { error: model.reports.err(), path: model.label, targets }
    }
}
