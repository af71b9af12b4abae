//! Ops that take or give indices.

use super::{Call, Class, Dim, Entry, Fact, Shape, like_operand, op};
use crate::{program::DType, target::Release};

pub(super) const OPS: &[Entry] = &[
    op("gather", |call| gather(call, call.element_from("Axis", "axis", 0).int())).numbers(&["Axis"]),
    op("index_select", |call| gather(call, call.int("dim", 0))),
    op("gather_nd", gather_nd).class(Class::Exact),
    op("index_sample", |call| Some(call.x()?.drawn(call.input("Index")?.shape?))),
    op("take_along_axis", |call| Some(call.x()?.drawn(call.input("Index")?.shape?))).slots("Input", "Result"),
    op("masked_select", |call| Some(call.x()?.drawn([Dim::Unknown]))).slots("X", "Y"),
    op("scatter scatter_nd_add index_add shard_index", like_operand),
    op("index_put", like_operand).slots("x", "out"),
    op("put_along_axis", like_operand).slots("Input", "Result"),
    op("multiplex", |call| Some(call.x()?.sized(call.x()?.resized(0, call.input("Ids")?.dim(0))?))),
    op("gather_tree", like_operand).slots("Ids", "Out"),
    op("where_index", where_index).slots("Condition", "Out"),
    op("argsort", |call| Some(with_indices(call, call.x()?.like()))),
    op("top_k_v2 top_k", top_k).numbers(&["K"]),
    op("searchsorted", searchsorted).slots("Values", "Out"),
    op("unique unique_consecutive", unique),
];

pub(super) fn indices(shaped: &Fact) -> Fact {
    shaped.of_dtype(Some(DType::INT64)).counting()
}

/// Gives `values`, and indices of their shape.
pub(super) fn with_indices(call: &mut Call, values: Fact) -> Fact {
    call.also("Indices", indices(&values));
    values
}

fn gather(call: &Call, axis: Option<i64>) -> Option<Fact> {
    let (x, index) = (call.x()?, call.input("Index")?);
    let (Some(axis), Some(index_rank)) = (axis.and_then(|axis| x.axis(axis)), index.rank()) else {
        return Some(x.scattered());
    };
    let mut shape = x.resized(axis, index.count())?;
    if index_rank == 0 && call.kind() == "gather" {
        if call.is_since(Release::V2_5) != Some(true) {
            return Some(x.scattered());
        }
        shape.remove(axis);
    }
    Some(match index.elements() {
        Some(indices) => x.picked(axis, indices.iter().map(|index| index.int().unwrap_or(-1)), shape),
        None => x.drawn(shape),
    })
}

fn gather_nd(call: &mut Call) -> Option<Fact> {
    let (x, index) = (call.x()?, call.input("Index")?);
    let shape = || {
        let (depth, outer) = index.axes()?.split_last()?;
        Some(outer.iter().chain(x.axes()?.get(usize::try_from(depth.fixed()?).ok()?..)?).copied().collect::<Shape>())
    };
    Some(shape().map_or(x.scattered(), |shape| x.drawn(shape)))
}

fn where_index(call: &mut Call) -> Option<Fact> {
    Some(Fact::of(DType::INT64, &[-1, call.x()?.rank().map_or(-1, |rank| rank as i64)]).counting())
}

fn top_k(call: &mut Call) -> Option<Fact> {
    let (x, count) = (call.x()?, call.element_from("K", "k", 1).dim());
    let values = match x.rank() {
        Some(1..) => x.drawn(x.resized(x.axis(call.int("axis", -1)?)?, count)?),
        _ => x.like(),
    };
    Some(with_indices(call, values))
}

fn searchsorted(call: &mut Call) -> Option<Fact> {
    Some(call.x()?.of_dtype(Some(if call.flag("out_int32") { DType::INT32 } else { DType::INT64 })).counting())
}

fn unique(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    for slot in ["Index", "Indices", "Counts"] {
        call.also(slot, Fact::new(call.dtype("dtype"), [Dim::Unknown]).counting());
    }
    Some(match call.ints("axis")?.first() {
        Some(axis) => x.drawn(x.resized(x.axis(*axis)?, Dim::Unknown)?),
        None => x.drawn([Dim::Unknown]),
    })
}
