//! Scalars in a file whose op version map promises typed arrays.

use crate::{
    engine::{On, Pattern, Site, Step, UNTOUCHED, repaired},
    program::{
        Op,
        constant::{Constant, UNIFIED},
    },
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "op-version-map",
    summary: "The op version map would make the loader throw a constant away",
    explanation: "From Paddle 2.5, the loader decides by the op version map alone whether `set_value` has typed arrays \
        to convert. When the map says so of an op that has scalars, the loader replaces them with nothing, and the \
        model computes with zeros or stray memory. progmig writes the target's own map.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] = &[Pattern::check(&RULE, On::Every, &["set_value", "set_value_grad"], judge)];

fn judge(site: &mut Site, op: &Op) -> Step {
    let release = site.release();
    let is_misread = site.program.op_version("set_value").map_or(release >= Release::V3_0, |version| version < 4);
    if release < Release::V2_5 || !is_misread || Constant::of(op).and_then(Constant::holder) != Some(UNIFIED) {
        return UNTOUCHED;
    }
    site.emit(op.clone());
    repaired(format!("the op version map makes Paddle {release} look for typed arrays in place of these scalars"))
}
