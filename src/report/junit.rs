//! Findings as JUnit XML: a suite for each model, and a test for each target.

use super::{
    finding::{Finding, Report, Severity, Verdict},
    wording::{Checked, Level, Occasion, UNREADABLE, printable, sentence},
};

pub(super) const OPENING: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"progmig\">\n";
pub(super) const CLOSING: &str = "</testsuites>\n";

/// XML cannot hold most control characters even as references, so they are spelled out first.
fn escaped(text: &str) -> String {
    quick_xml::escape::escape(printable(text)).into_owned()
}

pub(super) fn suite(model: Checked, occasion: Occasion) -> String {
    let name = escaped(model.label);
    let case =
        |title: &str, body: &str| format!("    <testcase classname=\"{name}\" name=\"{title}\">{body}</testcase>\n");
    let (cases, tests, failures, errors) = match model.reports {
        Ok(reports) => {
            let cases = reports.iter().map(|report| case(&report.target.to_string(), &body(report, occasion)));
            (cases.collect(), reports.len(), reports.iter().filter(|report| fails(report, occasion)).count(), 0)
        }
        Err(cause) => {
            (case("read", &format!("<error type=\"{UNREADABLE}\" message=\"{}\"/>", escaped(cause))), 1, 0, 1)
        }
    };
    let counts = format!("tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\"");
    format!("  <testsuite name=\"{name}\" {counts}>\n{cases}  </testsuite>\n")
}

fn fails(report: &Report, occasion: Occasion) -> bool {
    report.findings.iter().any(|finding| occasion.level(finding) == Level::Error)
}

fn body(report: &Report, occasion: Occasion) -> String {
    let line = |it: &Finding| {
        let is_pending = it.severity == Severity::Repaired && occasion != Occasion::Migration;
        let word = if is_pending { "repairable".to_owned() } else { it.severity.to_string() };
        format!("{word}[{}]: {}\n", it.rule.id(), escaped(&sentence(it)))
    };
    let (lines, verdict) = (report.findings.iter().map(line).collect::<String>(), report.verdict());
    if fails(report, occasion) {
        let kind = if verdict == Verdict::Blocked { "blocked" } else { "needs-migration" };
        format!("<failure type=\"{kind}\" message=\"{verdict}\">{lines}</failure>")
    } else if lines.is_empty() {
        lines
    } else {
        format!("<system-out>{lines}</system-out>")
    }
}
