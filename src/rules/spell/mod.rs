//! Changes how an op is stored, and adds none.

pub(super) mod attribute_type;
mod constant_form;
mod device_attribute;
pub(super) mod jit_load;
mod mark;
mod missing_output;
pub(super) mod output_order;
pub(crate) mod training_outputs;
mod unknown_attribute;

use crate::engine::Pattern;

/// An attribute that the target would ignore is judged before one that it cannot parse is dropped.
pub(super) const ROWS: &[&[Pattern]] = &[
    constant_form::ROWS,
    unknown_attribute::ROWS,
    device_attribute::ROWS,
    attribute_type::ROWS,
    missing_output::ROWS,
    jit_load::ROWS,
    mark::ROWS,
];
