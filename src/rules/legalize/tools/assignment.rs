//! `set_value`, of which the tools handle only the simplest forms. The others are cut apart and joined again, or where
//! a part might be empty, chosen by a mask.

use super::fault::{LITE, OPENVINO_AND_ONNX, dims, fault};
use crate::{
    engine::{Obstacle, Pattern, Site, Term, axis_of, data, has_any, list},
    program::{DType, Name, Op, constant::Constant},
    recipes::{
        slices::{Bound, bounds, only_forwards, with_every_axis},
        tensors::{END, along, concat, count_to, gather, indicator},
    },
    target::Tool,
};

const BOUND_LISTS: [&str; 3] = ["StartsTensorList", "EndsTensorList", "StepsTensorList"];

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO_AND_ONNX, &["set_value"], "handles only one plain range of one axis")
        .when(|site, op| !is_plain(site, op) || site.target.is_before(Tool::OpenVino, (2026, 4)))
        .formula(assign)
        .formula(only_forwards)
        .proof("devices/setitem_element"),
    fault(LITE, &["set_value"], "keeps the bounds of its first run, and takes no bools")
        .when(|site, op| {
            let sizes = dims(site, op, "Input");
            let is_dynamic = |axis: &i64| axis_of(*axis, sizes.len()).is_ok_and(|axis| sizes[axis] < 0);
            has_any(op, &BOUND_LISTS)
                || list(op, "axes").iter().any(is_dynamic)
                || site.dtype_in(op, "Input") == Some(DType::BOOL)
        })
        .formula(assign)
        .formula(only_forwards)
        .proof("patterns/setitem_last_262"),
];

fn is_plain(site: &Site, op: &Op) -> bool {
    let sizes = dims(site, op, "Input");
    let (&[axis], &[start], &[end], [1]) =
        (&list(op, "axes")[..], &list(op, "starts")[..], &list(op, "ends")[..], &list(op, "steps")[..])
    else {
        return false;
    };
    let is_inside = axis_of(axis, sizes.len()).is_ok_and(|axis| end <= sizes[axis]);
    let is_whole_rank =
        op.input("ValueTensor").map_or(list(op, "shape") == [1], |value| site.rank(&value) == sizes.len());
    let is_float = data(op).and_then(|x| site.dtype(&x)).is_ok_and(|dtype| dtype == DType::FLOAT32);
    let keeps_axes = list(op, "decrease_axes").is_empty() && list(op, "none_axes").is_empty();
    (0..end).contains(&start)
        && end < END
        && is_inside
        && is_whole_rank
        && is_float
        && keeps_axes
        && !has_any(op, &BOUND_LISTS)
}

/// What is assigned to along one axis.
struct Range {
    axis: usize,
    start: Bound,
    end: Bound,
    step: i64,
}

fn assign(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let (starts, ends) = (bounds(site, op, "starts", "Starts")?, bounds(site, op, "ends", "Ends")?);
    let (steps, mut ranges) = (bounds(site, op, "steps", "Steps")?, Vec::new());
    for (axis, ((start, end), step)) in list(op, "axes").into_iter().zip(starts.into_iter().zip(ends).zip(steps)) {
        let Bound::Known(step @ 1..) = step else { return Err("its step is not a positive constant".into()) };
        ranges.push(Range { axis: axis_of(axis, site.rank(&x))?, start, end, step });
    }
    if ranges.len() > site.rank(&x) {
        return Err("it has more bounds than axes".into());
    }
    let value = value_with_every_axis(site, op, &x)?;
    match ranges.iter().map(|range| range.fixed(site, &x)).collect::<Option<Vec<_>>>() {
        Some(stretches) => spliced(site, &x, &value, &stretches),
        None => masked(site, &x, value, &ranges),
    }
}

fn value_with_every_axis(site: &mut Site, op: &Op, x: &Name) -> Term {
    let (whole, dtype) = (with_every_axis(site, op)?, site.dtype(x)?);
    let value = match whole.input("ValueTensor") {
        Some(value) => site.cast(&value, dtype)?,
        None => {
            let constant = Constant::of(&whole).ok_or("it has no value")?;
            let shape = Some(constant.shape()).filter(|shape| !shape.is_empty()).unwrap_or(vec![1]);
            site.table(dtype, &shape, constant.values())
        }
    };
    if site.rank(&value) == site.rank(x) { Ok(value) } else { site.reshape(&value, &vec![1; site.rank(x)]) }
}

