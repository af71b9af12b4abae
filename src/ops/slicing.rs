//! Ops that read or write a range of each axis.

use super::{
    Call, Class, Dim, Element, Entry, Fact, Shape,
    call::{Elements, Source, elements_of, first_of},
    like_operand, op,
};
use crate::{
    program::{DType, constant::Constant},
    target::Release,
};

const BOUNDS: [&str; 6] =
    ["StartsTensor", "StartsTensorList", "EndsTensor", "EndsTensorList", "StridesTensor", "StridesTensorList"];

pub(super) const OPS: &[Entry] = &[
    op("slice strided_slice", slice).class(Class::Pads).slots("Input", "Out").numbers(&BOUNDS),
    op("set_value", |call| with_element_set(call).or_else(|| like_operand(call))).slots("Input", "Out").numbers(&[
        "ValueTensor",
        "StartsTensorList",
        "EndsTensorList",
        "StepsTensorList",
    ]),
    op("crop_tensor", crop).numbers(&["OffsetsTensor", "ShapeTensor"]),
];

/// No axis is this long, and exporters write an open end as a number at least as large.
const FAR: i64 = i32::MAX as i64;

fn slice(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    if x.shape.is_none() {
        return Some(x.scattered());
    }
    let (axes, is_strided) = (call.ints("axes")?, call.kind() == "strided_slice");
    let bounds = |at: usize, attr| {
        let list = call.list_from(&[Source::Whole(BOUNDS[at]), Source::Each(BOUNDS[at + 1])], attr);
        list.filter(|list| list.len() == axes.len())
            .unwrap_or_else(|| Elements::from_elem(Element::Unknown, axes.len()))
    };
    let (starts, ends, steps) = (bounds(0, "starts"), bounds(2, "ends"), is_strided.then(|| bounds(4, "strides")));
    let dropped: Vec<_> = call.ints("decrease_axis")?.iter().map(|axis| x.axis(*axis)).collect::<Option<_>>()?;
    let mut result = x.clone();
    for (at, axis) in axes.iter().enumerate() {
        let (axis, step) = (x.axis(*axis)?, steps.as_ref().map_or(Some(1), |steps| steps[at].int()));
        let (size, start, mut end) = (x.dim(axis), starts[at], ends[at]);
        // The last element is written as -1 to 0.
        if dropped.contains(&axis) && (start, end) == ((-1).into(), 0.into()) {
            end = FAR.into();
        }
        result = match range(size, start, end, step).or_else(|| backward_range(call, size, start, end, step)) {
            Some((first, step, count)) => {
                let indices = (0..count).map(|index| first + index * step);
                result.picked(axis, indices, result.resized(axis, count.into())?)
            }
            None => result.drawn(result.resized(axis, open_length(size, start, end, step))?),
        };
    }
    let kept = result.axes()?.iter().enumerate().filter(|(axis, _)| !dropped.contains(axis));
    let shape: Shape = kept.map(|(_, size)| *size).collect();
    Some(match (shape.is_empty() && !dropped.is_empty(), is_strided) {
        (false, _) => result.reshaped(shape),
        (true, false) => call.scalar_since(Release::V2_6, &result),
        (true, true) => result.reshaped([Dim::ONE]),
    })
}

/// `sizes[1] = size`, which is how a shape is changed.
fn with_element_set(call: &Call) -> Option<Fact> {
    let x = call.x().filter(|x| x.rank() == Some(1) && x.dtype.is_some_and(DType::is_integer))?;
    let bound = |slot, attr| match call.list_from(&[Source::Each(slot)], attr)?[..] {
        [only] => Some(only),
        _ => None,
    };
    let (start, end, step) =
        (bound(BOUNDS[1], "starts")?, bound(BOUNDS[3], "ends")?, bound("StepsTensorList", "steps")?);
    let (first, _, 1) = range(x.dim(0), start, end, step.int())? else { return None };
    let value = match call.input("ValueTensor") {
        Some(tensor) => first_of(&tensor),
        None => Element::Number(Constant::of(call.op)?.values().next()?),
    };
    let mut elements = elements_of(&x)?;
    *elements.get_mut(first as usize)? = value;
    Some(x.like().holding(elements))
}

fn crop(call: &mut Call) -> Option<Fact> {
    let (x, sizes) = (call.x()?, call.list_from(&[Source::Each("ShapeTensor"), Source::Whole("Shape")], "shape")?);
    let offsets = call.list_from(&[Source::Whole("Offsets"), Source::Each("OffsetsTensor")], "offsets");
    let size = |(axis, size): (usize, &Element)| match size.int() {
        Some(-1) => x.dim(axis).map(|whole| whole.checked_sub(offsets.as_ref()?.get(axis)?.int()?)),
        _ => size.dim(),
    };
    (x.rank() == Some(sizes.len())).then(|| x.drawn(sizes.iter().enumerate().map(size)))
}

/// The first index, the step and the count, where all releases agree on them.
fn range(size: Dim, start: Element, end: Element, step: Option<i64>) -> Option<(i64, i64, i64)> {
    let (size, start, end, step) = (size.fixed()?, start.int()?, end.int()?, step.filter(|step| *step > 0)?);
    let place = |index: i64| if index < 0 { (index + size).max(0) } else { index.min(size) };
    let length = u64::try_from(place(end) - place(start)).unwrap_or(0);
    Some((place(start), step, length.div_ceil(step as u64) as i64))
}

/// `range` for a negative step, where the releases that the producer may be agree on it and it is not empty.
fn backward_range(call: &Call, size: Dim, start: Element, end: Element, step: Option<i64>) -> Option<(i64, i64, i64)> {
    let (size, start, end, step) = (size.fixed()?, start.int()?, end.int()?, step.filter(|step| *step < 0)?);
    let first = if start < 0 { start + size } else { start.min(size - 1) };
    let stop = match end {
        0.. => end,
        -1 if !call.is_since(Release::V3_0)? => -1,
        _ if end + size >= 0 => end + size,
        _ if call.is_since(Release::V3_0)? => -1,
        _ if call.is_since(Release::V2_3)? => 0,
        _ => return None,
    };
    // Before 3.0, a start past the end is not clamped before the steps are counted.
    let is_agreed = start < size || step == -1 || call.is_since(Release::V3_0)?;
    (first > stop && first >= 0 && is_agreed)
        .then(|| (first, step, (first - stop).unsigned_abs().div_ceil(step.unsigned_abs()) as i64))
}

/// The length of a range whose bounds or axis are not all fixed.
fn open_length(size: Dim, start: Element, end: Element, step: Option<i64>) -> Dim {
    let reaches_the_end = end.int().is_some_and(|end| end >= FAR) || end.dim().is(size);
    match (start.int(), end.int(), step) {
        (Some(0), _, Some(1)) if reaches_the_end => size,
        (Some(start), Some(end), Some(1..)) if start >= end && (start < 0 || end >= 0) => Dim::Fixed(0),
        _ => Dim::Unknown,
    }
}
