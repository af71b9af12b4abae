//! Ops whose result has another rank on the target than the model declares.

use foldhash::{HashMap, HashSet};

use super::{
    formula::ints,
    ranks,
    run::{Run, Step, UNTOUCHED, repaired},
    site::Site,
};
use crate::{
    finding::Rule,
    program::{Name, Op, Program},
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "result-shape",
    summary: "An op gives its result another rank on the target",
    explanation: "Up to Paddle 2.4, a full reduction and its like give shape [1]. From 2.5 they give a 0-D tensor, and \
        `slice` follows in 2.6. A batched `dot`, `slogdeterminant` and a flattening `arg_max` or `arg_min` changed \
        rank in 2.5 as well. progmig reshapes the result to what it was, unless no later op and no \
        output could tell the difference.",
    advice: "migrate the model",
    allowable: false,
};

/// The release in which the rank of the op's result changed.
fn changed_in(kind: &str) -> Release {
    if kind == "slice" { Release::V2_6 } else { Release::V2_5 }
}

pub(super) fn apply(run: &mut Run) {
    let (producer, release) = (run.producer, run.release());
    let may_differ = |kind: &str| producer.is_since(changed_in(kind)) != Some(release >= changed_in(kind));
    run.each_where(
        |kind| may_differ(kind) && matches!(kind, "dot" | "slogdeterminant" | "arg_max" | "arg_min"),
        &RULE,
        |site, op| {
            let rank = op.input("X").or(op.input("Input")).map_or(0, |x| site.rank(&x));
            let keeps_axes = op.flag("flatten") == Some(true) && op.flag("keepdims") == Some(true);
            let (before, after) = match op.kind() {
                "dot" | "slogdeterminant" if rank == 2 => (vec![-1, 1], vec![-1]),
                "arg_max" | "arg_min" if rank > 1 && keeps_axes => (vec![1], vec![1; rank]),
                _ => return UNTOUCHED,
            };
            restore(site, op, op.outputs("Out"), &before, &after)
        },
    );
    // Earlier targets have no 0-D tensors to restore, and `zero-dim` takes care of them.
    if release < Release::V2_5 || !may_differ("slice") && !may_differ("mean") {
        return;
    }
    let observed = observed_ranks(run.program);
    run.each_where(may_differ, &RULE, |site, op| {
        if !ranks::pads_scalar_results(op) || !removes_every_axis(site, op) {
            return UNTOUCHED;
        }
        let declared: &[i64] = if release >= changed_in(op.kind()) { &[1] } else { &[] };
        let is_affected = |name: &Name| observed.contains(name) && site.declared_dims(name) == declared;
        // The exporter declares a determinant with the shape of its matrix.
        let results =
            op.writes().map(Name::from).filter(|name| op.kind() == "determinant" || is_affected(name)).collect();
        restore(site, op, results, &[1], &[])
    });
}

/// Whether the op gives a 0-D result on the releases that can.
fn removes_every_axis(site: &Site, op: &Op) -> bool {
    let rank = |slot| op.input(slot).map_or(0, |name| site.rank(&name));
    let is_set = |attr| op.flag(attr) == Some(true);
    let count = |attr| op.ints(attr).map(|axes| axes.len());
    match op.kind() {
        "slice" => count("decrease_axis").is_some_and(|count| count > 0 && count >= rank("Input")),
        "matmul" | "matmul_v2" | "dot" => rank("X") == 1 && rank("Y") == 1,
        "determinant" | "trace" => rank("Input") == 2,
        "p_norm" => !is_set("keepdim") && (is_set("asvector") || rank("X") == 1),
        "arg_max" | "arg_min" => !is_set("keepdims"),
        "strided_slice" | "squared_l2_norm" | "lod_array_length" => false,
        kind => ranks::reduction(kind).is_none_or(|(keep, axes)| {
            !is_set(keep) && (is_set("reduce_all") || count(axes).is_none_or(|count| count == 0 || count >= rank("X")))
        }),
    }
}

/// Emits `op`, and gives `results` the shape that they had on the producer: the one `before` the change, or `after`.
fn restore(site: &mut Site, op: &Op, results: Vec<Name>, before: &[i64], after: &[i64]) -> Step {
    let (kind, change) = (op.kind(), changed_in(op.kind()));
    if results.is_empty()
        || site.is_from(change, &format!("the rank of what `{kind}` gives"))? == (site.release() >= change)
    {
        return UNTOUCHED;
    }
    let shape = ints(if site.release() >= change { before } else { after });
    let (mut moved, mut reshapes) = (op.clone(), Vec::new());
    for result in results {
        let raw = site.temp_like(&result)?;
        for slot in op.output_slots().filter(|slot| slot.arguments().eq([result.as_bytes()])) {
            moved = moved.with_output(&String::from_utf8_lossy(slot.name), &raw);
        }
        reshapes.push(
            Op::new("reshape2").with_input("X", &raw).with_output("Out", &result).with_attr("shape", shape.clone()),
        );
    }
    site.emit(moved);
    site.emitted.extend(reshapes);
    repaired(format!("the rank of what `{kind}` gives changed in Paddle {change}"))
}

/// The variables for which it matters whether they are 0-D or `[1]`.
fn observed_ranks(program: &Program) -> HashSet<Name> {
    let (mut pending, mut sources) = (Vec::new(), HashMap::<&[u8], Vec<&[u8]>>::default());
    for (block, ops) in program.blocks.iter().map(|block| &block.ops).enumerate() {
        let is_small = |name: &&[u8]| program.var(block, name).is_none_or(|var| var.rank() <= 1);
        for op in ops.iter().filter(|op| !ranks::flattens(op.kind())) {
            let operands = ranks::operands(op).filter(is_small);
            if ranks::broadcasts(op.kind()) {
                let operands: Vec<_> = operands.collect();
                op.writes().filter(is_small).for_each(|name| sources.entry(name).or_default().extend(&operands));
            } else {
                pending.extend(operands);
            }
        }
    }
    let mut observed = HashSet::default();
    while let Some(name) = pending.pop() {
        if observed.insert(Name::from(name)) {
            pending.extend(sources.remove(name).unwrap_or_default());
        }
    }
    observed
}
