//! A `hard_swish` with the options that it had up to Paddle 2.4.

use crate::{
    engine::{Site, Term, data},
    program::Op,
};

const USUAL: [(&str, f32); 3] = [("offset", 3.0), ("scale", 6.0), ("threshold", 6.0)];

fn options(op: &Op) -> [f32; 3] {
    USUAL.map(|(attr, usual)| op.real(attr).map_or(usual, |stated| stated as f32))
}

pub(crate) fn has_gate_options(op: &Op) -> bool {
    options(op) != USUAL.map(|(_, usual)| usual)
}

pub(crate) fn gated(site: &mut Site, op: &Op) -> Term {
    let (x, [offset, scale, threshold]) = (data(op)?, options(op));
    let shifted = site.with_number("elementwise_add", &x, offset.into())?;
    let gate = site.apply(Op::new("clip").with_attr("min", 0f32).with_attr("max", threshold), &shifted)?;
    let product = site.binary("elementwise_mul", &x, &gate)?;
    site.with_number("elementwise_div", &product, scale.into())
}

pub(crate) fn gated_as_usual(site: &mut Site, op: &Op) -> Term {
    site.again(USUAL.iter().fold(op.clone(), |op, (attr, usual)| op.with_attr(attr, *usual)))
}
