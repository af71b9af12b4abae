//! A program and what has been added to it so far. The program itself stays as it was read, so that what is known of
//! it holds to the end, and anything added can be taken back.

use std::{cell::OnceCell, rc::Rc};

use foldhash::HashMap;

use super::{
    facts::{self, Facts, Kinship},
    names::FreshNames,
    plain,
    uses::{Use, Uses},
    wiring::Wiring,
};
use crate::{
    ops::Fact,
    program::{Name, Op, Program, Var, VarKind},
    target::Producer,
};

pub(crate) struct Graph<'a> {
    pub program: &'a Program,
    producer: Producer,
    /// Whether a variable of the program has been declared anew as anything but a plain tensor.
    pub is_redeclared: bool,
    wiring: OnceCell<Rc<Wiring>>,
    /// What the declarations alone tell, which spares a network of floats or of fixed sizes the inference.
    is_all_plain: OnceCell<bool>,
    is_all_fixed: OnceCell<bool>,
    has_added_others: bool,
    facts: OnceCell<Facts>,
    uses: OnceCell<Uses<'a>>,
    has_scalars: OnceCell<bool>,
    has_open_ranks: OnceCell<bool>,
    names: OnceCell<FreshNames>,
    declarations: Vec<Declaration>,
    /// The latest declaration of each name, and the one that it hides.
    latest: HashMap<Name, usize>,
    hidden: Vec<Option<usize>>,
    added: Vec<Op>,
    /// Positions in `added`, some of which may since have been taken back.
    writers: HashMap<Name, usize>,
}

/// A new variable, or a correction of one that the program has.
pub(crate) struct Declaration {
    pub block: usize,
    pub var: Var,
    pub fact: Fact,
    pub is_new: bool,
    /// Whether a rank of 0 holds even on a target that carries the other 0-D tensors as `[1]`.
    pub is_exact: bool,
}

/// A state of a graph to go back to.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Mark {
    declarations: usize,
    pub ops: usize,
}

impl<'a> Graph<'a> {
    pub fn new(program: &'a Program, producer: Producer) -> Self {
        let (facts, uses, has_scalars, names, declarations, latest, hidden, added, writers) = Default::default();
        Self {
            program,
            producer,
            is_redeclared: false,
            wiring: OnceCell::new(),
            is_all_plain: OnceCell::new(),
            is_all_fixed: OnceCell::new(),
            has_added_others: false,
            facts,
            uses,
            has_scalars,
            has_open_ranks: OnceCell::new(),
            names,
            declarations,
            latest,
            hidden,
            added,
            writers,
        }
    }

    /// What was declared for `name` since the program was read, as `block` sees it.
    pub fn declaration(&self, block: usize, name: &[u8]) -> Option<&Declaration> {
        let found = &self.declarations[*self.latest.get(name)?];
        // A block may have a variable of its own by the same name.
        let is_meant = found.is_new || self.program.resolve(block, name).is_some_and(|(home, _)| home == found.block);
        is_meant.then_some(found)
    }

    pub fn var(&self, block: usize, name: &[u8]) -> Option<&Var> {
        self.declaration(block, name).map(|it| &it.var).or_else(|| self.program.var(block, name))
    }

    pub fn fact(&self, block: usize, name: &[u8]) -> Option<&Fact> {
        self.declaration(block, name).map(|it| &it.fact).or_else(|| self.facts().get(block, name))
    }

    fn wiring(&self) -> Rc<Wiring> {
        self.wiring.get_or_init(|| Wiring::of(self.program).into()).clone()
    }

    fn facts(&self) -> &Facts {
        self.facts.get_or_init(|| Facts::along(self.wiring(), self.program, self.producer))
    }

    pub fn is_all_plain(&self) -> bool {
        !self.has_added_others && *self.is_all_plain.get_or_init(|| plain::is_plain(self.program, self.producer))
    }

