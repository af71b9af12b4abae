//! Changes how an op is stored, and adds none.

pub(super) mod attribute_type;
mod constant_form;
mod device_attribute;
mod empty_slot;
mod mark;
mod missing_output;
mod unknown_attribute;

use crate::engine::Pattern;

/// An attribute that the target would ignore is judged before one that it cannot parse is dropped.
pub(super) const ROWS: &[&[Pattern]] = &[
    constant_form::ROWS,
    unknown_attribute::ROWS,
    device_attribute::ROWS,
    attribute_type::ROWS,
    missing_output::ROWS,
    empty_slot::ROWS,
    mark::ROWS,
];
