//! What a pattern makes of one op.

use crate::{
    program::Name,
    report::{Rule, Severity},
};

pub(crate) enum Outcome {
    Untouched,
    /// The op gives way to those that were emitted.
    Replaced(Option<(Severity, String)>),
}

/// Why an op cannot run on the target.
pub(crate) struct Obstacle {
    /// Set when another rule than that of the pattern explains it.
    pub rule: Option<&'static Rule>,
    pub message: String,
}

impl<Text: Into<String>> From<Text> for Obstacle {
    fn from(message: Text) -> Self {
        Self { rule: None, message: message.into() }
    }
}

pub(crate) type Step = Result<Outcome, Obstacle>;
/// The variable that holds the result of a formula.
pub(crate) type Term = Result<Name, Obstacle>;
pub(crate) type Done = Result<(), Obstacle>;

pub(crate) const UNTOUCHED: Step = Ok(Outcome::Untouched);
/// A change that is made only if the file is written anew for another reason.
pub(crate) const UNREPORTED: Step = Ok(Outcome::Replaced(None));

/// The target needs this repair.
pub(crate) fn repaired(message: impl Into<String>) -> Step {
    repaired_unless(false, message)
}

/// A repair that is only a note when the target `copes` without it.
pub(crate) fn repaired_unless(copes: bool, message: impl Into<String>) -> Step {
    Ok(Outcome::Replaced(Some((if copes { Severity::Note } else { Severity::Repaired }, message.into()))))
}

pub(crate) fn blocked(message: impl Into<String>) -> Step {
    Err(message.into().into())
}

pub(crate) fn blocked_as<T>(rule: &'static Rule, message: String) -> Result<T, Obstacle> {
    Err(Obstacle { rule: Some(rule), message })
}
