//! `elementwise_floordiv`, which did not always floor.

use crate::{
    engine::{Obstacle, On, Pattern, Remedy::Formula, Site, Term, input},
    program::{DType, Name, Op},
    report::Rule,
    target::{Behaviour, Release},
};

pub static RULE: Rule = Rule {
    id: "floor-division",
    summary: "Floor division rounds the other way on the target",
    explanation: "Up to Paddle 2.4, `x // y` truncates, so -7 // 2 is -3, and it takes integers only. From 2.5 it floors \
        and gives -4. Nothing in the file shows which is meant but the release that wrote it. progmig corrects the \
        quotient by the remainder. It leaves a division alone when neither side can be negative, as with sizes.",
    advice: "migrate the model",
    allowable: false,
};

const DIVISION: &[&str] = &["elementwise_floordiv"];

pub(super) const ROWS: &[Pattern] = &[
    Pattern::change(
        &RULE,
        Behaviour::FLOOR_DIVISION,
        DIVISION,
        "rounds a negative quotient",
        [Formula(floor), Formula(truncate)],
    )
    .when(|site, op| {
        let is_signed = site.dtype_in(op, "X").is_some_and(|dtype| !dtype.is_float() && dtype != DType::UINT8);
        is_signed && !op.reads().all(|name| site.fact(name).is_non_negative())
    })
    .proof("upgrade/floordiv_neg_242"),
    Pattern::fault(&RULE, On::Before(Release::V2_5), DIVISION, "takes no floats")
        .when(|site, op| site.dtype_in(op, "X").is_some_and(DType::is_float))
        .formula(floor_reals)
        .proof("sweep/floor_divide_non_finite_262"),
];

fn operands(site: &mut Site, op: &Op) -> Result<[Name; 2], Obstacle> {
    let x = input(op, "X")?;
    Ok([x.clone(), site.aligned(op, &x, &input(op, "Y")?)?])
}

/// The remainder of every release has the sign of `y`, so a quotient that disagrees with it is one too high.
fn floor(site: &mut Site, op: &Op) -> Term {
    let [x, y] = &operands(site, op)?;
    let quotient = site.binary("elementwise_floordiv", x, y)?;
    let product = site.binary("elementwise_mul", &quotient, y)?;
    let left_over = site.binary("elementwise_sub", x, &product)?;
    let remainder = site.binary("elementwise_mod", x, y)?;
    let is_high = site.binary("not_equal", &left_over, &remainder)?;
    let excess = site.cast(&is_high, site.dtype(x)?)?;
    site.binary("elementwise_sub", &quotient, &excess)
}

fn truncate(site: &mut Site, op: &Op) -> Term {
    let [x, y] = &operands(site, op)?;
    let quotient = site.binary("elementwise_floordiv", x, y)?;
    let remainder = site.binary("elementwise_mod", x, y)?;
    let is_negative = site.with_number("less_than", &quotient, 0.0)?;
    let is_inexact = site.with_number("not_equal", &remainder, 0.0)?;
    let is_low = site.binary("logical_and", &is_negative, &is_inexact)?;
    let shortfall = site.cast(&is_low, site.dtype(x)?)?;
    site.binary("elementwise_add", &quotient, &shortfall)
}

/// `floor(x / y)` would be one too high wherever the quotient rounds up to a whole number.
fn floor_reals(site: &mut Site, op: &Op) -> Term {
    let [x, y] = &operands(site, op)?;
    let remainder = site.binary("elementwise_mod", x, y)?;
    let multiple = site.binary("elementwise_sub", x, &remainder)?;
    let quotient = site.binary("elementwise_div", &multiple, y)?;
    let whole = site.unary("round", &quotient)?;
    if site.constant(y).is_some_and(|all| all.iter().all(|divisor| divisor.to_f64().is_normal())) {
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
