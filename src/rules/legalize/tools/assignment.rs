//! `set_value`, of which the tools handle only the simplest forms. The others are cut apart and joined again.

use super::fault::{LITE, OPENVINO_AND_ONNX, dims, fault};
use crate::{
    engine::{Done, Obstacle, Pattern, Site, Term, axis_of, data, has_any, list},
    program::{DType, Name, Op, constant::Constant},
    recipes::slices::{Bound, between, bounds, forwards},
};

const BOUND_LISTS: [&str; 3] = ["StartsTensorList", "EndsTensorList", "StepsTensorList"];
/// What an exporter writes for an open end, or less.
const END: i64 = i32::MAX as i64;

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO_AND_ONNX, &["set_value"], "handles only one plain range of one axis")
        .when(|site, op| !is_plain(site, op))
        .rewrite(splice)
        .formula(|site, op| forwards(site, op, false))
        .proof("devices/setitem_element"),
    fault(LITE, &["set_value"], "keeps the bounds of its first run")
        .when(|site, op| {
            let (sizes, starts, ends) = (dims(site, op, "Input"), list(op, "starts"), list(op, "ends"));
            let is_dynamic = |axis: &i64| axis_of(*axis, sizes.len()).is_ok_and(|axis| sizes[axis] < 0);
            let mut bounds = list(op, "axes").into_iter().zip(starts.into_iter().zip(ends));
            !has_any(op, &BOUND_LISTS)
                && bounds.any(|(axis, (start, end))| is_dynamic(&axis) && (start < 0 || end != start + 1))
        })
        .rewrite(splice)
        .formula(|site, op| forwards(site, op, false))
        .proof("patterns/setitem_last_262"),
];

fn is_plain(site: &Site, op: &Op) -> bool {
    let sizes = dims(site, op, "Input");
    let (&[axis], &[start], &[end], [1]) =
        (&list(op, "axes")[..], &list(op, "starts")[..], &list(op, "ends")[..], &list(op, "steps")[..])
    else {
        return false;
    };
    let is_inside = axis_of(axis, sizes.len()).is_ok_and(|axis| sizes[axis] < 0 || end <= sizes[axis]);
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
    is_index: bool,
}

fn splice(site: &mut Site, op: &Op) -> Done {
    let x = data(op)?;
    if !bounds(site, op, "steps", "Steps")?.iter().all(|step| matches!(step, Bound::Known(1))) {
        return Err("a step other than 1 has no stand-in".into());
    }
    if !list(op, "none_axes").is_empty() && (op.input("ValueTensor").is_some() || list(op, "shape") != [1]) {
        return Err("an index that adds an axis has no stand-in".into());
    }
    let (starts, ends) = (bounds(site, op, "starts", "Starts")?, bounds(site, op, "ends", "Ends")?);
    let (indexed, mut ranges) = (list(op, "decrease_axes"), Vec::new());
    for (axis, (start, end)) in list(op, "axes").into_iter().zip(starts.into_iter().zip(ends)) {
        ranges.push(Range { axis: axis_of(axis, site.rank(&x))?, start, end, is_index: indexed.contains(&axis) });
    }
    if ranges.len() > site.rank(&x) {
        return Err("it has more bounds than axes".into());
    }
    // Each range cuts the region of the one before it in three.
    let (mut region, mut margins) = (x, Vec::new());
    for range in &ranges {
        let (head, middle, tail) = cut(site, &region, range)?;
        margins.push((range.axis, head, tail, site.dims(&region)));
        region = middle;
    }
    let mut whole = filling(site, op, &region, &ranges)?;
    for (axis, head, tail, dims) in margins.into_iter().rev() {
        let parts: Vec<_> = head.into_iter().chain([whole.clone()]).chain(tail).collect();
        if parts.len() > 1 {
            let concat = Op::new("concat").with_inputs("X", parts).with_attr("axis", axis as i32);
            whole = site.produce(concat, site.dtype(&whole)?, &dims);
        }
    }
    site.conclude(op, &whole)
}

/// The parts before, in and after a range. One that is known to be empty is left out.
fn cut(site: &mut Site, x: &Name, range: &Range) -> Result<(Option<Name>, Name, Option<Name>), Obstacle> {
    let (axis, size) = (range.axis, site.dims(x)[range.axis]);
    if let (Bound::Known(start), Bound::Known(end)) = (&range.start, &range.end) {
        let end = if range.is_index && *start == -1 { END } else { *end };
        let place = |bound: i64| {
            if size < 0 {
                bound.clamp(-END, END)
            } else {
                (if bound < 0 { bound + size } else { bound }).clamp(0, size)
            }
        };
        let (start, end) = (place(*start), place(end));
        if (start < 0) == (end < 0) && start >= end {
            return Err("its range is empty".into());
        }
        // With bounds from both ends of a dynamic axis, only a run shows whether they cross.
        if (start < 0) == (end < 0) || end == END || start == 0 {
            let mut part = |from, to| between(site, x, axis, &Bound::Known(from), &Bound::Known(to));
            let head = (start != 0).then(|| part(0, start)).transpose()?;
            let tail = (end != END && end != size).then(|| part(end, END)).transpose()?;
            return Ok((head, part(start, end)?, tail));
        }
    }
    let head = between(site, x, axis, &Bound::Known(0), &range.start)?;
    let start = site.size_of(&head, axis, DType::INT32)?;
    let middle = match range.is_index {
        true => {
            let end = site.with_number("elementwise_add", &start, 1.0)?;
            between(site, x, axis, &Bound::Computed(start.clone()), &Bound::Computed(end))?
        }
        false => between(site, x, axis, &range.start, &range.end)?,
    };
    let length = site.size_of(&middle, axis, DType::INT32)?;
    let end = site.binary("elementwise_add", &start, &length)?;
    let tail = between(site, x, axis, &Bound::Computed(end), &Bound::Known(END))?;
    Ok((Some(head), middle, Some(tail)))
}

/// The value, broadcast to the shape of `region`.
fn filling(site: &mut Site, op: &Op, region: &Name, ranges: &[Range]) -> Term {
    let (dtype, rank) = (site.dtype(region)?, site.rank(region));
    let mut value = match op.input("ValueTensor") {
        Some(value) => value,
        None => {
            let constant = Constant::of(op).ok_or("it has no value")?;
            let shape = Some(constant.shape()).filter(|shape| !shape.is_empty()).unwrap_or(vec![1]);
            site.table(dtype, &shape, constant.values())
        }
    };
    // The value lines up from the right with the axes that no index removes.
    let kept: Vec<_> = (0..rank).filter(|axis| !ranges.iter().any(|it| it.is_index && it.axis == *axis)).collect();
    let spare = site.rank(&value).saturating_sub(kept.len());
    if spare > 0 && kept.is_empty() {
        value = site.reshape(&value, &vec![1; rank])?;
    } else {
        value = site.flatten(&value, 0, spare)?;
        let filled = &kept[kept.len().saturating_sub(site.rank(&value))..];
        let missing: Vec<_> = (0..rank).filter(|axis| !filled.contains(axis)).map(|axis| axis as i64).collect();
        value = site.unsqueeze(&value, &missing)?;
    }
    site.expand_as(&value, region)
}
