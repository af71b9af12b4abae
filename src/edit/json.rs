//! The edits on a JSON program. What its values are is learnt from its lowered form.

use foldhash::HashMap;

use super::{
    desc::carry_sizes,
    steps::{Editable, Edited, Named, Shapes},
};
use crate::{
    graph::Facts,
    ops::Fact,
    pir::{self, Document, Editor, Item, Role},
    program::Program,
    target::Producer,
};

pub(super) struct Json<'a> {
    pub editor: Editor<'a>,
    pub producer: Producer,
}

/// What is known of each tensor of a JSON program.
pub(crate) fn facts_of_values(document: &Document, producer: Producer) -> HashMap<Item, Fact> {
    let traced = pir::traced(document).ok();
    traced.map(|program| by_value(&program, &Facts::of(&program, producer))).unwrap_or_default()
}

fn by_value(traced: &Program, facts: &Facts) -> HashMap<Item, Fact> {
    let names = traced.blocks.iter().enumerate().flat_map(|(at, it)| it.vars().iter().map(move |var| (at, var.name())));
    let fact = |(block, name)| Some((Item::traced_by(name)?, facts.get(block, name.as_bytes())?.clone()));
    names.filter_map(fact).collect()
}

impl Editable for Json<'_> {
    fn inputs(&self) -> Vec<(String, Vec<i64>)> {
        let inputs = self.editor.document.inputs().into_iter();
        inputs.map(|(name, tensor)| (name.to_owned(), tensor.map(|it| it.dims.clone()).unwrap_or_default())).collect()
    }

    fn outputs(&self) -> Vec<String> {
        self.editor.document.outputs().into_iter().map(|(name, _)| name.to_owned()).collect()
    }

    fn op_count(&self) -> usize {
        self.editor.document.op_counts().values().sum()
    }

    fn named(&self, names: &[String]) -> Vec<Named> {
        let named = |role| match role {
            None => Named::Nothing,
            Some(Role::Weight) => Named::Weight,
            Some(Role::NoTensor) => Named::NoTensor,
            Some(Role::Inner) => Named::Inner,
            Some(Role::Tensor) => Named::Tensor { is_overwritten: false },
        };
        self.editor.roles(names).into_iter().map(named).collect()
    }

    fn stop_at(&mut self, tensors: &[String]) {
        self.editor.stop_at(tensors);
    }

    fn start_at(&mut self, tensors: &[String]) {
        let facts = facts_of_values(&self.editor.document, self.producer);
        self.editor.start_at(tensors, &facts);
    }

    fn drop_unread_inputs(&mut self) {
        self.editor.drop_unread_inputs();
    }

    fn fix(&mut self, shapes: &Shapes) -> Edited {
        let mut traced = pir::traced(&self.editor.document)?;
        let facts = carry_sizes(&mut traced, shapes, self.producer).map_err(|mut misfit| {
            misfit.place.iter_mut().for_each(|place| place.writes = None);
            misfit.to_string()
        })?;
        self.editor.fold(&by_value(&traced, &facts));
        Ok(())
    }

    fn rename(&mut self, renames: &[(String, String)]) {
        self.editor.rename(renames);
    }
}
