//! Works out the facts of a program.
//!
//! The ops are followed in their order. A write in the block that declares the variable replaces what was known, and
//! one from an inner block, which may not run, is joined with it. A loop is followed until a round changes nothing
//! outside it. Weights outlive a run, so the main block is a loop to them.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{
    declared,
    memo::{Inference, MAX_OPERANDS, Memo},
    wiring::{Argument, Wired, Wiring},
};
use crate::{
    ops::{self, Dim, Fact},
    program::{Found, Op, Program, Value, Var, VarKind},
    target::Producer,
};

/// How often one block may be followed. Nested loops multiply their rounds, and past this nothing is known.
const MAX_VISITS: u16 = 256;

/// The fact of each variable, by its number.
pub(super) fn facts(program: &Program, wiring: &Wiring, producer: Producer) -> Vec<Rc<Fact>> {
    let (count, unknown) = (wiring.variables.len(), Rc::<Fact>::default());
    let state = |var: &Var| State {
        is_array: var.kind() == VarKind::TENSOR_ARRAY,
        is_weight: var.is_persistable(),
        ..State::default()
    };
    let mut states = Vec::with_capacity(count);
    program.blocks.iter().for_each(|block| states.extend(block.vars().iter().map(state)));
    let mut analysis = Analysis {
        program,
        producer,
        wiring,
        memo: Memo::default(),
        facts: vec![unknown.clone(); count],
        unknown,
        states,
        earlier: HashMap::default(),
        loops: Vec::new(),
        visits: vec![0; program.blocks.len()],
        depths: vec![0; program.blocks.len()],
        symbols: 0,
    };
    match analysis.repeat(0, 1) {
        Some(()) => analysis.finish(),
        None => vec![analysis.unknown; count],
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
    /// These two spare each op a look at the declarations.
    is_array: bool,
    is_weight: bool,
}

/// What inference has met among the operands of one op.
#[derive(Default)]
struct Met {
    array: Cell<bool>,
    unset: Cell<bool>,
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
    wiring: &'a Wiring,
    memo: Memo,
    unknown: Rc<Fact>,
    /// What holds at this point of the run.
    facts: Vec<Rc<Fact>>,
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
        for (number, var) in self.wiring.variables.of_block(block) {
            if !self.states[number].is_weight {
                self.states[number].is_set.set(false);
            } else if !self.states[number].is_set.replace(true) {
                self.facts[number] = self.memo.share(declared::of_weight(var, self.producer));
            }
        }
        for wired @ Wired { op, .. } in self.wiring.ops(self.program, block) {
            if self.infer(block, wired) {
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
                self.trust_declarations(block, wired);
            }
        }
        Some(())
    }

    /// `None` for a variable that has no value yet.
    fn read(&self, argument: Argument) -> Option<&Fact> {
        let number = argument.number()?;
        let state = &self.states[number];
        state.is_read.set(true);
        state.is_set.get().then(|| &*self.facts[number])
    }

    /// `read` on behalf of inference.
    fn operand(&self, argument: Argument, met: &Met) -> &Fact {
        let fact = self.read(argument);
        match argument.number().filter(|_| fact.is_some()) {
            Some(number) => met.array.set(met.array.get() || self.states[number].is_array),
            None => met.unset.set(true),
        }
        fact.unwrap_or(&self.unknown)
    }

    /// What `operand` would give for each, without counting as a read.
    fn peek(&self, arguments: &[Argument]) -> impl Iterator<Item = &Rc<Fact>> + Clone {
        arguments.iter().map(|argument| {
            let number = argument.number().filter(|number| self.states[*number].is_set.get());
            number.map_or(&self.unknown, |number| &self.facts[number])
        })
    }

    fn inference(&mut self, block: usize, wired: Wired, met: &Met) -> Rc<Inference> {
        let form = wired.form.filter(|_| wired.reads.len() <= MAX_OPERANDS);
        if let Some(known) = form.and_then(|form| self.memo.recall(form, self.peek(wired.reads))) {
            known.asked.iter().for_each(|position| _ = self.operand(wired.reads[usize::from(*position)], met));
            return known;
        }
        let names: SmallVec<[_; MAX_OPERANDS]> = wired.op.reads().take(wired.reads.len().min(MAX_OPERANDS)).collect();
        let (asked, form) = (RefCell::new(SmallVec::new()), Cell::new(form));
        let operand = |name: &[u8]| match names.iter().position(|read| std::ptr::eq(*read, name)) {
            Some(position) => {
                asked.borrow_mut().push(position as u8);
                self.operand(wired.reads[position], met).clone()
            }
            // An attribute names it, so the form and the operands do not decide the results.
            None => {
                form.set(None);
                self.operand(Argument::of(self.wiring.variables.find(block, name).map(|it| it.number)), met).clone()
            }
        };
        let mut results = SmallVec::<[_; 2]>::new();
        let is_inferred = ops::infer_each(wired.op, self.producer, &operand, &mut |_, fact| results.push(fact));
        let shared = results.drain(..).map(|fact| fact.map(|fact| self.memo.share(fact)));
        let inference =
            Rc::new(Inference { asked: asked.into_inner(), results: is_inferred.then(|| shared.collect()) });
        if let Some(form) = form.get() {
            self.memo.remember(form, self.peek(wired.reads).cloned().collect(), inference.clone());
        }
        inference
    }

    /// Says whether the op has inference.
    fn infer(&mut self, block: usize, wired: Wired) -> bool {
        let (op, met) = (wired.op, Met::default());
        let inference = self.inference(block, wired, &met);
        let Some(results) = &inference.results else { return false };
        let passes_items = || {
            matches!(
                op.kind(),
                "assign" | "select_input" | "read_from_array" | "lod_array_length" | "tensor_array_to_tensor"
            )
        };
        for (argument, fact) in wired.writes.iter().zip(results) {
            let Some(found) = self.wiring.var(block, *argument) else { continue };
            let State { is_array, is_weight, .. } = self.states[found.number];
            // An array that has no items yet gives none to its copy.
            if met.unset.get() && is_array && op.kind() == "assign" {
                continue;
            }
            let fact = match fact {
                Some(fact) if met.array.get() && !passes_items() => {
                    self.memo.share(Fact::unranked(fact.dtype.filter(|it| found.var.dtype() == Some(*it))))
                }
                Some(fact) => fact.clone(),
                None if is_weight => continue,
                None => self.memo.share(Fact::unranked(found.var.dtype())),
            };
            self.write(block, op, found, fact);
        }
        true
    }

    fn trust_declarations(&mut self, block: usize, Wired { op, reads, writes, .. }: Wired) {
        let operands = reads.iter().map(|it| Some((self.wiring.var(block, *it)?.var, self.read(*it)?)));
        let trust = declared::Trust::of(op, operands);
        for argument in writes {
            if let Some(found) = self.wiring.var(block, *argument) {
                let sizes = self.states[found.number].sizes;
                let is_doubted = matches!(sizes, Sizes::Overwritten | Sizes::Changed);
                let fact = self.memo.share(trust.result(found.var, is_doubted));
                self.write(block, op, found, fact);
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

    fn write(&mut self, block: usize, op: &Op, found: Found, mut fact: Rc<Fact>) {
        let (number, writer) = (found.number, std::ptr::from_ref(op).addr());
        let State { is_array, is_weight, .. } = self.states[number];
        let depth = if is_weight { 0 } else { self.depths[found.block] };
        let outlived = self.loops.iter().position(|it| it.depth > depth);
        match outlived {
            Some(outermost) => Rc::make_mut(&mut fact).forget_symbols(self.loops[outermost].first_symbol),
            None if is_array || !fact.shape.as_ref().is_some_and(|shape| shape.contains(&Dim::Unknown)) => {}
            None => self.name_sizes(Rc::make_mut(&mut fact)),
        }
        let (state, known) = (&mut self.states[number], &mut self.facts[number]);
        let was_set = state.is_set.replace(true);
        match state.sizes {
            _ if !was_set || is_weight => {}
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
            fact = self.memo.share(if outlived.is_some() { known.widen(&fact) } else { known.join(&fact) });
        } else if last_writer != 0 && last_writer != writer {
            self.earlier.entry(number).and_modify(|it| *it = it.join(known)).or_insert_with(|| Fact::clone(known));
        }
        if let Some(outermost) = outlived.filter(|_| state.is_read.get() && (!was_set || *fact != **known)) {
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

    fn finish(mut self) -> Vec<Rc<Fact>> {
        for (number, earlier) in self.earlier {
            self.facts[number] = self.memo.share(self.facts[number].join(&earlier));
        }
        // No op can read what none writes, so its declaration does no harm.
        for (number, var) in (0..self.program.blocks.len()).flat_map(|block| self.wiring.variables.of_block(block)) {
            if self.states[number].writer == 0 && !self.states[number].is_set.get() {
                self.facts[number] = self.memo.share(declared::of_weight(var, self.producer));
            }
        }
        self.facts
    }
}
