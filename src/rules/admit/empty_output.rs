//! Outputs that have no elements.

use crate::{
    engine::{On, Pattern, Site, Step, UNTOUCHED, blocked, input},
    program::Op,
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "empty-output",
    summary: "An output has no elements, and the target hands it over without its shape and dtype",
    explanation: "Up to Paddle 2.4, fetching a tensor with no elements gives a float64 array of shape [0], whatever it \
        was. progmig can see that only when the output is declared empty. One that is empty for some inputs, such as \
        the boxes of a detector that finds nothing, comes back in the same way.",
    advice: "pass `--allow empty-output` if the caller only asks whether the output is empty",
    allowable: true,
};

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Limit(Release::V2_5), &["fetch"], judge).proof("json/indexing_newer")];

fn judge(site: &mut Site, op: &Op) -> Step {
    let x = input(op, "X")?;
    if !site.fact(&x).is_empty() {
        return UNTOUCHED;
    }
    blocked(format!("the output `{x}` has shape {:?}, which Paddle {} loses", site.dims(&x), site.release()))
}
