//! What a predictor gets wrong although the executor of its release does not: in its passes, and in the oneDNN kernels
//! that it uses from Paddle 2.6 unless it is told otherwise.

pub(crate) mod detours;
mod empty;
mod folding;
mod fusions;
mod kernels;
pub(crate) mod overwrites;
pub(crate) mod quantisers;
pub(super) mod translation;
mod twin_outputs;
pub(crate) mod undo;

use crate::{
    engine::{On, Pattern, Route},
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "predictor-fault",
    summary: "A predictor fails on this use of an op, or computes it wrongly, although the executor runs it",
    explanation: "`create_predictor` folds and fuses ops, keeps its tensors between runs, and with `enable_new_ir` \
        translates a ProgramDesc. Each of these assumes things that it does not check, even for a model of the same \
        release. progmig puts an `assign` between two ops that must not be fused, or says the same in another way.",
    advice: "pass `--allow predictor-fault` if the deployment uses only the executor",
    allowable: true,
};

pub static ONEDNN: Rule = Rule {
    id: "onednn-fault",
    summary: "A predictor with no settings fails on this use of an op, or computes it wrongly",
    explanation: "From Paddle 2.6, `create_predictor` turns oneDNN on by default, and some of its kernels and passes \
        differ from the plain ones, even for a model of the same release. progmig runs such an op in float64, for \
        which oneDNN has no kernel, or puts a copy between two ops that it would fuse or let share memory.",
    advice: "pass `--no-onednn` if the deployment calls `disable_mkldnn()`",
    allowable: true,
};

/// An op that has left oneDNN's kernels needs no more barriers against its passes, so the kernels come first.
pub const ROWS: &[&[Pattern]] =
    &[twin_outputs::ROWS, quantisers::ROWS, kernels::ROWS, empty::ROWS, folding::ROWS, fusions::ROWS, overwrites::ROWS];

fn is_paddle(route: Route) -> bool {
    route.target.tool().is_none()
}

fn has_onednn(route: Route) -> bool {
    route.has_onednn && is_paddle(route) && route.target.release() >= Release::V2_6
}

/// A fault under oneDNN, with either format. Only JSON gets its kernels in a branch or a loop, and its view is one block.
pub const fn onednn(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&ONEDNN, On::Where(|route, _| has_onednn(route)), ops, symptom).in_main_block()
}

const fn onednn_desc(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&ONEDNN, On::Where(|route, _| has_onednn(route) && !route.is_json), ops, symptom).in_main_block()
}

const fn onednn_json(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&ONEDNN, On::Where(|route, _| has_onednn(route) && route.is_json), ops, symptom)
}
