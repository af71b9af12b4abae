//! What `jit.load` looks up in an op when it builds its gradient, which it does even for inference.

use crate::{
    engine::{Done, Legalizer, On, Pattern, Route, Site},
    program::{Name, Op, VarKind},
    recipes::images::lacks_affine,
    report::{Rule, Severity},
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "jit-load",
    summary: "The `jit.load` of Paddle 2 fails on how the program is stored, or returns its outputs in another order",
    explanation: "`jit.load` builds the gradient of every op, and for that looks up slots and attributes that \
        inference does without. It takes the order of the outputs from where their ops stand, so that a bool output \
        comes last. progmig writes what it looks up, and puts those ops in the order of the outputs. It cannot \
        load a weight without elements, which an `info` finding says.",
    advice: "migrate the model",
    allowable: false,
};

/// The ops of which it looks up optional slots, even when they are empty.
#[rustfmt::skip]
const LOOKED_UP: &[&str] = &[
    "batch_norm", "bilinear_tensor_product", "group_norm", "instance_norm", "layer_norm", "repeat_interleave", "rnn",
    "set_value", "tile", "yolov3_loss",
];
const BEFORE_2_6: &[&str] =
    &["affine_grid", "expand_v2", "gather", "pow", "psroi_pool", "roi_align", "roi_pool", "strided_slice", "warpctc"];

pub(super) const ROWS: &[Pattern] = &[
    Pattern::fault(&RULE, On::Where(looks_up_slots), &[], "fails under `jit.load` unless it lists every slot")
        .when(|_, op| op.kind() != "batch_norm" || lacks_affine(op))
        .rewrite(list_slots)
        .by_form()
        .proof("predictors/tied_weight_331_json"),
    Pattern::fault(
        &RULE,
        On::Where(|route, _| takes_a_desc(route)),
        &["cast"],
        "fails under `jit.load` without `use_mkldnn`",
    )
    .when(|_, op| op.attr("use_mkldnn").is_none())
    .rewrite(|site, op| site.replace_with(op.clone().with_attr("use_mkldnn", false)))
    .by_form()
    .proof("patterns/linspace_count_331"),
    Pattern::fault(
        &RULE,
        On::Where(|route, _| takes_a_desc(route) && route.target.release() < Release::V2_4),
        &["batch_norm", "lookup_table_v2"],
        "fails under `jit.load` without the attributes that training reads",
    )
    .when(|_, op| op.attr(if op.kind() == "batch_norm" { "use_mkldnn" } else { "is_sparse" }).is_none())
    .rewrite(list_attributes)
    .by_form()
    .proof("predictors/tied_weight_262"),
];

/// In Paddle 3, `jit.load` takes only JSON.
pub fn takes_a_desc(route: Route) -> bool {
    route.target.tool().is_none() && route.target.release() < Release::V3_0
}

/// Paddle 3 saves an LSTM's dropout state as such a weight. Only a new weights file would mend that.
pub(in crate::rules) fn warn_of_weights(run: &mut Legalizer) {
    let Site { program, target, .. } = run.site;
    if !takes_a_desc(run.site.route()) {
        return;
    }
    let mut weights =
        program.blocks[0].vars().iter().filter(|var| var.is_persistable() && var.kind() == VarKind::TENSOR);
    if let Some(weight) = weights.find(|var| var.sizes().any(|size| size == 0)) {
        let message = format!(
            "the `jit.load` of {} cannot load the empty weight `{}`; use a predictor or the executor",
            target.name(),
            weight.name()
        );
        run.report(&RULE, Severity::Info, message, None);
    }
}

fn looks_up_slots(route: Route, kind: &str) -> bool {
    takes_a_desc(route)
        && (LOOKED_UP.contains(&kind) || route.target.release() < Release::V2_6 && BEFORE_2_6.contains(&kind))
}

fn list_attributes(site: &mut Site, op: &Op) -> Done {
    let attrs = site.schema(op.kind()).into_iter().flat_map(|schema| &schema.attrs);
    let missing = attrs.filter(|attr| op.attr(attr.name).is_none());
    let missing = Vec::from_iter(missing.filter_map(|attr| Some((attr.name, attr.default.clone()?))));
    if missing.is_empty() {
        return Ok(());
    }
    site.replace_with(missing.into_iter().fold(op.clone(), |op, (name, default)| op.with_attr(name, default)))
}

fn list_slots(site: &mut Site, op: &Op) -> Done {
    let Some(schema) = site.schema(op.kind()) else { return Ok(()) };
    let is_listed = |name: &str| op.input_slots().any(|slot| slot.name == name.as_bytes());
    let missing = Vec::from_iter(schema.inputs.iter().filter(|slot| slot.is_optional && !is_listed(slot.name)));
    if missing.is_empty() {
        return Ok(());
    }
    site.replace_with(missing.iter().fold(op.clone(), |op, slot| op.with_inputs(slot.name, [] as [Name; 0])))
}
