//! Edits a JSON program as JSON, whatever ops it has. The text of an op that does not change is copied.

mod dead;
mod ends;
mod fold;
mod sharing;
mod text;

use std::sync::Arc;

pub(crate) use self::ends::Role;
use super::{
    document::{Document, Id, Type},
    names::Names,
};

pub(crate) struct Editor<'a> {
    original: &'a Document,
    text: &'a [u8],
    /// Those of the original, so that they hold through all edits.
    names: Names,
    /// An op that has no span is new.
    pub document: Document,
    last_id: Id,
}

impl<'a> Editor<'a> {
    /// `text` is what `original` was read from.
    pub fn new(original: &'a Document, text: &'a [u8]) -> Self {
        Self { original, text, names: Names::of(original), document: original.clone(), last_id: original.last_id() }
    }

    fn value_like(&mut self, model: Id) -> Id {
        self.last_id += 1;
        self.document.types.insert(self.last_id, Arc::new(self.document.type_of(model).clone()));
        self.last_id
    }

    fn retype(&mut self, id: Id, of_type: Type) {
        if *self.document.type_of(id) != of_type {
            self.document.types.insert(id, Arc::new(of_type));
        }
    }
}
