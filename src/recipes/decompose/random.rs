//! Random ops. A stand-in draws from the same distribution, and not the same numbers.

use std::f32::consts::FRAC_1_SQRT_2;

use super::{Decomposition, formula};
use crate::{
    engine::{Site, Term, result},
    program::{DType, Op},
    recipes::operands::variable_attrs,
};

pub(super) const ROWS: &[Decomposition] = &[formula(&["uniform_random"], uniform, "sweep/uniform_by_shape_262")];

/// The normal distribution function of a normal number is uniform.
fn uniform(site: &mut Site, op: &Op) -> Term {
    if variable_attrs(op).next().is_some()
        || op.int("diag_num") > Some(0)
        || site.dtype(&result(op)?)? != DType::FLOAT32
    {
        return Err("its stand-in gives only float32, between constant bounds".into());
    }
    let normal =
        op.clone().with_kind("gaussian_random").without_attrs(&["diag_num", "diag_step", "diag_val", "max", "min"]);
    let normal = site.again(normal.with_attr("mean", 0f32).with_attr("std", FRAC_1_SQRT_2))?;
    let (centred, low, high) = (site.unary("erf", &normal)?, site.number(op, "min"), site.number(op, "max"));
    let spread = site.scale(&centred, ((high - low) / 2.0) as f32, ((high + low) / 2.0) as f32)?;
    // `erf` rounds to 1 in the far tail, and `max` itself is never drawn.
    let below = (high as f32).next_down().max(low as f32);
    site.apply(Op::new("clip").with_attr("min", low as f32).with_attr("max", below), &spread)
}
