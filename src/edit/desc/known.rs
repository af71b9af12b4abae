//! Follows the main block op by op. The facts of a program hold whenever a variable is read, and so tell little of a
//! counter. This tells what it is at one point.

use foldhash::HashMap;

use crate::{
    graph::Facts,
    ops::{self, Fact},
    program::{Name, Op, Program, Scalar, VarKind},
    target::Producer,
};

pub(super) struct Known<'a> {
    program: &'a Program,
    facts: &'a Facts,
    producer: Producer,
    /// By the block that declares the variable, and its name.
    now: HashMap<(usize, Name), Fact>,
}

impl<'a> Known<'a> {
    pub fn new(program: &'a Program, facts: &'a Facts, producer: Producer) -> Self {
        Self { program, facts, producer, now: HashMap::default() }
    }

    fn key(&self, block: usize, name: &[u8]) -> Option<(usize, Name)> {
        let (home, var) = self.program.resolve(block, name)?;
        (var.kind() == VarKind::TENSOR && !var.is_persistable()).then(|| (home, var.name().clone()))
    }

    fn fact(&self, block: usize, name: &[u8]) -> Fact {
        let known = self.key(block, name).and_then(|key| self.now.get(&key));
        known.or_else(|| self.facts.get(block, name)).cloned().unwrap_or_default()
    }

    /// The one element of an input of `op`.
    pub fn number(&self, block: usize, op: &Op, slot: &str) -> Option<Scalar> {
        match self.fact(block, op.input(slot)?.as_bytes()).constant()?[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// Takes note of what `op` writes. Of what a block writes, only the facts of the program hold afterwards.
    pub fn follow(&mut self, block: usize, op: &Op) {
        if let Some(inner) = self.program.block_run_by(block, op) {
            return self.forget(inner);
        }
        let is_array = |name| self.program.var(block, name).is_some_and(|var| var.kind() == VarKind::TENSOR_ARRAY);
        let mut results = Vec::new();
        if !op.reads().any(is_array) {
            let operand = |name: &[u8]| self.fact(block, name);
            ops::infer_each(op, self.producer, &operand, &mut |name, fact| results.extend(fact.map(|it| (name, it))));
        }
        self.forget_results(block, op);
        let keyed = results.into_iter().filter_map(|(name, fact)| Some((self.key(block, name)?, fact)));
        self.now.extend(Vec::from_iter(keyed));
    }

    pub fn forget(&mut self, block: usize) {
        let program = self.program;
        for op in &program.blocks[block].ops {
            program.block_run_by(block, op).into_iter().for_each(|inner| self.forget(inner));
            self.forget_results(block, op);
        }
    }

    fn forget_results(&mut self, block: usize, op: &Op) {
        for key in Vec::from_iter(op.writes().filter_map(|name| self.key(block, name))) {
            self.now.remove(&key);
        }
    }
}
