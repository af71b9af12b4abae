//! What a reader finds in a whole file.

use std::{
    collections::{BTreeMap, btree_map},
    io,
};

use super::array::{Array, check_name};

/// The arrays of one file by name, each with the reason if it cannot be read.
#[derive(Default)]
pub(crate) struct Catalog {
    pub arrays: BTreeMap<String, Result<Array, String>>,
    /// The name that an array has in other formats, such as a program's name for the key of a state dict.
    pub aliases: BTreeMap<String, String>,
    /// The array that describes the file and is no weight.
    pub bookkeeping: Option<&'static str>,
    /// The plain numbers of a pickle, such as an epoch. They are compared, but are no tensors to list.
    pub numbers: BTreeMap<String, Result<Array, String>>,
}

impl Catalog {
    pub fn of(arrays: impl IntoIterator<Item = (String, Array)>) -> Self {
        Self { arrays: arrays.into_iter().map(|(name, array)| (name, Ok(array))).collect(), ..Self::default() }
    }

    pub fn add(&mut self, name: impl Into<String>, array: io::Result<Array>) -> io::Result<()> {
        let name = name.into();
        check_name(name.len())?;
        match self.arrays.entry(name) {
            btree_map::Entry::Vacant(entry) => drop(entry.insert(array.map_err(|error| error.to_string()))),
            btree_map::Entry::Occupied(mut entry) => drop(entry.insert(Err("two tensors have this name".into()))),
        }
        Ok(())
    }
}
