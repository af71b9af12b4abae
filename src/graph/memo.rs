//! A network repeats a few ops on tensors of a few kinds. Equal facts are shared, so that their addresses stand for
//! them, and an op of a known form on known facts is not inferred again.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    rc::Rc,
};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use smallvec::SmallVec;

use crate::{ops::Fact, program::Form};

/// An op that reads more variables is inferred each time.
pub(super) const MAX_OPERANDS: usize = 16;
/// A table that has so many entries starts anew. A loop makes new facts in each round, which would pile up.
const MAX_ENTRIES: usize = 1 << 13;

/// What inference made of one op.
pub(super) struct Inference {
    /// The positions among `Op::reads` of the variables that it looked at.
    pub asked: SmallVec<[u8; MAX_OPERANDS]>,
    /// For each of `Op::writes`. `None` for an op that has no inference.
    pub results: Option<SmallVec<[Option<Rc<Fact>>; 2]>>,
}

struct Entry {
    hash: u64,
    form: Form,
    /// Held so that no other fact gets their addresses.
    operands: SmallVec<[Rc<Fact>; 3]>,
    inference: Rc<Inference>,
}

#[derive(Default)]
pub(super) struct Memo {
    hasher: RandomState,
    facts: HashTable<(u64, Rc<Fact>)>,
    inferences: HashTable<Entry>,
}

impl Memo {
    pub fn share(&mut self, fact: Fact) -> Rc<Fact> {
        if self.facts.len() >= MAX_ENTRIES {
            self.facts.clear();
        }
        let hash = self.hasher.hash_one(&fact);
        let entry = self.facts.entry(hash, |(_, known)| **known == fact, |(hash, _)| *hash);
        entry.or_insert_with(|| (hash, Rc::new(fact))).get().1.clone()
    }

    #[inline]
    fn hash<'f>(&self, form: Form, operands: impl Iterator<Item = &'f Rc<Fact>>) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        form.hash(&mut hasher);
        operands.for_each(|fact| Rc::as_ptr(fact).hash(&mut hasher));
        hasher.finish()
    }

    #[inline]
    pub fn recall<'f>(
        &self,
        form: Form,
        operands: impl Iterator<Item = &'f Rc<Fact>> + Clone,
    ) -> Option<Rc<Inference>> {
        let is_same = |it: &Entry| it.form == form && operands.clone().zip(&it.operands).all(|(a, b)| Rc::ptr_eq(a, b));
        self.inferences.find(self.hash(form, operands.clone()), is_same).map(|it| it.inference.clone())
    }

    pub fn remember(&mut self, form: Form, operands: SmallVec<[Rc<Fact>; 3]>, inference: Rc<Inference>) {
        if self.inferences.len() >= MAX_ENTRIES {
            self.inferences.clear();
        }
        let hash = self.hash(form, operands.iter());
        self.inferences.insert_unique(hash, Entry { hash, form, operands, inference }, |it| it.hash);
    }
}
