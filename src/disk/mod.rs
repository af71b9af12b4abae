//! Files and folders: where a model's parts lie, how an archive is unpacked, and how an output is written.

mod archive;
mod atomic;
pub(crate) mod layout;
mod source;

pub(crate) use self::{
    atomic::{StagedFolder, fill_file, write_file},
    source::Source,
};

/// An error whose message says everything, unlike one from the system.
fn invalid(message: impl Into<String>) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, message.into())
}
