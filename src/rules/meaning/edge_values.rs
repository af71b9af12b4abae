//! Ops that changed what they make of NaN, infinities, thresholds and near ties.

use super::sampling::nearest_sample;

use crate::{
    engine::{
        Pattern,
        Remedy::{self, Formula, Nothing},
        Site, Term, input, says,
    },
    program::{DType, Op},
    report::Rule,
    target::{Behaviour, Release},
};

pub static RULE: Rule = Rule {
    id: "edge-values",
    summary: "An op treats NaN, infinities or values on a boundary differently on the target",
    explanation: "`equal` takes floats within 1e-8 for equal up to Paddle 3.0, and infinities for unequal up to 2.3. A NaN \
        spreads through `max` and `min` from 3.0, and through `maximum` and `minimum` from 3.1. Smaller changes touch \
        `hardshrink`, `angle`, `digamma`, `trace` and the sorting of NaN. The ties of a nearest `grid_sample` go \
        to the even pixel from 3.2. progmig writes out the exporting release's behaviour.",
    advice: "pass `--allow edge-values` if your inputs have no such values",
    allowable: true,
};

const fn change(since: Release, ops: &'static [&'static str], what: &'static str, remedies: [Remedy; 2]) -> Pattern {
    Pattern::change(&RULE, Behaviour::since(since), ops, what, remedies).when(is_real)
}

pub(super) const ROWS: &[Pattern] = &[
    Pattern::change(
        &RULE,
        Behaviour::EXACT_EQUALITY,
        &["equal", "not_equal"],
        "treats floats that are nearly equal",
        [Formula(equality); 2],
    )
    .when(|site, op| {
        // Other float32 numbers are further than the tolerance from such a constant.
        let is_single = site.dtype_in(op, "X") == Some(DType::FLOAT32);
        is_real(site, op) && !(is_single && has_constant(site, op, |it| (1.0..f64::INFINITY).contains(&it.abs())))
    })
    .proof("sweep/equal_non_finite_262"),
    change(Release::V2_4, &["equal", "not_equal"], "treats infinities", [Formula(equality); 2])
        .when(|site, op| is_real(site, op) && !has_constant(site, op, f64::is_finite))
        .proof("sweep/equal_non_finite_262"),
    change(
        Release::V3_0,
        &["reduce_max", "reduce_min", "reduce_amax", "reduce_amin"],
        "treats NaN",
        [Formula(extreme_or_nan), Nothing],
    )
    .when(keeps_nan)
    .proof("sweep/max_non_finite_300"),
    change(
        Release::V3_1,
        &["elementwise_max", "elementwise_min"],
        "treats NaN",
        [Formula(nan_of_either), Formula(nan_of_last)],
    )
    .when(keeps_nan)
    .proof("sweep/maximum_non_finite_262"),
    change(Release::V2_3, &["argsort"], "treats NaN", [Formula(sort_nan_last), Nothing])
        .when(keeps_nan)
        .proof("sweep/argsort_of_0d_262"),
    change(Release::V3_1, &["hard_shrink"], "treats a value on the threshold", [Formula(shrink); 2])
        .proof("sweep/hardshrink_edges_262"),
    change(Release::V3_1, &["angle", "digamma"], "treats NaN and zero", [Formula(singularity); 2])
        .proof("sweep/angle_edges_262"),
    change(Release::V3_1, &["trace"], "treats an offset with axes in falling order", [Formula(opposite_trace); 2])
        .when(|site, op| {
            let [first, second] = ["axis1", "axis2"].map(|attr| site.axis(op, attr, &op.input("Input")?));
            first > second && op.int("offset").is_some_and(|offset| offset != 0)
        })
        .proof("sweep/trace_batched_262"),
    change(Release::V3_2, &["grid_sampler"], "treats a point midway between two pixels", [Formula(nearest_sample); 2])
        .when(|_, op| says(op, "mode", "nearest"))
        .proof("patterns/grid_sample_border_331_json"),
];

fn is_real(site: &Site, op: &Op) -> bool {
    site.dtype_in(op, "X").is_some_and(DType::is_float)
}

/// Where a NaN goes is outside the promise for a tool.
fn keeps_nan(site: &Site, op: &Op) -> bool {
    is_real(site, op) && site.target.tool().is_none()
}

/// Whether one operand is a constant all of whose elements pass `test`.
fn has_constant(site: &Site, op: &Op, test: fn(f64) -> bool) -> bool {
    op.reads().filter_map(|name| site.fact(name).constant()).any(|all| all.iter().all(|number| test(number.to_f64())))
}

/// The producer's `equal` or `not_equal`, in comparisons that never changed.
fn equality(site: &mut Site, op: &Op) -> Term {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    let (x, y) = (site.aligned(op, &y, &x)?, site.aligned(op, &x, &y)?);
    let mut tests = Vec::new();
    if site.producer.newest < Release::V3_1 {
        let gap = site.binary("elementwise_sub", &x, &y)?;
        let gap = site.unary("abs", &gap)?;
        tests.push(site.with_number("less_than", &gap, 1e-8)?);
    }
    if site.producer.newest >= Release::V2_4 {
        let (at_least, at_most) = (site.binary("greater_equal", &x, &y)?, site.binary("less_equal", &x, &y)?);
        tests.push(site.binary("logical_and", &at_least, &at_most)?);
    }
    let is_equal = match tests.as_slice() {
        [near, same] => site.binary("logical_or", near, same)?,
        only => only.first().cloned().ok_or("no comparison applies")?,
    };
    if op.kind() == "equal" { Ok(is_equal) } else { site.unary("logical_not", &is_equal) }
}

