//! What a Paddle 3 JSON program says about tensors. Ops are not interpreted, so none is unknown.

use std::{
    collections::{BTreeMap, HashMap},
    io,
};

use num_complex::Complex64;
use serde_json::Value;

use super::{
    Declared, Item,
    constant::{self, Narrowing},
};
use crate::{
    program::Scalar,
    weights::{
        DType,
        array::Array,
        error::{ensure, invalid},
    },
};

pub(super) struct Program(Value);

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Without its dialect's number.
fn kind(node: &Value) -> &str {
    let kind = node["#"].as_str().unwrap_or_default();
    kind.split_once('.').map_or(kind, |(_, name)| name)
}

/// A parameter has one result, not a list of them.
fn results(op: &Value) -> &[Value] {
    if op["O"].is_object() { std::slice::from_ref(&op["O"]) } else { list(&op["O"]) }
}

fn attr<'a>(attrs: &'a Value, name: &str) -> &'a Value {
    list(attrs).iter().find(|attr| attr["N"] == name).map_or(&Value::Null, |attr| &attr["AT"]["D"])
}

fn name(op: &Value) -> Option<&str> {
    if kind(op) == "p" { op["A"][3].as_str() } else { attr(&op["A"], "name").as_str() }
}

fn is_weight(op: &Value) -> bool {
    match kind(op) {
        "p" => op["OA"][0] != 0,
        "data" => attr(&op["OA"], "persistable")[0]["D"] == true,
        _ => false,
    }
}

fn declared(op: &Value) -> Declared {
    let tensor = results(op).first().map(|result| &result["TT"]).filter(|tensor| kind(tensor) == "t_dtensor");
    let details = tensor.map_or(&Value::Null, |tensor| &tensor["D"]);
    let dims = list(&details[1]).iter().map(|dim| dim.as_i64().unwrap_or(-1)).collect();
    Declared { name: name(op).unwrap_or_default().to_owned(), dtype: dtype(kind(&details[0])), dims }
}

fn dtype(element: &str) -> Option<DType> {
    Some(match element.strip_prefix("t_")? {
        "bool" => DType::Bool,
        "i8" => DType::Int8,
        "i16" => DType::Int16,
        "i32" => DType::Int32,
        "i64" => DType::Int64,
        "ui8" => DType::UInt8,
        "f8e4m3fn" => DType::Float8E4M3Fn,
        "f8e5m2" => DType::Float8E5M2,
        "f16" => DType::Float16,
        "bf16" => DType::BFloat16,
        "f32" => DType::Float32,
        "f64" => DType::Float64,
        "c64" => DType::Complex64,
        "c128" => DType::Complex128,
        _ => return None,
    })
}

fn scalar(attr: &Value) -> Option<Scalar> {
    Some(match (&attr["D"], attr["VD"].as_str()) {
        // `INF`, `-INF`, `NaN` or `NAN`.
        (_, Some(spelling)) => Scalar::Real(spelling.parse().ok()?),
        (Value::Bool(value), _) => Scalar::Bool(*value),
        (Value::Number(value), _) => value.as_i64().map(Scalar::Int).or(value.as_f64().map(Scalar::Real))?,
        (parts, _) => Scalar::Complex(Complex64::new(parts[0].as_f64()?, parts[1].as_f64()?)),
    })
}

fn literal(op: &Value, narrowing: Narrowing) -> Option<io::Result<Array>> {
    let values = list(attr(&op["A"], "values"));
    let is_constant = matches!(kind(op).trim_end_matches('_'), "set_value" | "assign_value") && !values.is_empty();
    is_constant.then(|| {
        let dtype = declared(op).dtype.ok_or_else(|| invalid!("its dtype is not supported"))?;
        let dims: Option<Vec<_>> = list(attr(&op["A"], "shape")).iter().map(|dim| dim["D"].as_i64()).collect();
        let values: Option<Vec<_>> = values.iter().map(scalar).collect();
        let (dims, values) = dims.zip(values).ok_or_else(|| invalid!("its shape or one of its values is no number"))?;
        constant::array(dtype, dims, values.into_iter(), narrowing)
    })
}

/// An attribute's value without the tags around it.
fn untagged(attr: &Value) -> String {
    match attr.get("VD").or(attr.get("D")).unwrap_or(attr) {
        Value::Array(items) => format!("[{}]", items.iter().map(untagged).collect::<Vec<_>>().join(", ")),
        Value::Object(_) | Value::Null if attr.get("#").is_some() => kind(attr).to_owned(),
        other => other.to_string(),
    }
}

impl Program {
    pub fn read(text: &[u8]) -> io::Result<Self> {
        let program = Self(serde_json::from_slice(text).map_err(|error| invalid!("damaged JSON: {error}"))?);
        ensure!(program.0["base_code"]["magic"] == "pir", "a JSON file, but not a Paddle program");
        ensure!(program.blocks().first().is_some_and(|main| main["ops"].is_array()), "the program has no block of ops");
        Ok(program)
    }

