//! Compares two files.

use std::collections::BTreeMap;

use super::{
    elements::{Buffers, TensorDiff, Tolerance},
    names,
    programs::{self, ProgramDiff},
};
use crate::weights::{Error, Weights};

/// How two files compare.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Diff {
    /// The tensors that the second file lacks.
    pub only_in_a: Vec<String>,
    /// The tensors that the first file lacks.
    pub only_in_b: Vec<String>,
    /// Every tensor that both have, equal or not. One with two names is listed as `a = b`.
    pub tensors: BTreeMap<String, TensorDiff>,
    /// The tensors that could not be read, which are in none of the above.
    pub errors: Vec<Error>,
    /// Present if both are programs or whole Paddle models.
    pub program: Option<ProgramDiff>,
}

impl Diff {
    /// Whether something was compared, everything was read, and nothing differs, dtypes aside.
    pub fn is_equal(&self) -> bool {
        (self.program.is_some() || !self.tensors.is_empty())
            && self.only_in_a.is_empty()
            && self.only_in_b.is_empty()
            && self.errors.is_empty()
            && self.tensors.values().all(TensorDiff::is_equal)
            && self.program.as_ref().is_none_or(|program| program.changes.is_empty())
    }
}

/// Compares the tensors of `a` with those of the reference `b`, by name.
///
/// Two programs or whole models are compared op by op, and their weights too. Beside a ProgramDesc,
/// a JSON program is lowered first, as a migration would. Only that, or a constant that cannot be read, is an error.
pub fn diff(a: &Weights, b: &Weights, tolerance: Tolerance) -> Result<Diff, Error> {
    let (mut program, mut names) = (None, [comparable(a, b), comparable(b, a)]);
    if let (Some(program_a), Some(program_b)) = (&a.program, &b.program) {
        let both = [program_a.as_ref().map_err(Error::clone)?, program_b.as_ref().map_err(Error::clone)?];
        let program = program.insert(programs::diff(both[0], both[1], tolerance)?);
        for (names, program) in names.iter_mut().zip(both) {
            names.retain(|name| !program.constants.contains(*name));
        }
        // A program may be written without its weights. A whole model that has lost them is a difference.
        let is_excused = |file: &&Weights| !file.is_whole_model || a.lacks_weights() && b.lacks_weights();
        if let Some(file) = [a, b].into_iter().filter(|file| file.lacks_weights()).find(is_excused) {
            program.notes.push(format!("weights not compared: none lie beside {:?}", file.path()));
            names = Default::default();
        }
    }
    let pairing = names::pair(a, b, names);

    let mut errors = Vec::new();
    let mut readable = |file: &Weights, names: Vec<&str>| {
        let names = names.into_iter().filter(|name| file.tensor(name).map_err(|error| errors.push(error)).is_ok());
        names.map(str::to_owned).collect()
    };
    let (only_in_a, only_in_b) = (readable(a, pairing.only_in_a), readable(b, pairing.only_in_b));
    let (mut tensors, mut buffers) = (BTreeMap::new(), Buffers::default());
    for (name_a, name_b) in pairing.pairs {
        match (a.tensor(name_a), b.tensor(name_b)) {
            (Ok(a), Ok(b)) => match buffers.compare(a, b, tolerance) {
                Ok(diff) => drop(tensors.insert(names::label(name_a, name_b), diff)),
                Err(error) => errors.push(error),
            },
            (a, b) => errors.extend(a.err().into_iter().chain(b.err())),
        }
    }
    Ok(Diff { only_in_a, only_in_b, tensors, errors, program })
}

/// The tensors of `file`, and those of its plain numbers that `other` could have too.
fn comparable<'a>(file: &'a Weights, other: &Weights) -> Vec<&'a str> {
    let has_partner = |name: &&String| file.format == other.format || other.catalog.arrays.contains_key(*name);
    let mut names = names::tensors(file);
    names.extend(file.catalog.numbers.keys().filter(has_partner).map(String::as_str));
    names
}
