//! Ops that a deployment tool has, and gets wrong. Each row was seen on the tool itself.

use crate::{
    engine::{Done, On, Pattern, Route, Site, data_slot, input},
    program::Op,
    report::Rule,
    target::Tool,
};

pub static RULE: Rule = Rule {
    id: "device-fault",
    summary: "A deployment tool fails on this use of an op, or computes it wrongly",
    explanation: "The tools ignore some attributes and inputs, with no error, and have faults of their own. Where the \
        same can be said in a way that the tool gets right, progmig does so: it transposes around an NHWC op, for \
        instance. Some faults show only with certain sizes, and block a model whose sizes are not known.",
    advice: "export the model without this option or with static sizes, or pass `--allow device-fault` and compare \
        the outputs on the tool",
    allowable: true,
};

pub(super) const LITE: &[Tool] = &[Tool::Lite];
pub(super) const OPENVINO: &[Tool] = &[Tool::OpenVino];
pub(super) const ONNX: &[Tool] = &[Tool::Paddle2Onnx];
pub(super) const LITE_AND_OPENVINO: &[Tool] = &[Tool::Lite, Tool::OpenVino];
pub(super) const LITE_AND_ONNX: &[Tool] = &[Tool::Lite, Tool::Paddle2Onnx];
pub(super) const OPENVINO_AND_ONNX: &[Tool] = &[Tool::OpenVino, Tool::Paddle2Onnx];
pub(super) const EVERY_TOOL: &[Tool] = &[Tool::Lite, Tool::OpenVino, Tool::Paddle2Onnx];

pub(super) const fn fault(tools: &'static [Tool], ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Tools(tools), ops, symptom)
}

/// A fault of a kernel that only Lite's build for x86 has.
pub(super) const fn fault_on_x86(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    let is_struck =
        |Route { target, .. }, kind: &str| target.tool() == Some(Tool::Lite) && !target.is_arm() && target.runs(kind);
    Pattern::fault(&RULE, On::Where(is_struck), ops, symptom)
}

/// The sizes of an input as a tool can tell them: it knows no more than the declaration says.
pub(super) fn dims(site: &Site, op: &Op, slot: &str) -> Vec<i64> {
    let (mut sizes, declared) = (site.dims_in(op, slot), op.input(slot).map(|name| site.declared_dims(&name)));
    sizes.iter_mut().zip(declared.unwrap_or_default()).filter(|(_, it)| *it < 0).for_each(|(size, _)| *size = -1);
    sizes
}

/// A copy in between stops Lite from fusing an op with the one before it.
pub(super) fn keep_apart(site: &mut Site, op: &Op) -> Done {
    keep_operand_apart(site, op, data_slot(op))
}

pub(super) fn keep_operand_apart(site: &mut Site, op: &Op, slot: &str) -> Done {
    let apart = site.unary("assign", &input(op, slot)?)?;
    site.replace_with(op.clone().with_input(slot, &apart))
}
