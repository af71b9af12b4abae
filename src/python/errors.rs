//! Failures as Python's exceptions: `OSError` for what the system or the disk refuses, and `ValueError` for the rest.

use std::{fmt::Display, io};

use progmig::{Error, report::printable};
use pyo3::{PyErr, exceptions::PyValueError};

pub fn invalid(message: impl Display) -> PyErr {
    PyValueError::new_err(printable(message))
}

/// The kind chooses the subclass, such as `FileNotFoundError`.
pub fn of_system(kind: io::ErrorKind, message: impl Display) -> PyErr {
    io::Error::new(kind, printable(message)).into()
}

pub fn of_model(label: &str, error: &Error) -> PyErr {
    let message = format!("{label}: {error}");
    match error {
        Error::Read(cause) | Error::Write { cause, .. } => of_system(cause.kind(), message),
        _ => invalid(message),
    }
}
