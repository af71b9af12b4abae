//! What a model runs on.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Which of Paddle's two ways to run a model is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Engine {
    /// `paddle.inference`, with its graph passes, as deployments use it.
    Predictor,
    /// `paddle.static.Executor`, which runs the ops as they stand.
    Executor,
}

/// What a model ran on.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RuntimeInfo {
    /// Paddle's version.
    pub paddle: String,
    /// The engine that gave the outputs.
    pub engine: Engine,
    /// Why that is not the predictor, if it was tried first.
    pub fallback: Option<String>,
}

impl fmt::Display for RuntimeInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let engine = if self.engine == Engine::Predictor { "predictor" } else { "executor" };
        write!(f, "Paddle {}, {engine}", self.paddle)?;
        self.fallback.as_ref().map_or(Ok(()), |reason| write!(f, " ({reason})"))
    }
}
