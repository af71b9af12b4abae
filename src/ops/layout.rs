//! Ops that rearrange or repeat the elements of one tensor.

use std::iter;

use super::{
    Call, Class, Dim, Element, Entry, Fact, Shape, as_declared,
    call::{Source, first_of},
    fact::position,
    like_operand, op,
};
use crate::program::DType;

pub(super) const OPS: &[Entry] = &[
    op("reshape2 reshape", reshape).class(Class::Flattens).numbers(&["ShapeTensor"]),
    op("squeeze2 squeeze", squeeze).class(Class::Exact),
    op("unsqueeze2 unsqueeze", unsqueeze).numbers(&["AxesTensor", "AxesTensorList"]),
    op("flatten_contiguous_range", flatten),
    op("flatten2 flatten", flatten_to_matrix),
    op("transpose2 transpose", transpose),
    op("expand_v2", expand).numbers(&["expand_shapes_tensor"]),
    op("expand_as_v2", expand_as),
    op("expand_as", as_declared).numbers(&["target_tensor"]),
    op("tile", |call| tile(call, "RepeatTimes", "repeat_times_tensor", "repeat_times"))
        .numbers(&["repeat_times_tensor"]),
    op("expand", |call| tile(call, "ExpandTimes", "expand_times_tensor", "expand_times"))
        .numbers(&["expand_times_tensor"]),
    op("repeat_interleave", repeat_interleave).numbers(&["RepeatsTensor"]),
    op("flip reverse", flip),
    op("roll", shuffled).numbers(&["ShiftsTensor"]),
    op("tril_triu", shuffled),
    op("fill_diagonal fill_diagonal_tensor", like_operand),
    op("as_real", as_real),
    op("as_complex", as_complex),
];

fn shuffled(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    Some(x.like().bounded(x.magnitude))
}

fn flip(call: &mut Call) -> Option<Fact> {
    let (x, result) = (call.x()?, shuffled(call)?);
    let is_reversed = x.rank() == Some(1) && call.ints("axis").is_some_and(|axes| axes.len() == 1);
    Some(match x.elements().filter(|_| is_reversed) {
        Some(elements) => result.holding(elements.iter().rev().copied()),
        None => result,
    })
}

fn reshape(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let Some(wanted) = call.list_from(&[Source::Each("ShapeTensor"), Source::Whole("Shape")], "shape") else {
        return Some(x.scattered());
    };
    // A size of 0 keeps that of the operand, which a symbol has to reckon with: it may be 0 in some run.
    let size = |(axis, element): (usize, &Element)| match element.dim() {
        Dim::Fixed(0) if x.is_empty() && x.dim(axis) != Dim::Fixed(0) => Dim::Unknown,
        Dim::Fixed(0) => x.dim(axis),
        size @ Dim::Symbol(_) if x.dim(axis) != size && x.rank().is_none_or(|rank| axis < rank) => Dim::Unknown,
        size => size,
    };
    let mut shape: Shape = wanted.iter().enumerate().map(size).collect();
    let mut open = shape.iter().enumerate().filter(|(_, size)| **size == Dim::Unknown).map(|(axis, _)| axis);
    if let (Some(axis), None, Some(before)) = (open.next(), open.next(), x.axes()) {
        shape[axis] = Dim::ONE;
        shape[axis] = quotient(before, &shape, wanted[axis] == (-1).into());
    }
    Some(x.reshaped(shape))
}

/// The size that makes `parts` as large as `whole`. A symbol cancels only if the op divides by it, and so fails on 0.
fn quotient(whole: &[Dim], parts: &[Dim], divides: bool) -> Dim {
    let (mut rest, mut divisor) = (Shape::from_slice(whole), Dim::ONE);
    for part in parts {
        match rest.iter().position(|size| size.is(*part) && part.fixed().is_none() && divides) {
            Some(twin) => rest[twin] = Dim::ONE,
            None => divisor = divisor.times(*part),
        }
    }
    let (fixed, open): (Shape, Shape) = rest.into_iter().partition(|size| size.fixed().is_some());
    let factor = Dim::product(&fixed).map(|count| {
        divisor.fixed().filter(|divisor| *divisor > 0 && count % divisor == 0).map(|divisor| count / divisor)
    });
    factor.times(Dim::product(&open))
}

/// An axis goes only if its size is 1 in that run.
fn squeeze(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let (Some(before), Some(axes)) = (x.axes(), call.ints("axes")) else { return Some(x.scattered()) };
    let mut shape = Shape::new();
    for (axis, size) in before.iter().enumerate() {
        let is_named = axes.is_empty() || axes.iter().any(|named| x.axis(*named) == Some(axis));
        match size.fixed() {
            None if is_named => return Some(x.scattered()),
            Some(1) if is_named => {}
            _ => shape.push(*size),
        }
    }
    Some(x.reshaped(shape))
}

