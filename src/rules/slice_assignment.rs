//! Forms of `set_value` that some releases crash on.

use super::{
    run::{Run, UNTOUCHED, repaired},
    site::{input, output},
};
use crate::{finding::Rule, program::constant::Constant, target::Release};

pub(super) static RULE: Rule = Rule {
    id: "slice-assignment",
    summary: "A slice assignment has a form that the target fails on",
    explanation: "The `set_value` of Paddle 2.0 has no `steps`, on which every later release crashes, so progmig adds \
        steps of 1. An assignment of no values fails before 2.5, and one to an empty slice may before 3.0. Both change \
        nothing, and become a copy.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    run.each_of(&["set_value", "set_value_grad"], &RULE, |site, op| {
        let list = |name| op.ints(name).unwrap_or_default();
        let is_static = |slot| op.input(slot).is_none();
        if op.kind() == "set_value" && site.release() < Release::V3_0 {
            let has_no_values = is_static("ValueTensor") && Constant::of(op).and_then(Constant::holder).is_none();
            // Equal bounds are fine from 2.3, and crossed ones from 3.0.
            let is_empty = |((start, end), step): ((i64, i64), i64)| match start == end {
                true => site.release() < Release::V2_3 && (step > 0 || end != -1),
                false => (start < 0) == (end < 0) && step > 0 && start > end,
            };
            let mut axes = list("starts").into_iter().zip(list("ends")).zip(list("steps"));
            let is_fixed = ["StartsTensorList", "EndsTensorList", "StepsTensorList"].into_iter().all(is_static);
            if has_no_values && site.release() < Release::V2_5 || is_fixed && axes.any(is_empty) {
                site.finish(&input(op, "Input")?, &output(op, "Out")?);
                return repaired("`set_value` assigns nothing");
            }
        }
        if list("steps").is_empty() && is_static("StepsTensorList") && !list("axes").is_empty() {
            site.emit(op.clone().with_attr("steps", vec![1i64; list("axes").len()]));
            return repaired(format!("`{}` has no `steps`", op.kind()));
        }
        UNTOUCHED
    });
}
