//! Removes the ops that no output depends on. Every weight stays declared.

use foldhash::{HashMap, HashSet};

use super::Editor;
use crate::pir::{
    document::{ABSENT, Block, Document, Id, Op, YIELD},
    signature::Signature,
};

/// Which values share their memory, through the ops that work in place.
pub(super) struct Storage {
    owners: HashMap<Id, Id>,
    overwritten: HashSet<Id>,
}

fn overwrites(op: &Op) -> impl Iterator<Item = (Id, Id)> {
    let pairs = Signature::forms(&op.kind).next_back().into_iter().flat_map(Signature::overwrites);
    pairs.map(|(result, operand)| (op.result(result), op.operand(operand))).filter(|(_, operand)| *operand != ABSENT)
}

impl Storage {
    pub fn of(document: &Document) -> Self {
        let mut storage = Self { owners: HashMap::default(), overwritten: HashSet::default() };
        document.main.walk(&mut |op| {
            for (result, operand) in overwrites(op) {
                let owner = storage.owner(operand);
                storage.overwritten.insert(owner);
                storage.owners.extend((result != ABSENT).then_some((result, owner)));
            }
        });
        storage
    }

    fn owner(&self, id: Id) -> Id {
        self.owners.get(&id).copied().unwrap_or(id)
    }

    pub fn is_overwritten(&self, id: Id) -> bool {
        self.overwritten.contains(&self.owner(id))
    }
}

/// Whether the op matters whatever becomes of its results.
pub(super) fn has_effect(op: &Op) -> bool {
    op.is_persistable || matches!(&*op.kind, "data" | "feed" | "fetch" | "assert" | "print")
}

/// Goes through the ops from the last to the first.
struct Sweep {
    storage: Storage,
    /// The owners of what the ops that are kept so far read.
    needed: HashSet<Id>,
}

impl Sweep {
    fn is_needed(&self, op: &Op) -> bool {
        let written = op.results.iter().copied().chain(overwrites(op).map(|(_, operand)| operand));
        has_effect(op)
            || written.filter(|id| *id != ABSENT).any(|id| self.needed.contains(&self.storage.owner(id)))
            || op.blocks.iter().flat_map(|block| &block.ops).any(|inner| self.is_needed(inner))
    }

    fn need_operands(&mut self, op: &Op) {
        self.needed.extend(op.operands.iter().map(|id| self.storage.owner(*id)));
    }

    fn block(&mut self, block: &mut Block) {
        block.ops.reverse();
        block.ops.retain_mut(|op| {
            if &*op.kind != YIELD && !self.is_needed(op) {
                return false;
            }
            for inner in &mut op.blocks {
                // The next round of a loop may read what this one overwrites.
                if &*op.kind == "while" {
                    let Self { storage, needed } = self;
                    inner.walk(&mut |op| needed.extend(overwrites(op).map(|(_, operand)| storage.owner(operand))));
                }
                self.block(inner);
            }
            self.need_operands(op);
            true
        });
        block.ops.reverse();
    }
}

impl Editor<'_> {
    pub(super) fn remove_dead(&mut self) {
        let mut sweep = Sweep { storage: Storage::of(&self.document), needed: HashSet::default() };
        let mut swept = self.document.main.clone();
        sweep.block(&mut swept);
        // The next run sees what an op writes to a weight that is read.
        let weights = self.document.main.ops.iter().filter(|op| op.is_persistable).map(|op| op.result(0));
        let state = HashSet::from_iter(weights.filter(|id| sweep.storage.is_overwritten(*id)));
        if !state.is_disjoint(&sweep.needed) {
            (sweep.needed, swept) = (state, self.document.main.clone());
            sweep.block(&mut swept);
        }
        self.document.used.clear();
        swept.walk(&mut |op| self.document.used.extend(&op.operands));
        self.document.main = swept;
    }
}
