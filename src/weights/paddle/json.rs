//! What a Paddle 3 JSON program says about tensors. Nothing is lowered, so no op is unknown.

use std::{
    collections::{BTreeMap, HashMap},
    io,
};

use super::{
    Declared, Item,
    constant::{self, Narrowing},
    records,
};
use crate::{
    pir::{Data, Document, Id, Op, PARAMETER, Shaped, Type},
    weights::{array::Array, error::bail},
};

pub(super) fn declared((name, tensor): (&str, Option<&Shaped>)) -> Declared {
    let dtype = tensor.and_then(|tensor| records::dtype(tensor.dtype).ok());
    Declared { name: name.to_owned(), dtype, dims: tensor.map(|tensor| tensor.dims.clone()).unwrap_or_default() }
}

fn ops(document: &Document) -> Vec<&Op> {
    let mut ops = Vec::new();
    document.main.walk(&mut |op| ops.push(op));
    ops
}

pub(super) fn weights(document: &Document) -> Vec<Declared> {
    let ports = ops(document).into_iter().filter(|op| op.is_persistable).map(|op| document.port(op, op.result(0)));
    ports.collect::<BTreeMap<_, _>>().into_iter().map(declared).collect()
}

fn literal(document: &Document, op: &Op) -> Option<io::Result<Array>> {
    let has_values = op.attr("values").is_some_and(|values| *values != Data::List(Vec::new()));
    (matches!(op.base(), "set_value" | "assign_value") && has_values).then(|| {
        let Type::Tensor(result) = document.type_of(op.result(0)) else { bail!("its result is no tensor") };
        let (dims, values) =
            (op.ints("shape").map_err(io::Error::other)?, op.numbers("values").map_err(io::Error::other)?);
        constant::array(records::dtype(result.dtype)?, dims, values.into_iter(), Narrowing::of(document.release()))
    })
}

pub(super) fn constants(document: &Document) -> Vec<(String, io::Result<Array>)> {
    ops(document).into_iter().filter_map(|op| Some((op.base().to_owned(), literal(document, op)?))).collect()
}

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
        let attrs = op.attrs.iter().filter(|(name, _)| match &**name {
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
