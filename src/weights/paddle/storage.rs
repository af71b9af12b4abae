//! Where a program's weights are stored.

use std::{
    io,
    path::{Path, PathBuf},
};

use super::{declared::Declared, records};
use crate::{
    naming,
    weights::{catalog::Catalog, error::invalid, files::Files, span::Span},
};

#[derive(Clone)]
pub(crate) enum Storage {
    Combined(PathBuf),
    /// One file for each, in this folder.
    Separate(PathBuf),
}

impl Storage {
    /// `None` if there are no `weights`, or none lie beside the program.
    pub fn beside(program: &Path, weights: &[Declared], files: &dyn Files) -> Option<Self> {
        if weights.is_empty() {
            return None;
        }
        let combined = naming::weights_names(program).into_iter().find(|file| files.has(file));
        combined.map(Self::Combined).or_else(|| {
            let separate = Self::Separate(naming::folder_of(program).to_owned());
            let may_be_separate = program.extension().is_none() || naming::is_folder_program(program);
            (may_be_separate && !separate.files(weights, files).is_empty()).then_some(separate)
        })
    }

    /// The files that are there.
    pub fn files(&self, weights: &[Declared], files: &dyn Files) -> Vec<PathBuf> {
        match self {
            Self::Combined(file) => vec![file.clone()],
            Self::Separate(folder) => {
                let names = weights.iter().map(|weight| &weight.name).filter(|name| naming::is_downward(name));
                names.map(|name| folder.join(name)).filter(|file| files.has(file)).collect()
            }
        }
    }

    /// Holds the stored count, dtypes, shapes and lengths against `weights`, reading headers only.
    pub fn scan(&self, weights: &[Declared], files: &dyn Files) -> io::Result<Catalog> {
        match self {
            Self::Combined(path) => records::combined(&files.get(path)?.opened()?, weights),
            Self::Separate(folder) => {
                let mut catalog = Catalog::default();
                for weight in weights {
                    let file = files.named(folder, &weight.name).map_err(|error| invalid!("its file: {error}"));
                    catalog.add(&weight.name, file.and_then(|file| weight.admit(records::single(&file)?)))?;
                }
                Ok(catalog)
            }
        }
    }

    /// The record of each of `weights`. In their order, any of them make a combined file.
    pub fn records(&self, weights: &[Declared], files: &dyn Files) -> io::Result<Vec<Span>> {
        match self {
            Self::Combined(path) => records::split(&files.get(path)?.opened()?, weights.len()),
            Self::Separate(folder) => weights.iter().map(|weight| files.named(folder, &weight.name)).collect(),
        }
    }

    pub fn path(&self) -> &Path {
        let (Self::Combined(path) | Self::Separate(path)) = self;
        path
    }
}
