//! Resizing and adaptive pooling, one axis at a time, with positions that are worked out as Paddle's kernels do.

use std::ops::Range;

use super::{
    images::layout_attr,
    slices::{Bound, between},
    tensors::{along, concat, count_to, gather, indicator, polynomial, vector},
};
use crate::{
    engine::{Obstacle, Site, Term, data, has_any, is_set, list, says},
    program::{DType, Name, Op},
};

/// The factors of a resize that is given by factors.
pub(crate) fn scales(site: &Site, op: &Op) -> Vec<f32> {
    let is_sized = has_any(op, &["OutSize", "SizeTensor"]);
    let given = op.input("Scale").map(|all| site.constant(&all).unwrap_or_default());
    let given =
        given.map_or_else(|| Vec::from_iter(op.reals("scale")), |all| all.iter().map(|it| it.to_f64()).collect());
    let factors = Vec::from_iter(given.into_iter().map(|factor| factor as f32).filter(|it| *it > 0.0 && !is_sized));
    if factors.len() == 1 { factors.repeat(site.dims_in(op, "X").len().saturating_sub(2)) } else { factors }
}

/// The factor of one resized axis, which may be computed at run time.
fn factor(site: &mut Site, op: &Op, at: usize) -> Result<Option<Name>, Obstacle> {
    if let Some(factor) = scales(site, op).get(at) {
        return Ok(Some(site.full((*factor).into(), DType::FLOAT32, &[1])));
    }
    let Some(all) = op.input("Scale").filter(|_| !has_any(op, &["OutSize", "SizeTensor"])) else { return Ok(None) };
    match site.dims(&all)[..] {
        [] | [1] => site.reshape(&all, &[1]).map(Some),
        [(2..)] => site.slice(&all, 0, at as i64, at as i64 + 1).map(Some),
        _ => Err("the number of its factors is not static".into()),
    }
}

/// The size that a resize is told to give one of its `count` axes, as a float32.
pub(crate) fn wanted_size(site: &mut Site, op: &Op, at: usize, count: usize) -> Term {
    let size = match (op.inputs("SizeTensor").get(at), op.input("OutSize")) {
        (Some(size), _) => site.reshape(size, &[1])?,
        (None, Some(all)) => site.slice(&all, 0, at as i64, at as i64 + 1)?,
        (None, None) => {
            let attr = ["out_w", "out_h", "out_d"].get(count - 1 - at);
            let size = attr.and_then(|attr| op.int(attr)).filter(|size| *size > 0);
            site.full(size.ok_or("it has neither a size nor a factor")? as f64, DType::INT32, &[1])
        }
    };
    site.cast(&size, DType::FLOAT32)
}

/// The axes that a resize works on.
pub(crate) fn resized_axes(site: &Site, op: &Op) -> Range<usize> {
    let rank = site.dims_in(op, "X").len();
    if layout_attr(op).is_some() { 1..rank.saturating_sub(1) } else { 2..rank }
}

/// Whether a linear or cubic resize lines up the centres of the pixels.
pub(crate) fn samples_centres(op: &Op) -> bool {
    !is_set(op, "align_corners") && (op.kind().starts_with("bicubic") || op.int("align_mode") == Some(0))
}

/// Whether no constant factor is sure to change a size. Paddle copies an image of which none does.
pub(crate) fn may_keep_every_size(site: &Site, op: &Op) -> bool {
    let may_keep = |(factor, size): (f32, i64)| (size.max(1) as f32 * factor).floor() == size.max(1) as f32;
    scales(site, op).into_iter().zip(site.dims_in(op, "X").into_iter().skip(resized_axes(site, op).start)).all(may_keep)
}

/// A resize of any number of axes, in which a single row has a step of 0.
pub(crate) fn resampled(site: &mut Site, op: &Op) -> Term {
    sampled(site, op, false)
}

/// `resampled` in which a single row has a step like any other, and so lies in the middle.
pub(crate) fn resampled_evenly(site: &mut Site, op: &Op) -> Term {
    sampled(site, op, true)
}

