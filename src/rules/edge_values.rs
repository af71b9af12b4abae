//! Ops that changed what they make of NaN, infinities, thresholds and near ties.

use super::{
    formula::Term,
    run::{Run, UNTOUCHED, blocked, repaired},
    site::{Site, input, output},
};
use crate::{
    finding::Rule,
    program::{DType, Name, Op, Scalar},
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "edge-values",
    summary: "An op treats NaN, infinities or values on a boundary differently on the target",
    explanation: "`equal` takes floats within 1e-8 for equal up to Paddle 3.0, and infinities for unequal up to 2.3. A NaN \
        spreads through `max` and `min` from 3.0, and through `maximum` and `minimum` from 3.1. Smaller changes touch \
        `hardshrink`, `angle`, `digamma`, `trace` and the sorting of NaN. progmig writes out the exporting release's \
        behaviour. It has no repair for the ties of a nearest `grid_sample`, which go to the even pixel from 3.2.",
    advice: "pass `--allow edge-values` if your inputs have no such values",
    allowable: true,
};

type Formula = fn(&mut Site, &Op) -> Term;

/// What to do on one side of a change for a model from the other.
enum Remedy {
    Write(Formula),
    /// The earlier result is not defined, or the later kernel gives it too.
    Nothing,
    Refuse,
}

struct Change {
    kinds: &'static [&'static str],
    since: Release,
    what: &'static str,
    affects: fn(&Site, &Op) -> bool,
    /// For a model from `since` or later on an earlier target, and the reverse.
    down: Remedy,
    up: Remedy,
}

const CHANGES: [Change; 9] = [
    Change {
        kinds: &["equal", "not_equal"],
        since: Release::V3_1,
        what: "floats that are nearly equal",
        // Other float32 numbers are further than the tolerance from such a constant.
        affects: |site, op| {
            !has_constant(site, op, |number, dtype| {
                dtype == DType::FLOAT32 && (1.0..f64::INFINITY).contains(&number.abs())
            })
        },
        down: Remedy::Write(equality),
        up: Remedy::Write(equality),
    },
    Change {
        kinds: &["equal", "not_equal"],
        since: Release::V2_4,
        what: "infinities",
        affects: |site, op| !has_constant(site, op, |number, _| number.is_finite()),
        down: Remedy::Write(equality),
        up: Remedy::Write(equality),
    },
    Change {
        kinds: &["reduce_max", "reduce_min", "reduce_amax", "reduce_amin"],
        since: Release::V3_0,
        what: "NaN",
        affects: |_, _| true,
        down: Remedy::Write(extreme_or_nan),
        up: Remedy::Nothing,
    },
    Change {
        kinds: &["elementwise_max", "elementwise_min"],
        since: Release::V3_1,
        what: "NaN",
        affects: |_, _| true,
        down: Remedy::Write(nan_of_either),
        up: Remedy::Write(nan_of_last),
    },
    Change {
        kinds: &["argsort"],
        since: Release::V2_3,
        what: "NaN",
        affects: |_, _| true,
        down: Remedy::Write(sort_nan_last),
        up: Remedy::Nothing,
    },
    Change {
        kinds: &["hard_shrink"],
        since: Release::V3_1,
        what: "a value on the threshold",
        affects: |_, _| true,
        down: Remedy::Write(|site, op| shrink(site, op, "greater_equal")),
        up: Remedy::Write(|site, op| shrink(site, op, "greater_than")),
    },
    Change {
        kinds: &["angle", "digamma"],
        since: Release::V3_1,
        what: "NaN and zero",
        affects: |_, _| true,
        down: Remedy::Write(|site, op| singularity(site, op, true)),
        up: Remedy::Write(|site, op| singularity(site, op, false)),
    },
    Change {
        kinds: &["trace"],
        since: Release::V3_1,
        what: "an offset with axes in falling order",
        affects: |site, op| {
            let x = op.input("Input");
            let [first, second] = ["axis1", "axis2"].map(|attr| site.axis(op, attr, x.as_ref()?));
            first > second && op.int("offset").is_some_and(|offset| offset != 0)
        },
        down: Remedy::Write(opposite_trace),
        up: Remedy::Write(opposite_trace),
    },
    Change {
        kinds: &["grid_sampler"],
        since: Release::V3_2,
        what: "a point midway between two pixels",
        affects: |_, op| op.text("mode").as_deref() == Some("nearest"),
        down: Remedy::Refuse,
        up: Remedy::Refuse,
    },
];

