//! Reads a program and its weights as one tensor file, starting from either.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::{Path, PathBuf},
};

use super::{records, storage::Storage};
use crate::{
    model::Model,
    naming,
    weights::{
        catalog::Catalog,
        error::{ensure, invalid},
        files::Files,
        span::Span,
    },
};

/// The program that a tensor file is, or belongs to.
pub(crate) struct Program {
    pub path: PathBuf,
    pub model: Model,
    pub lacks_weights: bool,
    /// The tensors of the catalog that are its constants.
    pub constants: HashSet<String>,
}

pub(crate) fn read_model(path: &Path, files: &dyn Files) -> io::Result<Model> {
    let file = files.get(path)?;
    file.refuse_lfs_pointer()?;
    Model::read_sized(file.reader()?, file.len()).map_err(|error| invalid!("{error}"))
}

impl Program {
    /// For weights that are read from another file.
    pub fn alone(path: &Path, files: &dyn Files) -> io::Result<Self> {
        let model = read_model(path, files)?;
        Ok(Self { path: path.to_owned(), model, lacks_weights: false, constants: HashSet::new() })
    }

    /// Also gives the weights beside it, and its constants.
    pub fn with_tensors(path: &Path, files: &dyn Files) -> io::Result<(Self, Catalog)> {
        let mut program = Self::alone(path, files)?;
        let (weights, mut catalog) = (program.model.weights(), Catalog::default());
        match Storage::beside(path, &weights, files).map(|storage| (storage.scan(&weights, files), storage)) {
            Some((Ok(scanned), _)) => catalog = scanned,
            Some((Err(error), storage)) => {
                let cause = || invalid!("{}: {error}", storage.path().display());
                weights.iter().try_for_each(|weight| catalog.add(&weight.name, Err(cause())))?;
            }
            None => program.lacks_weights = !weights.is_empty(),
        }
        let mut uses: HashMap<_, usize> = weights.into_iter().map(|weight| (weight.name, 1)).collect();
        for (name, array) in program.model.constants() {
            let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            let name = if *count == 1 { name } else { format!("{name}#{count}") };
            catalog.add(&name, array)?;
            program.constants.insert(name);
        }
        Ok((program, catalog))
    }
}

/// A combined file, or, unless its name says that it `is_combined`, the file of one weight, which has no name.
pub(crate) fn records_of(file: &Span, path: &Path, files: &dyn Files, is_combined: bool) -> io::Result<Catalog> {
    let candidates = naming::programs_for(path);
    let mut first_error = None;
    for program in candidates.iter().filter(|program| files.has(program) && *program != path) {
        let model = read_model(program, files).map_err(|error| invalid!("its program {}: {error}", program.display()));
        match model.and_then(|model| records::combined(file, &model.weights())) {
            Ok(catalog) => return Ok(catalog),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    if let Some(error) = first_error {
        return Err(error);
    }
    let names: Vec<_> = candidates.iter().filter_map(|program| program.file_name()).collect();
    ensure!(!is_combined, "its tensors are named by the program, but none of {names:?} lies beside it");
    Ok(Catalog::of([(String::new(), records::single(file)?)]))
}
