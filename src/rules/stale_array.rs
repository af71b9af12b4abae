//! Tensor arrays that keep their length from one run to the next.

use foldhash::HashSet;

use super::{flow::runs_a_block, run::Run};
use crate::{
    finding::{Place, Rule, Severity},
    program::{Op, Var, VarKind},
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "stale-array",
    summary: "A list of tensors would still hold the last run's entries on the target",
    explanation: "A Python list that a loop appends to becomes a tensor array, which no op creates. Models from before 2.6 \
        rely on each run to start with an empty one. From 2.5 the executor may keep the array but free its tensors, so \
        that the second run fails. progmig empties the array at the start of each run.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    if run.release() < Release::V2_5 || run.producer.oldest >= run.release().min(Release::V2_6) {
        return;
    }
    let program = &*run.program;
    let is_array = |var: &&Var| var.kind() == VarKind::TENSOR_ARRAY && !var.is_persistable();
    let mut arrays: HashSet<_> =
        program.blocks[0].vars().iter().filter(is_array).map(|var| var.name().as_bytes()).collect();
    if arrays.is_empty() {
        return;
    }
    // An array that is assigned as a whole, before any block or other op writes it, starts anew in each run.
    let mut written = HashSet::default();
    for op in &program.blocks[0].ops {
        let overwrites = !runs_a_block(op.kind()) && op.kind() != "write_to_array";
        for name in op.writes().filter(|name| written.insert(*name) && overwrites) {
            arrays.remove(name);
        }
    }
    let mut stale = Vec::new();
    for op in program.ops().filter(|op| op.kind() == "write_to_array") {
        for name in op.writes().filter(|name| arrays.remove(name)) {
            stale.extend(program.var(0, name).map(|var| (var.clone(), op.clone())));
        }
    }
    let mut resets = Vec::new();
    for (array, writer) in stale {
        let empty = Var::holder(run.names.next(run.program), VarKind::TENSOR_ARRAY);
        let empty = array.dtype().map_or(empty.clone(), |dtype| empty.with_tensor(dtype, &array.dims()));
        let reset = Op::new("assign").with_input("X", empty.name()).with_output("Out", array.name());
        resets.push(reset.standing_in_for(writer.origin.clone()));
        run.program.blocks[0].declare(empty);
        let message = format!("Paddle {} would keep this array's entries for the next run", run.release());
        run.report(&RULE, Severity::Repaired, message, Place::of(&writer));
    }
    run.enclose(resets, Vec::new());
}
