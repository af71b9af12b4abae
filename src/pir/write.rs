//! Writes ops as JSON.

use serde_json::{Value, json};

use super::{
    document::{Block, Data, Document, Id, Op, PARAMETER, RELEASES, SCOPE, Shaped, Type},
    read::{self, ReadError},
    signature::{self, Signature},
    wire::ELEMENTS,
};
use crate::{
    program::{DType, Scalar},
    target::Release,
};

/// The one spelling of NaN that Paddle can load.
const NAN: &str = "NAN";

/// For an attribute that has no bearing on the results, the value that asks for nothing.
fn neutral_hint(op: &Op, name: &str) -> Option<Data> {
    match (op.base(), name) {
        ("repeat_interleave" | "repeat_interleave_with_tensor_index", "output_size") => Some(Data::from(-1)),
        ("index_elementwise_get", "is_combined") => Some(false.into()),
        _ => None,
    }
}

/// `None` when the data does not fit `of_type`, which is as in the table of signatures.
fn attribute(data: &Data, of_type: &str) -> Option<Value> {
    let tagged = |kind: &str, data: Value| Some(json!({ "#": kind, "D": data }));
    let real = |kind: &str, number: f64| match number {
        f64::INFINITY => Some(json!({ "#": kind, "VD": "INF" })),
        f64::NEG_INFINITY => Some(json!({ "#": kind, "VD": "-INF" })),
        _ if number.is_nan() => Some(json!({ "#": kind, "VD": NAN })),
        _ => tagged(kind, number.into()),
    };
    match (of_type, data) {
        ("bool", Data::Number(number)) => tagged("0.a_bool", number.to_bool().into()),
        ("i32", Data::Number(number)) => tagged("0.a_i32", i32::try_from(number.to_i64()?).ok()?.into()),
        ("i64", Data::Number(number)) => tagged("0.a_i64", number.to_i64()?.into()),
        ("f32", Data::Number(number)) => real("0.a_f32", number.to_f32().into()),
        // Paddle saves every real scalar as a float64, and reads the kinds that lose no digits too.
        ("scalar", Data::Number(Scalar::Int(int))) if int.unsigned_abs() > 1 << 53 => tagged("0.a_i64", (*int).into()),
        ("scalar", Data::Number(Scalar::Complex(it))) if it.is_finite() => tagged("0.a_c128", json!([it.re, it.im])),
        ("f64" | "scalar", Data::Number(number @ (Scalar::Real(_) | Scalar::Int(_)))) => {
            real("0.a_f64", number.to_f64())
        }
        ("str", Data::Text(text)) => tagged("0.a_str", text.as_str().into()),
        ("dtype", Data::Text(text)) => tagged("1.a_dtype", text.as_str().into()),
        ("intarray", _) => tagged("1.a_intarray", data.ints()?.into()),
        (_, Data::List(items)) => {
            let items = items.iter().map(|item| attribute(item, of_type.strip_suffix("[]")?));
            tagged("0.a_array", items.collect::<Option<_>>()?)
        }
        _ => None,
    }
}

fn is_float32(number: Scalar) -> bool {
    !matches!(number, Scalar::Complex(_)) && number.survives_float32(DType::FLOAT64)
}

fn unfit(op: &Op, name: &str, of_type: &str) -> String {
    format!("`{name}` of `{}` does not fit the {of_type} that the target reads", op.kind)
}

fn written_type(of_type: &Type) -> Option<Value> {
    let element = |dtype| ELEMENTS.iter().find(|(_, known)| *known == dtype).map(|(name, _)| json!({ "#": name }));
    Some(match of_type {
        Type::Absent => json!({ "#": "NULL" }),
        Type::Tensor(it) => json!({ "#": "0.t_dtensor", "D": [element(it.dtype)?, it.dims, "NCHW", [], 0] }),
        Type::Array(it) => json!({ "#": "1.t_dense_tensor_array", "D": [element(it.dtype)?, it.dims, "NCHW"] }),
        Type::List(items) => {
            json!({ "#": "0.t_vec", "D": items.iter().map(written_type).collect::<Option<Vec<_>>>()? })
        }
        Type::Other(_) => return None,
    })
}

/// Writes ops as one release does. The error is the message of a finding.
pub(super) struct Writer<'a, 't> {
    type_of: &'a dyn Fn(Id) -> &'t Type,
    release: Release,
    old_text: &'a dyn Fn(&Op) -> Option<String>,
    blocks: usize,
}

impl<'a, 't> Writer<'a, 't> {
    pub fn new(type_of: &'a dyn Fn(Id) -> &'t Type, release: Release) -> Self {
        Self { type_of, release, old_text: &|_| None, blocks: 0 }
    }

    /// Writes only the ops for which `old_text` gives none.
    pub fn keeping(self, old_text: &'a dyn Fn(&Op) -> Option<String>) -> Self {
        Self { old_text, ..self }
    }

