//! A program as a whole: what is known of its variables, and what a migration adds to it.

mod analysis;
mod declared;
mod draft;
mod facts;
mod memo;
mod names;
mod patch;
mod plain;
#[cfg(test)]
mod tests;
mod uses;
mod wiring;

pub(crate) use self::{
    draft::{Declaration, Graph, Mark},
    facts::Facts,
    names::{FreshNames, is_added},
    patch::{Patch, Replacement},
    uses::Use,
};
