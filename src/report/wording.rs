//! What all formats say alike.

use serde::Serialize;

use super::finding::{Finding, Report, Severity};

/// One model, with a report for each target or the reason why it could not be read.
#[derive(Clone, Copy)]
pub(super) struct Checked<'a> {
    pub label: &'a str,
    pub reports: Result<&'a [Report], &'a str>,
}

/// What the reports tell of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Occasion {
    /// A repair is still needed, which is a failure.
    Check,
    /// A repair is still needed, but a migration is to follow, so it is only a warning.
    BeforeMigration,
    /// A repair was made, which fails nothing.
    Migration,
}

/// How a CI system should weigh a finding. There is an `Error` exactly when the command exits with 1.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Note,
    Warning,
    Error,
}

impl Occasion {
    pub(super) fn level(self, finding: &Finding) -> Level {
        match finding.severity {
            Severity::Blocking => Level::Error,
            Severity::Repaired if self == Self::Check => Level::Error,
            Severity::Repaired if self == Self::BeforeMigration => Level::Warning,
            Severity::Allowed => Level::Warning,
            _ => Level::Note,
        }
    }
}

/// The id under which a model that cannot be read is reported.
pub(super) const UNREADABLE: &str = "unreadable";

/// A finding with its place, for formats that have one field for both.
pub(super) fn sentence(finding: &Finding) -> String {
    finding.place.as_ref().map_or_else(|| finding.message.clone(), |place| format!("{place}: {}", finding.message))
}

/// Text from a model or a path, made unable to move a terminal's cursor or to start a line.
pub fn printable(text: impl ToString) -> String {
    /// Harmless, though Rust would escape them. The last is the full-width space of Chinese text.
    const KEPT: [char; 4] = ['"', '\'', '\\', '\u{3000}'];
    let text = text.to_string();
    let pieces = text.split_inclusive(KEPT).flat_map(|piece| {
        let plain = piece.trim_end_matches(KEPT);
        plain.escape_debug().chain(piece[plain.len()..].chars())
    });
    pieces.collect()
}
