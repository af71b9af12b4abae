//! Failures as Python's exceptions: `OSError` for what the system or the disk refuses, and `ValueError` for the rest.

use std::{fmt::Display, io};

use progmig::{Error, report::printable, verify};
use pyo3::{PyErr, exceptions::PyValueError};

pub fn invalid(message: impl Display) -> PyErr {
    PyValueError::new_err(printable(message))
}

/// The kind chooses the subclass, such as `FileNotFoundError`.
fn of_system(kind: io::ErrorKind, message: impl Display) -> PyErr {
    io::Error::new(kind, printable(message)).into()
}

pub fn of_model(label: &str, error: &Error) -> PyErr {
    worded(error, format!("{label}: {error}"))
}

/// The errors of a verification name their files themselves.
pub fn of_running(error: &(dyn std::error::Error + 'static)) -> PyErr {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(verify::Error::Environment(message)), _) => of_system(io::ErrorKind::Other, message),
        (Some(verify::Error::Model(cause)), _) | (_, Some(cause)) => worded(cause, error),
        _ => invalid(error),
    }
}

fn worded(error: &Error, message: impl Display) -> PyErr {
    match error {
        Error::Read(cause) | Error::Write { cause, .. } => of_system(cause.kind(), message),
        _ => invalid(message),
    }
}
