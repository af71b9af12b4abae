//! What Paddle 3 releases compute differently for the same op, and how to get either result from the other's kernel.
//!
//! No signature shows these. The differential sweep found each, and tests/cases/json keeps a case of each.

use half::f16;

use super::{Builder, Built, Recipe};
use crate::{
    pir::document::{Data, Id, Op, Shaped},
    program::{DType, Scalar},
    target::Release,
};

pub struct Change {
    /// The first release with the new behaviour.
    pub since: Release,
    /// The new behaviour, to follow the op's name.
    pub what: &'static str,
    /// Whether the rules for ProgramDesc files deal with it, so that lowering must not.
    pub has_rule: bool,
    /// Gives the new result on an old kernel.
    pub as_new: Option<Recipe>,
    pub as_old: Option<Recipe>,
}

/// The change that `op` can be sensitive to, if any.
pub fn affecting(b: &Builder<'_>, op: &Op) -> Option<Change> {
    let (x, y, result) = (b.shaped(op.operand(0)).ok(), b.shaped(op.operand(1)).ok(), b.shaped(op.result(0)).ok()?);
    let is_float = x.as_ref().is_some_and(|x| x.dtype.is_float());
    let ranks = [&x, &y].map(|operand| operand.as_ref().map_or(0, |operand| operand.dims.len()));
    let in_3_1 = |what, as_new: Recipe, as_old: Recipe| Change {
        since: Release::V3_1,
        what,
        has_rule: false,
        as_new: Some(as_new),
        as_old: Some(as_old),
    };
    let in_3_2 = |change: Change| Change { since: Release::V3_2, ..change };
    Some(match op.base() {
        "round" if is_float => Change {
            has_rule: true,
            ..in_3_1("takes ties to the even number", |b, op| round(b, op, true), |b, op| round(b, op, false))
        },
        // Numbers of this size are more than the tolerance apart.
        "equal" | "not_equal" if is_float && !is_against_large_constant(b, op) => {
            in_3_1("no longer takes floats within 1e-8 for equal", exactly_equal, nearly_equal)
        }
        "maximum" | "minimum" if is_float => in_3_1("passes on a NaN from either operand", nan_of_either, nan_of_last),
        "hardshrink" => in_3_1(
            "keeps a value that lies on its threshold",
            |b, op| hard_shrink(b, op, "greater_equal"),
            |b, op| hard_shrink(b, op, "greater_than"),
        ),
        "angle" if is_float => in_3_1("gives NaN for NaN", |b, op| angle(b, op, true), |b, op| angle(b, op, false)),
        "digamma" => in_3_1("is infinite at zero", |b, op| digamma(b, op, -1.0), |b, op| digamma(b, op, 0.0)),
        "heaviside" if ranks[0] < ranks[1] => {
            in_3_1("no longer swaps operands of rising rank", on_equal_shapes, |b, op| {
                Ok(b.again(op, &[op.operand(1), op.operand(0)], Vec::new(), b.shaped(op.result(0))?))
            })
        }
        "nextafter" if x != y || result.dims.contains(&-1) => {
            in_3_1("broadcasts its operands", on_equal_shapes, on_equal_shapes)
        }
        "matrix_rank" | "matrix_rank_tol" | "matrix_rank_atol_rtol" => in_3_1(
            "gives int64",
            |b, op| rank(b, op, DType::INT32, DType::INT64),
            |b, op| rank(b, op, DType::INT64, DType::INT32),
        ),
        "trace" if has_falling_axes(op, ranks[0]) => in_3_1("heeds the order of its axes", trace, trace),
        "grid_sample" if op.text("mode") == Ok("nearest") => in_3_2(in_3_1(
            "takes the even pixel when two are equally near",
            |b, op| nearest_sample(b, op, true),
            |b, op| nearest_sample(b, op, false),
        )),
        "cast" | "full" | "full_like" | "assign_value" | "set_value"
            if result.dtype == DType::FLOAT16 && is_inexact(b, op) =>
        {
            Change {
                since: Release::V3_2,
                what: "rounds to float16 instead of truncating",
                has_rule: true,
                as_new: Some(match op.base() {
                    "cast" => |b, op| rounded_cast(b, op.operand(0)),
                    "full_like" => rounded_fill,
                    _ => rounded_constant,
                }),
                as_old: None,
            }
        }
        _ => return None,
    })
}

