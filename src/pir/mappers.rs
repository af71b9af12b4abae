//! Which JSON ops a tool converts as they stand. Its table names the ops of a ProgramDesc.

use foldhash::HashSet;

use super::{
    counterpart::Counterpart,
    document::{Document, Id, Op, Type},
    findings::Findings,
    marks, signature,
};
use crate::{finding::Finding, report::UNKNOWN_OP, target::Target};

/// The ops that Paddle2ONNX maps, although they have no counterpart or work in place.
#[rustfmt::skip]
const MAPPED: &[&str] = &[
    "assign_value_", "batch_norm_", "full_int_array", "full_with_tensor", "set_value_", "set_value_with_tensor_", "shape64",
];

/// Whether the mapper fails on a form of its op that lowering does not keep, and that the rules therefore never see.
fn is_mishandled(op: &Op, document: &Document, assembled: &HashSet<Id>) -> bool {
    let tensor = |ids: &[Id]| match ids.first().map(|id| document.type_of(*id)) {
        Some(Type::Tensor(shaped)) => Some(shaped),
        _ => None,
    };
    match &*op.kind {
        "expand" | "full_with_tensor" => op.operands.iter().any(|id| matches!(document.type_of(*id), Type::List(_))),
        "full_like" => tensor(&op.operands).is_some_and(|x| x.dims.is_empty()),
        "gaussian" | "uniform" => op.operands.iter().any(|id| assembled.contains(id)),
        "unique" => tensor(&op.operands).map(|x| x.dtype) != tensor(&op.results).map(|out| out.dtype),
        _ => false,
    }
}

/// The constants that ops put together from others.
fn assembled(document: &Document) -> HashSet<Id> {
    let (mut literal, mut assembled) = (HashSet::default(), HashSet::default());
    document.main.walk(&mut |op| match &*op.kind {
        "full" | "full_int_array" => literal.extend(op.results.iter().copied()),
        "builtin.combine" | "cast" | "concat" | "reshape" | "stack"
            if op.operands.iter().all(|id| literal.contains(id) || assembled.contains(id)) =>
        {
            assembled.extend(op.results.iter().copied());
        }
        _ => {}
    });
    assembled
}

fn is_mapped(op: &Op, target: Target) -> bool {
    let has_counterpart = || !op.kind.ends_with('_') && target.runs(&Counterpart::of(&op.kind).kind());
    signature::is_structural(&op.kind) || MAPPED.contains(&&*op.kind) || has_counterpart()
}

/// An obstacle for each op of `document` that the tool has no mapper for, or that was written for another runtime.
pub(crate) fn unmapped(document: &Document, target: Target) -> Vec<Finding> {
    let (mut findings, mut fetched, assembled) = (Findings::default(), HashSet::default(), assembled(document));
    document.main.walk(&mut |op| {
        if &*op.kind == "fetch" && !fetched.insert(op.operands.first()) {
            findings.block(&UNKNOWN_OP, op, format!("{} takes no value as two outputs", target.name()));
        }
        if !is_mapped(op, target) || is_mishandled(op, document, &assembled) || marks::detour(op).is_some() {
            findings.block(&UNKNOWN_OP, op, format!("{} has no mapper for this `{}`", target.name(), op.kind));
        }
    });
    findings.0
}
