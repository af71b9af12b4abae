//! The items of a JSON program. Nothing is lowered, so no op is unknown.

use std::collections::{BTreeMap, HashMap};

use super::item::Item;
use crate::{
    pir::{Data, Document, Id, Op, PARAMETER, Shaped, Type},
    weights::paddle::json::{literal, ops},
};

/// The file numbers its values in one sequence, so one new op would rename all later ones. Counting for each kind of
/// op keeps most names.
fn value_names(ops: &[&Op]) -> HashMap<Id, String> {
    let (mut names, mut counts) = (HashMap::new(), HashMap::new());
    for op in ops {
        let count = *counts.entry(&op.kind).and_modify(|count| *count += 1).or_insert(0);
        let own = op.text("name").ok().filter(|_| matches!(&*op.kind, PARAMETER | "data"));
        let name = |at| own.map_or_else(|| format!("{}_{count}.{at}", op.kind), str::to_owned);
        let values = op.results.iter().chain(op.blocks.iter().flat_map(|block| &block.arguments));
        names.extend(values.enumerate().filter(|(_, id)| **id != 0).map(|(at, &id)| (id, name(at))));
    }
    names
}

pub(super) fn items(document: &Document) -> Vec<Item> {
    let ops = ops(document);
    let names = value_names(&ops);
    let item = |op: &&Op| {
        let (mut fields, literal) = (BTreeMap::new(), literal(document, op));
        let operands = op.operands.iter().enumerate();
        fields.extend(operands.filter_map(|(at, id)| Some((format!("input {at}"), names.get(id)?.clone()))));
        let results = op.results.iter().enumerate();
        fields.extend(results.map(|(at, &id)| (format!("type of result {at}"), describe(document.type_of(id)))));
        let attrs = op.attrs().filter(|(name, _)| match *name {
            "struct_name" | "place" => false,
            "values" | "shape" => !matches!(literal, Some(Ok(_))),
            _ => true,
        });
        fields.extend(attrs.map(|(name, data)| (format!("attribute {name}"), whole(data))));
        let (index, label) = match op.text("name") {
            Ok(name) if &*op.kind == PARAMETER => (None, name),
            _ => (Some(op.origin.index as usize), &*op.kind),
        };
        fields.insert("persistable".into(), op.is_persistable.to_string());
        Item { block: op.origin.block as usize, index, label: label.to_owned(), fields, defaults: Vec::new(), literal }
    };
    ops.iter().map(item).collect()
}

fn describe(of_type: &Type) -> String {
    match of_type {
        Type::Absent => "absent".into(),
        Type::Tensor(Shaped { dtype, dims }) => format!("{dtype} {dims:?}"),
        Type::Array(Shaped { dtype, dims }) => format!("array of {dtype} {dims:?}"),
        Type::List(items) => format!("({})", items.iter().map(describe).collect::<Vec<_>>().join(", ")),
        Type::Other(name) => name.clone(),
    }
}

/// `Display` shortens lists, which would hide a difference in one.
fn whole(data: &Data) -> String {
    match data {
        Data::List(items) => format!("[{}]", items.iter().map(whole).collect::<Vec<_>>().join(", ")),
        Data::Tagged(tagged) => format!("{}({})", tagged.0, whole(&tagged.1)),
        other => other.to_string(),
    }
}
