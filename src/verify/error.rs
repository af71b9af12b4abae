//! Why a run failed.

use std::{fmt, io, path::PathBuf};

use serde::Serialize;

use super::engine::Engine;
use crate::weights;

/// Why a model gave no outputs.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A program, its weights or its inputs cannot be read, or do not fit each other.
    #[error(transparent)]
    Input(#[from] weights::Error),
    /// Python or the runtime is missing or unusable, so nothing is known about the model.
    #[error("{0}")]
    Environment(String),
    /// The runtime started, and then failed, crashed or hung on the model.
    #[error("{} fails on {runtime}: {cause}", model.display())]
    #[non_exhaustive]
    Failed {
        /// The program.
        model: PathBuf,
        /// Paddle's version. It is empty for a tool.
        paddle: String,
        /// What it ran on, such as `Paddle 2.6.2` or `OpenVINO 2024.6.0`.
        runtime: String,
        /// What happened, and in which step.
        cause: String,
    },
    /// The engine that was asked for cannot take or return a tensor of the model, which is no fault of the model.
    #[error("{0}; use the executor engine")]
    Uncarried(String),
    /// The original of a migration fails on the inputs, so there is nothing to hold the result against.
    #[error("{0}")]
    NoReference(String),
    /// A program cannot be read or cut, or a case cannot be written.
    #[error(transparent)]
    Model(#[from] crate::Error),
}

/// A model that failed, crashed or hung on its runtime, as a result rather than an [`Error`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The program's path.
    pub model: String,
    /// Paddle's version. It is empty for a tool.
    pub paddle: String,
    /// What it ran on, such as `Paddle 2.6.2` or `OpenVINO 2024.6.0`.
    pub runtime: String,
    /// The engine that it failed on.
    pub engine: Engine,
    /// What happened, and in which step.
    pub cause: String,
}

impl Failure {
    /// When it failed: `while converting`, `while loading` or `while running`.
    pub fn step(&self) -> &str {
        self.cause.split(':').next().unwrap_or_default()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} fails on {}: {}", self.model, self.runtime, self.cause)
    }
}

impl From<Failure> for Error {
    fn from(Failure { model, paddle, runtime, cause, .. }: Failure) -> Self {
        Self::Failed { model: model.into(), paddle, runtime, cause }
    }
}

impl Error {
    pub(super) fn scratch(cause: io::Error) -> Self {
        Self::Environment(format!("cannot prepare the run in the temporary folder: {cause}"))
    }
}
