//! Ops that others add up to. Each entry serves any target that lacks the op and has what the entry emits, and an op
//! may have several.

mod activations;
mod arithmetic;
mod boxes;
mod einsum;
mod elementary;
mod gathering;
mod indexing;
mod layout;
mod predicates;
mod random;
mod retired;
mod statistics;

use crate::{
    engine::{Done, Fix, Site, Term, data},
    program::{DType, Op},
};

pub(crate) struct Decomposition {
    pub ops: &'static [&'static str],
    pub fix: Fix,
    /// The folder in `tests/cases` of a model that needs it on some target.
    pub proof: &'static str,
}

pub(crate) fn decompositions() -> impl Iterator<Item = &'static Decomposition> {
    // `indexing` has the cheaper `take_along_axis`, so it comes before `gathering`.
    [
        activations::ROWS,
        arithmetic::ROWS,
        boxes::ROWS,
        einsum::ROWS,
        elementary::ROWS,
        indexing::ROWS,
        gathering::ROWS,
        layout::ROWS,
        predicates::ROWS,
        random::ROWS,
        retired::ROWS,
        statistics::ROWS,
    ]
    .into_iter()
    .flatten()
}

/// Writes `op` in other ops, for a target that has it and gets it wrong.
pub(crate) fn decompose(site: &mut Site, op: &Op) -> Done {
    let fix = match op.kind() {
        // No target lacks these.
        "flip" => Fix::Formula(gathering::flip),
        "roll" => Fix::Formula(gathering::roll),
        "softplus" => Fix::Formula(activations::softplus),
        kind => decompositions().find(|it| it.ops.contains(&kind)).ok_or("it has no stand-in")?.fix,
    };
    match fix {
        Fix::Rewrite(rewrite) => rewrite(site, op),
        Fix::Formula(formula) => formula(site, op).and_then(|term| site.conclude(op, &term)),
    }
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

/// The data of an op whose stand-in has the precision of float32.
fn singles(site: &Site, op: &Op) -> Term {
    let x = data(op)?;
    if site.dtype(&x)? == DType::FLOAT32 { Ok(x) } else { Err("its stand-in takes only float32".into()) }
}
