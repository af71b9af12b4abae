//! Ops that reduce axes, or scan along one.

use std::iter;

use super::{
    Call, Class, Dim, Entry, Fact, Infer, Shape,
    arithmetic::{ADD, MAXIMUM, MINIMUM, MULTIPLY, Operation},
    as_declared,
    call::Ints,
    indexing::{indices, with_indices},
    like_operand, op,
};
use crate::{
    program::{DType, Scalar},
    target::Release,
};

const AXES: &[&str] = &["AxisTensor", "AxisTensorList"];

const fn reduces(kinds: &'static str, infer: Infer) -> Entry {
    op(kinds, infer).class(Class::Reduces("keep_dim", "dim"))
}

pub(super) const OPS: &[Entry] = &[
    reduces("reduce_sum", sum),
    reduces("reduce_prod", |call| Some(folded(&call.x()?, reduce(call)?, MULTIPLY))),
    reduces("reduce_mean frobenius_norm", |call| reduce(call)),
    reduces("reduce_max", |call| Some(folded(&call.x()?, extreme(call)?, MAXIMUM))),
    reduces("reduce_min", |call| Some(folded(&call.x()?, extreme(call)?, MINIMUM))),
    reduces("reduce_amax reduce_amin", extreme).numbers(AXES),
    reduces("reduce_all reduce_any", connect).numbers(AXES),
    op("logsumexp", |call| reduce(call)).class(Class::Reduces("keepdim", "axis")),
    op("mean", |call| Some(call.padded(call.x()?.sized([])))).class(Class::FlattensAndPads),
    op("is_empty", verdict).class(Class::FlattensAndPads),
    op("equal_all", verdict).class(Class::Pads),
    op("allclose", verdict).class(Class::Pads).numbers(&["Rtol", "Atol"]),
    op("dist", |call| Some(call.padded(call.x()?.sized([])))).class(Class::Pads),
    op("p_norm", p_norm).class(Class::Pads),
    op("l1_norm nanmedian squared_l2_norm", as_declared).class(Class::Pads),
    op("median", |call| Some(over_axes(call)?.of_dtype(None))).slots("x", "out").numbers(AXES),
    op("nansum", nansum).slots("x", "out").numbers(AXES),
    op("std var", |call| over_axes(call)).slots("x", "out"),
    op("arg_max arg_min", find_extreme).class(Class::FindsExtreme),
    op("kthvalue mode", select_one).class(Class::Exact),
    op("cumsum logcumsumexp", cumulate),
    op("cumprod", like_operand),
    op("cummax cummin", running_extreme).slots("x", "out"),
];

/// The shape of `x` without `axes`, or with ones in their place.
fn reduced(x: &Fact, axes: &[i64], keeps: bool) -> Option<Shape> {
    let is_reduced = |axis| axes.is_empty() || axes.iter().any(|named| x.axis(*named) == Some(axis));
    let size = |(axis, size): (usize, &Dim)| if is_reduced(axis) { keeps.then_some(Dim::ONE) } else { Some(*size) };
    Some(x.axes()?.iter().enumerate().filter_map(size).collect())
}

fn reduce(call: &Call) -> Option<Fact> {
    let (x, (keep, axes)) = (call.x()?, super::reduction(call.kind())?);
    let (keeps, unranked) = (call.flag(keep), Fact::unranked(x.dtype));
    let axes = match call.list(axes) {
        _ if call.flag("reduce_all") => Some(Ints::new()),
        _ if AXES.iter().any(|slot| call.has(slot)) => None,
        // Before 2.6, an empty list without `reduce_all` reduces nothing, or fails.
        Some(list) if list.is_empty() && call.is_since(Release::V2_6) != Some(true) && x.rank() != Some(0) => {
            return Some(unranked);
        }
        list => list.and_then(|list| list.iter().map(|axis| axis.int()).collect()),
    };
    Some(match (axes, x.rank()) {
        (Some(axes), _) if axes.is_empty() && !keeps => call.padded(x.sized([])),
        (Some(axes), Some(_)) => call.padded(x.sized(reduced(&x, &axes, keeps)?)),
        (None, Some(rank)) if keeps => x.sized(iter::repeat_n(Dim::Unknown, rank)),
        _ => unranked,
    })
}

