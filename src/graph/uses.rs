//! Which ops write and read each variable of a program.

use foldhash::HashMap;

use crate::{
    ops::runs_a_block,
    program::{Op, Program},
};

/// Names are taken as global. Two variables that share one look like a variable written twice, of which less is known.
pub(super) struct Uses<'a>(HashMap<&'a [u8], Use<'a>>);

#[derive(Clone, Copy, Default)]
pub(crate) struct Use<'a> {
    first_writer: Option<&'a Op>,
    /// A weight has a value before any op writes it, which counts as one.
    pub writes: usize,
    pub is_read: bool,
    pub is_fetched: bool,
    pub leaves_a_branch: bool,
}

impl<'a> Use<'a> {
    /// The op that writes the variable, when only one does.
    pub fn writer(self) -> Option<&'a Op> {
        self.first_writer.filter(|_| self.writes == 1)
    }
}

impl<'a> Uses<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut uses = HashMap::<_, Use>::default();
        for var in program.blocks.iter().flat_map(|block| block.vars()).filter(|var| var.is_persistable()) {
            uses.entry(var.name().as_bytes()).or_default().writes = 1;
        }
        for op in program.ops() {
            for name in op.reads() {
                let it = uses.entry(name).or_default();
                (it.is_read, it.is_fetched) = (true, it.is_fetched || op.kind() == "fetch");
            }
            for name in op.writes() {
                let it = uses.entry(name).or_default();
                it.leaves_a_branch |= op.kind() == "conditional_block";
                if !runs_a_block(op.kind()) {
                    (it.writes, it.first_writer) = (it.writes + 1, it.first_writer.or(Some(op)));
                }
            }
        }
        Self(uses)
    }

    pub fn get(&self, name: &[u8]) -> Use<'a> {
        self.0.get(name).copied().unwrap_or_default()
    }
}
