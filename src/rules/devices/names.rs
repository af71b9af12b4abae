//! Paddle2ONNX numbers the versions of a variable that is written more than once, which would rename an output.

use foldhash::HashMap;

use super::faults::RULE;
use crate::{
    finding::{Place, Severity},
    program::{Name, Op, Var},
    rules::{flow::Flow, run::Run},
    target::Tool,
};

pub(in crate::rules) fn apply(run: &mut Run) {
    if run.target.tool() != Some(Tool::Paddle2Onnx) {
        return;
    }
    let (flow, feeds) = (Flow::of(run.program), run.program.feeds());
    let is_rewritten = |name: &Name| flow.writer(name).is_none() && !feeds.contains(name);
    let fetches = run.program.blocks[0].ops.iter().filter(|op| op.kind() == "fetch");
    let outputs =
        fetches.filter_map(|op| Some((op.clone(), run.program.var(0, op.input("X").filter(is_rewritten)?)?.clone())));
    let outputs: Vec<_> = outputs.filter(|(_, var)| !var.is_persistable()).collect();
    let (mut twins, mut closing) = (HashMap::default(), Vec::new());
    for (fetch, var) in outputs {
        let Some(dtype) = var.dtype().filter(|_| !twins.contains_key(var.name())) else { continue };
        let twin = run.names.next(run.program);
        run.program.blocks[0].declare(Var::tensor(twin.clone(), dtype, &var.dims()));
        let message = "Paddle2ONNX renames an output that is written more than once".to_owned();
        run.report(&RULE, Severity::Repaired, message, Place::of(&fetch));
        let copy = Op::new("assign").with_input("X", &twin).with_output("Out", var.name());
        closing.push(copy.standing_in_for(fetch.origin));
        twins.insert(var.name().clone(), twin);
    }
    if twins.is_empty() {
        return;
    }
    for block in 0..run.program.blocks.len() {
        let mut ops = std::mem::take(&mut run.program.blocks[block].ops);
        // A block may have a variable of its own by the same name.
        let is_outermost = |name: &[u8]| run.program.resolve(block, name).is_some_and(|(home, _)| home == 0);
        for op in ops.iter_mut().filter(|op| op.kind() != "fetch") {
            *op = op.clone().renamed(|name| twins.get(name).filter(|_| is_outermost(name)));
        }
        run.program.blocks[block].ops = ops;
    }
    run.enclose(Vec::new(), closing);
}
