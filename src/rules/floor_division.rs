//! `elementwise_floordiv`, which did not always floor.

use super::{
    formula::Term,
    run::{Run, UNTOUCHED, repaired},
    site::{Site, input, output},
};
use crate::{
    finding::Rule,
    program::{DType, Name},
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "floor-division",
    summary: "Floor division rounds the other way on the target",
    explanation: "Up to Paddle 2.4, `x // y` truncates, so -7 // 2 is -3, and it takes integers only. From 2.5 it floors \
        and gives -4. Nothing in the file shows which is meant but the release that wrote it. progmig corrects the \
        quotient by the remainder. It leaves a division alone when neither side can be negative, as with sizes.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    let target_floors = run.release() >= Release::V2_5;
    if run.producer.is_since(Release::V2_5) == Some(target_floors) {
        return;
    }
    run.each_of(&["elementwise_floordiv"], &RULE, |site, op| {
        let (x, y, out) = (input(op, "X")?, input(op, "Y")?, output(op, "Out")?);
        let dtype = site.dtype(&x)?;
        if dtype.is_float() {
            if target_floors {
                return UNTOUCHED;
            }
            let result = floor_reals(site, &x, &y)?;
            site.finish(&result, &out);
            return repaired(format!("Paddle {} has no floor division of {dtype}", site.release()));
        }
        let has_no_negatives = dtype == DType::UINT8 || [&x, &y].iter().all(|name| site.flow().is_non_negative(name));
        if has_no_negatives || site.is_from(Release::V2_5, "floor division")? == target_floors {
            return UNTOUCHED;
        }
        let y = site.aligned(op, &x, &y)?;
        let result = if target_floors { truncate(site, &x, &y)? } else { floor(site, &x, &y)? };
        site.finish(&result, &out);
        let (producer, target) = if target_floors { ("truncates", "floors") } else { ("floors", "truncates") };
        repaired(format!("the model's `//` {producer}, and that of Paddle {} {target}", site.release()))
    });
}

/// The remainder of every release has the sign of `y`, so a quotient that disagrees with it is one too high.
fn floor(site: &mut Site, x: &Name, y: &Name) -> Term {
    let quotient = site.binary("elementwise_floordiv", x, y)?;
    let product = site.binary("elementwise_mul", &quotient, y)?;
    let left_over = site.binary("elementwise_sub", x, &product)?;
    let remainder = site.binary("elementwise_mod", x, y)?;
    let is_high = site.binary("not_equal", &left_over, &remainder)?;
    let excess = site.cast(&is_high, site.dtype(x)?)?;
    site.binary("elementwise_sub", &quotient, &excess)
}

fn truncate(site: &mut Site, x: &Name, y: &Name) -> Term {
    let quotient = site.binary("elementwise_floordiv", x, y)?;
    let remainder = site.binary("elementwise_mod", x, y)?;
    let is_negative = site.with_number("less_than", &quotient, 0.0)?;
    let is_inexact = site.with_number("not_equal", &remainder, 0.0)?;
    let is_low = site.binary("logical_and", &is_negative, &is_inexact)?;
    let shortfall = site.cast(&is_low, site.dtype(x)?)?;
    site.binary("elementwise_add", &quotient, &shortfall)
}

/// `floor(x / y)` would be one too high wherever the quotient rounds up to a whole number.
fn floor_reals(site: &mut Site, x: &Name, y: &Name) -> Term {
    let remainder = site.binary("elementwise_mod", x, y)?;
    let multiple = site.binary("elementwise_sub", x, &remainder)?;
    let quotient = site.binary("elementwise_div", &multiple, y)?;
    let whole = site.unary("round", &quotient)?;
    if site.flow().constant(y).is_some_and(|all| all.iter().all(|divisor| divisor.to_f64().is_normal())) {
        return Ok(whole);
    }
    // Only an infinite divisor of the other sign leaves an infinite remainder.
    let is_beyond = site.test("isinf_v2", &remainder);
    let minus_one = site.full_like(&whole, -1.0)?;
    let whole = site.select(&is_beyond, &minus_one, &whole)?;
    let zeros = site.full_like(&whole, 0.0)?;
    let divisor = site.binary("elementwise_add", &zeros, y)?;
    let is_defined = site.cast(&divisor, DType::BOOL)?;
    let plain = site.binary("elementwise_div", x, y)?;
    site.select(&is_defined, &whole, &plain)
}
