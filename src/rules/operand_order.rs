//! Binary ops that mix their operands up when the first has fewer axes.

use super::{
    run::{Run, UNTOUCHED, repaired},
    site::input,
};
use crate::{finding::Rule, target::Release};

pub(super) static RULE: Rule = Rule {
    id: "operand-order",
    summary: "An op swaps its operands on one side when the first has fewer axes",
    explanation: "`elementwise_pow` up to Paddle 2.4, and `elementwise_heaviside` up to 3.0, swap their operands when \
        the first has fewer axes, so `2 ** x` can give `x ** 2` with no error. For such a target, progmig gives the \
        first operand leading axes of size 1. For a model from such a release, it writes the swap out, so that the \
        outputs stay what they were.",
    advice: "migrate the model",
    allowable: false,
};

/// Each op, with the first release that keeps its operands in order.
const MENDED: [(&str, Release); 2] = [("elementwise_pow", Release::V2_5), ("elementwise_heaviside", Release::V3_1)];

pub(super) fn apply(run: &mut Run) {
    for (kind, since) in MENDED {
        repair(run, kind, since);
    }
}

fn repair(run: &mut Run, kind: &str, since: Release) {
    let target_is_right = run.release() >= since;
    if run.producer.is_since(since) == Some(target_is_right) {
        return;
    }
    run.each_of(&[kind], &RULE, |site, op| {
        let (x, y) = (input(op, "X")?, input(op, "Y")?);
        // A 0-D operand has one axis by the time that a release without them sees it.
        let least_rank = usize::from(site.release() < Release::V2_5);
        let lacking = site.rank(&y).saturating_sub(site.rank(&x).max(least_rank));
        if lacking == 0 || site.is_from(since, &format!("the order of the operands of `{kind}`"))? == target_is_right {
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
