//! What is true of each variable of a program, whenever an op reads it.
//!
//! The ops are followed in their order. A write in the block that declares the variable replaces what was known, and
//! one from an inner block, which may not run, is joined with it. A loop is followed until a round changes nothing
//! outside it. Weights outlive a run, so the main block is a loop to them.

use std::cell::Cell;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::declared;
use crate::{
    ops::{self, Dim, Fact},
    program::{Found, Op, Program, Value, Var, VarKind, Variables},
    target::Producer,
};

/// How often one block may be followed. Nested loops multiply their rounds, and past this nothing is known.
const MAX_VISITS: u16 = 256;

pub(crate) struct Facts {
    variables: Variables,
    facts: Vec<Fact>,
}

impl Facts {
    pub fn of(program: &Program, producer: Producer) -> Self {
        let variables = program.variables();
        let mut analysis = Analysis {
            program,
            producer,
            variables: &variables,
            facts: vec![Fact::default(); variables.len()],
            states: vec![State::default(); variables.len()],
            earlier: HashMap::default(),
            loops: Vec::new(),
            visits: vec![0; program.blocks.len()],
            depths: vec![0; program.blocks.len()],
            symbols: 0,
        };
        let facts = match analysis.repeat(0, 1) {
            Some(()) => analysis.finish(),
            None => vec![Fact::default(); variables.len()],
        };
        Self { variables, facts }
    }

    pub fn all(&self) -> &[Fact] {
        &self.facts
    }

    /// The fact of the variable that `name` means in `block`, if it is declared.
    pub fn get(&self, block: usize, name: &[u8]) -> Option<&Fact> {
        self.variables.find(block, name).map(|found| &self.facts[found.number])
    }
}

#[derive(Clone, Default)]
struct State {
    /// Whether the variable has a value at this point of the run.
    is_set: Cell<bool>,
    is_read: Cell<bool>,
    /// The address of the op that wrote it last, or 0.
    writer: usize,
    sizes: Sizes,
}

/// An exporter declares a variable by its last writer. So when one that got its sizes from its declaration is
/// overwritten, a run with symbols in their place shows whether the later writers keep whatever sizes it has.
#[derive(Clone, Copy, Default, PartialEq)]
enum Sizes {
    #[default]
    Inferred,
    Declared,
    Overwritten,
    OnTrial,
    Kept,
    Changed,
}

struct Loop {
    /// That of its body.
    depth: usize,
    /// The symbols from this one on stand for other sizes in each round.
    first_symbol: u32,
    is_settled: bool,
}

struct Analysis<'a> {
    program: &'a Program,
    producer: Producer,
    variables: &'a Variables,
    /// What holds at this point of the run.
    facts: Vec<Fact>,
    states: Vec<State>,
    /// What held for a variable before another op overwrote it.
    earlier: HashMap<usize, Fact>,
    /// Outermost first.
    loops: Vec<Loop>,
    visits: Vec<u16>,
    /// The main block has 1, which leaves 0 for the weights.
    depths: Vec<usize>,
    symbols: u32,
}

impl<'a> Analysis<'a> {
    fn repeat(&mut self, body: usize, depth: usize) -> Option<()> {
        let first_symbol = self.symbols;
        loop {
            self.loops.push(Loop { depth, first_symbol, is_settled: true });
            self.block(body, depth)?;
            if self.loops.pop()?.is_settled {
                return Some(());
            }
        }
    }

    fn block(&mut self, block: usize, depth: usize) -> Option<()> {
        self.visits[block] = Some(self.visits[block] + 1).filter(|visits| *visits <= MAX_VISITS)?;
        self.depths[block] = depth;
        if block == 0 {
            self.earlier.clear();
            self.states.iter_mut().for_each(|state| state.writer = 0);
        }
        for (number, var) in self.variables.of_block(block) {
            if !var.is_persistable() {
                self.states[number].is_set.set(false);
            } else if !self.states[number].is_set.replace(true) {
                self.facts[number] = declared::of_weight(var, self.producer);
            }
        }
        for op in &self.program.blocks[block].ops {
            if self.infer(block, op) {
                continue;
            }
            if let Some(Value::Block(inner)) = op.value("sub_block") {
                let inner = usize::try_from(inner).ok()?;
                self.program.blocks.get(inner).filter(|inner| inner.parent() == Some(block))?;
                match op.kind() {
                    "conditional_block" | "conditional_block_infer" => self.block(inner, depth + 1)?,
                    _ => self.repeat(inner, depth + 1)?,
                }
            }
            if !ops::runs_a_block(op.kind()) {
                self.trust_declarations(block, op);
            }
        }
        Some(())
    }

    /// `None` for a variable that has no value yet.
    fn read(&self, block: usize, name: &[u8]) -> Option<(&'a Var, &Fact)> {
        let found = self.variables.find(block, name)?;
        let state = &self.states[found.number];
        state.is_read.set(true);
        state.is_set.get().then(|| (found.var, &self.facts[found.number]))
    }

