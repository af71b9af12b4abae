//! Attributes that name a variable in place of a value.

use crate::{
    engine::{Done, On, Pattern, Site},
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

pub(super) const ROWS: &[Pattern] = &[Pattern::fault(
    &RULE,
    On::Where(|route, kind| route.target.release().has_op(kind) && takes_variables(route.producer.newest, kind)),
    &[],
    "takes an option only as a number",
)
.rewrite(fold)
.proof("")];

fn fold(site: &mut Site, op: &Op) -> Done {
    let Some(schema) = attributes_of(site.release(), op.kind()) else { return Ok(()) };
    let attrs =
        Vec::from_iter(variable_attrs(op).filter(|(name, _)| schema.attr(name).is_some_and(|it| !it.takes_tensor)));
    let is_unknown = |(slot, _): &(&str, &str)| op.input(slot).is_some() && schema.input(slot.as_bytes()).is_none();
    let slots = Vec::from_iter(OVERRIDES.into_iter().filter(is_unknown));
    if attrs.is_empty() && slots.is_empty() {
        return Ok(());
    }
    let folded = with_inputs_folded(site, op, &slots)?;
    site.replace_with(attrs.iter().try_fold(folded, |op, (attr, names)| with_folded(site, op, attr, names))?)
}
