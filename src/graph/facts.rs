//! What is true of each variable of a program, whenever an op reads it.

use std::{cell::OnceCell, rc::Rc};

use super::{
    analysis,
    wiring::{Argument, Wiring},
};
use crate::{
    ops::Fact,
    program::{Block, DType, Form, Program, Var, VarKind},
    target::Producer,
};

pub(crate) struct Facts {
    wiring: Rc<Wiring>,
    /// By the number of the variable.
    facts: Vec<Rc<Fact>>,
    /// By the number of the form.
    forms: OnceCell<Vec<Kinship>>,
}

/// What holds for all the ops of one form.
#[derive(Clone, Copy, Default)]
pub(crate) struct Kinship {
    /// They read and write only plain tensors.
    pub is_plain: bool,
    pub batches_agree: bool,
}

/// Whether it is a float32 tensor that is not known to be 0-D. Most are, and few rules concern them.
pub(super) fn is_plain(var: &Var, fact: &Fact) -> bool {
    var.kind() == VarKind::TENSOR && fact.dtype == Some(DType::FLOAT32) && fact.rank() != Some(0)
}

impl Facts {
    pub fn of(program: &Program, producer: Producer) -> Self {
        Self::along(Wiring::of(program).into(), program, producer)
    }

    pub(super) fn along(wiring: Rc<Wiring>, program: &Program, producer: Producer) -> Self {
        Self { facts: analysis::facts(program, &wiring, producer), wiring, forms: OnceCell::new() }
    }

    pub fn all(&self) -> impl Iterator<Item = &Fact> {
        self.facts.iter().map(Rc::as_ref)
    }

    /// The fact of the variable that `name` means in `block`, if it is declared.
    pub fn get(&self, block: usize, name: &[u8]) -> Option<&Fact> {
        self.wiring.variables.find(block, name).map(|found| &*self.facts[found.number])
    }

    pub(super) fn kinship(&self, program: &Program, form: Form) -> Kinship {
        let forms = self.forms.get_or_init(|| {
            let vars = program.blocks.iter().flat_map(Block::vars);
            let plain_vars: Vec<_> = vars.zip(self.all()).map(|(var, fact)| is_plain(var, fact)).collect();
            let is_plain = |argument: &Argument| argument.number().is_some_and(|number| plain_vars[number]);
            let mut forms = Vec::new();
            self.wiring.all_ops(program).for_each(|op| {
                let Some(number) = op.form.map(Form::number) else { return };
                forms.resize(forms.len().max(number + 1), Kinship { is_plain: true, batches_agree: true });
                forms[number].is_plain &= op.reads.iter().chain(op.writes).all(is_plain);
                forms[number].batches_agree &= self.batches_agree(op.reads);
            });
            forms
        });
        forms.get(form.number()).copied().unwrap_or_default()
    }

    fn batches_agree(&self, operands: &[Argument]) -> bool {
        let [x, y] = operands else { return true };
        let shape = |operand: &Argument| self.facts[operand.number()?].shape.as_deref();
        shape(x).zip(shape(y)).is_some_and(|(x, y)| {
            x.len() != y.len() || x.iter().zip(y).take(x.len().saturating_sub(2)).all(|(ours, theirs)| ours.is(*theirs))
        })
    }
}
