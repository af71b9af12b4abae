//! Ops and options that the target lacks, written out in ops that it has.

pub(super) mod cross_entropy;
mod formulas;
mod index_put;
pub(super) mod ops;
pub(super) mod options;