/// Each stretch, an axis with a start and an end, cuts the region of the one before it in three.
fn spliced(site: &mut Site, x: &Name, value: &Name, stretches: &[(usize, i64, i64)]) -> Term {
    let Some((&(axis, start, end), rest)) = stretches.split_first() else { return site.expand_as(value, x) };
    let size = site.dims(x)[axis];
    let head = (start > 0).then(|| site.slice(x, axis, 0, start)).transpose()?;
    let tail = (end < size).then(|| site.slice(x, axis, end, size)).transpose()?;
    let region = site.slice(x, axis, start, end)?;
    let middle = spliced(site, &region, value, rest)?;
    concat(site, &Vec::from_iter([head, Some(middle), tail].into_iter().flatten()), axis)
}

/// Spreads the value over the whole tensor, and takes it wherever every range holds the position.
fn masked(site: &mut Site, x: &Name, mut value: Name, ranges: &[Range]) -> Term {
    let (rank, mut mask) = (site.rank(x), site.full(1.0, DType::INT32, &[1]));
    for range in ranges {
        let size = site.size_of(x, range.axis, DType::INT32)?;
        let places = count_to(site, &size)?;
        let (start, end) = (placed(site, &range.start, &size)?, placed(site, &range.end, &size)?);
        let offsets = site.binary("elementwise_sub", &places, &start)?;
        let offsets = site.with_number("elementwise_max", &offsets, 0.0)?;
        let step = range.step.min(END) as f64;
        let turns = if range.step > 1 { site.with_number("elementwise_floordiv", &offsets, step)? } else { offsets };
        let reached = site.with_number("elementwise_mul", &turns, step)?;
        let reached = site.binary("elementwise_add", &reached, &start)?;
        let is_reached = indicator(site, "equal", &places, &reached, DType::INT32)?;
        let is_early = indicator(site, "less_than", &places, &end, DType::INT32)?;
        let is_inside = site.binary("elementwise_mul", &is_reached, &is_early)?;
        let is_inside = along(site, &is_inside, range.axis, rank)?;
        mask = site.binary("elementwise_mul", &is_inside, &mask)?;
        if site.dims(&value)[range.axis] != 1 {
            let count = site.size_of(&value, range.axis, DType::INT32)?;
            let last = site.with_number("elementwise_sub", &count, 1.0)?;
            let sources = site.binary("elementwise_min", &turns, &last)?;
            value = gather(site, &value, &sources, range.axis)?;
        }
    }
    let (mask, value) = (site.expand_as(&mask, x)?, site.expand_as(&value, x)?);
    let mask = site.cast(&mask, DType::BOOL)?;
    site.select(&mask, &value, x)
}

/// A bound as a position from the front, of shape `[1]`.
fn placed(site: &mut Site, bound: &Bound, size: &Name) -> Result<Name, Obstacle> {
    // OpenVINO holds integers exactly only up to here.
    const FAR: i64 = 1 << 24;
    let place = match bound {
        Bound::Known(place @ 0..) => return Ok(site.full((*place).min(FAR) as f64, DType::INT32, &[1])),
        Bound::Known(place) => site.with_number("elementwise_add", size, (*place).max(-FAR) as f64)?,
        Bound::Computed(name) => {
            let place = site.cast(name, DType::INT32)?;
            let place = site.reshape(&place, &[1])?;
            let is_negative = site.with_number("less_than", &place, 0.0)?;
            let rounds = site.cast(&is_negative, DType::INT32)?;
            let shift = site.binary("elementwise_mul", &rounds, size)?;
            site.binary("elementwise_add", &place, &shift)?
        }
    };
    site.with_number("elementwise_max", &place, 0.0)
}

impl Range {
    /// The axis, the start and the end of a range without gaps that is the same in every run, and not empty.
    fn fixed(&self, site: &Site, x: &Name) -> Option<(usize, i64, i64)> {
        let size = Some(site.dims(x)[self.axis]).filter(|size| *size > 0 && self.step == 1)?;
        let (Bound::Known(start), Bound::Known(end)) = (&self.start, &self.end) else { return None };
        let [start, end] = [start, end].map(|bound| (if *bound < 0 { bound + size } else { *bound }).clamp(0, size));
        (start < end).then_some((self.axis, start, end))
    }
}
