//! Tensor arrays that keep their length from one run to the next.

use foldhash::HashSet;

use crate::{
    engine::Legalizer,
    ops::{self, Fact},
    program::{Op, Var, VarKind},
    report::{Rule, Severity},
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "stale-array",
    summary: "A list of tensors would still hold the last run's entries on the target",
    explanation: "A Python list that a loop appends to becomes a tensor array, which no op creates. Models from before 2.6 \
        rely on each run to start with an empty one. From 2.5 the executor may keep the array but free its tensors, so \
        that the second run fails. progmig empties the array at the start of each run.",
    advice: "migrate the model",
    allowable: false,
};

pub fn reset(run: &mut Legalizer) {
    let (program, release) = (run.site.program, run.site.release());
    if release < Release::V2_5 || run.site.producer.oldest >= release.min(Release::V2_6) {
        return;
    }
    let is_array = |var: &&Var| var.kind() == VarKind::TENSOR_ARRAY && !var.is_persistable();
    let mut arrays: HashSet<_> =
        program.blocks[0].vars().iter().filter(is_array).map(|var| var.name().as_bytes()).collect();
    if arrays.is_empty() {
        return;
    }
    // An array that is assigned as a whole, before any block or other op writes it, starts anew in each run.
    let mut written = HashSet::default();
    for op in &program.blocks[0].ops {
        let overwrites = !ops::runs_a_block(op.kind()) && op.kind() != "write_to_array";
        for name in op.writes().filter(|name| written.insert(*name) && overwrites) {
            arrays.remove(name);
        }
    }
    for writer in program.ops().filter(|op| op.kind() == "write_to_array") {
        for array in writer.writes().filter(|name| arrays.remove(name)).filter_map(|name| program.var(0, name)) {
            let empty = run.site.declare(Fact::default(), |name| {
                let holder = Var::holder(name, VarKind::TENSOR_ARRAY);
                array.dtype().into_iter().fold(holder, |it, dtype| it.with_tensor(dtype, &array.dims()))
            });
            run.open_with(Op::new("assign").with_input("X", &empty).with_output("Out", array.name()), Some(writer));
            let message = format!("Paddle {release} would keep this array's entries for the next run");
            run.report(&RULE, Severity::Repaired, message, Some(writer));
        }
    }
}
