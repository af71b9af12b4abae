//! Takes 0-D tensors to releases that cannot compute with them, by carrying each as shape `[1]`.

mod interface;
mod ops;

use foldhash::HashSet;

use super::run::Run;
use crate::{
    finding::{Rule, Severity},
    program::{Name, Op, Program, Var, VarKind},
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "zero-dim",
    summary: "The model has 0-D tensors, which Paddle 2.4 and earlier cannot compute with",
    explanation: "From Paddle 2.5, code as plain as `x > 0` or `x.sum()` makes a tensor of rank 0. Earlier releases \
        fail on it at the next broadcast, or give a result with one axis too many. progmig carries each such tensor \
        as shape [1], repairs the ops that can tell the difference, and converts at the model's inputs and outputs \
        so that their shapes stay as they were. An op that it has not seen handle the difference blocks the model.",
    advice: "reshape the tensor to [1] before this op and export again, or aim at 2.5 or later",
    allowable: true,
};

/// Outputs whose shape no exporter fills in, so that they only look 0-D.
fn is_unshaped(slot: &[u8]) -> bool {
    matches!(
        slot,
        b"XShape"
            | b"SavedMean"
            | b"SavedVariance"
            | b"ReserveSpace"
            | b"Reserve"
            | b"DropoutState"
            | b"OutIndex"
            | b"InnerCache"
            | b"Scope"
            | b"StepScopes"
    )
}

/// The 0-D tensors of a program.
struct Scalars {
    /// Each with the block that declares it.
    vars: HashSet<(usize, Name)>,
    names: HashSet<Name>,
}

impl Scalars {
    fn of(program: &Program) -> Self {
        let is_scalar = |var: &&Var| var.kind() == VarKind::TENSOR && var.dtype().is_some() && var.rank() == 0;
        let declared = program.blocks.iter().enumerate().flat_map(|(index, block)| {
            block.vars().iter().filter(is_scalar).map(move |var| (index, var.name().clone()))
        });
        let mut vars: HashSet<_> = declared.collect();
        if !vars.is_empty() {
            let unshaped = program.ops().flat_map(Op::output_slots).filter(|slot| is_unshaped(slot.name));
            let unshaped: HashSet<_> = unshaped.flat_map(|slot| slot.arguments()).collect();
            vars.retain(|(_, name)| !unshaped.contains(name.as_bytes()));
        }
        Self { names: vars.iter().map(|(_, name)| name.clone()).collect(), vars }
    }

    /// Whether `name`, as `block` sees it, is 0-D.
    fn contains(&self, program: &Program, block: usize, name: &[u8]) -> bool {
        let is_declared_so = |(home, var): (usize, &Var)| self.vars.contains(&(home, var.name().clone()));
        self.names.contains(name) && program.resolve(block, name).is_some_and(is_declared_so)
    }
}

pub(super) fn apply(run: &mut Run) {
    if run.release() >= Release::V2_5 || run.producer.newest < Release::V2_5 {
        return;
    }
    let scalars = Scalars::of(run.program);
    if !scalars.vars.is_empty() && run.producer.is_since(Release::V2_5).is_none() {
        let message = format!(
            "tensors without a shape are 0-D from Paddle 2.5, and the model may be from any of {}",
            run.producer
        );
        return run.report(&super::producer::UNKNOWN_PRODUCER, Severity::Blocking, message, None);
    }
    ops::repair(run, &scalars);
    for (block, name) in &scalars.vars {
        let declared = run.program.var(*block, name).filter(|var| !var.is_persistable());
        if let Some(var) = declared.and_then(|var| Some(var.clone().with_tensor(var.dtype()?, &[1]))) {
            run.program.blocks[*block].declare(var);
        }
    }
    interface::convert(run, &scalars);
}
