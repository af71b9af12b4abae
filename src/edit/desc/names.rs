//! The names of a program's variables: who writes them, which are free, and how to change them.

use foldhash::{HashMap, HashSet};

use crate::{
    ops::runs_a_block,
    program::{Block, Name, Program},
};

pub(super) fn all(names: &[String]) -> Vec<Name> {
    names.iter().map(|name| name.as_str().into()).collect()
}

/// How many ops write a variable of each name.
pub(super) fn write_counts(program: &Program) -> HashMap<Name, usize> {
    let mut counts = HashMap::default();
    for name in program.ops().filter(|op| !runs_a_block(op.kind())).flat_map(|op| op.writes()) {
        *counts.entry(name.into()).or_default() += 1;
    }
    counts
}

/// Whether it is the `XShape` of a reshape or the like, which has sizes and no elements.
pub(super) fn is_old_shape(program: &Program, name: &str) -> bool {
    program.ops().flat_map(|op| op.output_names("XShape")).any(|written| written == name.as_bytes())
}

/// Gives out names that the program does not have.
pub(in crate::edit) struct FreeNames {
    taken: HashSet<Name>,
    count: usize,
}

impl FreeNames {
    pub fn of(program: &Program) -> Self {
        Self { taken: program.blocks.iter().flat_map(Block::vars).map(|var| var.name().clone()).collect(), count: 0 }
    }

    pub fn reserve(&mut self, name: &Name) {
        self.taken.insert(name.clone());
    }

    pub fn like(&mut self, name: &Name) -> Name {
        loop {
            self.count += 1;
            let free = Name::from(format!("{name}_{}", self.count));
            if self.taken.insert(free.clone()) {
                return free;
            }
        }
    }
}

/// Renames variables of the block `home`, in it and in the blocks that it runs.
pub(in crate::edit) fn rename(program: &mut Program, home: usize, new_names: &HashMap<Name, Name>) {
    let mut pending = Vec::from_iter((!new_names.is_empty()).then_some(home));
    while let Some(block) = pending.pop() {
        let ops = std::mem::take(&mut program.blocks[block].ops);
        pending.extend(ops.iter().filter_map(|op| program.block_run_by(block, op)));
        let is_meant = |name: &[u8]| program.resolve(block, name).is_some_and(|(found, _)| found == home);
        let renamed = ops.into_iter().map(|op| op.renamed(|name| new_names.get(name).filter(|_| is_meant(name))));
        program.blocks[block].ops = renamed.collect();
    }
    program.blocks[home].map_vars(|var| {
        Some(new_names.get(var.name()).map_or_else(|| var.clone(), |name| var.clone().named(name.clone())))
    });
}
