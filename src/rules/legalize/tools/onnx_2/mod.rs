//! The faults that Paddle2ONNX has from version 2, which reads a model through the IR of Paddle 3.

pub(super) mod mappers;
pub(super) mod scalars;
pub(super) mod translation;

use super::fault::RULE;
use crate::{
    engine::{On, Pattern},
    target::{Target, Tool},
};

pub(in crate::rules) fn is_onnx_2(target: Target) -> bool {
    target.tool() == Some(Tool::Paddle2Onnx) && target.reads_json()
}

const fn fault(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Where(|route, kind| is_onnx_2(route.target) && route.target.runs(kind)), ops, symptom)
}
