//! Compares two files.

use std::collections::{BTreeMap, HashSet};

use super::{ProgramDiff, TensorDiff, Tolerance, elements::Buffers, names, programs};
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
    /// Present if both files are programs.
    pub program: Option<ProgramDiff>,
}

impl Diff {
    /// Whether everything was read and nothing differs, dtypes aside.
    pub fn is_equal(&self) -> bool {
        self.only_in_a.is_empty()
            && self.only_in_b.is_empty()
            && self.errors.is_empty()
            && self.tensors.values().all(TensorDiff::is_equal)
            && self.program.as_ref().is_none_or(|program| program.changes.is_empty())
    }
}

/// Compares the tensors of `a` with those of the reference `b`, by name.
///
/// Two programs are compared op by op, and their weights too if both have them beside them. Beside a ProgramDesc,
/// a JSON program is lowered first, as a migration would. Only that, or a constant that cannot be read, is an error.
pub fn diff(a: &Weights, b: &Weights, tolerance: Tolerance) -> Result<Diff, Error> {
    let (program, pairing) = match (&a.catalog.model, &b.catalog.model) {
        (Some(model_a), Some(model_b)) => {
            let mut program = programs::diff(model_a, model_b, tolerance)?;
            let mut weights = HashSet::new();
            match [model_a, model_b].into_iter().find(|model| model.lacks_weights()) {
                Some(model) => program.notes.push(format!("weights not compared: none lie beside {:?}", model.path)),
                None => {
                    weights.extend(model_a.weights().into_iter().chain(model_b.weights()).map(|weight| weight.name))
                }
            }
            (Some(program), names::pair(a, b, |name| weights.contains(name)))
        }
        _ => (None, names::pair(a, b, |_| true)),
    };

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
