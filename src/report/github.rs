//! Findings as workflow commands, which GitHub Actions shows as annotations.
//!
//! It shows ten of each level for a step, so a model gets one for each rule, and the worst of all models come first.

use std::{cmp::Reverse, collections::BTreeMap, path::MAIN_SEPARATOR};

use super::{
    finding::{Finding, Severity},
    wording::{Checked, Level, Occasion, UNREADABLE, printable, sentence},
};
use crate::target::Target;

/// How many different messages an annotation spells out.
const MESSAGES_SHOWN: usize = 10;

#[derive(Debug)]
pub(super) struct Annotation {
    /// `None` for a model that cannot be read, which is worse than any finding.
    severity: Option<Reverse<Severity>>,
    command: String,
}

pub(super) fn worst_first(mut annotations: Vec<Annotation>) -> String {
    annotations.sort_by_key(|annotation| annotation.severity);
    annotations.into_iter().map(|annotation| annotation.command).collect()
}

pub(super) fn annotations(model: Checked, occasion: Occasion) -> Vec<Annotation> {
    let reports = match model.reports {
        Ok(reports) => reports,
        Err(cause) => {
            let command = command(Level::Error, model.label, UNREADABLE, &[cause.to_owned()]);
            return vec![Annotation { severity: None, command }];
        }
    };
    let mut by_rule = BTreeMap::<_, Vec<_>>::new();
    for report in reports {
        report.findings.iter().for_each(|it| by_rule.entry(it.rule.id()).or_default().push((report.target, it)));
    }
    by_rule.into_values().filter_map(|findings| of_rule(model.label, findings, occasion)).collect()
}

/// Tells of the rule's gravest findings alone, since an annotation has one level.
fn of_rule(file: &str, mut findings: Vec<(Target, &Finding)>, occasion: Occasion) -> Option<Annotation> {
    let worst = findings.iter().map(|(_, finding)| *finding).max_by_key(|finding| finding.severity)?;
    findings.retain(|(_, finding)| finding.severity == worst.severity);
    let mut targets = Vec::from_iter(findings.iter().map(|(target, _)| target.to_string()));
    targets.dedup();
    let title = format!("{} on {}", worst.rule.id(), targets.join(", "));
    let mut lines = messages(findings.iter().map(|(_, finding)| *finding));
    lines.extend((worst.severity == Severity::Blocking).then(|| format!("help: {}", worst.rule.advice())));
    let command = command(occasion.level(worst), file, &title, &lines);
    Some(Annotation { severity: Some(Reverse(worst.severity)), command })
}

/// Each message once, with the first of its places and the number of the others.
fn messages<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<String> {
    let position = |finding: &Finding| finding.place.as_ref().map(|place| (place.block, place.op_index));
    let mut findings = Vec::from_iter(findings);
    findings.sort_by_key(|finding| (&finding.message, position(finding)));
    findings.dedup_by_key(|finding| (&finding.message, position(finding)));
    let groups = Vec::from_iter(findings.chunk_by(|a, b| a.message == b.message));
    let line = |group: &&[&Finding]| match group.len() {
        1 => sentence(group[0]),
        ops => format!("{} (and {} more)", sentence(group[0]), ops - 1),
    };
    let rest = (groups.len() > MESSAGES_SHOWN).then(|| format!("and {} more", groups.len() - MESSAGES_SHOWN));
    groups.iter().take(MESSAGES_SHOWN).map(line).chain(rest).collect()
}

fn command(level: Level, file: &str, title: &str, lines: &[String]) -> String {
    let name = match level {
        Level::Note => "notice",
        Level::Warning => "warning",
        Level::Error => "error",
    };
    let in_repository = file.replace(MAIN_SEPARATOR, "/");
    let (place, title) = (property(in_repository.trim_start_matches("./")), property(title));
    let message = Vec::from_iter(lines.iter().map(|line| data(line))).join("%0A");
    // The log shows only the message, so that names the file as well.
    format!("::{name} file={place},title={title}::{}: {message}\n", data(file))
}

/// `printable` leaves no line break by which a name could start a command of its own.
fn data(text: &str) -> String {
    printable(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
