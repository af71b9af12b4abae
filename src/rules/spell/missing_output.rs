//! Outputs that an exporter left out and the target writes.

use std::iter::once;

use smallvec::{SmallVec, smallvec};

use crate::{
    engine::{On, Pattern, Route, Site, Step, UNTOUCHED, repaired},
    program::{DType, Op},
    report::Rule,
    rules::schemas::listed,
    target::{Release, SlotSchema, Target, Tool},
};

pub static RULE: Rule = Rule {
    id: "missing-output",
    summary: "An op lacks an output that the target writes",
    explanation: "Exporters leave out outputs that only training reads, such as `XShape`. Some releases fail or \
        crash on some ops without them. progmig adds a variable for each.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Where(has_several), &[], complete).by_form().proof("sweep/max_of_0d_242")];

fn has_several(route: Route, kind: &str) -> bool {
    route.target.release().table().schema(kind).is_some_and(|schema| schema.outputs.len() > 1)
}

/// The required outputs that a release has been seen to do without.
fn copes_without(release: Release, kind: &str, output: &str) -> bool {
    match (kind, output) {
        ("reshape2", "XShape") => release >= Release::V2_5,
        ("squeeze2" | "unsqueeze2", "XShape") => release != Release::V2_3,
        ("flatten2", "XShape") => release < Release::V3_0,
        ("instance_norm", "SavedMean" | "SavedVariance") => release >= Release::V2_4,
        (_, "XShape") | ("einsum", "InnerCache") | ("dropout", "Mask") => true,
        _ => false,
    }
}

/// The optional outputs that a target has been seen to crash without.
fn writes_anyway(target: Target, op: &Op, output: &str) -> bool {
    let release = target.release();
    match (op.kind(), output) {
        ("batch_norm", "ReserveSpace") => {
            release >= Release::V2_5
                && (op.flag("is_test") != Some(true) || op.flag("trainable_statistics") == Some(true))
                && op.flag("use_global_stats") != Some(true)
        }
        ("multiclass_nms3", "NmsRoisNum") => release >= Release::V3_0 || target.tool() == Some(Tool::OpenVino),
        _ => false,
    }
}

fn complete(site: &mut Site, op: &Op) -> Step {
    let (kind, release) = (op.kind(), site.release());
    // Stand-ins get every output, as an exporter would have given them.
    let is_lite = site.target.tool() == Some(Tool::Lite);
    let lite_writes_all =
        is_lite && matches!(kind, "flatten2" | "flatten_contiguous_range" | "instance_norm" | "squeeze2");
    let is_needed = |name: &str| op.is_stand_in || lite_writes_all || !copes_without(release, kind, name);
    let missing = missing_outputs(release, op, |slot| {
        if slot.is_optional { writes_anyway(site.target, op, slot.name) } else { is_needed(slot.name) }
    });
    // These list what their block writes, which may be nothing.
    if missing.is_empty() || op.attr("sub_block").is_some() {
        return UNTOUCHED;
    }
    let completed = add_outputs(site, op, &missing);
    site.emit(completed);
    let missing: Vec<_> = missing.iter().map(|slot| format!("`{slot}`")).collect();
    repaired(format!("the `{kind}` of Paddle {release} also writes {}", listed(&missing)))
}

pub(super) fn missing_outputs(release: Release, op: &Op, is_wanted: impl Fn(&SlotSchema) -> bool) -> Vec<&'static str> {
    let slots = release.table().schema(op.kind()).into_iter().flat_map(|schema| &schema.outputs);
    slots.filter(|slot| is_wanted(slot) && op.output(slot.name).is_none()).map(|slot| slot.name).collect()
}

/// How many variables each missing output of the op holds.
pub(super) fn arity(op: &Op) -> usize {
    if op.kind() == "einsum" { op.input_names("Operands").count() } else { 1 }
}

/// The dtype and sizes of a missing output, given the dtype of the op's operands and the sizes of its `X`.
pub(super) fn declared_as<Sizes: IntoIterator<Item = i64>>(
    slot: &str,
    dtype: DType,
    sizes_of_x: impl FnOnce() -> Option<Sizes>,
) -> (DType, SmallVec<[i64; 8]>) {
    let behind_zero = (slot == "XShape").then(sizes_of_x).flatten().map(|sizes| once(0).chain(sizes).collect());
    (if slot == "NmsRoisNum" { DType::INT32 } else { dtype }, behind_zero.unwrap_or(smallvec![-1]))
}

fn add_outputs(site: &mut Site, op: &Op, slots: &[&str]) -> Op {
    let dtype = op.reads().find_map(|name| site.var(name)?.dtype()).unwrap_or(DType::FLOAT32);
    slots.iter().fold(op.clone(), |completed, slot| {
        let (dtype, dims) = declared_as(slot, dtype, || op.input("X").map(|x| site.dims(&x)));
        completed.with_outputs(slot, (0..arity(op)).map(|_| site.temp(dtype, &dims)))
    })
}
