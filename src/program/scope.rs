//! The variables that one block declares.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::Var;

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

    pub fn declare(&mut self, var: Var) {
        match self.position(var.name().as_bytes()) {
            Some(position) => self.vars[position] = var,
            None => {
                self.vars.push(var);
                self.index(self.vars.len() - 1);
            }
        }
    }
}
