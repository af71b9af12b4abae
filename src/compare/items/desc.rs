//! The items of a ProgramDesc.

use std::collections::BTreeMap;

use super::item::Item;
use crate::{
    program::{
        self, Op, Program, Value, Var, VarKind,
        constant::{ARRAYS, Constant, UNIFIED},
    },
    target::Release,
    weights::{array::text, paddle::desc::literal},
};

pub(super) fn stamp(program: &Program) -> String {
    let version = program.version().unwrap_or(0);
    let release = format!("{}.{}.{}", version / 1_000_000, version / 1000 % 1000, version % 1000);
    format!("version {release} with {} op versions", program.op_versions().len())
}

pub(super) fn items(program: &Program, own: Release, other: Release) -> Vec<Item> {
    let releases: Vec<_> = other.by_distance().collect();
    let mut items = Vec::new();
    for (block, contents) in program.blocks.iter().enumerate() {
        let mut vars: Vec<_> = contents.vars().iter().collect();
        vars.sort_by_key(|var| var.name());
        items.extend(vars.into_iter().map(|var| var_item(block, var)));
        items.extend(contents.ops.iter().enumerate().map(|(index, op)| op_item(own, &releases, block, index, op)));
    }
    items
}

fn var_item(block: usize, var: &Var) -> Item {
    let mut fields = BTreeMap::from([("persistable".into(), var.is_persistable().to_string())]);
    if var.kind() != VarKind::TENSOR {
        fields.insert("kind".into(), var.kind().0.to_string());
    }
    if let Some(dtype) = var.dtype() {
        fields.insert("type".into(), format!("{dtype} {:?}", var.dims()));
    }
    Item { block, index: None, label: var.name().to_string(), fields, defaults: Vec::new(), literal: None }
}

/// What an absent attribute means to the first of `releases` that knows it.
fn default(releases: &[Release], op: &Op, attr: &[u8]) -> Option<&'static Value> {
    let mut schemas = releases.iter().filter_map(|release| release.table().schema(op.kind()));
    schemas.find_map(|schema| schema.attr(attr).map(|attr| attr.default.as_ref()).or(schema.extra(attr).map(Some)))?
}

fn op_item(own: Release, releases: &[Release], block: usize, index: usize, op: &Op) -> Item {
    let (mut fields, mut defaults) = (BTreeMap::new(), Vec::new());
    let slots = op.input_slots().map(|slot| ("input", slot)).chain(op.output_slots().map(|slot| ("output", slot)));
    for (side, slot) in slots.filter(|(_, slot)| !slot.is_empty()) {
        let names: Vec<_> = slot.arguments().map(text).collect();
        fields.insert(format!("{side} {}", text(slot.name)), format!("{names:?}"));
    }
    let literal = literal(op, own);
    let is_literal = |name: &[u8]| {
        let mut holders = ARRAYS.iter().map(|array| array.1).chain([UNIFIED]);
        Constant::of(op).is_some() && holders.any(|holder| holder.as_bytes() == name)
            || matches!(literal, Some(Ok(_))) && name == b"shape"
    };
    for attr in op.attrs().filter(|attr| !program::is_bookkeeping(attr.name) && !is_literal(attr.name)) {
        let (name, value) = (format!("attribute {}", text(attr.name)), attr.value());
        if default(releases, op, attr.name).is_some_and(|default| value.means(default)) {
            defaults.push(name.clone());
        }
        fields.insert(name, format!("{} {}", attr.attr_type(), whole(value)));
    }
    Item { block, index: Some(index), label: op.kind().to_owned(), fields, defaults, literal }
}

/// `Display` shortens lists, which would hide a difference late in one.
fn whole(value: Value) -> String {
    match value {
        Value::Ints(items) | Value::Blocks(items) => format!("{items:?}"),
        Value::Longs(items) => format!("{items:?}"),
        Value::Floats(items) => format!("{items:?}"),
        Value::Float64s(items) => format!("{items:?}"),
        Value::Booleans(items) => format!("{items:?}"),
        Value::Strings(items) => format!("{items:?}"),
        Value::Vars(items) => format!("{items:?}"),
        Value::Scalars(items) => format!("{items:?}"),
        Value::String(bytes) => format!("\"{}\"", bytes.escape_ascii()),
        other => other.to_string(),
    }
}
