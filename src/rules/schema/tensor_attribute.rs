//! Attributes that name a variable in place of a value.

use super::attributes_of;
use crate::{
    finding::Rule,
    program::{AttrType, Name, Op, Scalar, Value},
    rules::{
        run::{Run, Step, UNTOUCHED, blocked, repaired},
        site::Site,
    },
    target::Release,
};

pub(in crate::rules) static RULE: Rule = Rule {
    id: "tensor-attribute",
    summary: "An axis or a size is given as a tensor, where the target takes only a number",
    explanation: "From Paddle 2.4, some attributes may name a variable, and later releases extend that to more ops. \
        Earlier releases cannot parse such a file. progmig writes the number in when the variable is a constant.",
    advice: "pass a Python number instead of a tensor and export again",
    allowable: false,
};

/// Input slots that came later than the attribute that they override.
const OVERRIDES: [(&str, &str); 3] = [("AxisTensor", "dim"), ("AxisTensorList", "dim"), ("BiasTensor", "bias")];

/// Whether the producer lets a variable stand in for some attribute of the op.
pub(super) fn may_have_one(producer: Release, kind: &str) -> bool {
    let takes_tensor = attributes_of(producer, kind).is_some_and(|it| it.attrs.iter().any(|attr| attr.takes_tensor));
    takes_tensor || kind.starts_with("reduce_") || kind == "scale"
}

pub(in crate::rules) fn apply(run: &mut Run) {
    let (producer, release) = (run.producer.newest, run.release());
    run.each_where(|kind| release.table().has(kind) && may_have_one(producer, kind), &RULE, fold);
}

fn fold(site: &mut Site, op: &Op) -> Step {
    let (kind, release) = (op.kind(), site.release());
    let Some(schema) = attributes_of(release, kind) else { return UNTOUCHED };
    let mut variables: Vec<(String, Vec<Name>)> = Vec::new();
    let mut folded = None;
    for attr in op.attrs().filter(|attr| matches!(attr.attr_type(), AttrType::VAR | AttrType::VARS)) {
        match attr.value() {
            _ if schema.attr(attr.name).is_none_or(|attr| attr.takes_tensor) => {}
            Value::Var(name) => variables.push((attr.label(), vec![name])),
            Value::Vars(names) => variables.push((attr.label(), names)),
            _ => {}
        }
    }
    for (slot, attr) in OVERRIDES.into_iter().filter(|(slot, _)| schema.input(slot.as_bytes()).is_none()) {
        if op.input(slot).is_some() {
            variables.push((attr.to_owned(), op.inputs(slot)));
            folded = Some(folded.unwrap_or_else(|| op.clone()).without_input(slot));
        }
    }
    let Some((first, _)) = variables.first().cloned() else { return UNTOUCHED };
    let mut folded = folded.unwrap_or_else(|| op.clone());
    for (attr, names) in variables {
        let numbers: Option<Vec<Vec<Scalar>>> = names.iter().map(|name| site.flow().constant(name)).collect();
        let value = numbers
            .zip(schema.attr(&attr))
            .and_then(|(it, attr)| Value::Scalars(it.concat()).rounded_to(attr.attr_type));
        match value {
            Some(value) => folded = folded.with_attr(&attr, value),
            None => {
                return blocked(format!(
                    "Paddle {release} takes `{attr}` of `{kind}` only as a number, and it is computed at run time"
                ));
            }
        }
    }
    site.emit(folded);
    repaired(format!("Paddle {release} takes `{first}` of `{kind}` only as a number"))
}