/// For the reductions that only Paddle 3 has.
fn over_axes(call: &Call) -> Option<Fact> {
    let x = call.x().filter(|_| !AXES.iter().any(|slot| call.has(slot)))?;
    Some(x.sized(reduced(&x, &call.ints("axis")?, call.flag("keepdim"))?))
}

fn nansum(call: &mut Call) -> Option<Fact> {
    let sums = over_axes(call)?;
    Some(sums.of_dtype(call.dtype("dtype").or(sums.dtype.filter(|dtype| dtype.is_float()))))
}

fn extreme(call: &mut Call) -> Option<Fact> {
    // The maximum of no elements is the lowest number.
    let x = call.x()?;
    Some(reduce(call)?.bounded(x.magnitude.filter(|_| x.count().fixed() > Some(0))))
}

fn connect(call: &mut Call) -> Option<Fact> {
    let result = reduce(call)?.of_dtype(Some(DType::BOOL));
    let Some(flags) = call.x()?.constant().filter(|flags| !flags.is_empty() && result.count() == Dim::ONE) else {
        return Some(result);
    };
    let mut flags = flags.into_iter().map(Scalar::to_bool);
    let verdict = if call.kind() == "reduce_all" { flags.all(|flag| flag) } else { flags.any(|flag| flag) };
    Some(result.holding([Some(Scalar::Bool(verdict)).into()]))
}

/// Works out the one element of a full reduction of integers.
fn folded(x: &Fact, result: Fact, operation: Operation) -> Fact {
    let is_exact = result.count() == Dim::ONE && result.dtype.is_some_and(DType::is_integer);
    let terms = x.elements().filter(|_| is_exact).into_iter().flatten().map(|term| result.clone().holding([*term]));
    terms.reduce(|total, term| operation.apply(&total, &term, result.clone())).unwrap_or(result)
}

fn sum(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let dtype = call.dtype("out_dtype").or(match x.dtype {
        Some(narrow @ (DType::BOOL | DType::INT32)) => {
            call.is_since(Release::V2_3).map(|widens| if widens { DType::INT64 } else { narrow })
        }
        dtype => dtype,
    });
    let counts = x.dtype == Some(DType::BOOL) && matches!(dtype, Some(DType::INT32 | DType::INT64));
    Some(folded(&x, reduce(call)?.of_dtype(dtype).bounded(counts.then_some(1.0)), ADD))
}

fn verdict(call: &mut Call) -> Option<Fact> {
    Some(call.padded(Fact::of(DType::BOOL, &[])))
}

fn p_norm(call: &mut Call) -> Option<Fact> {
    let (x, keeps) = (call.x()?, call.flag("keepdim"));
    let axes = [call.int("axis", -1)?];
    Some(call.padded(x.sized(reduced(&x, if call.flag("asvector") { &[] } else { &axes }, keeps)?)))
}

fn find_extreme(call: &mut Call) -> Option<Fact> {
    let (x, keeps) = (call.x()?, call.flag("keepdims"));
    let result = Fact::unranked(call.dtype("dtype").or(Some(DType::INT64))).counting();
    let shape = match (call.flag("flatten"), call.int("axis", 0)) {
        (true, _) => call.is_since(Release::V2_5).and_then(|is_new| match is_new {
            true if keeps => reduced(&x, &[], true),
            true => Some(Shape::new()),
            false => Some(Shape::from_slice(&[Dim::ONE])),
        }),
        (false, axis) => axis.and_then(|axis| reduced(&x, &[axis], keeps)),
    };
    Some(shape.map_or(result.clone(), |shape| result.drawn(shape)))
}

fn select_one(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let values = x.drawn(reduced(&x, &[call.int("axis", -1)?], call.flag("keepdim"))?);
    Some(with_indices(call, values))
}

fn cumulate(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    Some(if call.flag("flatten") { x.sized([x.count()]) } else { x.like() })
}

fn running_extreme(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    call.also("indices", indices(&x).of_dtype(call.dtype("dtype")).counting());
    Some(x.like())
}
