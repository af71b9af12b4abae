//! Branches, loops and tensor arrays. The fact of an array is that of its items.

use super::{Call, Class, Dim, Entry, Fact, as_declared, call::first_of, fact::position, op};
use crate::program::DType;

pub(super) const OPS: &[Entry] = &[
    op("while conditional_block conditional_block_infer", as_declared).class(Class::RunsBlock),
    op("assert", as_declared).numbers(&["Cond", "Data"]),
    op("select_input", select_input).class(Class::Broadcasts).numbers(&["Mask"]),
    op("select_output", |call| call.x()).class(Class::Broadcasts).numbers(&["Mask"]),
    op("write_to_array read_from_array", |call| call.x()).numbers(&["I"]),
    op("lod_array_length", |_| Some(Fact::of(DType::INT64, &[1]).counting())).class(Class::Pads),
    op("tensor_array_to_tensor", join_items),
];

fn select_input(call: &mut Call) -> Option<Fact> {
    let mask = call.input("Mask").and_then(|mask| usize::try_from(first_of(&mask).int()?).ok());
    mask.and_then(|mask| call.inputs("X").nth(mask)).or_else(|| call.inputs("X").reduce(|a, b| a.join(&b)))
}

fn join_items(call: &mut Call) -> Option<Fact> {
    let (item, axis) = (call.x()?, call.int("axis", 0)?);
    call.also("OutIndex", Fact::of(DType::INT32, &[-1]).counting());
    let Some(mut shape) = item.shape.clone() else { return Some(item.scattered()) };
    if call.flag("use_stack") {
        shape.insert(position(axis, shape.len() + 1)?, Dim::Unknown);
    } else {
        shape[item.axis(axis)?] = Dim::Unknown;
    }
    Some(item.drawn(shape))
}
