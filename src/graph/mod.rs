//! A program as a whole: what is known of its variables, and what a migration adds to it.

mod declared;
mod draft;
mod facts;
mod patch;
mod plain;
#[cfg(test)]
mod tests;
mod uses;

pub(crate) use self::{
    draft::{Declaration, Graph, Mark},
    facts::Facts,
    patch::{Patch, Replacement},
    uses::Use,
};
