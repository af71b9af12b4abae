//! Attributes stored in a type that the target does not expect, or cannot parse.

use crate::{
    engine::{Obstacle, On, Pattern, Site, Step, UNREPORTED, UNTOUCHED, repaired_unless},
    program::{Attr, AttrType, DType, Op, Value, constant},
    report::Rule,
    rules::hints::is_hint,
    rules::{
        meaning::has_widened,
        schemas::{attributes_of, takes_variables},
    },
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "attribute-type",
    summary: "An attribute has a type that the target does not expect or cannot parse",
    explanation: "Some attributes changed type, such as the axes of `reduce_all`, which are int64 from Paddle 2.6. One \
        attribute of a type that a release lacks makes the whole file unreadable there, even on an op that ignores \
        it. progmig converts the attribute when its value survives that. Of two attributes with one name, it keeps \
        the later, as Paddle does.",
    advice: "export the model with a value that the target's type can hold",
    allowable: false,
};

pub fn can_parse(release: Release, attr_type: AttrType) -> bool {
    match attr_type {
        AttrType(0..=12) => true,
        AttrType::VAR | AttrType::VARS => release >= Release::V2_4,
        AttrType::FLOAT64 | AttrType::SCALAR | AttrType::SCALARS => release >= Release::V2_5,
        _ => false,
    }
}

/// Whether Paddle's attribute checker makes this conversion itself.
fn is_converted(from: AttrType, to: AttrType) -> bool {
    matches!(
        (from, to),
        (AttrType::INT, AttrType::LONG | AttrType::FLOAT | AttrType::BOOLEAN)
            | (AttrType::INTS, AttrType::LONGS)
            | (AttrType::FLOATS, AttrType::FLOAT64S)
    )
}

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Every, &[], retype).by_form().proof("json/group_norm_sequence")];

fn retype(site: &mut Site, op: &Op) -> Step {
    let (kind, release) = (op.kind(), site.release());
    let schema = attributes_of(release, kind);
    let (mut retyped, mut copes, mut first) = (None, true, None);
    for attr in op.attrs() {
        let stored = attr.attr_type();
        let is_readable = can_parse(release, stored);
        let wanted = schema.and_then(|schema| schema.attr(attr.name)).map(|attr| attr.attr_type);
        let is_variable = matches!(stored, AttrType::VAR | AttrType::VARS);
        if is_readable && wanted.is_none_or(|wanted| wanted == stored || is_converted(stored, wanted))
            // Other rules answer for these.
            || is_variable && wanted.is_some() && takes_variables(site.producer.newest, kind)
            || attr.name == constant::UNIFIED.as_bytes() && constant::OPS.contains(&kind)
        {
            continue;
        }
        let before = retyped.take().unwrap_or_else(|| op.clone());
        retyped = Some(match wanted {
            Some(wanted) => before.with_attr(&attr.label(), convert(site, op, attr, wanted)?),
            // `unknown-attribute` has judged whether it matters, unless the op is unknown as well.
            None if schema.is_some() && !matches!(attr.value(), Value::Unknown(_)) => {
                before.without_attrs(&[attr.name])
            }
            None => {
                return Err(format!(
                    "Paddle {release} cannot parse `{}` of `{kind}`, which has {stored}",
                    attr.label()
                )
                .into());
            }
        });
        if !has_widened(kind, attr.name) {
            copes &= is_readable && is_hint(kind, attr.name);
            first.get_or_insert((attr.label(), stored));
        }
    }
    let Some(retyped) = retyped else { return UNTOUCHED };
    site.emit(retyped);
    let Some((name, stored)) = first else { return UNREPORTED };
    repaired_unless(copes, format!("Paddle {release} does not take `{name}` of `{kind}` as {stored}"))
}

fn convert(site: &Site, op: &Op, attr: Attr, wanted: AttrType) -> Result<Value, Obstacle> {
    let value = attr.value();
    // A kernel of any narrower dtype casts the number to float32 itself.
    let is_float64 = |name| site.var(name).is_none_or(|var| var.dtype() == Some(DType::FLOAT64));
    let may_round = matches!(wanted, AttrType::FLOAT | AttrType::FLOATS)
        && (has_widened(op.kind(), attr.name) || !op.reads().chain(op.writes()).any(is_float64));
    let converted = match (&value, wanted) {
        // `allclose` has kept its tolerances as text since 2.0.
        (Value::Float(number), AttrType::STRING) => return Ok(number.to_string().as_str().into()),
        _ => value.clone().rounded_to(wanted),
    };
    converted.filter(|converted| may_round || converted.means(&value)).ok_or_else(|| {
        let (release, name, kind) = (site.release(), attr.label(), op.kind());
        format!("Paddle {release} takes `{name}` of `{kind}` as {wanted}, which cannot hold {value}").into()
    })
}