/// Subtracts the sum of the NaNs alone, which is 0 when there are none.
fn extreme_or_nan(site: &mut Site, op: &Op) -> Term {
    let (x, extreme) = (input(op, "X")?, site.again(op.clone())?);
    let (is_nan, zeros) = (site.test("isnan_v2", &x), site.full_like(&x, 0.0)?);
    let nans = site.select(&is_nan, &x, &zeros)?;
    let sum = op.clone().with_kind("reduce_sum").standing_in_for(op.origin.clone());
    let taint = site.again(sum.with_input("X", &nans))?;
    site.binary("elementwise_sub", &extreme, &taint)
}

fn nan_of_either(site: &mut Site, op: &Op) -> Term {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    let (x, y) = (site.aligned(op, &y, &x)?, site.aligned(op, &x, &y)?);
    let extreme = site.binary(op.kind(), &x, &y)?;
    let (x_is_nan, y_is_nan) = (site.test("isnan_v2", &x), site.test("isnan_v2", &y));
    let has_nan = site.binary("logical_or", &x_is_nan, &y_is_nan)?;
    let nan = site.binary("elementwise_add", &x, &y)?;
    site.select(&has_nan, &nan, &extreme)
}

/// The earlier kernel gives the second operand, or the one with fewer axes, unless the other one wins.
fn nan_of_last(site: &mut Site, op: &Op) -> Term {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    let (first, last) = if site.rank(&x) < site.rank(&y) { (y, x) } else { (x, y) };
    let last = site.aligned(op, &first, &last)?;
    let wins = site.binary(if op.kind() == "elementwise_max" { "greater_than" } else { "less_than" }, &first, &last)?;
    let (first, last) = (site.expand_as(&first, &wins)?, site.expand_as(&last, &wins)?);
    site.select(&wins, &first, &last)
}

/// Sorts keys in which NaN is infinity and infinity is the largest float64, then turns them back.
fn sort_nan_last(site: &mut Site, op: &Op) -> Term {
    let x = input(op, "X")?;
    let wide = site.cast(&x, DType::FLOAT64)?;
    let capped = site.with_number("elementwise_min", &wide, f64::MAX)?;
    let (is_nan, infinite) = (site.test("isnan_v2", &x), site.full_like(&wide, f32::INFINITY)?);
    let keys = site.select(&is_nan, &infinite, &capped)?;
    let sorted = site.apply(op.clone(), &keys)?;
    let (was_infinite, was_nan) =
        (site.with_number("greater_equal", &sorted, f64::MAX)?, site.with_number("greater_than", &sorted, f64::MAX)?);
    let uncapped = site.select(&was_infinite, &infinite, &sorted)?;
    let nan = site.full_like(&wide, f32::NAN)?;
    let values = site.select(&was_nan, &nan, &uncapped)?;
    site.cast(&values, site.dtype(&x)?)
}

fn shrink(site: &mut Site, op: &Op) -> Term {
    shrunk(site, op, if site.release() < Release::V3_1 { "greater_equal" } else { "greater_than" })
}

/// Keeps the elements whose magnitude passes the `comparison` with the threshold.
pub(super) fn shrunk(site: &mut Site, op: &Op, comparison: &str) -> Term {
    let x = input(op, "X")?;
    let magnitude = site.unary("abs", &x)?;
    let is_kept = site.with_number(comparison, &magnitude, site.number(op, "threshold"))?;
    let factor = site.cast(&is_kept, site.dtype(&x)?)?;
    site.binary("elementwise_mul", &x, &factor)
}

/// `angle` of NaN was 0 and is NaN. `digamma` of zero was NaN and is `-1 / x`.
fn singularity(site: &mut Site, op: &Op) -> Term {
    let (x, is_new) = (input(op, "X")?, site.release() < Release::V3_1);
    let elsewhere = site.apply(op.clone(), &x)?;
    if op.kind() == "angle" {
        let (is_nan, of_nan) = (site.test("isnan_v2", &x), if is_new { x.clone() } else { site.full_like(&x, 0.0)? });
        return site.select(&is_nan, &of_nan, &elsewhere);
    }
    let (is_regular, numerator) = (site.cast(&x, DType::BOOL)?, site.full_like(&x, if is_new { -1.0 } else { 0.0 })?);
    let pole = site.binary("elementwise_div", &numerator, &x)?;
    site.select(&is_regular, &elsewhere, &pole)
}

fn opposite_trace(site: &mut Site, op: &Op) -> Term {
    site.again(op.clone().with_attr("offset", (op.int("offset").unwrap_or(0) as i32).saturating_neg()))
}
