//! Ops whose result has another rank on the target than the model declares.

use foldhash::{HashMap, HashSet};

use super::{edge_values, rounding};
use crate::{
    engine::{On, Pattern, Route, Site, Step, UNTOUCHED, data, ints, is_set, repaired},
    ops,
    program::{Name, Op},
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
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

pub(super) const ROWS: &[Pattern] = &[
    Pattern::check(&RULE, On::Where(may_differ), &["dot", "slogdeterminant", "arg_max", "arg_min"], batched)
        .proof("sweep/argmax_all_keep_262"),
    // Earlier targets have no 0-D tensors to restore, and `zero-dim` takes care of them.
    Pattern::check(
        &RULE,
        On::Where(|route, kind| route.target.release() >= Release::V2_5 && may_differ(route, kind)),
        &[],
        single,
    )
    .proof("sweep/max_of_0d_242"),
];

fn may_differ(route: Route, kind: &str) -> bool {
    route.crosses(changed_in(kind))
}

fn batched(site: &mut Site, op: &Op) -> Step {
    let rank = data(op).map_or(0, |x| site.rank(&x));
    let (before, after) = match op.kind() {
        "dot" | "slogdeterminant" if rank == 2 => (vec![-1, 1], vec![-1]),
        "arg_max" | "arg_min" if rank > 1 && is_set(op, "flatten") && is_set(op, "keepdims") => {
            (vec![1], vec![1; rank])
        }
        _ => return UNTOUCHED,
    };
    restore(site, op, op.outputs("Out"), &before, &after)
}

fn single(site: &mut Site, op: &Op) -> Step {
    if !ops::pads_scalar_results(op) || !removes_every_axis(site, op) {
        return UNTOUCHED;
    }
    let unobserved = site.once(Unobserved::of);
    let meant: &[i64] = if site.release() >= changed_in(op.kind()) { &[1] } else { &[] };
    // The new IR goes by the declared rank when it joins sizes into a list.
    let is_translated = site.release() >= Release::V3_0 && !site.is_json;
    let is_a_size = |name: &Name| is_translated && site.dtype(name).is_ok_and(|dtype| dtype.is_integer());
    let is_affected = |name: &Name| {
        (is_a_size(name) || !unobserved.0.contains(name))
            && (site.dims(name) == meant || site.declared_dims(name) == meant)
    };
    restore(site, op, op.writes().map(Name::from).filter(is_affected).collect(), &[1], &[])
}

/// Whether the op gives a 0-D result on the releases that can.
fn removes_every_axis(site: &Site, op: &Op) -> bool {
    let rank = |slot| op.input(slot).map_or(0, |name| site.rank(&name));
    let count = |attr| op.ints(attr).map(|axes| axes.len());
    match op.kind() {
        "slice" => count("decrease_axis").is_some_and(|count| count > 0 && count >= rank("Input")),
        "matmul" | "matmul_v2" | "dot" => rank("X") == 1 && rank("Y") == 1,
        "determinant" | "trace" => rank("Input") == 2,
        "p_norm" => !is_set(op, "keepdim") && (is_set(op, "asvector") || rank("X") == 1),
        "arg_max" | "arg_min" => !is_set(op, "keepdims"),
        "strided_slice" | "squared_l2_norm" | "lod_array_length" => false,
        kind => ops::reduction(kind).is_none_or(|(keep, axes)| {
            !is_set(op, keep)
                && (is_set(op, "reduce_all") || count(axes).is_none_or(|count| count == 0 || count >= rank("X")))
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
    let (wanted, given) = if site.release() >= change { (before, after) } else { (after, before) };
    let (mut moved, mut reshapes) = (op.clone(), Vec::new());
    for result in results {
        let raw = site.temp(site.dtype(&result)?, given);
        for slot in op.output_slots().filter(|slot| slot.arguments().eq([result.as_bytes()])) {
            moved = moved.with_output(&String::from_utf8_lossy(slot.name), &raw);
        }
        reshapes.push(
            Op::new("reshape2").with_input("X", &raw).with_output("Out", &result).with_attr("shape", ints(wanted)),
        );
    }
    site.emit(moved);
    site.emitted.extend(reshapes);
    repaired(format!("the rank of what `{kind}` gives changed in Paddle {change}"))
}

/// The variables for which it makes no difference whether they are 0-D or `[1]`.
struct Unobserved(HashSet<Name>);

impl Unobserved {
    fn of(site: &mut Site) -> Self {
        let (mut pending, mut sources, mut small) =
            (Vec::new(), HashMap::<_, Vec<&[u8]>>::default(), HashSet::default());
        for (block, ops) in site.program.blocks.iter().map(|block| &block.ops).enumerate() {
            site.block = block;
            let is_small = |name: &&[u8]| site.fact(name).rank().is_none_or(|rank| rank <= 1);
            for op in ops {
                let (operands, results) = (ops::operands(op).filter(is_small), op.writes().filter(is_small));
                let results = Vec::from_iter(results);
                // The formulas for these changes choose between tensors, which must then have one shape.
                let is_rewritten = edge_values::ROWS.iter().chain(rounding::ROWS).any(|change| {
                    change.behaviour_of(site, op).is_some_and(|it| site.means(op, it) != Some(site.target.has(it)))
                });
                if ops::broadcasts(op.kind()) && !is_rewritten {
                    let operands = Vec::from_iter(operands);
                    results.iter().for_each(|name| sources.entry(*name).or_default().extend(&operands));
                } else if !ops::flattens(op.kind()) {
                    pending.extend(operands);
                }
                small.extend(results);
            }
        }
        while let Some(name) = pending.pop() {
            small.remove(name);
            pending.extend(sources.remove(name).unwrap_or_default());
        }
        Self(small.into_iter().map(Name::from).collect())
    }
}
