//! The errors that this module makes itself.

use std::io;

/// An error whose message says everything, unlike one from the system.
pub(crate) fn invalid(message: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, message.into())
}
