//! Resizing and adaptive pooling, one axis at a time, with positions that are worked out as Paddle's kernels do.

use super::{
    images::layout_attr,
    slices::{Bound, between},
    tensors::{along, concat, count_to, gather, vector},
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
fn wanted_size(site: &mut Site, op: &Op, at: usize, count: usize) -> Term {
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

/// A nearest or linear resize of any number of axes.
pub(crate) fn resampled(site: &mut Site, op: &Op) -> Term {
    let (mut x, aligns) = (data(op)?, is_set(op, "align_corners"));
    let (rank, is_nearest) = (site.rank(&x), op.kind().starts_with("nearest"));
    if op.kind().starts_with("bicubic") || layout_attr(op).is_some() || site.dtype(&x)? != DType::FLOAT32 {
        return Err("its stand-in is nearest or linear, on float32 with the channels first".into());
    }
    for axis in 2..rank {
        let (before, factor) = (site.size_of(&x, axis, DType::FLOAT32)?, factor(site, op, axis - 2)?);
        let after = match &factor {
            Some(factor) => {
                let scaled = site.binary("elementwise_mul", &before, factor)?;
                site.unary("floor", &scaled)?
            }
            None => wanted_size(site, op, axis - 2, rank - 2)?,
        };
        let (last, gaps) = (site.scale(&before, 1.0, -1.0)?, site.scale(&after, 1.0, -1.0)?);
        let step = match factor.filter(|_| op.kind().ends_with("_v2")) {
            _ if aligns => {
                let gaps = site.with_number("elementwise_max", &gaps, 1.0)?;
                site.binary("elementwise_div", &last, &gaps)?
            }
            Some(factor) => {
                let one = site.full(1.0, DType::FLOAT32, &[1]);
                site.binary("elementwise_div", &one, &factor)?
            }
            None => site.binary("elementwise_div", &before, &after)?,
        };
        let count = site.cast(&after, DType::INT32)?;
        let places = count_to(site, &count)?;
        let places = site.cast(&places, DType::FLOAT32)?;
        x = if is_nearest {
            let sources = site.binary("elementwise_mul", &places, &step)?;
            let sources = if aligns { site.with_number("elementwise_add", &sources, 0.5)? } else { sources };
            picked(site, &x, axis, &sources, &last)?
        } else {
            // A single row takes the first of the input.
            let is_several = site.with_number("elementwise_min", &gaps, 1.0)?;
            let step = site.binary("elementwise_mul", &step, &is_several)?;
            let half = if !aligns && op.int("align_mode") == Some(0) { 0.5 } else { 0.0 };
            let centres = site.with_number("elementwise_add", &places, half)?;
            let sources = site.binary("elementwise_mul", &centres, &step)?;
            let sources = site.with_number("elementwise_sub", &sources, half)?;
            let sources = site.unary("relu", &sources)?;
            blended(site, &x, axis, &sources, &last)?
        };
    }
    Ok(x)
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
