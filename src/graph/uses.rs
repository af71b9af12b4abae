//! Which ops write and read each variable of a program.

use std::rc::Rc;

use foldhash::HashMap;

use super::wiring::{Argument, Wired, Wiring};
use crate::{
    ops::runs_a_block,
    program::{Form, Op, Program},
};

/// Names are taken as global. Two variables that share one look like a variable written twice, of which less is known.
pub(super) struct Uses<'a> {
    wiring: Rc<Wiring>,
    /// For the names that the main block declares, by the number of that variable.
    outermost: Vec<Use<'a>>,
    others: HashMap<&'a [u8], Use<'a>>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Use<'a> {
    first_writer: Option<&'a Op>,
    /// A weight has a value before any op writes it, which counts as one.
    pub writes: u16,
    /// An op that reads it twice counts twice.
    pub reads: u16,
    pub is_read: bool,
    pub is_fetched: bool,
    pub leaves_a_branch: bool,
}

#[derive(Clone, Copy)]
struct Role {
    is_fetch: bool,
    is_branch: bool,
    is_writer: bool,
}

impl Role {
    fn of(op: &Op) -> Self {
        let kind = op.kind();
        Self { is_fetch: kind == "fetch", is_branch: kind == "conditional_block", is_writer: !runs_a_block(kind) }
    }
}

impl<'a> Use<'a> {
    /// The op that writes the variable, when only one does.
    pub fn writer(self) -> Option<&'a Op> {
        self.first_writer.filter(|_| self.writes == 1)
    }
}

impl<'a> Uses<'a> {
    pub fn of(program: &'a Program, wiring: Rc<Wiring>) -> Self {
        let outermost = vec![Use::default(); program.blocks[0].vars().len()];
        let mut uses = Self { wiring: wiring.clone(), outermost, others: HashMap::default() };
        for var in program.blocks.iter().flat_map(|block| block.vars()).filter(|var| var.is_persistable()) {
            uses.entry(var.name().as_bytes()).writes = 1;
        }
        let mut roles = Vec::new();
        for Wired { op, form, reads, writes } in wiring.all_ops(program) {
            let Role { is_fetch, is_branch, is_writer } = match form.map(Form::number) {
                Some(number) => {
                    roles.resize(roles.len().max(number + 1), None);
                    *roles[number].get_or_insert_with(|| Role::of(op))
                }
                None => Role::of(op),
            };
            uses.update(
                reads,
                || op.reads(),
                |it| {
                    (it.reads, it.is_read, it.is_fetched) =
                        (it.reads.saturating_add(1), true, it.is_fetched || is_fetch);
                },
            );
            uses.update(
                writes,
                || op.writes(),
                |it| {
                    it.leaves_a_branch |= is_branch;
                    if is_writer {
                        (it.writes, it.first_writer) = (it.writes.saturating_add(1), it.first_writer.or(Some(op)));
                    }
                },
            );
        }
        uses
    }

    /// `names` are those of `arguments`, and are read only if some are not of the main block.
    fn update<Names: Iterator<Item = &'a [u8]>>(
        &mut self,
        arguments: &[Argument],
        names: impl FnOnce() -> Names,
        change: impl Fn(&mut Use<'a>),
    ) {
        let numbers = arguments.iter().map(|argument| argument.number());
        match numbers.clone().all(|number| number.is_some_and(|number| number < self.outermost.len())) {
            true => numbers.flatten().for_each(|number| change(&mut self.outermost[number])),
            false => names().for_each(|name| change(self.entry(name))),
        }
    }

    fn entry(&mut self, name: &'a [u8]) -> &mut Use<'a> {
        match self.wiring.variables.find(0, name) {
            Some(found) => &mut self.outermost[found.number],
            None => self.others.entry(name).or_default(),
        }
    }

    pub fn get(&self, name: &[u8]) -> Use<'a> {
        match self.wiring.variables.find(0, name) {
            Some(found) => self.outermost[found.number],
            None => self.others.get(name).copied().unwrap_or_default(),
        }
    }
}
