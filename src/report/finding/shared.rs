//! Rules that a JSON program and a ProgramDesc both can break.

use super::Rule;

pub(crate) static UNKNOWN_OP: Rule = Rule {
    id: "unknown-op",
    summary: "The target has no op of this type",
    explanation: "Each release adds ops and drops some. An op that no release has is a custom op, which works only where \
        its library is loaded.",
    advice: "export the model without this op, or pass `--allow unknown-op` if you load it on the target as a custom op",
    allowable: true,
};
