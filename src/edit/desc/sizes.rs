//! Carries the sizes of the inputs through a program, and declares each tensor with what is then true of it.

use std::fmt;

use foldhash::HashSet;

use super::branches;
use crate::{
    edit::steps::Shapes,
    finding::Place,
    graph::Facts,
    ops::{self, Fact},
    program::{Name, Op, Program, Var, VarKind},
    target::Producer,
};

/// One round settles the branches that pass their results through `select_input`, however many there are. Only those
/// that overwrite a variable can hide a size until the next.
const MAX_ROUNDS: usize = 32;

/// An op that every run reaches, and that fails on the sizes of its operands.
pub(in crate::edit) struct Misfit {
    pub place: Option<Place>,
    why: String,
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "{place}: "))?;
        f.write_str(&self.why)
    }
}

/// Also replaces each branch whose condition is known by what it runs.
pub(in crate::edit) fn carry_sizes(
    program: &mut Program,
    shapes: &Shapes,
    producer: Producer,
) -> Result<Facts, Misfit> {
    // A declaration is trusted where those of the operands hold. One that was made from a -1 must not come to be.
    let mut facts = Facts::of(program, producer);
    declare_truly(program, &facts);
    for (name, sizes) in shapes {
        if let Some((var, dtype)) = program.var(0, name).and_then(|var| Some((var.clone(), var.dtype()?))) {
            program.blocks[0].declare(var.with_sizes(dtype, sizes));
        }
    }
    if !shapes.is_empty() {
        facts = Facts::of(program, producer);
    }
    for _ in 0..MAX_ROUNDS {
        if !branches::settle(program, &facts) {
            break;
        }
        facts = Facts::of(program, producer);
    }
    let operand = |name: &[u8]| match program.var(0, name).map(Var::kind) {
        Some(VarKind::TENSOR) => facts.get(0, name).cloned().unwrap_or_default(),
        _ => Fact::default(),
    };
    let misfit = |op: &Op| ops::misfit(op, producer, &operand).map(|why| Misfit { place: Place::of(op), why });
    if let Some(misfit) = program.blocks[0].ops.iter().find_map(misfit) {
        return Err(misfit);
    }
    declare_truly(program, &facts);
    Ok(facts)
}

pub(super) fn with_true_sizes(var: &Var, fact: &Fact) -> Var {
    let dims = fact.dims().unwrap_or_else(|| vec![-1; var.rank()]);
    var.dtype().into_iter().fold(var.clone(), |var, dtype| var.with_sizes(dtype, &dims))
}

pub(super) fn declare_truly(program: &mut Program, facts: &Facts) {
    let read = HashSet::from_iter(program.ops().flat_map(Op::operand_names));
    let is_variable = |var: &Var| var.kind() == VarKind::TENSOR && !var.is_persistable();
    for (index, block) in program.blocks.iter_mut().enumerate() {
        // What only a gradient would read, such as the mask of a dropout, may not be computed at all.
        let is_told = |name: &Name, fact: &Fact| fact.rank().is_some() || read.contains(name);
        block.map_vars(|var| {
            Some(match facts.get(index, var.name().as_bytes()) {
                Some(fact) if is_variable(var) && is_told(var.name(), fact) => with_true_sizes(var, fact),
                _ => var.clone(),
            })
        });
    }
    for block in 0..program.blocks.len() {
        let old_shapes = program.blocks[block].ops.iter().filter_map(|op| {
            let ((home, var), x) = (program.resolve(block, op.output_names("XShape").next()?)?, op.input("X")?);
            let dims = [vec![0], program.var(block, x)?.dims()].concat();
            Some((home, var.clone().with_sizes(var.dtype().filter(|_| is_variable(var))?, &dims)))
        });
        Vec::from_iter(old_shapes).into_iter().for_each(|(home, var)| program.blocks[home].declare(var));
    }
}
