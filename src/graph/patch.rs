//! All that a migration changes in a program, held apart from it until the end.

use foldhash::{HashMap, HashSet};

use super::draft::Declaration;
use crate::program::{Name, Op, Program};

#[derive(Default)]
pub(crate) struct Patch {
    /// In the order of the program.
    pub replacements: Vec<Replacement>,
    /// For the main block: ops to follow the feeds, and ops to come before the fetches.
    pub opening: Vec<Op>,
    pub closing: Vec<Op>,
    pub declarations: Vec<Declaration>,
    /// Variables of the main block, each with the one that takes its place in all ops but those at the two ends.
    pub twins: HashMap<Name, Name>,
}

pub(crate) struct Replacement {
    pub block: usize,
    pub index: usize,
    pub ops: Vec<Op>,
}

impl Patch {
    fn added(&self) -> impl Iterator<Item = &Op> {
        self.replacements.iter().flat_map(|it| &it.ops).chain(&self.opening).chain(&self.closing)
    }

    pub fn apply(mut self, program: &mut Program) {
        let replaced = self.replacements.iter().map(|it| &program.blocks[it.block].ops[it.index]);
        let filled = self.added().filter(|op| op.kind() == "fill_constant").flat_map(Op::writes);
        let doubtful = HashSet::from_iter(replaced.flat_map(Op::operand_names).chain(filled.map(Name::from)));
        let declarations = std::mem::take(&mut self.declarations);
        let used: HashSet<_> = self.added().flat_map(|op| op.reads().chain(op.writes())).collect();
        for Declaration { block, var, is_new, .. } in declarations {
            if !is_new || used.contains(var.name().as_bytes()) {
                program.blocks[block].declare(var);
            }
        }
        let mut replacements = self.replacements.into_iter().peekable();
        for (block, ops) in program.blocks.iter_mut().map(|block| &mut block.ops).enumerate() {
            splice(ops, Vec::from_iter(std::iter::from_fn(|| replacements.next_if(|it| it.block == block))));
        }
        if !self.twins.is_empty() {
            rename(program, &self.twins);
        }
        if !self.opening.is_empty() || !self.closing.is_empty() {
            let ops = &mut program.blocks[0].ops;
            ops.splice(..0, self.opening);
            ops.extend(self.closing);
            // Loaders expect the feeds first and the fetches last.
            ops.sort_by_key(|op| (op.kind() != "feed", op.kind() == "fetch"));
        }
        drop_unread_constants(program, &doubtful);
    }
}

fn splice(ops: &mut Vec<Op>, replacements: Vec<Replacement>) {
    if replacements.iter().all(|it| it.ops.len() == 1) {
        return replacements.into_iter().for_each(|mut it| ops[it.index] = it.ops.remove(0));
    }
    let mut spliced = Vec::with_capacity(ops.len() + replacements.iter().map(|it| it.ops.len()).sum::<usize>());
    let mut replacements = replacements.into_iter().peekable();
    for (index, op) in ops.drain(..).enumerate() {
        match replacements.next_if(|it| it.index == index) {
            Some(replacement) => spliced.extend(replacement.ops),
            None => spliced.push(op),
        }
    }
    *ops = spliced;
}

fn rename(program: &mut Program, twins: &HashMap<Name, Name>) {
    for block in 0..program.blocks.len() {
        let ops = std::mem::take(&mut program.blocks[block].ops);
        // A block may have a variable of its own by the same name.
        let is_outermost = |name: &[u8]| program.resolve(block, name).is_some_and(|(home, _)| home == 0);
        let renamed = ops.into_iter().map(|op| match op.kind() {
            "feed" | "fetch" => op,
            _ => op.renamed(|name| twins.get(name).filter(|_| is_outermost(name))),
        });
        program.blocks[block].ops = renamed.collect();
    }
}

/// A repair may fold a constant into an attribute, and a predictor crashes on one that nothing reads.
fn drop_unread_constants(program: &mut Program, doubtful: &HashSet<Name>) {
    if doubtful.is_empty() {
        return;
    }
    let filled = program.blocks[0].ops.iter().filter(|op| op.kind() == "fill_constant").flat_map(Op::writes);
    let is_temporary = |name: &[u8]| program.var(0, name).is_some_and(|var| !var.is_persistable());
    let mut unread =
        HashSet::from_iter(filled.filter(|name| doubtful.contains(*name) && is_temporary(name)).map(Name::from));
    for op in program.ops() {
        if unread.is_empty() {
            return;
        }
        op.reads().for_each(|name| _ = unread.remove(name));
    }
    program.ops().flat_map(Op::operand_names).for_each(|name| _ = unread.remove(&name));
    program.blocks[0].ops.retain(|op| op.kind() != "fill_constant" || !op.writes().all(|name| unread.contains(name)));
}
