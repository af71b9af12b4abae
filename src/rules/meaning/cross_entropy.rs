//! `pos_weight` of the sigmoid cross entropy, which has had two formulas.

use crate::{
    engine::{On, Pattern, Site, Step, Term, UNTOUCHED, blocked, input, is_set, repaired},
    program::{Name, Op},
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "positive-weight",
    summary: "The target ignores `pos_weight` of the sigmoid cross entropy, or applies it by another formula",
    explanation: "`sigmoid_cross_entropy_with_logits` takes `pos_weight` from Paddle 2.6, where it scales only the \
        term `log1p(exp(-|x|))`. From 3.0 it scales `-log(sigmoid(x))`. progmig adds the exporting \
        release's term to the unweighted loss.",
    advice: "export the model without `normalize` or without `pos_weight`",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Every, &["sigmoid_cross_entropy_with_logits"], reweigh)
        .proof("sweep/sigmoid_cross_entropy_weighted_300")];

fn reweigh(site: &mut Site, op: &Op) -> Step {
    let Some(weight) = op.input("pos_weight") else { return UNTOUCHED };
    let (is_later, release) = (site.is_from(Release::V3_0, "the formula for `pos_weight`")?, site.release());
    if release >= Release::V2_6 && is_later == (release >= Release::V3_0) {
        return UNTOUCHED;
    }
    let message = format!("Paddle {release} would not apply `pos_weight` as the exporting release did");
    if is_set(op, "normalize") {
        return blocked(message);
    }
    let unweighted = site.again(op.clone().without_input("pos_weight"))?;
    let extra = weighted_part(site, op, &weight, is_later)?;
    let loss = site.binary("elementwise_add", &unweighted, &extra)?;
    site.conclude(op, &loss)?;
    repaired(message)
}

/// `(weight - 1) * log1p(exp(-|x|))`, or in the later formula `(weight - 1) * -log(sigmoid(x))`.
fn weighted_part(site: &mut Site, op: &Op, weight: &Name, is_later: bool) -> Term {
    let (x, label) = (input(op, "X")?, input(op, "Label")?);
    let exponent = if is_later { x.clone() } else { site.unary("abs", &x)? };
    let term = site.unary("logsigmoid", &exponent)?;
    let factor = site.scale(weight, -1.0, 1.0)?;
    let part = site.binary("elementwise_mul", &term, &factor)?;
    let counts = site.with_number("not_equal", &label, site.number(op, "ignore_index"))?;
    let counts = site.cast(&counts, site.dtype(&x)?)?;
    site.binary("elementwise_mul", &part, &counts)
}
