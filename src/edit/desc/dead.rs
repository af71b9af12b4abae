//! Removes the ops that no output depends on, with their variables and blocks. Every weight stays declared.

use foldhash::{HashMap, HashSet};

use crate::{
    ops::runs_a_block,
    program::{Block, Name, Op, Program, VarKind},
};

/// Whether the op matters whatever becomes of its results.
pub(super) fn has_effect(op: &Op) -> bool {
    matches!(op.kind(), "feed" | "fetch" | "assert" | "print")
}

pub(super) fn remove(program: &mut Program) {
    // The next run sees what an op writes to a weight, so the weights that are read are needed from the start.
    let mut sweep = Sweep::of(program, HashSet::default());
    let read = sweep.needed_weights();
    if program.ops().any(|op| changes(op).any(|name| read.contains(name))) {
        let weights = program.blocks.iter().flat_map(Block::vars).filter(|var| var.is_persistable());
        sweep = Sweep::of(program, weights.map(|var| var.name().clone()).collect());
    }
    for (block, ops) in sweep.kept {
        program.blocks[block].ops = ops;
    }
    program.drop_idle_blocks();
    let used = program.ops().flat_map(|op| op.operand_names().chain(op.writes().map(Name::from)));
    let used = HashSet::from_iter(used);
    // A `recurrent` op names the variables of its block in text.
    let opaque = HashSet::from_iter(program.ops().filter(|op| !runs_a_block(op.kind())).filter_map(Op::sub_block));
    for (_, block) in program.blocks.iter_mut().enumerate().filter(|(index, _)| !opaque.contains(index)) {
        block.map_vars(|var| (var.is_persistable() || used.contains(var.name())).then(|| var.clone()));
    }
}

/// At inference, a norm or a quantiser names its statistics as results and leaves them as they are.
fn changes(op: &Op) -> impl Iterator<Item = &[u8]> {
    let is_frozen = op.flag("is_test") == Some(true);
    let is_statistic =
        move |slot: &[u8]| is_frozen && matches!(slot, b"MeanOut" | b"VarianceOut" | b"OutState" | b"OutAccum");
    op.output_slots().filter(move |slot| !is_statistic(slot.name)).flat_map(|slot| slot.arguments())
}

/// Goes through the ops from the last to the first.
struct Sweep<'a> {
    program: &'a Program,
    /// What the ops that are kept so far read.
    needed: HashSet<Name>,
    kept: HashMap<usize, Vec<Op>>,
}

/// Where an op stands.
#[derive(Clone, Copy)]
struct Position {
    block: usize,
    /// The block that holds the innermost loop around it.
    around_loop: Option<usize>,
}

impl<'a> Sweep<'a> {
    fn of(program: &'a Program, needed: HashSet<Name>) -> Self {
        let mut sweep = Self { program, needed, kept: HashMap::default() };
        sweep.block(Position { block: 0, around_loop: None });
        sweep
    }

    fn needed_weights(&self) -> HashSet<Name> {
        let is_weight = |name: &&Name| self.program.var(0, name).is_some_and(|it| it.is_persistable());
        self.needed.iter().filter(is_weight).cloned().collect()
    }

    fn is_needed(&self, op: &Op, at: Position) -> bool {
        // The next round of a loop may read what is written around it.
        let outlives = |name: &[u8]| at.around_loop.is_some_and(|outer| self.program.var(outer, name).is_some());
        match self.program.block_run_by(at.block, op).filter(|_| runs_a_block(op.kind())) {
            Some(block) => {
                op.writes().any(|name| self.needed.contains(name))
                    || self.program.blocks[block].ops.iter().any(|op| self.is_needed(op, Position { block, ..at }))
            }
            None => has_effect(op) || changes(op).any(|name| self.needed.contains(name) || outlives(name)),
        }
    }

    /// Returns the variables that the kept ops of the block read or write.
    fn block(&mut self, at: Position) -> HashSet<Name> {
        let (program, mut kept, mut touched) = (self.program, Vec::new(), HashSet::default());
        for op in program.blocks[at.block].ops.iter().rev() {
            if !self.is_needed(op, at) {
                continue;
            }
            let op = match program.block_run_by(at.block, op) {
                Some(inner) if runs_a_block(op.kind()) => self.with_swept_block(op, inner, at),
                Some(inner) => {
                    self.needed.extend(program.blocks[inner].ops.iter().flat_map(Op::operand_names));
                    op.clone()
                }
                None => {
                    let is_replaced = |name: &&[u8]| {
                        program.var(0, name).is_some_and(|var| var.kind() == VarKind::TENSOR && !var.is_persistable())
                    };
                    op.writes().filter(|_| at.block == 0).filter(is_replaced).for_each(|it| _ = self.needed.remove(it));
                    op.clone()
                }
            };
            self.needed.extend(op.operand_names());
            if at.block > 0 {
                touched.extend(op.operand_names().chain(op.writes().map(Name::from)));
            }
            kept.push(op);
        }
        kept.reverse();
        self.kept.insert(at.block, kept);
        touched
    }

    /// The op lists what its block reads and writes, which may have become less.
    fn with_swept_block(&mut self, op: &Op, block: usize, at: Position) -> Op {
        let is_loop = op.kind() == "while";
        let touched =
            self.block(Position { block, around_loop: if is_loop { Some(at.block) } else { at.around_loop } });
        let (slot, left) = (if is_loop { "X" } else { "Input" }, |it: &Name| touched.contains(it));
        // Without a scalar condition, the inputs decide whether the block runs.
        let is_condition = !is_loop && op.flag("is_scalar_condition") != Some(true);
        let (reads, writes) = (op.inputs(slot), op.outputs("Out"));
        if is_condition || reads.iter().chain(&writes).all(left) {
            return op.clone();
        }
        op.clone()
            .with_inputs(slot, reads.into_iter().filter(left))
            .with_outputs("Out", writes.into_iter().filter(left))
    }
}
