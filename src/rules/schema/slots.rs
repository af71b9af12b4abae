//! Inputs and outputs that one side has and the other does not.

use super::listed;
use crate::{
    finding::Rule,
    program::{DType, Op},
    rules::{
        run::{Run, Step, UNTOUCHED, blocked, repaired},
        site::Site,
    },
    target::{Release, Schema, SlotSchema, Tool},
};

pub(in crate::rules) static MISMATCH: Rule = Rule {
    id: "unknown-slot",
    summary: "An op has an input or output that the target would ignore, or lacks an input that it needs",
    explanation: "Paddle ignores an input that it does not know, with no error, and leaves an output that it does not \
        know unwritten. An empty input and an output that nothing reads are harmless.",
    advice: "export the model without the option that adds this input or output",
    allowable: true,
};

pub(in crate::rules) static MISSING_OUTPUT: Rule = Rule {
    id: "missing-output",
    summary: "An op lacks an output that the target writes",
    explanation: "Exporters leave out outputs that only training reads, such as `XShape`. Some releases fail or \
        crash on some ops without them. progmig adds a variable for each.",
    advice: "migrate the model",
    allowable: false,
};

pub(in crate::rules) fn apply(run: &mut Run) {
    run.each(&MISMATCH, mismatch);
    let release = run.release();
    let has_several = |kind: &str| release.table().schema(kind).is_some_and(|schema| schema.outputs.len() > 1);
    run.each_where(has_several, &MISSING_OUTPUT, complete);
}

fn declared(site: &Site, op: &Op) -> Option<&'static Schema> {
    site.schema(op.kind()).filter(|schema| schema.is_declared)
}

fn mismatch(site: &mut Site, op: &Op) -> Step {
    let Some(schema) = declared(site, op) else { return UNTOUCHED };
    let (kind, release) = (op.kind(), site.release());
    let quoted = |name: &[u8]| format!("`{}`", String::from_utf8_lossy(name));
    let (mut faults, mut required) = (Vec::new(), 0);
    for slot in op.input_slots().filter(|slot| !slot.is_empty()) {
        match schema.input(slot.name) {
            Some(known) => required += usize::from(!known.is_optional),
            None => faults.push(format!("would ignore the input {}", quoted(slot.name))),
        }
    }
    if required < schema.inputs.iter().filter(|slot| !slot.is_optional).count() {
        // Some slots are marked as required and are not, which shows when the producer marks them so too.
        let theirs = site.producer.newest.table().schema(kind);
        let is_new =
            |name: &str| theirs.is_some_and(|it| it.input(name.as_bytes()).is_none_or(|slot| slot.is_optional));
        let absent = schema.inputs.iter().filter(|slot| !slot.is_optional && op.input(slot.name).is_none());
        faults.extend(absent.filter(|slot| is_new(slot.name)).map(|slot| format!("needs the input `{}`", slot.name)));
    }
    for slot in op.output_slots().filter(|slot| schema.output(slot.name).is_none()) {
        if slot.arguments().any(|name| site.flow().is_read(name)) {
            faults.push(format!("does not write the output {}", quoted(slot.name)));
        }
    }
    if faults.is_empty() { UNTOUCHED } else { blocked(format!("the `{kind}` of Paddle {release} {}", listed(&faults))) }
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

/// The optional outputs that a release has been seen to crash without.
fn writes_anyway(release: Release, op: &Op, output: &str) -> bool {
    match (op.kind(), output) {
        ("batch_norm", "ReserveSpace") => {
            release >= Release::V2_5
                && (op.flag("is_test") != Some(true) || op.flag("trainable_statistics") == Some(true))
                && op.flag("use_global_stats") != Some(true)
        }
        ("multiclass_nms3", "NmsRoisNum") => release >= Release::V3_0,
        _ => false,
    }
}

fn complete(site: &mut Site, op: &Op) -> Step {
    let Some(schema) = declared(site, op) else { return UNTOUCHED };
    let (kind, release) = (op.kind(), site.release());
    // Stand-ins get every output, as an exporter would have given them.
    let is_lite = site.target.tool() == Some(Tool::Lite);
    let lite_writes_all = is_lite && matches!(kind, "flatten_contiguous_range" | "instance_norm" | "squeeze2");
    let is_needed = |name: &str| op.is_stand_in || lite_writes_all || !copes_without(release, kind, name);
    let is_written = |slot: &&SlotSchema| {
        if slot.is_optional { writes_anyway(release, op, slot.name) } else { is_needed(slot.name) }
    };
    let required = schema.outputs.iter().filter(is_written);
    let missing: Vec<_> = required.filter(|slot| op.output(slot.name).is_none()).map(|slot| slot.name).collect();
    // These list what their block writes, which may be nothing.
    if missing.is_empty() || op.attr("sub_block").is_some() {
        return UNTOUCHED;
    }
    let dtype = op.reads().find_map(|name| site.program.var(site.block, name)?.dtype()).unwrap_or(DType::FLOAT32);
    let mut completed = op.clone();
    for slot in &missing {
        // `XShape` is a 0 and then the sizes of `X`.
        let dims = op.input("X").filter(|_| *slot == "XShape").map_or(vec![-1], |x| [vec![0], site.dims(&x)].concat());
        let count = if kind == "einsum" { op.inputs("Operands").len() } else { 1 };
        completed = completed.with_outputs(slot, (0..count).map(|_| site.temp(dtype, &dims)).collect::<Vec<_>>());
    }
    site.emit(completed);
    let missing: Vec<_> = missing.iter().map(|slot| format!("`{slot}`")).collect();
    repaired(format!("the `{kind}` of Paddle {release} also writes {}", listed(&missing)))
}