    /// A whole file.
    pub fn program(&mut self, main: &Block) -> Result<String, String> {
        let version = RELEASES.iter().position(|release| *release == self.release).unwrap_or(0) + 1;
        let (header, region) =
            (json!({ "magic": "pir", "trainable": true, "version": version }), self.region(0, main)?);
        Ok(format!(r#"{{"base_code":{header},"program":{{"regions":[{region}]}}}}"#))
    }

    /// The ops of a block, with commas between them.
    pub fn ops(&mut self, block: &Block) -> Result<String, String> {
        let written = block.ops.iter().map(|op| (self.old_text)(op).map_or_else(|| self.op(op), Ok));
        Ok(written.collect::<Result<Vec<_>, _>>()?.join(","))
    }

    fn region(&mut self, number: usize, block: &Block) -> Result<String, String> {
        let arguments = self.values("#", &block.arguments).ok_or("a loop carries what is no tensor")?;
        let (arguments, ops) = (Value::from(arguments), self.ops(block)?);
        Ok(format!(
            r##"{{"#":"region_{number}","blocks":[{{"#":"block_{number}","args":{arguments},"ops":[{ops}]}}]}}"##
        ))
    }

    fn values(&self, key: &str, ids: &[Id]) -> Option<Vec<Value>> {
        ids.iter().map(|id| Some(json!({ key: id, "TT": written_type((self.type_of)(*id))? }))).collect()
    }

    fn attrs(&self, op: &Op) -> Result<Vec<Value>, String> {
        let signature = Signature::of(&op.kind, self.release);
        if signature.is_none() && !signature::is_structural(&op.kind) {
            return Err(format!("Paddle {} lacks `{}`", self.release, op.kind));
        }
        let attrs = signature.into_iter().flat_map(Signature::attrs).map(|(name, of_type)| {
            let value = match of_type {
                // An undefined place leaves the choice to the executor. Integer lists are always on the CPU.
                "place" => Some(json!({ "#": "1.a_place", "D": [u8::from(&*op.kind == "full_int_array"), 0, ""] })),
                // Paddle's passes read these as the float32 that it writes, and crash on any other kind.
                "scalar" if matches!(op.base(), "scale" | "pow") && op.number(name).is_ok_and(is_float32) => {
                    op.attr(name).and_then(|data| attribute(data, "f32"))
                }
                _ => op.attr(name).and_then(|data| attribute(data, of_type)),
            };
            Ok(json!({ "N": name, "AT": value.ok_or_else(|| unfit(op, name, of_type))? }))
        });
        let scope = op.attr(SCOPE).and_then(|data| attribute(data, "str"));
        attrs.chain(scope.map(|it| Ok(json!({ "N": SCOPE, "AT": it })))).collect()
    }

    pub fn op(&mut self, op: &Op) -> Result<String, String> {
        let results = self.values("%", &op.results);
        let results = results.ok_or_else(|| format!("a result of `{}` is not a tensor", op.origin.kind))?;
        let kind = match op.kind.split_once('.') {
            _ if &*op.kind == PARAMETER => {
                let (name, result) = (op.text("name")?, results.first());
                let weight =
                    json!({ "#": "p", "A": [0, 1, 1, name], "DA": [], "O": result, "OA": [1, 1, 0], "QA": [] });
                return Ok(weight.to_string());
            }
            Some(("builtin", name)) => format!("0.{name}"),
            Some(("cf", name)) => format!("2.{name}"),
            _ => format!("1.{}", op.kind),
        };
        let all_set = attribute(&Data::List(vec![true.into(); op.results.len()]), "bool[]");
        let flags = ["persistable", "stop_gradient"].into_iter().skip(usize::from(&*op.kind != "fetch"));
        let flags = flags.filter(|_| !op.results.is_empty()).map(|name| json!({ "N": name, "AT": all_set }));
        let operands = Vec::from_iter(op.operands.iter().map(|id| json!({ "%": id })));
        let mut text =
            json!({ "#": kind, "A": self.attrs(op)?, "I": operands, "O": results, "OA": Vec::from_iter(flags) })
                .to_string();
        if !op.blocks.is_empty() {
            let regions = op.blocks.iter().map(|block| {
                self.blocks += 1;
                self.region(self.blocks, block)
            });
            text.pop();
            text += &format!(r#","regions":[{}]}}"#, regions.collect::<Result<Vec<_>, _>>()?.join(","));
        }
        Ok(text)
    }
}

/// An op that a repair made, as `release` writes it.
pub(super) fn new_op<'a>(op: &Op, type_of: &dyn Fn(Id) -> &'a Type, release: Release) -> Result<String, String> {
    Writer::new(type_of, release).op(op)
}

/// Reads the text that was written for `main`, and gives each op the origin that it has there.
pub(super) fn read_back(text: &[u8], main: &Block) -> Result<Document, String> {
    fn take_origins(read: &mut Block, written: &Block) {
        for (read, written) in read.ops.iter_mut().zip(&written.ops) {
            read.origin = written.origin.clone();
            read.blocks.iter_mut().zip(&written.blocks).for_each(|(read, written)| take_origins(read, written));
        }
    }
    let mut document = read::read(text).map_err(|error| match error {
        ReadError::Damaged(cause) => format!("the JSON would be unsound: {cause}"),
        ReadError::NotAProgram => "the JSON would be no program".to_owned(),
    })?;
    take_origins(&mut document.main, main);
    Ok(document)
}

#[derive(PartialEq)]
pub(super) enum Change {
    Nan,
    /// The attribute, and its new type.
    Retyped(String, &'static str),
    /// The hint was dropped or added.
    Hint(String),
    /// The attribute became an operand.
    Moved(String),
}

/// The op in `text` with its attributes as `wanted` has them, and all else as it is. A list of integers that
/// `wanted` takes as its last operand becomes an op before it, whose result is `free_id`.
pub(super) fn respelled(text: &[u8], op: &Op, wanted: Signature, free_id: Id) -> Result<(String, Vec<Change>), String> {
    let mut written: Value = serde_json::from_slice(text).map_err(|error| error.to_string())?;
    let mut changes = Vec::new();
    let Some(attrs) = written.get_mut("A").and_then(Value::as_array_mut) else { return Ok((String::new(), changes)) };
    let (mut kept, mut moved) = (Vec::new(), None);
    for (mut attr, (name, data)) in attrs.drain(..).zip(op.attrs()) {
        let of_type = wanted.attr_type(name);
        let has_changed = Signature::forms(&op.kind).any(|form| form.attr_type(name) != of_type);
        if let Some(numbers) = data.ints().filter(|_| wanted.operands().skip(op.operands.len()).eq([name])) {
            moved = Some(integers(op, &numbers, free_id)?);
            changes.push(Change::Moved(name.to_string()));
            continue;
        }
        if of_type.is_none() && has_changed {
            if neutral_hint(op, name).is_none() {
                return Err(format!("the target does not know the attribute `{name}` of `{}`", op.kind));
            }
            changes.push(Change::Hint(name.to_string()));
            continue;
        }
        if let Some(value) = attr.get_mut("AT") {
            if respell_nan(value) && !changes.contains(&Change::Nan) {
                changes.push(Change::Nan);
            }
            if let Some(of_type) = of_type.filter(|_| has_changed) {
                let retyped = attribute(data, of_type).ok_or_else(|| unfit(op, name, of_type))?;
                if element_kind(&retyped) != element_kind(value) {
                    *value = retyped;
                    changes.push(Change::Retyped(name.to_string(), of_type));
                }
            }
        }
        kept.push(attr);
    }
    for (name, of_type) in wanted.attrs().filter(|(name, of_type)| *of_type != "place" && op.attr(name).is_none()) {
        let neutral = neutral_hint(op, name);
        let neutral = neutral.ok_or_else(|| format!("the target needs the attribute `{name}` of `{}`", op.kind))?;
        kept.push(json!({ "N": name, "AT": attribute(&neutral, of_type) }));
        changes.push(Change::Hint(name.to_owned()));
    }
    *attrs = kept;
    if op.operands.len() + usize::from(moved.is_some()) != wanted.operands().count() {
        return Err(format!("the `{}` of the target has other operands", op.kind));
    }
    let Some((constant, operands)) = moved.zip(written["I"].as_array_mut()) else {
        return Ok((written.to_string(), changes));
    };
    operands.push(json!({ "%": free_id }));
    Ok((format!("{constant},{written}"), changes))
}

/// A constant list for `reader`. Every release writes it alike.
fn integers(reader: &Op, numbers: &[i64], id: Id) -> Result<String, String> {
    let attrs = [("value", Data::from(numbers)), ("dtype", DType::INT64.into())];
    let constant = Op {
        kind: "full_int_array".into(),
        operands: Default::default(),
        results: [id].into_iter().collect(),
        attrs: attrs.into_iter().map(|(name, data)| (name.into(), data).into()).collect(),
        ..reader.clone()
    };
    let of_type = Type::Tensor(Shaped { dtype: DType::INT64, dims: vec![numbers.len() as i64] });
    new_op(&constant, &|_| &of_type, Release::V3_0)
}

fn element_kind(value: &Value) -> &Value {
    if value["#"] == "0.a_array" { &value["D"][0]["#"] } else { &value["#"] }
}

fn respell_nan(value: &mut Value) -> bool {
    if let Some(spelling) = value.get_mut("VD").filter(|spelling| **spelling == "NaN") {
        *spelling = NAN.into();
        return true;
    }
    let items = value.get_mut("D").and_then(Value::as_array_mut).into_iter().flatten();
    items.map(respell_nan).fold(false, |any, changed| any | changed)
}
