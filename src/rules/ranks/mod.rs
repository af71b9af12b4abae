//! Takes 0-D tensors to releases that cannot compute with them, by carrying each as shape `[1]`.

mod adapt;
mod interface;
mod mixed;
mod placeholder;
mod true_rank;

use crate::{
    engine::{Legalizer, On, Pattern, Site, UNKNOWN_PRODUCER},
    program::{Block, Op, Var, VarKind},
    report::{Rule, Severity},
    rules::legalize::tools::onnx_2::is_onnx_2,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "zero-dim",
    summary: "The model has 0-D tensors, which Paddle 2.4 and earlier cannot compute with",
    explanation: "From Paddle 2.5, code as plain as `x > 0` or `x.sum()` makes a tensor of rank 0. Earlier releases \
        fail on it at the next broadcast, or give a result with one axis too many. progmig carries each such tensor \
        as shape [1], repairs the ops that can tell the difference, and converts at the model's inputs and outputs \
        so that their shapes stay as they were. An op that it has not seen handle the difference blocks the model.",
    advice: "reshape the tensor to [1] before this op and export again, or, on Paddle itself, aim at 2.5 or later",
    allowable: true,
};

pub(super) const ROWS: &[&[Pattern]] = &[&[
    Pattern::check(&RULE, On::Where(|route, _| route.target.release() < Release::V2_5), &[], true_rank::repair)
        .when(may_have_open_ranks)
        .on_forms(may_have_open_ranks)
        .proof("patterns/scalar_or_row_262"),
    Pattern::check(&RULE, On::Where(placeholder::concerns), &[], placeholder::repair)
        .when(may_have_open_ranks)
        .on_forms(may_have_open_ranks)
        .proof("patterns/flattened_placeholder_262"),
    Pattern::check(&RULE, On::Where(|route, _| route.target.release() < Release::V2_5), &[], adapt::repair)
        .when(|site, _| site.pads_scalars)
        .on_forms(adapt::may_be_needed)
        .proof("sweep/one_hot_0d_262"),
    Pattern::check(&RULE, On::Where(|route, _| is_onnx_2(route.target)), &["fetch"], true_rank::refuse_ambiguous)
        .proof("predictors/scalar_grown_in_a_loop_262"),
]];

fn may_have_open_ranks(site: &Site, _: &Op) -> bool {
    site.pads_scalars && site.has_open_ranks()
}

/// Decides whether 0-D tensors become `[1]`, before any op is looked at.
pub(super) fn begin(run: &mut Legalizer) {
    let Site { program, producer, target, .. } = run.site;
    // Paddle 2.3 and 2.4 make no 0-D tensors of their own, but more of their ops take one that is fed.
    let is_fed_one = || program.feeds().iter().any(|name| program.var(0, name).is_some_and(|var| var.rank() == 0));
    let is_affected = producer.newest >= Release::V2_5 || target.release() < producer.oldest && is_fed_one();
    run.site.pads_scalars = target.release() < Release::V2_5 && is_affected;
    let is_shapeless = |var: &Var| var.kind() == VarKind::TENSOR && var.rank() == 0;
    if run.site.pads_scalars
        && producer.is_since(Release::V2_5).is_none()
        && program.blocks.iter().flat_map(Block::vars).any(is_shapeless)
    {
        let message =
            format!("tensors without a shape are 0-D from Paddle 2.5, and the model may be from any of {producer}");
        run.report(&UNKNOWN_PRODUCER, Severity::Blocking, message, None);
        run.site.pads_scalars = false;
    }
}

/// Declares the 0-D tensors as the ops now treat them.
pub(super) fn end(run: &mut Legalizer) {
    if !run.site.pads_scalars || !run.site.has_scalars() {
        return;
    }
    let mut outermost = Vec::new();
    for (block, vars) in run.site.program.blocks.iter().map(Block::vars).enumerate().rev() {
        run.site.block = block;
        for var in vars {
            let (name, site) = (var.name(), &mut run.site);
            let Some(dtype) = var.dtype().filter(|_| site.was_scalar(name.as_bytes())) else { continue };
            if !var.is_persistable() {
                let fact = site.fact(name).into_owned();
                site.redeclare(name, fact, |var| var.clone().with_tensor(var.dtype().unwrap_or(dtype), &[1]));
            }
            outermost.extend((block == 0).then(|| name.clone()));
        }
    }
    interface::convert(run, &outermost);
}
