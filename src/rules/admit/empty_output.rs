//! Outputs that have no elements.

use crate::{
    engine::{Legalizer, On, Pattern, Site, Step, UNTOUCHED, blocked, input},
    program::Op,
    report::{Rule, Severity},
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "empty-output",
    summary: "An output has no elements, and the target hands it over without its shape and dtype",
    explanation: "Up to Paddle 2.4, fetching a tensor with no elements gives a float64 array of shape [0], whatever it \
        was. An output that is always empty is refused. One that is empty for some inputs, such as the boxes of a \
        detector that finds nothing, comes back in the same way, and a model with an NMS is told so.",
    advice: "pass `--allow empty-output` if the caller only asks whether the output is empty",
    allowable: true,
};

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Limit(Release::V2_5), &["fetch"], judge).proof("json/indexing_newer")];

fn judge(site: &mut Site, op: &Op) -> Step {
    let x = input(op, "X")?;
    if site.is_all_plain() && !site.declared_dims(&x).contains(&0) || !site.fact(&x).is_empty() {
        return UNTOUCHED;
    }
    blocked(format!("the output `{x}` has shape {:?}, which Paddle {} loses", site.dims(&x), site.release()))
}

/// A detector's user meets this with the first image in which it finds nothing.
pub(in crate::rules) fn warn_of_no_boxes(run: &mut Legalizer) {
    let (program, target) = (run.site.program, run.site.target);
    if target.tool().is_some() || target.release() >= Release::V2_5 || run.site.producer.newest < Release::V2_5 {
        return;
    }
    if let Some(nms) = program.ops().find(|op| matches!(op.kind(), "matrix_nms" | "multiclass_nms3" | "nms")) {
        let message =
            format!("when `{}` keeps no box, {} gives the empty output as float64[0]", nms.kind(), target.name());
        run.report(&RULE, Severity::Info, message, Some(nms));
    }
}
