//! Findings, and the formats in which programs read them.

pub(crate) mod finding;

pub(crate) use self::finding::{Finding, Place, Rule, Severity, shared::UNKNOWN_OP};
