//! Programs that are not meant for deployment.

use crate::{
    engine::Legalizer,
    program::Op,
    report::{Rule, Severity},
};

pub static RULE: Rule = Rule {
    id: "device-training",
    summary: "The program is a training checkpoint, not an inference model",
    explanation: "A checkpoint can have a `.pdmodel` too. That program has no declared outputs, or computes gradients \
        and updates weights, and no deployment tool loads it.",
    advice: "export the model for inference, with `paddle.jit.save` or `paddle.static.save_inference_model`",
    allowable: false,
};

/// Every optimizer has this output.
fn trains(op: &Op) -> bool {
    op.kind().ends_with("_grad") || op.output("ParamOut").is_some()
}

/// Reports a training program that is bound for a tool, and says whether it is one.
pub(super) fn judge(run: &mut Legalizer) -> bool {
    if run.site.target.tool().is_none() {
        return false;
    }
    let (program, first) = (run.site.program, run.site.program.ops().find(|op| trains(op)));
    let sign = match first {
        Some(_) => "computes gradients or updates weights",
        None if program.fetches().is_empty() => "has no outputs",
        None => return false,
    };
    run.report(&RULE, Severity::Blocking, format!("this is a training checkpoint: the program {sign}"), first);
    true
}
