//! The variables that blocks declare.

use std::{
    hash::BuildHasher,
    sync::{Arc, OnceLock},
};

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::{Block, Var};

#[derive(Clone, Default)]
pub(super) struct Scope {
    vars: Vec<Var>,
    /// Positions in `vars`, found by name. Without the names it is a tenth of the size, and stays in the cache.
    positions: OnceLock<HashTable<u32>>,
    hasher: RandomState,
}

impl Scope {
    /// All variables are kept. Of two with one name, Paddle means the later.
    pub fn of(vars: Vec<Var>) -> Self {
        Self { vars, ..Self::default() }
    }

    fn index(&self, room: usize) -> HashTable<u32> {
        let hashes = Vec::from_iter(self.vars.iter().map(|var| self.hasher.hash_one(var.name().as_bytes())));
        let mut positions = HashTable::with_capacity(hashes.len() + room);
        for (position, (hash, var)) in (0..).zip(hashes.iter().zip(&self.vars)) {
            let is_same =
                |other: &u32| hashes[*other as usize] == *hash && self.vars[*other as usize].name() == var.name();
            positions.entry(*hash, is_same, |other| hashes[*other as usize]).insert(position);
        }
        positions
    }

    fn positions(&self) -> &HashTable<u32> {
        self.positions.get_or_init(|| self.index(0))
    }

    fn position(&self, name: &[u8]) -> Option<usize> {
        let is_named = |position: &u32| self.vars[*position as usize].name().as_bytes() == name;
        self.positions().find(self.hasher.hash_one(name), is_named).map(|position| *position as usize)
    }

    /// `position` for many names. A lookup waits for memory at each step, and step by step over all, the waits overlap.
    pub fn find_all(&self, names: &[&[u8]], mut found: impl FnMut(&[u8], Option<usize>)) {
        const BATCH: usize = 64;
        for names in names.chunks(BATCH) {
            let (mut hashes, mut guesses, mut starts) = ([0; BATCH], [None; BATCH], [None; BATCH]);
            names.iter().zip(&mut hashes).for_each(|(name, hash)| *hash = self.hasher.hash_one(name));
            for (hash, guess) in hashes[..names.len()].iter().zip(&mut guesses) {
                *guess = self.positions().find(*hash, |_| true).map(|position| *position as usize);
            }
            let name_at = |position: usize| self.vars[position].name().as_bytes();
            // Reading its first byte brings each name into the cache.
            guesses
                .iter()
                .zip(&mut starts)
                .for_each(|(guess, start)| *start = guess.and_then(|it| name_at(it).first().copied()));
            for ((name, guess), start) in names.iter().zip(guesses).zip(starts) {
                let guess = guess.filter(|guess| start.as_ref() == name.first() && name_at(*guess) == *name);
                found(name, guess.or_else(|| self.position(name)));
            }
        }
    }

    pub fn vars(&self) -> &[Var] {
        &self.vars
    }

    pub fn get(&self, name: &[u8]) -> Option<&Var> {
        self.position(name).map(|position| &self.vars[position])
    }

    pub fn reserve(&mut self, count: usize) {
        self.vars.reserve(count);
        self.positions = self.index(count).into();
    }

    pub fn declare(&mut self, var: Var) {
        if let Some(position) = self.position(var.name().as_bytes()) {
            return self.vars[position] = var;
        }
        let hash = |var: &Var| self.hasher.hash_one(var.name().as_bytes());
        if let Some(positions) = self.positions.get_mut() {
            positions.insert_unique(hash(&var), self.vars.len() as u32, |other| hash(&self.vars[*other as usize]));
        }
        self.vars.push(var);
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

    /// Gives the number of the variable that each of `names` means in `block`, sooner than `find` would one by one.
    pub fn number_all(&self, block: usize, names: &[&[u8]], mut number: impl FnMut(Option<usize>)) {
        let (scope, parent, first) = &self.blocks[block];
        scope.find_all(names, |name, position| {
            let outer = || Some(self.find((*parent)?, name)?.number);
            number(position.map(|position| first + position).or_else(outer));
        });
    }

    /// The variable of that number, if `block` sees it.
    #[inline]
    pub fn get(&self, mut block: usize, number: usize) -> Option<Found<'_>> {
        loop {
            let (scope, parent, first) = self.blocks.get(block)?;
            match scope.vars.get(number.wrapping_sub(*first)) {
                Some(var) => return Some(Found { number, block, var }),
                None => block = (*parent)?,
            }
        }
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
