//! The edits on a ProgramDesc.

mod arrays;
mod branches;
mod dead;
mod ends;
mod fold;
mod known;
mod loops;
pub(super) mod names;
mod operands;
mod sizes;

use self::sizes::Misfit;
pub(super) use self::sizes::carry_sizes;
use super::steps::{Editable, Edited, Named, Shapes};
use crate::{
    program::{Name, Program, Var, VarKind},
    target::Producer,
};

pub(super) struct Desc<'a> {
    pub program: &'a mut Program,
    pub producer: Producer,
}

/// Folds what the declared sizes of the inputs make constant, in a program that is known to take them.
pub(crate) fn fold_constants(program: &mut Program, producer: Producer) {
    // An op that fails on these sizes fails with or without the folding.
    let _ = fix(program, &[], producer);
}

fn fix(program: &mut Program, shapes: &Shapes, producer: Producer) -> Result<(), Misfit> {
    /// Each round reaches the loops one level further in, and those that only the last made known.
    const MAX_ROUNDS: usize = 8;
    let mut facts = carry_sizes(program, shapes, producer)?;
    for _ in 0..MAX_ROUNDS {
        if !loops::settle(program, &facts, producer) {
            break;
        }
        facts = carry_sizes(program, &[], producer)?;
    }
    fold::constants(program, &facts, producer);
    Ok(())
}

impl Editable for Desc<'_> {
    fn inputs(&self) -> Vec<(String, Vec<i64>)> {
        let sizes = |name: &Name| self.program.var(0, name).map(Var::dims).unwrap_or_default();
        self.program.feeds().iter().map(|name| (name.to_string(), sizes(name))).collect()
    }

    fn outputs(&self) -> Vec<String> {
        self.program.fetches().iter().map(Name::to_string).collect()
    }

    fn op_count(&self) -> usize {
        self.program.ops().count()
    }

    fn named(&self, names: &[String]) -> Vec<Named> {
        let writes = names::write_counts(self.program);
        let named = |name: &String| {
            let mut declared =
                (0..self.program.blocks.len()).filter_map(|at| self.program.resolve(at, name.as_bytes()));
            match (declared.next(), writes.get(name.as_bytes())) {
                (Some((_, var)), _) if var.is_persistable() && var.dtype().is_some() => Named::Weight,
                (None, _) | (_, None) => Named::Nothing,
                (Some((_, var)), _) if var.kind() != VarKind::TENSOR || names::is_old_shape(self.program, name) => {
                    Named::NoTensor
                }
                (Some((1.., _)), _) => Named::Inner,
                (_, Some(count)) => Named::Tensor { is_overwritten: *count > 1 },
            }
        };
        names.iter().map(named).collect()
    }

    fn stop_at(&mut self, tensors: &[String]) {
        ends::stop_at(self.program, &names::all(tensors), self.producer);
    }

    fn start_at(&mut self, tensors: &[String]) {
        ends::start_at(self.program, &names::all(tensors), self.producer);
    }

    fn drop_unread_inputs(&mut self) {
        ends::drop_unread_inputs(self.program);
    }

    fn fix(&mut self, shapes: &Shapes) -> Edited {
        fix(self.program, shapes, self.producer).map_err(|misfit| misfit.to_string())
    }

    fn rename(&mut self, renames: &[(String, String)]) {
        ends::rename(
            self.program,
            renames.iter().map(|(old, new)| (old.as_str().into(), new.as_str().into())).collect(),
        );
    }
}
