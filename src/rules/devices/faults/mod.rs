//! Ops that a deployment tool has, and gets wrong. Each row was seen on the tool itself, in the differential sweep.

mod arithmetic;
mod assignment;
mod images;
mod indexing;
mod operands;
mod structure;

use crate::{
    finding::Rule,
    program::Op,
    rules::{
        run::{Obstacle, Run, UNTOUCHED, blocked, repaired},
        site::Site,
    },
    target::Tool::{self, Lite, OpenVino, Paddle2Onnx},
};

pub(in crate::rules) static RULE: Rule = Rule {
    id: "device-fault",
    summary: "A deployment tool fails on this use of an op, or computes it wrongly",
    explanation: "The tools ignore some attributes and inputs, with no error, and have faults of their own. Where the \
        same can be said in a way that the tool gets right, progmig does so: it transposes around an NHWC op, for \
        instance. Some faults show only with certain sizes, and block a model whose sizes are not known.",
    advice: "export the model without this option or with static sizes, or pass `--allow device-fault` and compare \
        the outputs on the tool",
    allowable: true,
};

const LITE: &[Tool] = &[Lite];
const OPENVINO: &[Tool] = &[OpenVino];
const ONNX: &[Tool] = &[Paddle2Onnx];
const LITE_AND_OPENVINO: &[Tool] = &[Lite, OpenVino];
const LITE_AND_ONNX: &[Tool] = &[Lite, Paddle2Onnx];
const OPENVINO_AND_ONNX: &[Tool] = &[OpenVino, Paddle2Onnx];
const EVERY_TOOL: &[Tool] = &Tool::ALL;

/// Emits what stands in for the op, or says why nothing can.
type Detour = fn(&mut Site, &Op) -> Done;
type Done = Result<(), Obstacle>;

struct Fault {
    tools: &'static [Tool],
    ops: &'static [&'static str],
    /// Completes "the `op` of the tool ...".
    symptom: &'static str,
    strikes: fn(&Site, &Op) -> bool,
    detour: Option<Detour>,
}

/// In the order in which they are applied. Each sees the ops that those before it added.
static FAULTS: [&[Fault]; 6] =
    [operands::FAULTS, assignment::FAULTS, images::FAULTS, arithmetic::FAULTS, indexing::FAULTS, structure::FAULTS];

pub(in crate::rules) fn apply(run: &mut Run) {
    let Some(tool) = run.target.tool() else { return };
    for fault in FAULTS.iter().copied().flatten().filter(|fault| fault.tools.contains(&tool)) {
        // A row without ops is for all of them.
        let is_wanted = |kind: &str| tool.runs(kind) && (fault.ops.is_empty() || fault.ops.contains(&kind));
        run.each_where(is_wanted, &RULE, |site, op| {
            if !(fault.strikes)(site, op) {
                return UNTOUCHED;
            }
            let message = format!("the `{}` of {tool} {}", op.kind(), fault.symptom);
            match fault.detour.map(|detour| detour(site, op)) {
                Some(Ok(())) => repaired(message),
                Some(Err(obstacle)) => blocked(format!("{message}, and {}", obstacle.message)),
                None => blocked(message),
            }
        });
    }
}

/// A copy in between stops Lite from fusing an op with the one before it.
fn keep_apart(site: &mut Site, op: &Op) -> Done {
    let apart = site.unary("assign", &super::data(op)?)?;
    site.emit(op.clone().with_input("X", &apart));
    Ok(())
}

/// The declared shape of an input, which is empty if there is none.
fn dims(site: &Site, op: &Op, slot: &str) -> Vec<i64> {
    op.input(slot).map(|name| site.dims(&name)).unwrap_or_default()
}

fn list(op: &Op, attr: &str) -> Vec<i64> {
    op.ints(attr).unwrap_or_default()
}

fn is_set(op: &Op, attr: &str) -> bool {
    op.flag(attr) == Some(true)
}

fn says(op: &Op, attr: &str, text: &str) -> bool {
    op.text(attr).is_some_and(|found| found == text)
}

fn has_any(op: &Op, slots: &[&str]) -> bool {
    slots.iter().any(|slot| op.input(slot).is_some())
}

fn is_read(site: &Site, op: &Op, slot: &str) -> bool {
    op.outputs(slot).iter().any(|name| site.flow().is_read(name.as_bytes()))
}
