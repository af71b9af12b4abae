//! `pos_weight` of the sigmoid cross entropy, which has had two formulas.

use crate::{
    finding::Rule,
    program::{Name, Op},
    rules::{
        formula::Term,
        run::{Run, UNTOUCHED, blocked, repaired},
        site::{Site, input, output},
    },
    target::Release,
};

pub(in crate::rules) static RULE: Rule = Rule {
    id: "positive-weight",
    summary: "The target ignores `pos_weight` of the sigmoid cross entropy, or applies it by another formula",
    explanation: "`sigmoid_cross_entropy_with_logits` takes `pos_weight` from Paddle 2.6, where it scales only the \
        term `log1p(exp(-|x|))`. From 3.0 it scales `-log(sigmoid(x))`. progmig adds the exporting \
        release's term to the unweighted loss.",
    advice: "export the model without `normalize` or without `pos_weight`",
    allowable: false,
};

pub(in crate::rules) fn apply(run: &mut Run) {
    run.each_of(&["sigmoid_cross_entropy_with_logits"], &RULE, |site, op| {
        let Some(weight) = op.input("pos_weight") else { return UNTOUCHED };
        let (is_later, release) = (site.is_from(Release::V3_0, "the formula for `pos_weight`")?, site.release());
        if release >= Release::V2_6 && is_later == (release >= Release::V3_0) {
            return UNTOUCHED;
        }
        let message = format!("Paddle {release} would not apply `pos_weight` as the exporting release did");
        if op.flag("normalize") == Some(true) {
            return blocked(message);
        }
        let out = output(op, "Out")?;
        let unweighted = site.temp_like(&out)?;
        site.emit(op.clone().without_input("pos_weight").with_output("Out", &unweighted));
        let extra = weighted_part(site, op, &weight, is_later)?;
        let result = site.binary("elementwise_add", &unweighted, &extra)?;
        site.finish(&result, &out);
        repaired(message)
    });
}

/// `(weight - 1) * log1p(exp(-|x|))`, or in the later formula `(weight - 1) * -log(sigmoid(x))`.
fn weighted_part(site: &mut Site, op: &Op, weight: &Name, is_later: bool) -> Term {
    let (x, label) = (input(op, "X")?, input(op, "Label")?);
    let exponent = if is_later { x.clone() } else { site.unary("abs", &x)? };
    let term = site.unary("logsigmoid", &exponent)?;
    let factor = site.scale(weight, -1.0, 1.0)?;
    let part = site.binary("elementwise_mul", &term, &factor)?;
    let counts = site.with_number("not_equal", &label, op.real("ignore_index").unwrap_or(-100.0))?;
    let counts = site.cast(&counts, site.dtype(&x)?)?;
    site.binary("elementwise_mul", &part, &counts)
}
