//! Runs models on a real Paddle, through the Python that has it installed, and compares what they give.
//!
//! ```no_run
//! use progmig::{compare::Tolerance, verify::{Runnable, RandomInputs, Runtime, verify}};
//!
//! let (original, migrated) = (Runnable::open("new/model.json")?, Runnable::open("old/model.pdmodel")?);
//! let inputs = RandomInputs::new(0).shape("x", [1, 3, 48, 320]).generate(&original)?;
//! let (new, old) = (Runtime::new("paddle3/bin/python"), Runtime::new("paddle2/bin/python"));
//! let comparison = verify((&original, &new), (&migrated, &old), &inputs, Tolerance::OUTPUTS)?;
//! assert!(comparison.is_equal());
//! # Ok::<(), progmig::verify::Error>(())
//! ```

mod inputs;
mod outputs;
mod runnable;
mod runtime;

use std::{io, path::PathBuf};

pub use self::{
    inputs::RandomInputs,
    outputs::{Comparison, OutputDiff, Outputs},
    runnable::Runnable,
    runtime::{Engine, Runtime, RuntimeInfo},
};
use crate::{
    compare::Tolerance,
    weights::{self, Weights},
};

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
    fn scratch(cause: io::Error) -> Self {
        Self::Environment(format!("cannot prepare the run in the temporary folder: {cause}"))
    }
}

/// Runs two models on the same inputs, each on its own runtime. The first is the reference.
pub fn verify(
    a: (&Runnable, &Runtime),
    b: (&Runnable, &Runtime),
    inputs: &Weights,
    tolerance: Tolerance,
) -> Result<Comparison, Error> {
    // A fault in the second model's files should not have to wait for the first run.
    b.0.feeds(inputs)?;
    b.0.checked_weights()?;
    let (reference, outputs) = (a.1.run(a.0, inputs)?, b.1.run(b.0, inputs)?);
    Ok(outputs::compare(&reference, &outputs, tolerance)?)
}
