//! Elementary functions. A series stands in only where the closed form would cancel, and is exact to float32 there.

use std::f64::consts::{FRAC_2_SQRT_PI, FRAC_PI_2, PI, SQRT_2};

use super::{Decomposition, floats, formula, singles};
use crate::{
    engine::{Site, Term, data, input},
    program::{DType, Name, Op},
    recipes::tensors::{indicator, negated, polynomial, where_it_is},
};

pub(super) const ROWS: &[Decomposition] = &[
    formula(&["abs"], magnitude, "devices/elementary"),
    formula(&["atan"], atan, "devices/elementary"),
    formula(&["atan2"], atan2, "devices/elementary"),
    formula(&["cosh", "sinh"], hyperbolic, "devices/elementary"),
    formula(&["erf"], erf, "devices/elementary"),
    formula(&["expm1"], expm1, "devices/elementary"),
    formula(&["log1p"], log1p, "devices/elementary"),
    formula(&["sign"], sign, "devices/elementary"),
    formula(&["tan"], tan, "devices/elementary"),
    formula(&["trunc"], trunc, "devices/elementary"),
];

fn magnitude(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let opposite = site.scale(&x, -1.0, 0.0)?;
    site.binary("elementwise_max", &x, &opposite)
}

fn sign(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let (zeros, dtype) = (site.full_like(&x, 0.0)?, site.dtype(&x)?);
    let above = indicator(site, "greater_than", &x, &zeros, dtype)?;
    let below = indicator(site, "less_than", &x, &zeros, dtype)?;
    site.binary("elementwise_sub", &above, &below)
}

fn trunc(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    if site.dtype(&x)?.is_integer() {
        return Ok(x);
    }
    let (up, down) = (site.unary("ceil", &x)?, site.unary("floor", &x)?);
    where_it_is(site, &x, ("less_than", 0.0), &up, &down)
}

fn tan(site: &mut Site, op: &Op) -> Term {
    let x = floats(site, op)?;
    let (sine, cosine) = (site.unary("sin", &x)?, site.unary("cos", &x)?);
    site.binary("elementwise_div", &sine, &cosine)
}

/// `x` times a polynomial in its square.
fn odd_series(site: &mut Site, x: &Name, coefficients: &[f64]) -> Term {
    let square = site.binary("elementwise_mul", x, x)?;
    let factor = polynomial(site, &square, coefficients)?;
    site.binary("elementwise_mul", x, &factor)
}

fn near_zero(site: &mut Site, x: &Name, radius: f64, near: &Name, far: &Name) -> Term {
    let distance = site.unary("abs", x)?;
    where_it_is(site, &distance, ("less_than", radius), near, far)
}

fn log1p(site: &mut Site, op: &Op) -> Term {
    let x = singles(site, op)?;
    let (sum, divisor) = (site.scale(&x, 1.0, 1.0)?, site.scale(&x, 1.0, 2.0)?);
    let (far, ratio) = (site.unary("log", &sum)?, site.binary("elementwise_div", &x, &divisor)?);
    let near = odd_series(site, &ratio, &[2.0, 2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0])?;
    near_zero(site, &x, 0.25, &near, &far)
}

fn expm1(site: &mut Site, op: &Op) -> Term {
    let x = singles(site, op)?;
    let power = site.unary("exp", &x)?;
    let far = site.scale(&power, 1.0, -1.0)?;
    let factor = polynomial(site, &x, &[1.0, 1.0 / 2.0, 1.0 / 6.0, 1.0 / 24.0, 1.0 / 120.0, 1.0 / 720.0])?;
    let near = site.binary("elementwise_mul", &x, &factor)?;
    near_zero(site, &x, 0.25, &near, &far)
}

fn hyperbolic(site: &mut Site, op: &Op) -> Term {
    let x = singles(site, op)?;
    let opposite = negated(site, &x)?;
    let (rising, falling) = (site.unary("exp", &x)?, site.unary("exp", &opposite)?);
    let sum = site.binary("elementwise_add", &rising, &falling)?;
    let cosine = site.scale(&sum, 0.5, 0.0)?;
    if op.kind() == "cosh" {
        return Ok(cosine);
    }
    let tangent = site.unary("tanh", &x)?;
    site.binary("elementwise_mul", &cosine, &tangent)
}

/// `gelu(x)` is `x * (1 + erf(x / √2)) / 2`.
fn erf(site: &mut Site, op: &Op) -> Term {
    let x = singles(site, op)?;
    let bounded = site.apply(Op::new("clip").with_attr("min", -6f32).with_attr("max", 6f32), &x)?;
    let wider = site.scale(&bounded, SQRT_2 as f32, 0.0)?;
    let gated = site.apply(Op::new("gelu").with_attr("approximate", false), &wider)?;
    let share = site.binary("elementwise_div", &gated, &wider)?;
    let far = site.scale(&share, 2.0, -1.0)?;
    let terms = [1.0, -3.0, 10.0, -42.0, 216.0, -1320.0].map(|divisor| FRAC_2_SQRT_PI / divisor);
    let near = odd_series(site, &bounded, &terms)?;
    near_zero(site, &x, 0.5, &near, &far)
}

/// Halves the angle three times, which leaves a tangent below 0.2.
fn atan(site: &mut Site, op: &Op) -> Term {
    let x = singles(site, op)?;
    let mut tangent = site.apply(Op::new("clip").with_attr("min", -1e9f32).with_attr("max", 1e9f32), &x)?;
    for _ in 0..3 {
        let square = site.binary("elementwise_mul", &tangent, &tangent)?;
        let square = site.scale(&square, 1.0, 1.0)?;
        let secant = site.unary("sqrt", &square)?;
        let divisor = site.scale(&secant, 1.0, 1.0)?;
        tangent = site.binary("elementwise_div", &tangent, &divisor)?;
    }
    odd_series(site, &tangent, &[1.0, -3.0, 5.0, -7.0, 9.0].map(|divisor| 8.0 / divisor))
}

fn atan2(site: &mut Site, op: &Op) -> Term {
    let (y, x) = (input(op, "X1")?, input(op, "X2")?);
    if site.dtype(&x)? != DType::FLOAT32 {
        return Err("its stand-in takes only float32".into());
    }
    let slope = site.binary("elementwise_div", &y, &x)?;
    let (right, half_turn) = (site.unary("atan", &slope)?, site.full_like(&y, PI as f32)?);
    let (above, below) =
        (site.binary("elementwise_add", &right, &half_turn)?, site.binary("elementwise_sub", &right, &half_turn)?);
    let left = where_it_is(site, &y, ("less_than", 0.0), &below, &above)?;
    let side = site.unary("sign", &y)?;
    let upright = site.scale(&side, FRAC_PI_2 as f32, 0.0)?;
    let elsewhere = where_it_is(site, &x, ("less_than", 0.0), &left, &upright)?;
    where_it_is(site, &x, ("greater_than", 0.0), &right, &elsewhere)
}
