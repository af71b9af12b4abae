//! Ops that make one tensor of several, or several of one.

use std::iter;

use super::{
    Call, Class, Dim, Element, Entry, Fact, Shape,
    arithmetic::broadcast,
    call::{Source, elements_of},
    fact::{SMALL, position},
    op,
};

pub(super) const OPS: &[Entry] = &[
    op("concat", concat).numbers(&["AxisTensor"]),
    op("stack", stack).slots("X", "Y"),
    op("split", split).numbers(&["AxisTensor", "SectionsTensorList"]),
    op("unstack", |call| unstack(call, "Y")).class(Class::Exact).slots("X", "Y"),
    op("unbind", |call| unstack(call, "Out")).class(Class::Exact),
    op("meshgrid", meshgrid).class(Class::Flattens),
    op("broadcast_tensors", |call| {
        let both = |a: Fact, b: Fact| broadcast(&a, &b, -1).bounded(a.join(&b).magnitude);
        call.inputs("X").reduce(both).map(|all| all.like().bounded(all.magnitude))
    }),
];

/// What the parts have in common, given that the op needs them to agree in rank and on all axes that it does not join.
fn common(parts: &[Fact]) -> Option<Fact> {
    let mut shapes = parts.iter().filter_map(Fact::axes);
    let shape = shapes.next().map(Shape::from_slice).and_then(|first| {
        shapes.try_fold(first, |shape, other| {
            (shape.len() == other.len()).then(|| shape.iter().zip(other).map(|(a, b)| a.or(*b)).collect())
        })
    });
    let dtype = parts.first()?.dtype.filter(|dtype| parts.iter().all(|part| part.dtype == Some(*dtype)));
    let magnitude = parts.iter().try_fold(0f32, |largest, part| Some(largest.max(part.magnitude?)));
    Some(shape.map_or(Fact::unranked(dtype), |shape| Fact::new(dtype, shape)).bounded(magnitude))
}

/// Fills `result` with the elements of `parts`, which take turns along `axis`.
fn interleaved(result: Fact, parts: &[Fact], axis: usize) -> Fact {
    let elements = || {
        result.small_count().filter(|count| *count > 0)?;
        let rows = Dim::product(result.axes()?.get(..axis)?).fixed()? as usize;
        let parts: Vec<_> = parts.iter().map(elements_of).collect::<Option<_>>()?;
        let row = |row| parts.iter().flat_map(move |part| &part[part.len() / rows * row..][..part.len() / rows]);
        Some((0..rows).flat_map(row).copied().collect::<Vec<_>>())
    };
    match elements() {
        Some(elements) => result.holding(elements),
        None => result,
    }
}

fn concat(call: &mut Call) -> Option<Fact> {
    let parts: Vec<_> = call.inputs("X").collect();
    let all = common(&parts)?;
    let Some(rank) = all.rank() else { return Some(all) };
    let Some(axis) = call.element_from("AxisTensor", "axis", 0).int() else {
        return Some(all.drawn(iter::repeat_n(Dim::Unknown, rank)));
    };
    let axis = all.axis(axis)?;
    let size = parts.iter().map(|part| part.dim(axis)).fold(Dim::Fixed(0), Dim::plus);
    Some(interleaved(all.drawn(all.resized(axis, size)?), &parts, axis))
}

fn stack(call: &mut Call) -> Option<Fact> {
    let parts: Vec<_> = call.inputs("X").collect();
    let all = common(&parts)?;
    let Some(mut shape) = all.shape.clone() else { return Some(all) };
    let axis = position(call.int("axis", 0)?, shape.len() + 1)?;
    shape.insert(axis, Dim::Fixed(parts.len() as i64));
    Some(interleaved(all.drawn(shape), &parts, axis))
}

fn split(call: &mut Call) -> Option<Fact> {
    let (x, count) = (call.x()?, call.result_count());
    let Some(rank) = x.rank() else { return Some(x.scattered()) };
    let Some(axis) = call.element_from("AxisTensor", "axis", 0).int() else {
        return Some(x.drawn(iter::repeat_n(Dim::Unknown, rank)));
    };
    let axis = x.axis(axis)?;
    let sections = call.list_from(&[Source::Each("SectionsTensorList")], "sections");
    let sizes: Vec<_> = match sections {
        Some(sections) if sections.is_empty() => vec![x.dim(axis).over(count as i64); count],
        Some(sections) if sections.len() == count && call.int("num", 0)? <= 0 => {
            let is_rest = |section: &Element| *section == (-1).into();
            let taken = sections.iter().filter(|it| !is_rest(it)).map(|it| it.dim()).fold(Dim::Fixed(0), Dim::plus);
            let rest = x.dim(axis).map(|size| size.checked_sub(taken.fixed()?));
            sections.iter().map(|section| if is_rest(section) { rest } else { section.dim() }).collect()
        }
        _ => vec![Dim::Unknown],
    };
    let mut start = Dim::Fixed(0);
    let part = |size: Dim| {
        let (first, shape) = (start, x.resized(axis, size)?);
        start = start.plus(size);
        Some(match first.fixed().zip(start.fixed()) {
            Some((first, end)) => x.picked(axis, first..end, shape),
            None => x.drawn(shape),
        })
    };
    call.others.push(("Out", sizes.into_iter().map(part).collect::<Option<_>>()?));
    Some(Fact::default())
}

fn unstack(call: &mut Call, slot: &'static str) -> Option<Fact> {
    let x = call.x()?;
    let (axis, mut shape) = (x.axis(call.int("axis", 0)?)?, x.shape.clone()?);
    shape.remove(axis);
    if x.elements().is_some() && call.result_count() <= SMALL {
        let parts = (0..call.result_count() as i64).map(|index| x.picked(axis, index..index + 1, shape.clone()));
        call.others.push((slot, parts.collect()));
    }
    Some(x.drawn(shape))
}

fn meshgrid(call: &mut Call) -> Option<Fact> {
    let all = call.inputs("X").reduce(|a, b| a.join(&b))?;
    Some(all.drawn(call.inputs("X").map(|axis| axis.count())))
}
