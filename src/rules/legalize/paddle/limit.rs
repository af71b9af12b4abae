//! Uses of an op that the target has the slots and attributes for, and fails on or gets wrong all the same.

use crate::{
    engine::{On, Pattern},
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "op-limit",
    summary: "The target's op does not take what the model gives it",
    explanation: "Ops gain abilities that no schema shows: negative axes, broadcasting, int64 sizes, more dimensions, a \
        larger epsilon. progmig knows those that its differential sweep has found, and rewrites the op where the \
        target can say the same in another way.",
    advice: "export the model without this use of the op, or, on Paddle itself, aim at a later release",
    allowable: true,
};

/// `lifted` is the first release without the limit.
pub(super) const fn limit(lifted: Release, ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Limit(lifted), ops, symptom)
}
