//! Takes 0-D tensors to releases that cannot compute with them, by carrying each as shape `[1]`.

mod interface;
mod ops;
mod scalars;

use self::scalars::Scalars;
use super::{producer::UNKNOWN_PRODUCER, run::Run};
use crate::{
    finding::{Rule, Severity},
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

pub(super) fn apply(run: &mut Run) {
    // Paddle 2.3 and 2.4 make no 0-D tensors of their own, but more of their ops take one that is fed.
    let is_fed_one =
        || run.program.feeds().iter().any(|name| run.program.var(0, name).is_some_and(|var| var.rank() == 0));
    let is_affected = run.producer.newest >= Release::V2_5 || run.release() < run.producer.oldest && is_fed_one();
    if run.release() >= Release::V2_5 || !is_affected {
        return;
    }
    let scalars = Scalars::of(run.program);
    if !scalars.vars.is_empty() && run.producer.is_since(Release::V2_5).is_none() {
        let message = format!(
            "tensors without a shape are 0-D from Paddle 2.5, and the model may be from any of {}",
            run.producer
        );
        return run.report(&UNKNOWN_PRODUCER, Severity::Blocking, message, None);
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