fn is_against_large_constant(b: &Builder<'_>, op: &Op) -> bool {
    let is_single = b.shaped(op.operand(0)).is_ok_and(|x| x.dtype == DType::FLOAT32);
    is_single
        && op
            .operands
            .iter()
            .filter_map(|id| b.constant(*id))
            .any(|number| (1.0..f64::INFINITY).contains(&number.abs()))
}

fn exactly_equal(b: &mut Builder<'_>, op: &Op) -> Built {
    let at_most = b.binary("less_equal", op.operand(0), op.operand(1))?;
    let at_least = b.binary("greater_equal", op.operand(0), op.operand(1))?;
    let equal = b.binary("logical_and", at_most, at_least)?;
    if op.base() == "equal" { Ok(equal) } else { b.unary("logical_not", equal) }
}

fn nearly_equal(b: &mut Builder<'_>, op: &Op) -> Built {
    let gap = b.binary("subtract", op.operand(0), op.operand(1))?;
    let gap = b.unary("abs", gap)?;
    let (near, same) = (b.with_number("less_than", gap, 1e-8)?, b.binary("equal", op.operand(0), op.operand(1))?);
    let equal = b.binary("logical_or", near, same)?;
    if op.base() == "equal" { Ok(equal) } else { b.unary("logical_not", equal) }
}

/// An old kernel passes on a NaN only from its second operand, or from the one of lower rank.
fn nan_of_either(b: &mut Builder<'_>, op: &Op) -> Built {
    let (x, y, result) = (op.operand(0), op.operand(1), b.shaped(op.result(0))?);
    let extreme = b.again(op, &[x, y], Vec::new(), result);
    let (x_is_nan, y_is_nan) = (b.is_nan(x)?, b.is_nan(y)?);
    let (is_nan, nan) = (b.binary("logical_or", x_is_nan, y_is_nan)?, b.binary("add", x, y)?);
    b.choose(is_nan, nan, extreme)
}

fn nan_of_last(b: &mut Builder<'_>, op: &Op) -> Built {
    let (mut x, mut y) = (op.operand(0), op.operand(1));
    if b.shaped(x)?.dims.len() < b.shaped(y)?.dims.len() {
        (x, y) = (y, x);
    }
    let wins = b.binary(if op.base() == "maximum" { "greater_than" } else { "less_than" }, x, y)?;
    let (x, y) = (b.expand_as(x, wins)?, b.expand_as(y, wins)?);
    b.choose(wins, x, y)
}

fn hard_shrink(b: &mut Builder<'_>, op: &Op, comparison: &'static str) -> Built {
    let x = op.operand(0);
    let size = b.unary("abs", x)?;
    let is_kept = b.with_number(comparison, size, op.real("threshold")?)?;
    let factor = b.cast(is_kept, b.shaped(x)?.dtype)?;
    b.binary("multiply", x, factor)
}

fn angle(b: &mut Builder<'_>, op: &Op, keeps_nan: bool) -> Built {
    let x = op.operand(0);
    let (angle, is_nan) = (b.unary("angle", x)?, b.is_nan(x)?);
    let of_nan = if keeps_nan { x } else { b.filled_like(x, 0.0, b.shaped(x)?.dtype)? };
    b.choose(is_nan, of_nan, angle)
}

/// At zero, the result is `numerator / x`.
fn digamma(b: &mut Builder<'_>, op: &Op, numerator: f64) -> Built {
    let x = op.operand(0);
    let (size, numerators) = (b.unary("abs", x)?, b.filled_like(x, numerator, b.shaped(x)?.dtype)?);
    let (is_zero, pole) = (b.with_number("less_equal", size, 0.0)?, b.binary("divide", numerators, x)?);
    let elsewhere = b.unary("digamma", x)?;
    b.choose(is_zero, pole, elsewhere)
}

fn on_equal_shapes(b: &mut Builder<'_>, op: &Op) -> Built {
    let both = b.binary("add", op.operand(0), op.operand(1))?;
    let operands = [b.expand_as(op.operand(0), both)?, b.expand_as(op.operand(1), both)?];
    Ok(b.again(op, &operands, Vec::new(), b.shaped(op.result(0))?))
}

