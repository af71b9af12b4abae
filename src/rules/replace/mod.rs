//! Ops and options that the target lacks, written out in ops that it has.

mod index_put;
pub(super) mod ops;
pub(super) mod options;
