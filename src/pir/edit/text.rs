//! Writes an edited program.

use serde_json::Value;

use super::Editor;
use crate::pir::{
    document::{Document, Id, Op, Type, YIELD},
    write::{self, Writer},
};

impl Editor<'_> {
    /// The new text, and the document that it holds. Each op keeps its place in the original.
    pub fn finish(self) -> Result<(Vec<u8>, Document), String> {
        let old_ops = &self.original.main.ops;
        let Some((first, last)) = old_ops.first().zip(old_ops.last()) else {
            return Ok((self.text.to_vec(), self.document));
        };
        let (type_of, old_text) = (|id| self.document.type_of(id), |op: &Op| self.old_text(op));
        let ops = Writer::new(&type_of, self.document.release()).keeping(&old_text).ops(&self.document.main)?;
        let text = [&self.text[..first.span.start], ops.as_bytes(), &self.text[last.span.end..]].concat();
        write::read_back(&text, &self.document.main).map(|document| (text, document))
    }

    /// The text of an op that was read, with its results as they are now.
    fn old_text(&self, op: &Op) -> Option<String> {
        let text = self.text.get(op.span.clone()).filter(|text| !text.is_empty() && !is_control(op))?;
        let is_same = |id: &Id| self.original.types.get(id) == self.document.types.get(id);
        if op.results.iter().all(is_same) {
            return str::from_utf8(text).ok().map(str::to_owned);
        }
        let mut written: Value = serde_json::from_slice(text).ok()?;
        for (result, id) in written.get_mut("O")?.as_array_mut()?.iter_mut().zip(&op.results) {
            result.as_object_mut()?.insert("%".to_owned(), (*id).into());
            resize(result.get_mut("TT")?, self.document.type_of(*id));
        }
        Some(written.to_string())
    }
}

/// These may have got other operands or blocks, and have nothing in their text that is not written anew.
fn is_control(op: &Op) -> bool {
    !op.blocks.is_empty() || &*op.kind == YIELD
}

fn resize(written: &mut Value, of_type: &Type) {
    match (written.get_mut("D").and_then(Value::as_array_mut).map(Vec::as_mut_slice), of_type) {
        (Some([_, dims, ..]), Type::Tensor(shaped)) => *dims = shaped.dims[..].into(),
        (Some(items), Type::List(types)) => items.iter_mut().zip(types).for_each(|(item, it)| resize(item, it)),
        _ => {}
    }
}
