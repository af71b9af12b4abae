//! Programs of which the declarations tell all that most rules ask, so that nothing need be inferred for them.

use foldhash::HashSet;

use crate::{
    ops::{self, Fact},
    program::{DType, Op, Program, Var, VarKind},
    target::Producer,
};

/// Whether every value is a float32 tensor with axes: the weights are, and each op gives such when it is given such.
/// What an exporter declares wrongly it does for all ops of a form, so one of each is held against inference.
pub(super) fn is_plain(program: &Program, producer: Producer) -> bool {
    let [main] = &program.blocks[..] else { return false };
    let is_end = |var: &Var| matches!(var.kind(), VarKind::FEED_LIST | VarKind::FETCH_LIST);
    let is_single = |var: &Var| is_end(var) || var.dtype() == Some(DType::FLOAT32);
    let has_axes = |var: &Var| is_end(var) || var.kind() == VarKind::TENSOR && var.rank() > 0;
    let declared = |name: &[u8]| program.var(0, name).map(|var| Fact::of(DType::FLOAT32, &var.dims()));
    let gives_such = |op: &Op| {
        let results = ops::infer(op, producer.newest, &|name| declared(name).unwrap_or_default());
        op.writes().all(|name| program.var(0, name).is_some_and(is_single))
            && results
                .iter()
                .all(|(_, fact)| fact.dtype.is_none_or(|it| it == DType::FLOAT32) && fact.rank() != Some(0))
    };
    // A dynamic size that turns out to be 1 may leave no axis.
    let may_squeeze_all = |op: &Op| {
        op.kind() == "squeeze2"
            && op.output("Out").and_then(|out| program.var(0, out)).is_some_and(|it| it.sizes().all(|size| size < 0))
    };
    let mut seen = HashSet::default();
    main.vars().iter().all(|var| has_axes(var) && (!var.is_persistable() || is_single(var)))
        && main.ops.iter().filter(|op| op.form().is_none_or(|form| seen.insert(form))).all(gives_such)
        && !main.ops.iter().any(may_squeeze_all)
}