    /// Whether all ops of the form of `op` read and write only float32 tensors that are not 0-D.
    pub fn is_plain(&self, op: &Op) -> bool {
        !self.is_redeclared && op.form().is_some() && (self.is_all_plain() || self.kinship(op).is_plain)
    }

    pub fn may_stretch_a_batch(&self, op: &Op) -> bool {
        let is_all_fixed = || self.program.blocks.iter().flat_map(|block| block.vars()).all(Var::is_fixed);
        !*self.is_all_fixed.get_or_init(is_all_fixed) && !self.kinship(op).batches_agree
    }

    fn kinship(&self, op: &Op) -> Kinship {
        op.form().map(|form| self.facts().kinship(self.program, form)).unwrap_or_default()
    }

    pub fn has_scalars(&self) -> bool {
        *self.has_scalars.get_or_init(|| !self.is_all_plain() && self.facts().all().any(|fact| fact.rank() == Some(0)))
    }

    /// Whether some tensor that is read has a rank that only a run tells.
    pub fn has_open_ranks(&self) -> bool {
        let is_open = |(var, fact): (&Var, &Fact)| {
            var.kind() == VarKind::TENSOR && fact.rank().is_none() && self.usage(var.name().as_bytes()).is_read
        };
        let vars = || self.program.blocks.iter().flat_map(|block| block.vars());
        !self.is_all_plain() && *self.has_open_ranks.get_or_init(|| vars().zip(self.facts().all()).any(is_open))
    }

    /// A new variable is there to be written once and read.
    pub fn usage(&self, name: &[u8]) -> Use<'a> {
        let mut usage = self.uses.get_or_init(|| Uses::of(self.program, self.wiring())).get(name);
        if self.latest.get(name).is_some_and(|at| self.declarations[*at].is_new) {
            (usage.writes, usage.is_read) = (1, true);
        }
        usage
    }

    /// The op that writes `name` now, when only one does.
    pub fn writer(&self, name: &[u8]) -> Option<&Op> {
        let usage = Some(self.usage(name)).filter(|usage| usage.writes == 1)?;
        let added = self.writers.get(name).and_then(|at| self.added.get(*at));
        added.filter(|op| op.writes().any(|written| written == name)).or(usage.writer())
    }

    /// A name that the program does not have, for the next declaration.
    pub fn fresh_name(&self) -> Name {
        self.names.get_or_init(|| FreshNames::of(self.program)).at(self.declarations.len()).into()
    }

    pub fn declare(&mut self, declaration: Declaration) {
        let is_other = !facts::is_plain(&declaration.var, &declaration.fact);
        self.has_added_others |= is_other;
        self.is_redeclared |= is_other && !declaration.is_new;
        if declaration.fact.rank() == Some(0) {
            self.has_scalars = true.into();
        }
        if declaration.fact.rank().is_none() {
            self.has_open_ranks = true.into();
        }
        self.hidden.push(self.latest.insert(declaration.var.name().clone(), self.declarations.len()));
        self.declarations.push(declaration);
    }

    pub fn add(&mut self, op: Op) {
        self.writers.extend(op.writes().map(|name| (name.into(), self.added.len())));
        self.added.push(op);
    }

    pub fn mark(&self) -> Mark {
        Mark { declarations: self.declarations.len(), ops: self.added.len() }
    }

    pub fn roll_back(&mut self, mark: Mark) {
        self.added.truncate(mark.ops);
        let dropped = self.declarations.drain(mark.declarations..).zip(self.hidden.drain(mark.declarations..));
        for (declaration, hidden) in dropped.rev() {
            match hidden {
                Some(earlier) => self.latest.insert(declaration.var.name().clone(), earlier),
                None => self.latest.remove(declaration.var.name()),
            };
        }
    }

    /// The ops that were added, and the declarations in the order in which they were made.
    pub fn into_additions(self) -> (Vec<Op>, Vec<Declaration>) {
        (self.added, self.declarations)
    }
}
