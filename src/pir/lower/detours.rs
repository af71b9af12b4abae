//! The detours around oneDNN that an earlier migration wrote. Lowering leaves them out, since the target has its own.

use foldhash::HashMap;

use crate::{
    engine::Detour,
    pir::{
        document::{Document, Id, Type},
        marks,
    },
    program::DType,
};

/// The dtype that each widened result had before.
pub(super) struct Detours(HashMap<Id, DType>);

impl Detours {
    pub fn of(document: &Document) -> Self {
        let mut narrow = HashMap::default();
        document.main.walk(&mut |op| {
            if marks::detour(op) == Some(Detour::Out)
                && let Type::Tensor(result) = document.type_of(op.result(0))
            {
                narrow.insert(op.operand(0), result.dtype);
            }
        });
        Self(narrow)
    }

    pub fn dtype(&self, id: Id) -> Option<DType> {
        self.0.get(&id).copied()
    }
}
