//! The variables that blocks declare.

use std::{hash::BuildHasher, sync::Arc};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Block, Var};

#[derive(Clone, Default)]
pub(super) struct Scope {
    vars: Vec<Var>,
    /// Positions in `vars`, found by name. Without the names it is a tenth of the size, and stays in the cache.
    positions: HashTable<u32>,
    hasher: RandomState,
}

impl Scope {
    /// All of `vars` are kept. Of two with one name, Paddle means the later.
    pub fn of(vars: Vec<Var>) -> Self {
        let mut scope = Self { positions: HashTable::with_capacity(vars.len()), vars, ..Self::default() };
        (0..scope.vars.len()).for_each(|position| scope.index(position));
        scope
    }

    fn index(&mut self, position: usize) {
        let name_at = |position: &u32| self.vars[*position as usize].name().as_bytes();
        let (position, hash) = (position as u32, |position: &u32| self.hasher.hash_one(name_at(position)));
        self.positions.entry(hash(&position), |other| name_at(other) == name_at(&position), hash).insert(position);
    }

    fn position(&self, name: &[u8]) -> Option<usize> {
        let is_named = |position: &u32| self.vars[*position as usize].name().as_bytes() == name;
        self.positions.find(self.hasher.hash_one(name), is_named).map(|position| *position as usize)
    }

    pub fn vars(&self) -> &[Var] {
        &self.vars
    }

    pub fn get(&self, name: &[u8]) -> Option<&Var> {
        self.position(name).map(|position| &self.vars[position])
    }

    pub fn reserve(&mut self, count: usize) {
        self.vars.reserve(count);
        self.positions.reserve(count, |position| self.hasher.hash_one(self.vars[*position as usize].name().as_bytes()));
    }

    pub fn declare(&mut self, var: Var) {
        let name_at = |position: &u32| self.vars[*position as usize].name().as_bytes();
        let (name, rehash) = (var.name().as_bytes(), |position: &u32| self.hasher.hash_one(name_at(position)));
        let entry = self.positions.entry(self.hasher.hash_one(name), |other| name_at(other) == name, rehash);
        let position = *entry.or_insert(self.vars.len() as u32).get() as usize;
        match self.vars.get_mut(position) {
            Some(earlier) => *earlier = var,
            None => self.vars.push(var),
        }
    }
}

/// Numbers the variables of all blocks, for tables beside the program. It shares their declarations.
pub(crate) struct Variables {
    /// Each block's scope, its parent, and the number of its first variable.
    blocks: Vec<(Arc<Scope>, Option<usize>, usize)>,
    count: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Found<'a> {
    pub number: usize,
    /// The block that declares it.
    pub block: usize,
    pub var: &'a Var,
}

impl Variables {
    pub(super) fn of(blocks: &[Block]) -> Self {
        let mut count = 0;
        let numbered = |block: &Block| {
            count += block.vars().len();
            (block.scope.clone(), block.parent, count - block.vars().len())
        };
        Self { blocks: blocks.iter().map(numbered).collect(), count }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn of_block(&self, block: usize) -> impl Iterator<Item = (usize, &Var)> {
        let (scope, _, first) = &self.blocks[block];
        (*first..).zip(scope.vars())
    }

    /// The variable that `name` means in `block`.
    pub fn find(&self, mut block: usize, name: &[u8]) -> Option<Found<'_>> {
        loop {
            let (scope, parent, first) = self.blocks.get(block)?;
            match scope.position(name) {
                Some(position) => return Some(Found { number: first + position, block, var: &scope.vars[position] }),
                None => block = (*parent)?,
            }
        }
    }
}
