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
        steps of 1. An assignment of no values fails before 2.5, and one to an empty slice fails on 2.2. Both change \
        nothing, and become a copy.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    run.each_of(&["set_value", "set_value_grad"], &RULE, |site, op| {
        let list = |name| op.ints(name).unwrap_or_default();
        let is_static = |slot| op.input(slot).is_none();
        if op.kind() == "set_value" && site.release() < Release::V2_5 {
            let has_no_values = is_static("ValueTensor") && Constant::of(op).and_then(Constant::holder).is_none();
            let is_empty = is_static("StartsTensorList")
                && is_static("EndsTensorList")
                && list("starts").iter().zip(list("ends")).any(|(start, end)| *start == end);
            if has_no_values || is_empty && site.release() < Release::V2_3 {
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
