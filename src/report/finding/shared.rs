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

pub(crate) static VERIFY_FAILED: Rule = Rule {
    id: "verify-failed",
    summary: "The migrated model was run, and did not give the outputs of the original",
    explanation: "With `--verify`, both models run on the same inputs before anything is written. The migrated one \
        failed on its runtime, gave other outputs, or gave only empty ones, which prove nothing.",
    advice: "`--locate` finds the op and tells a fault from rounding, and `--save-case DIR` writes a piece for a bug \
        report. Empty outputs need real `--inputs`",
    allowable: false,
};
