//! Ops that a deployment tool does not have, and programs that are not meant for deployment.

use crate::{
    finding::{Place, Rule, Severity, shared::UNKNOWN_OP},
    program::Op,
    rules::run::{Obstacle, Run, blocked},
};

pub(in crate::rules) static ARM_ONLY: Rule = Rule {
    id: "device-arm-only",
    summary: "Paddle Lite lists the op for ARM alone, where progmig has verified nothing",
    explanation: "Everything that progmig knows of Paddle Lite was measured on x86. The ARM build has some more ops, of \
        which progmig has only the names.",
    advice: "pass `--allow device-arm-only` if you deploy on ARM, and compare the outputs there",
    allowable: true,
};

pub(in crate::rules) static TRAINING: Rule = Rule {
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

/// The many ops of such a program that a tool lacks are beside the point.
fn is_training(run: &Run) -> bool {
    run.program.fetches().is_empty() || run.program.ops().any(trains)
}

pub(in crate::rules) fn apply(run: &mut Run) {
    let Some(tool) = run.target.tool() else { return };
    if is_training(run) {
        let first = run.program.ops().find(|op| trains(op));
        let sign = if first.is_some() { "computes gradients or updates weights" } else { "has no outputs" };
        let (message, place) =
            (format!("this is a training checkpoint: the program {sign}"), first.and_then(Place::of));
        return run.report(&TRAINING, Severity::Blocking, message, place);
    }
    run.each_where(
        |kind| !tool.runs(kind),
        &UNKNOWN_OP,
        |_, op| match tool.support(op.kind()) {
            Some(_) => Err(Obstacle {
                rule: Some(&ARM_ONLY),
                message: format!("{tool} has no x86 kernel of `{}`, and lists it for ARM", op.kind()),
            }),
            None => blocked(format!("{tool} has no op `{}`", op.kind())),
        },
    );
}
