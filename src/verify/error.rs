//! Why a run failed.

use std::{io, path::PathBuf};

use crate::weights;

/// Why a model gave no outputs.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A program, its weights or its inputs cannot be read, or do not fit each other.
    #[error(transparent)]
    Input(#[from] weights::Error),
    /// Python or Paddle is missing or unusable, so nothing is known about the model.
    #[error("{0}")]
    Environment(String),
    /// Paddle started, and then failed, crashed or hung on the model.
    #[error("{} fails on Paddle {paddle}: {cause}", model.display())]
    #[non_exhaustive]
    Failed {
        /// The program.
        model: PathBuf,
        /// Paddle's version.
        paddle: String,
        /// What happened, and in which step.
        cause: String,
    },
}

impl Error {
    pub(super) fn scratch(cause: io::Error) -> Self {
        Self::Environment(format!("cannot prepare the run in the temporary folder: {cause}"))
    }
}
