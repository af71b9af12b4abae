//! The names of the variables that a migration makes.

use crate::program::{Block, Name, Program};

/// Whether a migration has made this variable.
pub(crate) fn is_added(name: &Name) -> bool {
    name.as_bytes().starts_with(Name::ADDED.as_bytes())
}

/// An endless series of names that a program does not have.
pub(crate) struct FreshNames {
    number: usize,
}

impl FreshNames {
    pub fn of(program: &Program) -> Self {
        // An earlier migration may have left such names.
        let names = program.blocks.iter().flat_map(Block::vars).map(|var| var.name().as_bytes());
        let numbers = names.filter_map(|name| str::from_utf8(name.strip_prefix(Name::ADDED.as_bytes())?).ok());
        Self { number: numbers.filter_map(|number| number.parse::<u32>().ok()).max().unwrap_or(0) as usize + 1 }
    }

    pub fn at(&self, position: usize) -> String {
        [Name::ADDED, itoa::Buffer::new().format(self.number + position)].concat()
    }
}

impl Iterator for FreshNames {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let name = self.at(0);
        self.number += 1;
        Some(name)
    }
}
