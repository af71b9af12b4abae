//! Why a model could not be read or written. An obstacle in a model that could be read is a finding instead.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{program::MAX_BYTES, target::Target};

/// A failure to read or write a model. The message leaves out the path of the input, which the caller has.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be read.
    #[error("cannot read it: {0}")]
    Read(io::Error),
    /// The output could not be written. What stood at its path is unchanged.
    #[error("cannot write {}: {cause}", path.display())]
    #[non_exhaustive]
    Write {
        /// Where the output was to go.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is something else, which the text names.
    #[error("not a Paddle program: {0}")]
    NotAProgram(String),
    /// The folder or archive holds no program. The text says what it holds instead.
    #[error("{0}")]
    NoProgram(String),
    /// The archive cannot be unpacked, or the files of a folder do not allow what was asked.
    #[error("{0}")]
    Layout(String),
    /// The file is a program, but cut short or inconsistent.
    #[error("damaged program: {0}")]
    Damaged(String),
    /// The program, or what it would be migrated to, is past the limit of its format.
    #[error("the program is larger than 2 GiB ({MAX_BYTES} bytes), which is the most that Paddle can read")]
    TooLarge,
    /// The [`Edits`](crate::Edits) do not fit the model. The text names the input, the tensor or the op.
    #[error("{0}")]
    Edit(String),
    /// JSON was asked for, and this target reads none.
    #[error("{0} does not read JSON; aim at 3.0 or later for that")]
    NoJson(Target),
    /// There is no output to write, because the migration was refused.
    #[error("the model is blocked on its target, so there is nothing to write")]
    Blocked,
}

impl Error {
    /// For `map_err`.
    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::Write { path: path.to_owned(), cause }
    }
}
