//! Findings as workflow commands, which GitHub Actions shows as annotations.

use super::wording::{Checked, Level, Occasion, UNREADABLE, printable, sentence};

pub(super) fn annotations(model: Checked, occasion: Occasion) -> String {
    let reports = match model.reports {
        Ok(reports) => reports,
        Err(cause) => return annotation(Level::Error, model.label, UNREADABLE, cause),
    };
    let findings = reports.iter().flat_map(|report| report.findings.iter().map(|finding| (report.target, finding)));
    let lines = findings.map(|(target, finding)| {
        let title = format!("{} on {target}", finding.rule.id());
        annotation(occasion.level(finding), model.label, &title, &sentence(finding))
    });
    lines.collect()
}

fn annotation(level: Level, file: &str, title: &str, message: &str) -> String {
    let command = match level {
        Level::Note => "notice",
        Level::Warning => "warning",
        Level::Error => "error",
    };
    // The log shows only the message, so that names the file as well.
    format!("::{command} file={},title={}::{}: {}\n", property(file), property(title), data(file), data(message))
}

/// `printable` leaves no line break by which a name could start a command of its own.
fn data(text: &str) -> String {
    printable(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
