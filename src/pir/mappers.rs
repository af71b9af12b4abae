//! Which JSON ops a tool converts as they stand. Its table names the ops of a ProgramDesc.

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

fn is_mapped(op: &Op, document: &Document, target: Target) -> bool {
    let is_list = |id: &Id| matches!(document.type_of(*id), Type::List(_));
    if matches!(&*op.kind, "expand" | "full_with_tensor") && op.operands.iter().any(is_list) {
        return false;
    }
    let has_counterpart = || !op.kind.ends_with('_') && target.runs(&Counterpart::of(&op.kind).kind());
    signature::is_structural(&op.kind) || MAPPED.contains(&&*op.kind) || has_counterpart()
}

/// An obstacle for each op of `document` that the tool has no mapper for, or that was written for another runtime.
pub(crate) fn unmapped(document: &Document, target: Target) -> Vec<Finding> {
    let mut findings = Findings::default();
    document.main.walk(&mut |op| {
        if !is_mapped(op, document, target) || marks::detour(op).is_some() {
            findings.block(&UNKNOWN_OP, op, format!("{} has no mapper for this `{}`", target.name(), op.kind));
        }
    });
    findings.0
}
