//! Ops that others add up to. Each entry serves any target that lacks the op and has what the entry emits, and an op
//! may have several.

mod activations;
mod arithmetic;
mod indexing;
mod layout;
mod retired;
mod statistics;

use crate::{
    engine::{Done, Fix, Site, Term, data},
    program::Op,
};

pub(crate) struct Decomposition {
    pub ops: &'static [&'static str],
    pub fix: Fix,
    /// The folder in `tests/cases` of a model that needs it on some target.
    pub proof: &'static str,
}

pub(crate) fn decompositions() -> impl Iterator<Item = &'static Decomposition> {
    [activations::ROWS, arithmetic::ROWS, indexing::ROWS, layout::ROWS, retired::ROWS, statistics::ROWS]
        .into_iter()
        .flatten()
}

/// `formula` gives the op's main result.
const fn formula(
    ops: &'static [&'static str],
    formula: fn(&mut Site, &Op) -> Term,
    proof: &'static str,
) -> Decomposition {
    Decomposition { ops, fix: Fix::Formula(formula), proof }
}

const fn rewrite(
    ops: &'static [&'static str],
    rewrite: fn(&mut Site, &Op) -> Done,
    proof: &'static str,
) -> Decomposition {
    Decomposition { ops, fix: Fix::Rewrite(rewrite), proof }
}

/// For a successor or predecessor with the same slots and attributes.
fn rename(site: &mut Site, op: &Op, kind: &str) -> Done {
    site.replace_with(op.clone().with_kind(kind))
}

/// The data of an op whose stand-in is exact only for floats.
fn floats(site: &Site, op: &Op) -> Term {
    let x = data(op)?;
    if site.dtype(&x)?.is_float() { Ok(x) } else { Err("its stand-in takes only floats".into()) }
}
