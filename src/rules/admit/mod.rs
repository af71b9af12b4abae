//! Judges a file as it was stored, before anything in it is rewritten.

mod complex_constant;
pub(super) mod empty_output;
mod op_versions;
pub(super) mod producer;
mod repeated_attribute;
mod training;
mod variable_type;

use crate::{
    engine::{Legalizer, Pattern},
    report::Rule,
};

pub(super) const ROWS: &[&[Pattern]] =
    &[repeated_attribute::ROWS, op_versions::ROWS, complex_constant::ROWS, empty_output::ROWS];

/// The rules about the file as a whole.
pub(super) static RULES: [&Rule; 3] = [&producer::FUTURE_RELEASE, &training::RULE, &variable_type::RULE];

/// False for a program of which the single ops are beside the point.
pub(super) fn admits(run: &mut Legalizer) -> bool {
    producer::judge(run);
    variable_type::judge(run);
    !training::judge(run)
}