    /// Says whether the op has inference.
    fn infer(&mut self, block: usize, op: &'a Op) -> bool {
        let (array, is_unset) = (Cell::new(false), Cell::new(false));
        let operand = |name: &[u8]| match self.read(block, name) {
            Some((var, fact)) => {
                array.set(array.get() || var.kind() == VarKind::TENSOR_ARRAY);
                fact.clone()
            }
            None => {
                is_unset.set(true);
                Fact::default()
            }
        };
        let mut results = SmallVec::<[_; 2]>::new();
        if !ops::infer_each(op, self.producer, &operand, &mut |name, fact| results.push((name, fact))) {
            return false;
        }
        let passes_items = || {
            matches!(
                op.kind(),
                "assign" | "select_input" | "read_from_array" | "lod_array_length" | "tensor_array_to_tensor"
            )
        };
        for (name, fact) in results.drain(..) {
            let Some(found) = self.variables.find(block, name) else { continue };
            // An array that has no items yet gives none to its copy.
            if is_unset.get() && found.var.kind() == VarKind::TENSOR_ARRAY && op.kind() == "assign" {
                continue;
            }
            let fact = match fact {
                Some(fact) if array.get() && !passes_items() => {
                    Fact::unranked(fact.dtype.filter(|it| found.var.dtype() == Some(*it)))
                }
                Some(fact) => fact,
                None if found.var.is_persistable() => continue,
                None => Fact::unranked(found.var.dtype()),
            };
            self.write(block, op, found, fact);
        }
        true
    }

    fn trust_declarations(&mut self, block: usize, op: &'a Op) {
        let trust = declared::Trust::of(op, op.reads().map(|name| self.read(block, name)));
        for name in op.writes() {
            if let Some(found) = self.variables.find(block, name) {
                let sizes = self.states[found.number].sizes;
                let is_doubted = matches!(sizes, Sizes::Overwritten | Sizes::Changed);
                self.write(block, op, found, trust.result(found.var, is_doubted));
                let now = &mut self.states[found.number].sizes;
                *now = match sizes {
                    Sizes::Inferred => Sizes::Declared,
                    Sizes::Overwritten => Sizes::OnTrial,
                    Sizes::OnTrial if *now == sizes => Sizes::Kept,
                    _ => *now,
                };
                self.loops[0].is_settled &= *now != Sizes::OnTrial;
            }
        }
    }

    fn write(&mut self, block: usize, op: &Op, found: Found, mut fact: Fact) {
        let (number, writer) = (found.number, std::ptr::from_ref(op).addr());
        let depth = if found.var.is_persistable() { 0 } else { self.depths[found.block] };
        let is_array = found.var.kind() == VarKind::TENSOR_ARRAY;
        let outlived = self.loops.iter().position(|it| it.depth > depth);
        match outlived {
            Some(outermost) => fact.forget_symbols(self.loops[outermost].first_symbol),
            None if is_array => {}
            None => self.name_sizes(&mut fact),
        }
        let (state, known) = (&mut self.states[number], &mut self.facts[number]);
        let was_set = state.is_set.replace(true);
        match state.sizes {
            _ if !was_set || found.var.is_persistable() => {}
            Sizes::Declared => (state.sizes, self.loops[0].is_settled) = (Sizes::Overwritten, false),
            Sizes::OnTrial if !fact.has_shape_of(known) => state.sizes = Sizes::Changed,
            _ => {}
        }
        let last_writer = std::mem::replace(&mut state.writer, writer);
        // An exporter starts a loop's variable off with a constant of any type, if the loop writes it before any read.
        let is_placeholder = outlived.is_some()
            && !state.is_read.get()
            && known.elements().is_some()
            && (known.dtype, known.rank()) != (fact.dtype, fact.rank());
        if is_placeholder {
            self.earlier.remove(&number);
        } else if was_set && (is_array || outlived.is_some() || found.block != block) {
            fact = if outlived.is_some() { known.widen(&fact) } else { known.join(&fact) };
        } else if last_writer != 0 && last_writer != writer {
            self.earlier.entry(number).and_modify(|it| *it = it.join(known)).or_insert_with(|| known.clone());
        }
        if let Some(outermost) = outlived.filter(|_| state.is_read.get() && (!was_set || fact != *known)) {
            self.loops[outermost..].iter_mut().for_each(|it| it.is_settled = false);
        }
        *known = fact;
    }

    /// Gives each unknown size a symbol, so that what is computed from the tensor is known to share it.
    fn name_sizes(&mut self, fact: &mut Fact) {
        for size in fact.shape.iter_mut().flatten().filter(|size| **size == Dim::Unknown) {
            if let Some(next) = self.symbols.checked_add(1) {
                *size = Dim::Symbol(std::mem::replace(&mut self.symbols, next));
            }
        }
    }

    fn finish(mut self) -> Vec<Fact> {
        for (number, earlier) in self.earlier {
            self.facts[number] = self.facts[number].join(&earlier);
        }
        // No op can read what none writes, so its declaration does no harm.
        for (number, var) in (0..self.program.blocks.len()).flat_map(|block| self.variables.of_block(block)) {
            if self.states[number].writer == 0 && !self.states[number].is_set.get() {
                self.facts[number] = declared::of_weight(var, self.producer);
            }
        }
        self.facts
    }
}