/// The type that Paddle declares for the result is that of the matrix, so the release has to tell.
fn rank(b: &mut Builder<'_>, op: &Op, given: DType, wanted: DType) -> Built {
    let dims = b.shaped(op.result(0))?.dims;
    let rank = b.again(op, &op.operands, Vec::new(), Shaped { dtype: given, dims });
    b.cast(rank, wanted)
}

fn has_falling_axes(op: &Op, rank: usize) -> bool {
    let [first, second] = ["axis1", "axis2"].map(|name| op.int(name).unwrap_or(0).rem_euclid(rank.max(1) as i64));
    first > second && op.int("offset") != Ok(0)
}

fn trace(b: &mut Builder<'_>, op: &Op) -> Built {
    let offset = op.int("offset")?.saturating_neg();
    Ok(b.again(op, &op.operands, vec![("offset", offset.into())], b.shaped(op.result(0))?))
}

fn round(b: &mut Builder<'_>, op: &Op, to_even: bool) -> Built {
    let (x, decimals) = (op.operand(0), op.int("decimals")?);
    if decimals == 0 {
        return nearest_integer(b, x, to_even);
    }
    let unit = 10f64.powf((decimals as f64).abs());
    let (there, back) = if decimals < 0 { ("divide", "multiply") } else { ("multiply", "divide") };
    let units = b.with_number(there, x, unit)?;
    let rounded = nearest_integer(b, units, to_even)?;
    b.with_number(back, rounded, unit)
}

/// Leaves no tie to the kernel.
fn nearest_integer(b: &mut Builder<'_>, x: Id, to_even: bool) -> Built {
    let whole = b.unary("trunc", x)?;
    let fraction = b.binary("subtract", x, whole)?;
    let distance = b.unary("abs", fraction)?;
    let is_tie = b.with_number("greater_equal", distance, 0.5)?;
    let not_beyond = b.with_number("less_equal", distance, 0.5)?;
    let is_tie = b.binary("logical_and", is_tie, not_beyond)?;
    let of_tie = if to_even {
        let half = b.with_number("multiply", x, 0.5)?;
        let half = b.round(half)?;
        b.with_number("multiply", half, 2.0)?
    } else {
        b.binary("add", x, fraction)?
    };
    let otherwise = b.round(x)?;
    b.choose(is_tie, of_tie, otherwise)
}

/// Rounding on the way back to a pixel must not carry a point past the outermost centre.
fn nudged_inward(b: &mut Builder<'_>, pixel: Id, last: Id) -> Built {
    let middle = b.with_number("multiply", last, 0.5)?;
    let outward = b.binary("subtract", pixel, middle)?;
    let direction = b.unary("sign", outward)?;
    let step = b.with_number("multiply", direction, 0.25)?;
    b.binary("subtract", pixel, step)
}

fn dropped_outside(b: &mut Builder<'_>, pixel: Id, position: Id, last: Id) -> Built {
    let (from_first, up_to_last) =
        (b.with_number("greater_equal", position, 0.0)?, b.binary("less_equal", position, last)?);
    let (is_inside, outside) =
        (b.binary("logical_and", from_first, up_to_last)?, b.with_number("minimum", pixel, -2.0)?);
    b.choose(is_inside, pixel, outside)
}

/// Moves each point of the grid to the centre of the pixel that it should read.
fn nearest_sample(b: &mut Builder<'_>, op: &Op, to_even: bool) -> Built {
    let (image, grid) = (op.operand(0), op.operand(1));
    let (dtype, rank) = (b.shaped(grid)?.dtype, b.shaped(image)?.dims.len() as i64);
    let shape = b.shape(image)?;
    let sides = b.slice(shape, 0, 2..rank)?;
    let sides = b.like("flip", &[sides], vec![("axis", [0][..].into())])?;
    let sides = b.cast(sides, dtype)?;
    let (inset, shift) = if op.flag("align_corners")? { (1.0, 0.0) } else { (0.0, 0.5) };
    let span = b.with_number("subtract", sides, inset)?;
    let half_span = b.with_number("multiply", span, 0.5)?;
    // A side of one pixel has no span between its corners.
    let half_span = b.with_number("maximum", half_span, 0.125)?;

    let from_edge = b.with_number("add", grid, 1.0)?;
    let mut from_edge = b.binary("multiply", from_edge, half_span)?;
    if op.text("padding_mode")? == "reflection" {
        let (distance, period) = (b.unary("abs", from_edge)?, b.with_number("multiply", half_span, 4.0)?);
        let phase = b.binary("remainder", distance, period)?;
        let back = b.binary("subtract", period, phase)?;
        from_edge = b.binary("minimum", phase, back)?;
    }
    let position = b.with_number("subtract", from_edge, shift)?;
    let mut pixel = nearest_integer(b, position, to_even)?;
    // Before 3.2, a volume is 0 past the centres of its outer pixels, and not only past the pixels.
    if rank == 5 && op.text("padding_mode")? == "zeros" {
        let last = b.with_number("subtract", sides, 1.0)?;
        pixel = if to_even { nudged_inward(b, pixel, last)? } else { dropped_outside(b, pixel, position, last)? };
    }
    let from_edge = b.with_number("add", pixel, shift)?;
    let grid = b.binary("divide", from_edge, half_span)?;
    let grid = b.with_number("subtract", grid, 1.0)?;
    Ok(b.again(op, &[image, grid], Vec::new(), b.shaped(op.result(0))?))
}

