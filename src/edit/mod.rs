//! Changes that the user asks for, as against the repairs that a target needs: fixed shapes, cuts and new names.
//!
//! An edited program keeps its format, its weights and the meaning of its producer, so a migration takes it like any
//! other.

mod desc;
mod json;
mod rules;
mod steps;
mod stored;

pub(crate) use self::{
    desc::fold_constants,
    json::facts_of_values,
    rules::RULES,
    steps::{edit_desc, edit_json},
    stored::Stored,
};
