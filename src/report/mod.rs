//! Findings, and the formats in which programs read them.

pub(crate) mod finding;
