//! Takes out of a program what a bug report should not carry: call stacks, and weights that no op reads.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    model::{Body, Model},
    pir::Document,
    program::{Encoding, Name, Op, Program, VarKind},
};

const CALL_STACK: &str = "op_callstack";

pub(super) fn stripped(model: &Model) -> Option<Model> {
    let bytes = match &model.body {
        Body::ProgramDesc(program) => of_desc(program.clone()),
        Body::Json(document) => of_json(document, model.as_bytes())?,
    };
    Model::from_bytes(bytes).ok()
}

fn of_desc(mut program: Program) -> Vec<u8> {
    let used = program.ops().flat_map(|op| op.operand_names().chain(op.writes().map(Name::from)));
    let used: HashSet<_> = used.collect();
    for block in &mut program.blocks {
        block.map_vars(|var| (var.kind() != VarKind::TENSOR || used.contains(var.name())).then(|| var.clone()));
        block.ops = block.ops.drain(..).map(|op: Op| op.without_attrs(&[CALL_STACK])).collect();
    }
    Encoding::of(program).to_vec()
}

fn of_json(document: &Document, text: &[u8]) -> Option<Vec<u8>> {
    let mut file: Value = serde_json::from_slice(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text)).ok()?;
    let ops = file.pointer_mut("/program/regions/0/blocks/0/ops")?.as_array_mut()?;
    let mut is_idle = document.main.ops.iter().map(|op| op.is_persistable && !document.is_read(op.result(0)));
    ops.retain(|_| is_idle.next() != Some(true));
    drop_call_stacks(&mut file);
    serde_json::to_vec(&file).ok()
}

fn drop_call_stacks(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| item.get("N").is_none_or(|name| name != CALL_STACK));
            items.iter_mut().for_each(drop_call_stacks);
        }
        Value::Object(fields) => fields.values_mut().for_each(drop_call_stacks),
        _ => {}
    }
}
