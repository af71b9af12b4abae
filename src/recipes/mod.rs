//! Formulas that serve several rules, and the decompositions of ops. They are written once, in ProgramDesc ops, and a
//! JSON program gets them through `pir::view` and `pir::raise`.

pub(crate) mod axes;
mod decompose;
pub(crate) mod gates;
pub(crate) mod images;
pub(crate) mod operands;
pub(crate) mod quantisation;
pub(crate) mod resampling;
pub(crate) mod rounding;
pub(crate) mod slices;
pub(crate) mod tensors;
pub(crate) mod widen;

pub(crate) use self::decompose::{decompose, decompositions};
