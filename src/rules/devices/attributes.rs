//! Attributes that exporters leave out and the deployment tools need.

use crate::{
    finding::Rule,
    program::{AttrType, Op, Scalar, Value},
    rules::{
        run::{Run, Step, UNTOUCHED, repaired_unless},
        site::Site,
    },
    target::{Release, Tool},
};

pub(in crate::rules) static RULE: Rule = Rule {
    id: "device-attribute",
    summary: "An op leaves out an attribute that a deployment tool needs",
    explanation: "Paddle gives an absent attribute its default, and newer exporters rely on that: from 2.5 they leave \
        out `beta` of `swish` and `threshold` of `relu6`, among others. Paddle Lite aborts without them. progmig writes \
        the default into the op, also for Paddle 2.4 and earlier, since such a file is so often meant for a tool.",
    advice: "migrate the model",
    allowable: false,
};

pub(in crate::rules) fn apply(run: &mut Run) {
    let tools = run.target.tool().map_or(Tool::ALL.to_vec(), |tool| vec![tool]);
    if run.release() <= Release::V2_4 {
        let may_need = |kind: &str| tools.iter().any(|tool| tool.support(kind).is_some_and(|it| !it.needs_nothing()));
        run.each_form(&RULE, |site, op| if may_need(op.kind()) { restore(site, op, &tools) } else { UNTOUCHED });
    }
}

fn restore(site: &mut Site, op: &Op, tools: &[Tool]) -> Step {
    let (kind, target) = (op.kind(), site.target.tool());
    // What an old release exported is complete, as far as any tool of its time knew.
    let is_left_alone = target.is_none() && !op.is_stand_in && site.producer.newest <= Release::V2_4;
    let Some(schema) = site.schema(kind).filter(|_| !is_left_alone) else { return UNTOUCHED };
    let supports = || tools.iter().filter_map(|tool| tool.support(kind));
    let is_needed = |name: &str| supports().any(|support| support.needs(name));
    let is_unmeasured = target.is_some() && supports().any(|support| support.is_unmeasured());
    let declared = schema.attrs.iter().filter(|attr| is_unmeasured || is_needed(attr.name));
    let extras = schema.extras().filter(|(name, _)| is_needed(name));
    let defaults =
        declared.map(|attr| (attr.name, attr.default.clone())).chain(extras.map(|(name, it)| (name, narrow(it))));
    let omitted: Vec<_> =
        defaults.filter(|(name, _)| op.attr(name).is_none()).filter_map(|(name, it)| Some((name, it?))).collect();
    let Some((first, _)) = omitted.iter().find(|(name, _)| is_needed(name)).or(omitted.first()) else {
        return UNTOUCHED;
    };
    let message = match tools.iter().find(|tool| tool.support(kind).is_some_and(|support| support.needs(first))) {
        Some(tool) => format!("`{kind}` leaves out `{first}`, which {tool} needs"),
        None => format!("`{kind}` leaves out `{first}`, which the tool may need"),
    };
    let copes = target.is_none() || !is_needed(first);
    site.emit(omitted.into_iter().fold(op.clone(), |op, (name, default)| op.with_attr(name, default)));
    repaired_unless(copes, message)
}

/// The table gives the default of an extra attribute in the widest type of its kind.
fn narrow(default: &Value) -> Option<Value> {
    default.clone().rounded_to(match default {
        Value::Scalar(Scalar::Bool(_)) => AttrType::BOOLEAN,
        Value::Scalar(Scalar::Int(_)) => AttrType::INT,
        Value::Scalar(_) => AttrType::FLOAT,
        _ => AttrType::STRING,
    })
}
