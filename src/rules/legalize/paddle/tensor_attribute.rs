//! Attributes that name a variable in place of a value.

use crate::{
    engine::{Done, On, Pattern, Route, Site},
    program::Op,
    recipes::operands::{variable_attrs, with_folded, with_inputs_folded},
    report::Rule,
    rules::schemas::{attributes_of, takes_variables},
};

pub static RULE: Rule = Rule {
    id: "tensor-attribute",
    summary: "An axis or a size is given as a tensor, where the target takes only a number",
    explanation: "From Paddle 2.4, some attributes may name a variable, and later releases extend that to more ops. \
        Earlier releases cannot parse such a file. progmig writes the number in when the variable is a constant.",
    advice: "pass a Python number instead of a tensor and export again",
    allowable: false,
};

/// Input slots that came later than the attribute that they override.
const OVERRIDES: [(&str, &str); 3] = [("AxisTensor", "dim"), ("AxisTensorList", "dim"), ("BiasTensor", "bias")];

const ONLY_NUMBERS: &str = "takes an option only as a number";

pub(super) const ROWS: &[Pattern] = &[
    Pattern::fault(&RULE, On::Where(may_have_one), &[], ONLY_NUMBERS)
        .rewrite(fold_attrs)
        .by_form()
        .proof("downgrade/var_attr_262"),
    Pattern::fault(
        &RULE,
        On::Every,
        &["reduce_all", "reduce_amax", "reduce_amin", "reduce_any", "scale"],
        ONLY_NUMBERS,
    )
    .rewrite(fold_inputs)
    .proof("patterns/scale_with_bias_tensor_300"),
];

fn may_have_one(route: Route, kind: &str) -> bool {
    route.target.release().has_op(kind) && takes_variables(route.producer.newest, kind)
}

fn fold_attrs(site: &mut Site, op: &Op) -> Done {
    let Some(schema) = attributes_of(site.release(), op.kind()) else { return Ok(()) };
    let mut attrs =
        variable_attrs(op).filter(|(name, _)| schema.attr(name).is_some_and(|it| !it.takes_tensor)).peekable();
    if attrs.peek().is_none() {
        return Ok(());
    }
    site.replace_with(attrs.try_fold(op.clone(), |op, (attr, names)| with_folded(site, op, &attr, &names))?)
}

fn fold_inputs(site: &mut Site, op: &Op) -> Done {
    let is_unknown = |slot: &str| site.schema(op.kind()).is_some_and(|schema| schema.input(slot.as_bytes()).is_none());
    let slots = Vec::from_iter(OVERRIDES.into_iter().filter(|(slot, _)| op.input(slot).is_some() && is_unknown(slot)));
    if slots.is_empty() { Ok(()) } else { site.replace_with(with_inputs_folded(site, op, &slots)?) }
}