fn unsqueeze(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let Some(mut shape) = x.shape.clone() else { return Some(x) };
    let listed = call.list("axes").filter(|axes| !axes.is_empty());
    let given = call.list_from(&[Source::Each("AxesTensorList"), Source::Whole("AxesTensor")], "axes");
    let Some(axes) = given.filter(|given| listed.is_none_or(|listed| listed == *given)) else {
        return Some(x.scattered());
    };
    for axis in &axes {
        match axis.int() {
            Some(axis) => shape.insert(position(axis, shape.len() + 1)?, Dim::ONE),
            None => return Some(x.drawn(iter::repeat_n(Dim::Unknown, x.rank()? + axes.len()))),
        }
    }
    Some(x.reshaped(shape))
}

fn flatten(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let (start, stop) = (call.int("start_axis", 1)?, call.int("stop_axis", 1)?);
    if x.rank() == Some(0) || (start, stop) == (0, -1) {
        return Some(x.reshaped([x.count()]));
    }
    let Some(before) = x.axes() else { return Some(x) };
    let (first, last) = (x.axis(start)?, x.axis(stop)?);
    let merged = Dim::product(before.get(first..=last)?);
    Some(x.reshaped(before[..first].iter().chain([&merged]).chain(&before[last + 1..]).copied()))
}

fn flatten_to_matrix(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let (rows, columns) = x.axes()?.split_at_checked(call.int("axis", 1)?.try_into().ok()?)?;
    Some(x.reshaped([Dim::product(rows), Dim::product(columns)]))
}

fn transpose(call: &mut Call) -> Option<Fact> {
    let (x, order) = (call.x()?, call.ints("axis")?);
    Some(x.drawn(order.iter().map(|axis| x.axis(*axis).map_or(Dim::Unknown, |axis| x.dim(axis)))))
}

/// The sizes of `x` with ones in front, up to `rank`.
fn with_rank(x: &Fact, rank: usize) -> impl Iterator<Item = Dim> {
    let (filler, own) = x.axes().map_or((Dim::Unknown, &[][..]), |own| (Dim::ONE, own));
    iter::repeat_n(filler, rank.saturating_sub(own.len())).chain(own.iter().copied())
}

fn repeated(x: &Fact, shape: impl Iterator<Item = Dim>) -> Fact {
    match x.count() {
        Dim::ONE => x.drawn(shape).holding(iter::repeat(first_of(x))),
        _ => x.reshaped(shape),
    }
}

fn expanded(x: &Fact, wanted: Option<&[Element]>) -> Fact {
    let Some(wanted) = wanted.filter(|wanted| x.rank() <= Some(wanted.len())) else { return x.scattered() };
    let size = |(before, wanted): (Dim, &Element)| match (before, wanted.dim()) {
        _ if *wanted == (-1).into() => before,
        (Dim::Fixed(2..), Dim::Unknown | Dim::Symbol(_)) => before,
        (_, wanted) => wanted,
    };
    repeated(x, with_rank(x, wanted.len()).zip(wanted).map(size))
}

fn expand(call: &mut Call) -> Option<Fact> {
    let wanted = call.list_from(&[Source::Whole("Shape"), Source::Each("expand_shapes_tensor")], "shape");
    Some(expanded(&call.x()?, wanted.as_deref()))
}

/// Releases differ in whether `Y` or the attribute counts, so only what they agree on is taken. One that goes by the
/// attribute fails on a -1 in it.
fn expand_as(call: &mut Call) -> Option<Fact> {
    let (x, listed) = (call.x()?, call.ints("target_shape")?);
    let mut model = Fact::new(None, listed.iter().map(|size| Dim::from(*size)));
    if let Some(y) = call.input("Y") {
        let filled =
            listed.iter().enumerate().map(|(axis, size)| if *size < 0 { y.dim(axis) } else { Dim::from(*size) });
        model = if listed.is_empty() { y } else { y.join(&Fact::new(None, filled)) };
    }
    let wanted: Option<Vec<_>> = model.axes().map(|dims| dims.iter().map(|dim| Element::from(*dim)).collect());
    Some(expanded(&x, wanted.as_deref()))
}

fn tile(call: &mut Call, whole: &'static str, each: &'static str, attr: &str) -> Option<Fact> {
    let x = call.x()?;
    let (Some(rank), Some(times)) = (x.rank(), call.list_from(&[Source::Whole(whole), Source::Each(each)], attr))
    else {
        return Some(x.scattered());
    };
    let rank = rank.max(times.len());
    let times = iter::repeat_n(Dim::ONE, rank - times.len()).chain(times.iter().map(|count| count.dim()));
    Some(repeated(&x, with_rank(&x, rank).zip(times).map(|(size, count)| size.times(count))))
}

fn repeat_interleave(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let axis = x.axis(call.int("dim", 0)?)?;
    let size = if call.has("RepeatsTensor") { Dim::Unknown } else { x.dim(axis).times(call.size("Repeats")) };
    Some(x.drawn(x.resized(axis, size)?))
}

fn as_real(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let dtype = x.dtype.map(|dtype| if dtype == DType::COMPLEX128 { DType::FLOAT64 } else { DType::FLOAT32 });
    Some(Fact::new(dtype, x.axes()?.iter().copied().chain([Dim::Fixed(2)])))
}

fn as_complex(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let dtype = x.dtype.map(|dtype| if dtype == DType::FLOAT64 { DType::COMPLEX128 } else { DType::COMPLEX64 });
    Some(Fact::new(dtype, x.axes()?.split_last()?.1.iter().copied()))
}
