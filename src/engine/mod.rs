//! Holds each op against a list of patterns, and holds whatever a repair emits against them again.
//!
//! It knows no op and no rule. `rules` has the patterns, and `recipes` the formulas that they emit.

mod access;
mod build;
mod detour;
mod legalize;
mod meaning;
mod pattern;
mod phase;
mod site;
mod step;
#[cfg(test)]
pub(crate) mod struck;

pub(crate) use self::{
    access::{
        axis_of, data, data_slot, has_any, input, ints, is_copy, is_scaled, is_set, list, output, result, result_slot,
        says,
    },
    detour::Detour,
    legalize::Legalizer,
    meaning::{MARK, Remedy, UNKNOWN_PRODUCER, is_mark, is_settled, marked_for, settled, written_for},
    pattern::{Fix, On, Pattern},
    phase::Phase,
    site::{Route, Site},
    step::{Done, Obstacle, Step, Term, UNREPORTED, UNTOUCHED, blocked, blocked_as, repaired, repaired_unless},
};
