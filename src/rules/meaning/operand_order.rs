//! Binary ops that mix their operands up when the first has fewer axes.

use crate::{
    engine::{Pattern, Remedy::Formula, Site, Term, input},
    program::Op,
    report::Rule,
    target::{Behaviour, Release},
};

pub static RULE: Rule = Rule {
    id: "operand-order",
    summary: "An op swaps its operands on one side when the first has fewer axes",
    explanation: "`elementwise_pow` up to Paddle 2.4, and `elementwise_heaviside` up to 3.0, swap their operands when \
        the first has fewer axes, so `2 ** x` can give `x ** 2` with no error. For such a target, progmig gives the \
        first operand leading axes of size 1. For a model from such a release, it writes the swap out, so that the \
        outputs stay what they were.",
    advice: "migrate the model",
    allowable: false,
};

const fn change(since: Release, ops: &'static [&'static str]) -> Pattern {
    let swapped =
        Formula(|site, op| site.again(op.clone().with_inputs("X", op.inputs("Y")).with_inputs("Y", op.inputs("X"))));
    Pattern::change(&RULE, Behaviour::since(since), ops, "orders operands of rising rank", [Formula(level), swapped])
        .when(|site, op| {
            // A 0-D operand has one axis by the time that a release without them sees it.
            site.dims_in(op, "Y").len() > site.dims_in(op, "X").len().max(usize::from(site.release() < Release::V2_5))
        })
}

pub(super) const ROWS: &[Pattern] = &[
    change(Release::V2_5, &["elementwise_pow"]).proof("sweep/pow_of_row_242"),
    change(Release::V3_1, &["elementwise_heaviside"]).proof("sweep/heaviside_small_left_262"),
];

fn level(site: &mut Site, op: &Op) -> Term {
    let y = input(op, "Y")?;
    let x = site.aligned(op, &y, &input(op, "X")?)?;
    let x = site.unsqueeze(&x, &Vec::from_iter(0..site.rank(&y).saturating_sub(site.rank(&x)) as i64))?;
    let levelled = op.clone().with_input("X", &x);
    site.again(if op.attr("axis").is_some() { levelled.with_attr("axis", -1) } else { levelled })
}
