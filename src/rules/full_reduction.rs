//! Reductions over an empty list of axes.

use super::{
    ranks,
    run::{Run, UNTOUCHED, repaired_unless},
};
use crate::{finding::Rule, target::Release};

pub(super) static RULE: Rule = Rule {
    id: "full-reduction",
    summary: "A reduction over every axis is written in a way that the target takes for none",
    explanation: "Paddle 2.6 writes `x.sum()` with an empty list of axes and `reduce_all` off. Paddle 2.3 to 2.5 then \
        return the input unreduced, with no error, and 2.2 fails. progmig sets `reduce_all`.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    if run.release() >= Release::V2_6 {
        return;
    }
    run.each_where(
        |kind| ranks::reduction(kind).is_some(),
        &RULE,
        |site, op| {
            let Some((_, axes)) = ranks::reduction(op.kind()) else { return UNTOUCHED };
            let has_axis_tensor = op.reads().count() > 1;
            if has_axis_tensor || !op.ints(axes).is_some_and(|axes| axes.is_empty()) {
                return UNTOUCHED;
            }
            site.emit(op.clone().with_attr(axes, vec![0]).with_attr("reduce_all", true));
            let copes = op.flag("reduce_all") == Some(true) && site.release() >= Release::V2_3;
            repaired_unless(copes, format!("`{}` means every axis by an empty list of them", op.kind()))
        },
    );
}
