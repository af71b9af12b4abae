//! The variables of each op by their numbers, so that every name in a program is looked up once.

use crate::program::{Form, Found, Op, Program, Variables};

pub(super) struct Wiring {
    pub variables: Variables,
    /// What each op reads and then writes, in the order of the program.
    arguments: Vec<Argument>,
    /// For each block, where its arguments start, and its ops.
    blocks: Vec<(usize, Vec<Counts>)>,
}

/// The number of a variable, unless the op names one that is not declared.
#[derive(Clone, Copy)]
pub(super) struct Argument(u32);

impl Argument {
    pub fn of(number: Option<usize>) -> Self {
        Self(number.map_or(u32::MAX, |number| number as u32))
    }

    pub fn number(self) -> Option<usize> {
        (self.0 != u32::MAX).then_some(self.0 as usize)
    }
}

struct Counts {
    form: Option<Form>,
    reads: u32,
    writes: u32,
}

/// An op with the variables of `Op::reads` and `Op::writes`. Most work on it need not touch the op itself.
#[derive(Clone, Copy)]
pub(super) struct Wired<'p, 'w> {
    pub op: &'p Op,
    pub form: Option<Form>,
    pub reads: &'w [Argument],
    pub writes: &'w [Argument],
}

impl Wiring {
    pub fn of(program: &Program) -> Self {
        /// So many ops stay in the cache while their names are looked up.
        const BATCH: usize = 128;
        let (variables, mut blocks, mut names) = (program.variables(), Vec::new(), Vec::new());
        let mut arguments = Vec::with_capacity(3 * variables.len());
        for (block, ops) in program.blocks.iter().map(|block| &block.ops).enumerate() {
            let (start, mut counts) = (arguments.len(), Vec::with_capacity(ops.len()));
            for ops in ops.chunks(BATCH) {
                names.clear();
                counts.extend(ops.iter().map(|op| {
                    let [reads, writes] = op.list_arguments(&mut names).map(|count| count as u32);
                    Counts { form: op.form(), reads, writes }
                }));
                variables.number_all(block, &names, |number| arguments.push(Argument::of(number)));
            }
            blocks.push((start, counts));
        }
        Self { variables, arguments, blocks }
    }

    /// The ops of one block of the program that this was made of.
    pub fn ops<'p>(&self, program: &'p Program, block: usize) -> impl Iterator<Item = Wired<'p, '_>> {
        let (start, counts) = &self.blocks[block];
        let mut rest = &self.arguments[*start..];
        program.blocks[block].ops.iter().zip(counts).map(move |(op, counts)| {
            let (reads, after) = rest.split_at(counts.reads as usize);
            let (writes, after) = after.split_at(counts.writes as usize);
            rest = after;
            Wired { op, form: counts.form, reads, writes }
        })
    }

    pub fn all_ops<'p>(&self, program: &'p Program) -> impl Iterator<Item = Wired<'p, '_>> {
        (0..self.blocks.len()).flat_map(|block| self.ops(program, block))
    }

    /// The variable that an op of `block` has as `argument`.
    pub fn var(&self, block: usize, argument: Argument) -> Option<Found<'_>> {
        self.variables.get(block, argument.number()?)
    }
}
