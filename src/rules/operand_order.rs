//! Binary ops that mix their operands up when the first has fewer axes.

use super::{
    run::{Run, UNTOUCHED, repaired},
    site::input,
};
use crate::{finding::Rule, target::Release};

pub(super) static RULE: Rule = Rule {
    id: "operand-order",
    summary: "The target swaps the operands of a power whose base has fewer axes than its exponent",
    explanation: "Up to Paddle 2.4, `elementwise_pow` and `elementwise_heaviside` swap their operands when the first has \
        fewer axes, so `2 ** x` can give `x ** 2` with no error. For such a target, progmig gives the first operand \
        leading axes of size 1. For a model from such a release, it writes the swap out, so that the outputs stay \
        what they were.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    let target_is_right = run.release() >= Release::V2_5;
    if run.producer.is_since(Release::V2_5) == Some(target_is_right) {
        return;
    }
    run.each_of(&["elementwise_pow", "elementwise_heaviside"], &RULE, |site, op| {
        let (kind, x, y) = (op.kind(), input(op, "X")?, input(op, "Y")?);
        // A 0-D operand has one axis by the time that an old release sees it.
        let lacking = site.rank(&y).saturating_sub(site.rank(&x).max(1));
        if lacking == 0
            || site.is_from(Release::V2_5, &format!("the order of the operands of `{kind}`"))? == target_is_right
        {
            return UNTOUCHED;
        }
        if target_is_right {
            site.emit(op.clone().with_input("X", &y).with_input("Y", &x));
            return repaired(format!("the release that exported the model swapped the operands of this `{kind}`"));
        }
        let x = site.aligned(op, &y, &x)?;
        let axes: Vec<_> = (0..site.rank(&y).saturating_sub(site.rank(&x)) as i64).collect();
        let x = site.unsqueeze(&x, &axes)?;
        site.emit(op.clone().with_input("X", &x).with_attr("axis", -1));
        repaired(format!("Paddle {} would swap the operands of this `{kind}`", site.release()))
    });
}
