//! Scalars in a file whose op version map promises typed arrays.

use super::{constant_form::unified_since, run::Run};
use crate::{
    finding::{Place, Rule, Severity},
    program::constant::{Constant, UNIFIED},
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "op-version-map",
    summary: "The op version map would make the loader throw a constant away",
    explanation: "From Paddle 2.5, the loader decides by the op version map alone whether `set_value` has typed arrays \
        to convert. When the map says so of an op that has scalars, the loader replaces them with nothing, and the \
        model computes with zeros or stray memory. progmig writes the target's own map.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    let release = run.release();
    let is_misread = match run.program.op_version("set_value") {
        Some(version) => version < 4,
        None => release >= Release::V3_0,
    };
    if release < unified_since("set_value") || !is_misread {
        return;
    }
    let has_scalars = |op: &&_| Constant::of(op).is_some_and(|constant| constant.holder() == Some(UNIFIED));
    let ops = run.program.ops().filter(|op| op.kind().starts_with("set_value") && op.origin.is_some());
    for place in ops.filter(has_scalars).map(Place::of).collect::<Vec<_>>() {
        let message =
            format!("the op version map makes Paddle {release} look for typed arrays in place of these scalars");
        run.report(&RULE, Severity::Repaired, message, place);
    }
}
