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

mod engine;
mod error;
mod inputs;
mod outputs;
mod runnable;
mod runtime;

pub use self::{
    engine::{Engine, RuntimeInfo},
    error::Error,
    inputs::RandomInputs,
    outputs::{Comparison, OutputDiff, Outputs},
    runnable::Runnable,
    runtime::Runtime,
};
use crate::{compare::Tolerance, weights::Weights};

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