fn to_float16(number: Scalar) -> f64 {
    f16::from_f32(number.to_f32()).into()
}

fn literal(op: &Op) -> Option<(&'static str, &Data)> {
    ["value", "values"].into_iter().find_map(|name| Some((name, op.attr(name)?)))
}

fn is_inexact(b: &Builder<'_>, op: &Op) -> bool {
    let is_lost = |number: Scalar| !number.to_f64().is_nan() && to_float16(number) != number.to_f64();
    let source = op.operand(usize::from(op.base() == "full_like"));
    match (literal(op), b.constant(source)) {
        (Some((_, data)), _) => data.any(&|item| item.number().is_some_and(is_lost)),
        (None, Some(number)) => is_lost(Scalar::Real(number)),
        (None, None) => {
            b.shaped(source).is_ok_and(|x| ![DType::BOOL, DType::INT8, DType::UINT8, DType::FLOAT16].contains(&x.dtype))
        }
    }
}

fn rounded_fill(b: &mut Builder<'_>, op: &Op) -> Built {
    let value = rounded_cast(b, op.operand(1))?;
    Ok(b.again(op, &[op.operand(0), value], Vec::new(), b.shaped(op.result(0))?))
}

fn rounded_constant(b: &mut Builder<'_>, op: &Op) -> Built {
    let rounded = |item: &Data| item.number().map_or(Data::Null, |number| to_float16(number).into());
    let attrs = literal(op).map(|(name, data)| match data {
        Data::List(items) => (name, Data::List(items.iter().map(rounded).collect())),
        _ => (name, rounded(data)),
    });
    Ok(b.again(op, &op.operands, attrs.into_iter().collect(), b.shaped(op.result(0))?))
}

/// Adding and subtracting a number whose last float32 bit is the last float16 bit of `x` rounds `x` as float16 does.
fn rounded_cast(b: &mut Builder<'_>, x: Id) -> Built {
    const FLOAT32_STEPS: f64 = (1 << 23) as f64;
    let x = b.cast(x, DType::FLOAT32)?;
    let size = b.unary("abs", x)?;
    let bounds = [f16::MIN_POSITIVE.into(), 65536.0].map(|bound| b.number(bound, DType::FLOAT32));
    let size = b.like("clip", &[size, bounds[0], bounds[1]], Vec::new())?;
    // The two products differ by the largest power of two that is at most `size`.
    let above = b.with_number("multiply", size, FLOAT32_STEPS + 1.0)?;
    let below = b.with_number("multiply", above, 1.0 - 0.5 / FLOAT32_STEPS)?;
    let leading_bit = b.binary("subtract", above, below)?;
    let carrier = b.with_number("multiply", leading_bit, 1.5 * FLOAT32_STEPS / 1024.0)?;
    let carried = b.binary("add", x, carrier)?;
    let rounded = b.binary("subtract", carried, carrier)?;
    // That has lost the sign of what rounds to zero.
    let (is_nonzero, signed_zero) = (b.cast(rounded, DType::BOOL)?, b.with_number("multiply", x, 0.0)?);
    let rounded = b.choose(is_nonzero, rounded, signed_zero)?;
    b.cast(rounded, DType::FLOAT16)
}
