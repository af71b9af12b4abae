//! Attributes that exporters leave out and the deployment tools need.

use crate::{
    engine::{On, Pattern, Route, Site, Step, UNTOUCHED, repaired_unless},
    program::{AttrType, Op, Scalar, Value},
    report::Rule,
    target::{Release, Support, Target},
};

pub static RULE: Rule = Rule {
    id: "device-attribute",
    summary: "An op leaves out an attribute that a deployment tool needs",
    explanation: "Paddle gives an absent attribute its default, and newer exporters rely on that: from 2.5 they leave \
        out `beta` of `swish` and `threshold` of `relu6`, among others. Paddle Lite aborts without them. progmig writes \
        the default into the op, also for Paddle 2.4 and earlier, since such a file is so often meant for a tool.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Where(may_need_one), &[], restore).by_form().proof("downgrade/round_half_331")];

/// What the target, or any tool for a file that is so often meant for one, does with an op.
fn supports(target: Target, kind: &str) -> impl Iterator<Item = (Target, &'static Support)> {
    let tools = Target::all().filter(move |tool| target.tool().is_none() && !tool.is_arm() || *tool == target);
    tools.filter_map(move |tool| Some((tool, tool.support(kind)?)))
}

fn may_need_one(route: Route, kind: &str) -> bool {
    route.target.release() <= Release::V2_4 && supports(route.target, kind).any(|(_, it)| !it.needs_nothing())
}

fn restore(site: &mut Site, op: &Op) -> Step {
    let (kind, target) = (op.kind(), site.target.tool());
    // What an old release exported is complete, as far as any tool of its time knew.
    let is_left_alone = target.is_none() && !op.is_stand_in && site.producer.newest <= Release::V2_4;
    let Some(schema) = site.schema(kind).filter(|_| !is_left_alone) else { return UNTOUCHED };
    let supports = Vec::from_iter(supports(site.target, kind));
    let is_needed = |name: &str| supports.iter().any(|(_, support)| support.needs(name));
    let is_unmeasured = target.is_some() && supports.iter().any(|(_, support)| support.is_unmeasured());
    let declared = schema.attrs.iter().filter(|attr| is_unmeasured || is_needed(attr.name));
    let extras = schema.extras().filter(|(name, _)| is_needed(name));
    let defaults =
        declared.map(|attr| (attr.name, attr.default.clone())).chain(extras.map(|(name, it)| (name, narrow(it))));
    let omitted: Vec<_> =
        defaults.filter(|(name, _)| op.attr(name).is_none()).filter_map(|(name, it)| Some((name, it?))).collect();
    let Some((first, _)) = omitted.iter().find(|(name, _)| is_needed(name)).or(omitted.first()) else {
        return UNTOUCHED;
    };
    let message = match supports.iter().find(|(_, support)| support.needs(first)) {
        Some((tool, _)) => format!("`{kind}` leaves out `{first}`, which {} needs", tool.name()),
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
