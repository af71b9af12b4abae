//! A model as Python hands it over.

use std::path::{Path, PathBuf};

use progmig::{Bundle, Model};
use pyo3::{prelude::*, pybacked::PyBackedBytes};

use super::errors;
use crate::cli::input;

/// What a program that has no path is called.
pub const IN_MEMORY: &str = "<program>";

#[derive(FromPyObject)]
pub enum Source {
    Bytes(PyBackedBytes),
    Path(#[pyo3(from_py_with = path)] PathBuf),
}

/// Only the command takes `-` for a stream.
fn path(value: &Bound<PyAny>) -> PyResult<PathBuf> {
    value.extract().map(|path: PathBuf| if input::is_stream(&path) { Path::new(".").join(path) } else { path })
}

impl Source {
    /// The only model that it stands for, with its label.
    pub fn read_one(&self) -> PyResult<(String, Model)> {
        let (label, model) = match self {
            Self::Bytes(bytes) => (IN_MEMORY.to_owned(), Model::from_bytes(&**bytes)),
            Self::Path(path) => {
                let bundle = open(path)?;
                let member = bundle.only().map_err(|error| errors::of_model(&input::label(path), &error))?;
                (input::label(&member.path()), member.read())
            }
        };
        model.map_err(|error| errors::of_model(&label, &error)).map(|model| (label, model))
    }
}

pub fn open(path: &Path) -> PyResult<Bundle> {
    Bundle::open(path).map_err(|error| errors::of_model(&input::label(path), &error))
}