fn sampled(site: &mut Site, op: &Op, is_even: bool) -> Term {
    let (mut x, aligns, axes) = (data(op)?, is_set(op, "align_corners"), resized_axes(site, op));
    if site.dtype(&x)? != DType::FLOAT32 {
        return Err("its stand-in takes only float32".into());
    }
    let is_changed = is_changed(site, op, &x)?;
    for (at, axis) in axes.clone().enumerate() {
        let (before, factor) = (site.size_of(&x, axis, DType::FLOAT32)?, factor(site, op, at)?);
        let after = match &factor {
            Some(factor) => scaled_size(site, &before, factor)?,
            None => wanted_size(site, op, at, axes.len())?,
        };
        let (last, gaps) = (site.scale(&before, 1.0, -1.0)?, site.scale(&after, 1.0, -1.0)?);
        let mut step = match factor.filter(|_| op.kind().ends_with("_v2")) {
            _ if aligns => {
                let gaps = site.with_number("elementwise_max", &gaps, 1.0)?;
                site.binary("elementwise_div", &last, &gaps)?
            }
            Some(factor) => step_by(site, &factor, is_changed.as_ref())?,
            None => site.binary("elementwise_div", &before, &after)?,
        };
        let count = site.cast(&after, DType::INT32)?;
        let places = count_to(site, &count)?;
        let places = site.cast(&places, DType::FLOAT32)?;
        if op.kind().starts_with("nearest") {
            let sources = site.binary("elementwise_mul", &places, &step)?;
            let sources = if aligns { site.with_number("elementwise_add", &sources, 0.5)? } else { sources };
            x = picked(site, &x, axis, &sources, &last)?;
            continue;
        }
        if !is_even {
            let is_several = site.with_number("elementwise_min", &gaps, 1.0)?;
            step = site.binary("elementwise_mul", &step, &is_several)?;
        }
        let half = if samples_centres(op) { 0.5 } else { 0.0 };
        let centres = site.with_number("elementwise_add", &places, half)?;
        let sources = site.binary("elementwise_mul", &centres, &step)?;
        let sources = site.with_number("elementwise_sub", &sources, half)?;
        x = if op.kind().starts_with("bicubic") {
            curved(site, &x, axis, &sources, &last)?
        } else {
            let sources = site.unary("relu", &sources)?;
            blended(site, &x, axis, &sources, &last)?
        };
    }
    Ok(x)
}

fn scaled_size(site: &mut Site, before: &Name, factor: &Name) -> Term {
    let scaled = site.binary("elementwise_mul", before, factor)?;
    site.unary("floor", &scaled)
}

/// The inverse of the factor, or 1 where the image is copied.
fn step_by(site: &mut Site, factor: &Name, is_changed: Option<&Name>) -> Term {
    // ONNX Runtime would turn a product with a computed inverse into a quotient, whose last bit differs.
    let inverse = match site.constant(factor).as_deref() {
        Some([known]) => site.full(known.to_f32().recip().into(), DType::FLOAT32, &[1]),
        _ => {
            let one = site.full(1.0, DType::FLOAT32, &[1]);
            site.binary("elementwise_div", &one, factor)?
        }
    };
    let Some(is_changed) = is_changed else { return Ok(inverse) };
    let (step, is_copied) = (site.binary("elementwise_mul", &inverse, is_changed)?, site.scale(is_changed, -1.0, 1.0)?);
    site.binary("elementwise_add", &step, &is_copied)
}

/// 1 if the factors change a size and otherwise 0, unless that makes no difference or is sure to be 1.
fn is_changed(site: &mut Site, op: &Op, x: &Name) -> Result<Option<Name>, Obstacle> {
    if is_set(op, "align_corners") || !may_keep_every_size(site, op) {
        return Ok(None);
    }
    let mut changes = Vec::new();
    for (at, axis) in resized_axes(site, op).enumerate() {
        let Some(factor) = factor(site, op, at)? else { return Ok(None) };
        let before = site.size_of(x, axis, DType::FLOAT32)?;
        let after = scaled_size(site, &before, &factor)?;
        changes.push(indicator(site, "not_equal", &before, &after, DType::FLOAT32)?);
    }
    let changes = concat(site, &changes, 0)?;
    site.reduced("reduce_max", &changes, &[0], true).map(Some)
}

/// The rows at or just before `sources`, and none past the `last`.
fn picked(site: &mut Site, x: &Name, axis: usize, sources: &Name, last: &Name) -> Term {
    let rows = site.unary("floor", sources)?;
    let rows = site.binary("elementwise_min", &rows, last)?;
    let rows = site.cast(&rows, DType::INT32)?;
    gather(site, x, &rows, axis)
}

