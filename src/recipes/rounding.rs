//! Rounding to whole numbers and decimals, whatever the target's own `round` does with a tie.

use crate::{
    engine::{Site, Term, data},
    program::{Name, Op},
    target::Behaviour,
};

/// The nearest whole numbers, with ties to the even one or else away from zero.
pub(crate) fn nearest(site: &mut Site, x: &Name, to_even: bool) -> Term {
    if site.dtype(x)?.is_integer() {
        return Ok(x.clone());
    }
    let rounded = site.unary("round", x)?;
    if site.target.has(Behaviour::TIES_TO_EVEN) == to_even {
        return Ok(rounded);
    }
    let error = site.binary("elementwise_sub", x, &rounded)?;
    let distance = site.unary("abs", &error)?;
    // `equal` allows floats a small difference on some releases.
    let is_tie = site.with_number("greater_equal", &distance, 0.5)?;
    let at_tie = if to_even {
        let half = site.with_number("elementwise_mul", x, 0.5)?;
        let half = site.unary("round", &half)?;
        site.with_number("elementwise_mul", &half, 2.0)?
    } else {
        let sign = site.unary("sign", x)?;
        let step = site.with_number("elementwise_mul", &sign, 0.5)?;
        site.binary("elementwise_add", x, &step)?
    };
    site.select(&is_tie, &at_tie, &rounded)
}

/// What a `round` gives, with its `decimals` written out.
pub(crate) fn to_decimals(site: &mut Site, op: &Op, to_even: bool) -> Term {
    let (x, decimals) = (data(op)?, op.int("decimals").unwrap_or(0));
    if decimals == 0 {
        return nearest(site, &x, to_even);
    }
    let factor = 10f64.powf(decimals.unsigned_abs() as f64);
    let (there, back) =
        if decimals > 0 { ("elementwise_mul", "elementwise_div") } else { ("elementwise_div", "elementwise_mul") };
    let scaled = site.with_number(there, &x, factor)?;
    let rounded = nearest(site, &scaled, to_even)?;
    site.with_number(back, &rounded, factor)
}