pub(super) fn apply(run: &mut Run) {
    let (producer, release) = (run.producer.kernels(), run.release());
    for change in CHANGES.iter().filter(|it| producer.is_since(it.since) != Some(release >= it.since)) {
        let remedy = if release < change.since { &change.down } else { &change.up };
        run.each_of(change.kinds, &RULE, |site, op| {
            let is_real =
                op.kind() == "trace" || op.input("X").is_some_and(|x| site.dtype(&x).is_ok_and(DType::is_float));
            if matches!(remedy, Remedy::Nothing) || op.is_stand_in || !is_real || !(change.affects)(site, op) {
                return UNTOUCHED;
            }
            let what = format!("how `{}` treats {}", op.kind(), change.what);
            site.is_from(change.since, &what)?;
            let message = format!("{what} changed in Paddle {}", change.since);
            let Remedy::Write(formula) = remedy else { return blocked(message) };
            let result = formula(site, op)?;
            site.finish(&result, &output(op, "Out")?);
            repaired(message)
        });
    }
}

/// Whether one operand is a constant all of whose elements pass `test`.
fn has_constant(site: &Site, op: &Op, test: fn(f64, DType) -> bool) -> bool {
    op.reads().map(Name::from).any(|name| {
        let passes = |number: &Scalar| site.dtype(&name).is_ok_and(|dtype| test(number.to_f64(), dtype));
        site.flow().constant(&name).is_some_and(|all| all.iter().all(passes))
    })
}

/// The producer's `equal` or `not_equal`, in comparisons that never changed.
fn equality(site: &mut Site, op: &Op) -> Term {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    let (x, y) = (site.aligned(op, &y, &x)?, site.aligned(op, &x, &y)?);
    let mut tests = Vec::new();
    if site.producer.kernels().newest < Release::V3_1 {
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
    let (x, dims) = (input(op, "X")?, site.dims(&output(op, "Out")?));
    let extreme = site.shaped(op.clone(), &x, &dims)?;
    let (is_nan, zeros) = (site.test("isnan_v2", &x), site.full_like(&x, 0.0)?);
    let nans = site.select(&is_nan, &x, &zeros)?;
    let sum = op.clone().with_kind("reduce_sum").standing_in_for(op.origin.clone());
    let taint = site.shaped(sum, &nans, &dims)?;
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
    let (is_nan, infinite) = (site.test("isnan_v2", &x), site.spread(f64::INFINITY, &wide)?);
    let keys = site.select(&is_nan, &infinite, &capped)?;
    let sorted = site.apply(op.clone(), &keys)?;
    let (was_infinite, was_nan) =
        (site.with_number("greater_equal", &sorted, f64::MAX)?, site.with_number("greater_than", &sorted, f64::MAX)?);
    let uncapped = site.select(&was_infinite, &infinite, &sorted)?;
    let nan = site.spread(f64::NAN, &wide)?;
    let values = site.select(&was_nan, &nan, &uncapped)?;
    site.cast(&values, site.dtype(&x)?)
}

fn shrink(site: &mut Site, op: &Op, comparison: &str) -> Term {
    let x = input(op, "X")?;
    let magnitude = site.unary("abs", &x)?;
    let is_kept = site.with_number(comparison, &magnitude, op.real("threshold").unwrap_or(0.5))?;
    let factor = site.cast(&is_kept, site.dtype(&x)?)?;
    site.binary("elementwise_mul", &x, &factor)
}

/// `angle` of NaN was 0 and is NaN. `digamma` of zero was NaN and is `-1 / x`.
fn singularity(site: &mut Site, op: &Op, is_new: bool) -> Term {
    let x = input(op, "X")?;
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
    let (out, offset) = (output(op, "Out")?, op.int("offset").unwrap_or(0) as i32);
    Ok(site.produce(op.clone().with_attr("offset", offset.saturating_neg()), site.dtype(&out)?, &site.dims(&out)))
}
