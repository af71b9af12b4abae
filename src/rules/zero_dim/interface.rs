//! Inputs, outputs and weights stay 0-D under their own names, while the ops between them work on `[1]` twins.

use foldhash::{HashMap, HashSet};

use super::{RULE, scalars::Scalars};
use crate::{
    finding::{Place, Severity},
    program::{Name, Op, Var},
    rules::{flow::runs_a_block, run::Run},
};

pub(super) fn convert(run: &mut Run, scalars: &Scalars) {
    let is_scalar = |name: &Name| scalars.vars.contains(&(0, name.clone()));
    let weights = run.program.blocks[0].vars().iter().filter(|var| var.is_persistable()).map(|var| var.name().clone());
    let weights: Vec<_> = weights.filter(is_scalar).collect();
    let inputs: Vec<_> = run.program.feeds().into_iter().filter(is_scalar).collect();
    let outputs: Vec<_> = run.program.fetches().into_iter().filter(is_scalar).collect();
    if weights.is_empty() && inputs.is_empty() && outputs.is_empty() {
        return;
    }
    let given: HashSet<_> = inputs.iter().chain(&weights).map(Name::as_bytes).collect();
    let mut twins = HashMap::default();
    for name in inputs.iter().chain(&weights).chain(&outputs) {
        let Some((var, dtype)) = run.program.var(0, name).and_then(|var| Some((var.clone(), var.dtype()?))) else {
            continue;
        };
        if !twins.contains_key(name) {
            let twin = run.names.next(run.program);
            // These releases would refuse a 0-D feed as having the wrong rank.
            let var = if var.is_persistable() { var } else { var.with_feed_check(false) };
            run.program.blocks[0].declare(var.with_tensor(dtype, &[]));
            run.program.blocks[0].declare(Var::tensor(twin.clone(), dtype, &[1]));
            twins.insert(name.clone(), twin);
        }
    }

    let written = rename(run, &twins);
    let ends = |kind: &str, variable: fn(&Op) -> Option<Name>| -> HashMap<_, _> {
        let ops = run.program.blocks[0].ops.iter().filter(|op| op.kind() == kind);
        ops.filter_map(|op| Some((variable(op)?, op.clone()))).collect()
    };
    let (feeds, fetches) = (ends("feed", |op| op.output("Out")), ends("fetch", |op| op.input("X")));
    let (mut opening, mut closing) = (Vec::new(), Vec::new());
    let mut add = |ops: &mut Vec<Op>, op: Op, end: Option<&Op>, what: &str| {
        let place = end.and_then(Place::of);
        run.report(&RULE, Severity::Repaired, format!("a 0-D {what} is carried as [1] inside the model"), place);
        ops.push(op.standing_in_for(end.and_then(|end| end.origin.clone())));
    };
    for (name, twin) in inputs.iter().chain(&weights).filter_map(|name| twins.get_key_value(name)) {
        let op = Op::new("reshape2").with_input("X", name).with_output("Out", twin).with_attr("shape", vec![1]);
        add(&mut opening, op, feeds.get(name), if feeds.contains_key(name) { "input" } else { "weight" });
    }
    let mut done = HashSet::default();
    for (name, twin) in outputs.iter().filter_map(|name| twins.get_key_value(name)) {
        let is_unchanged = given.contains(name.as_bytes()) && !written.contains(name);
        if !is_unchanged && done.insert(name) {
            let op = Op::new("squeeze2").with_input("X", twin).with_output("Out", name).with_attr("axes", vec![0]);
            add(&mut closing, op, fetches.get(name), "output");
        }
    }
    run.enclose(opening, closing);
}

/// Points every op but the feeds and fetches at the twins, and returns the variables that some op writes.
fn rename(run: &mut Run, twins: &HashMap<Name, Name>) -> HashSet<Name> {
    let mut written = HashSet::default();
    for block in 0..run.program.blocks.len() {
        let mut ops = std::mem::take(&mut run.program.blocks[block].ops);
        for op in ops.iter_mut().filter(|op| !matches!(op.kind(), "feed" | "fetch")) {
            // A block may have a variable of its own by the same name.
            let is_outermost = |name: &[u8]| run.program.resolve(block, name).is_some_and(|(home, _)| home == 0);
            let twin = |name: &[u8]| twins.get(name).filter(|_| is_outermost(name));
            let writes: Vec<Name> = op.writes().filter(|name| twin(name).is_some()).map(Name::from).collect();
            *op = op.clone().renamed(twin);
            if !runs_a_block(op.kind())
                && writes.iter().any(|name| run.program.var(0, name).is_some_and(Var::is_persistable))
            {
                let message = "the op updates a 0-D weight, which would lose its value between runs".to_owned();
                run.report(&RULE, Severity::Blocking, message, Place::of(op));
            }
            written.extend(writes);
        }
        run.program.blocks[block].ops = ops;
    }
    written
}