    pub fn stamp(&self) -> String {
        format!("JSON version {}", self.0["base_code"]["version"])
    }

    /// Paddle 3.2 writes version 3.
    fn narrowing(&self) -> Narrowing {
        if self.0["base_code"]["version"].as_u64() >= Some(3) { Narrowing::Round } else { Narrowing::Truncate }
    }

    /// The main block first, and each block before those inside it.
    fn blocks(&self) -> Vec<&Value> {
        fn inside(owner: &Value) -> impl Iterator<Item = &Value> {
            list(&owner["regions"]).iter().flat_map(|region| list(&region["blocks"]))
        }
        let mut blocks: Vec<_> = inside(&self.0["program"]).collect();
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            blocks.extend(list(&block["ops"]).iter().flat_map(inside));
            next += 1;
        }
        blocks
    }

    fn ops(&self) -> impl Iterator<Item = &Value> {
        self.blocks().into_iter().flat_map(|block| list(&block["ops"]))
    }

    pub fn weights(&self) -> Vec<Declared> {
        let sorted: BTreeMap<_, _> = self.ops().filter(|op| is_weight(op)).map(|op| (name(op), op)).collect();
        sorted.into_values().map(declared).collect()
    }

    pub fn inputs(&self) -> Vec<Declared> {
        self.ops().filter(|op| matches!(kind(op), "data" | "feed") && !is_weight(op)).map(declared).collect()
    }

    pub fn outputs(&self) -> Vec<Declared> {
        let mut fetches: Vec<_> = self.ops().filter(|op| kind(op) == "fetch").collect();
        fetches.sort_by_key(|op| attr(&op["A"], "col").as_i64());
        fetches.into_iter().map(declared).collect()
    }

    pub fn constants(&self) -> Vec<(String, io::Result<Array>)> {
        self.ops()
            .filter_map(|op| Some((kind(op).trim_end_matches('_').to_owned(), literal(op, self.narrowing())?)))
            .collect()
    }

    /// The file numbers its values in one sequence, so one new op would rename all later ones. Counting for each
    /// kind of op keeps most names.
    fn value_names(&self) -> HashMap<String, String> {
        let (mut names, mut counts) = (HashMap::new(), HashMap::new());
        for (number, block) in self.blocks().into_iter().enumerate() {
            let arguments = list(&block["args"]).iter().enumerate();
            names.extend(arguments.map(|(at, argument)| (argument["#"].to_string(), format!("block_{number}.{at}"))));
            for op in list(&block["ops"]) {
                let count = *counts.entry(kind(op)).and_modify(|count| *count += 1).or_insert(0);
                let own = name(op).filter(|_| matches!(kind(op), "p" | "data"));
                let label = |at| own.map_or_else(|| format!("{}_{count}.{at}", kind(op)), str::to_owned);
                names.extend(results(op).iter().enumerate().map(|(at, result)| (result["%"].to_string(), label(at))));
            }
        }
        names
    }

    pub fn items(&self) -> Vec<Item> {
        let names = self.value_names();
        let item = |block, index, op: &Value| {
            let (mut fields, literal) = (BTreeMap::new(), literal(op, self.narrowing()));
            for (at, operand) in list(&op["I"]).iter().enumerate() {
                fields.extend(names.get(&operand["%"].to_string()).map(|name| (format!("input {at}"), name.clone())));
            }
            for (at, result) in results(op).iter().enumerate() {
                fields.insert(format!("type of result {at}"), untagged(&result["TT"]));
            }
            let is_skipped = |name| match name {
                "struct_name" | "place" => true,
                "values" | "shape" => matches!(literal, Some(Ok(_))),
                _ => false,
            };
            for attr in list(&op["A"]) {
                if let Some(name) = attr["N"].as_str().filter(|name| !is_skipped(name)) {
                    let (value, tag) = (&attr["AT"], kind(attr["AT"]["D"].get(0).unwrap_or(&Value::Null)));
                    let tag = if tag.is_empty() { kind(value) } else { tag }.trim_start_matches("a_");
                    fields.insert(format!("attribute {name}"), format!("{tag} {}", untagged(value)));
                }
            }
            if kind(op) == "p" {
                let name = name(op).unwrap_or_default().to_owned();
                fields.insert("persistable".into(), is_weight(op).to_string());
                return Item { block, index: None, label: name, fields, defaults: Vec::new(), literal };
            }
            Item { block, index: Some(index), label: kind(op).to_owned(), fields, defaults: Vec::new(), literal }
        };
        let mut items = Vec::new();
        for (block, contents) in self.blocks().into_iter().enumerate() {
            items.extend(list(&contents["ops"]).iter().enumerate().map(|(index, op)| item(block, index, op)));
        }
        items
    }
}