fn blended(site: &mut Site, x: &Name, axis: usize, sources: &Name, last: &Name) -> Term {
    let rows = site.unary("floor", sources)?;
    let (next, share) = (site.scale(&rows, 1.0, 1.0)?, site.binary("elementwise_sub", sources, &rows)?);
    let (near, far) = (picked(site, x, axis, &rows, last)?, picked(site, x, axis, &next, last)?);
    let share = along(site, &share, axis, site.rank(x))?;
    let rest = site.scale(&share, -1.0, 1.0)?;
    let (near, far) = (site.binary("elementwise_mul", &near, &rest)?, site.binary("elementwise_mul", &far, &share)?);
    site.binary("elementwise_add", &near, &far)
}

/// The cubic convolution of the four rows around each of `sources`, with the -0.75 of Paddle's kernel.
fn curved(site: &mut Site, x: &Name, axis: usize, sources: &Name, last: &Name) -> Term {
    /// The weight of each row, as a polynomial in how far a source lies past the second.
    const WEIGHTS: [[f64; 4]; 4] =
        [[0.0, -0.75, 1.5, -0.75], [1.0, 0.0, -2.25, 1.25], [0.0, 0.75, 1.5, -1.25], [0.0, 0.0, -0.75, 0.75]];
    let rows = site.unary("floor", sources)?;
    let (share, mut total) = (site.binary("elementwise_sub", sources, &rows)?, None);
    for (offset, coefficients) in [-1.0, 0.0, 1.0, 2.0].into_iter().zip(WEIGHTS) {
        let own = site.with_number("elementwise_add", &rows, offset)?;
        let own = site.unary("relu", &own)?;
        let (values, weights) = (picked(site, x, axis, &own, last)?, polynomial(site, &share, &coefficients)?);
        let weights = along(site, &weights, axis, site.rank(x))?;
        let term = site.binary("elementwise_mul", &values, &weights)?;
        total = Some(match total {
            Some(total) => site.binary("elementwise_add", &total, &term)?,
            None => term,
        });
    }
    total.ok_or_else(|| "it has no rows".into())
}

/// An adaptive pooling as one reduction for each bin of each axis.
pub(crate) fn binned(site: &mut Site, op: &Op) -> Term {
    const MOST_BINS: i64 = 256;
    let kind = if says(op, "pooling_type", "avg") { "reduce_mean" } else { "reduce_max" };
    let mut x = data(op)?;
    for (axis, count) in (2..).zip(list(op, "ksize")) {
        let size = *site.dims(&x).get(axis).ok_or("an operand has too few axes")?;
        if size == count {
            continue;
        }
        if !(1..=MOST_BINS).contains(&count) {
            return Err(format!("its stand-in takes at most {MOST_BINS} bins on an axis").into());
        }
        let edges = if size < 0 && count > 1 { Some(computed_edges(site, &x, axis, count)?) } else { None };
        let bin = |at: i64| {
            let part = match &edges {
                _ if count == 1 => x.clone(),
                Some([starts, ends]) => {
                    let (start, end) = (site.slice(starts, 0, at, at + 1)?, site.slice(ends, 0, at, at + 1)?);
                    between(site, &x, axis, &Bound::Computed(start), &Bound::Computed(end))?
                }
                None => {
                    let end = size.saturating_mul(at + 1).saturating_add(count - 1) / count;
                    site.slice(&x, axis, size.saturating_mul(at) / count, end)?
                }
            };
            site.reduced(kind, &part, &[axis as i64], true)
        };
        let bins = (0..count).map(bin).collect::<Result<Vec<_>, _>>()?;
        x = concat(site, &bins, axis)?;
    }
    Ok(x)
}

/// Where each bin starts and ends.
fn computed_edges(site: &mut Site, x: &Name, axis: usize, count: i64) -> Result<[Name; 2], Obstacle> {
    let size = site.size_of(x, axis, DType::INT32)?;
    let mut edges = |first: i64, rounding: i64| {
        let numbers = vector(site, DType::INT32, &Vec::from_iter((first..first + count).map(|it| it as f64)));
        let scaled = site.binary("elementwise_mul", &numbers, &size)?;
        let raised = site.with_number("elementwise_add", &scaled, rounding as f64)?;
        site.with_number("elementwise_floordiv", &raised, count as f64)
    };
    Ok([edges(0, 0)?, edges(1, count - 1)?])
}

/// Whether the factor is whole, and Paddle's float32 step does not fall short of a pixel.
pub fn repeats_evenly(factor: f32) -> bool {
    factor.fract() == 0.0 && f64::from(factor.recip()) * f64::from(factor) >= 1.0
}
