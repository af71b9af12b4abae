//! Runs models on a real Paddle or deployment tool, through the Python that has it installed, and compares what they give.
//!
//! ```no_run
//! use progmig::{Bundle, Options, verify::{Inputs, RandomInputs, Runnable, Runtime, Verifier}};
//!
//! let verifier = Verifier::new(Runtime::new("paddle-3.3"), Runtime::new("openvino-env")).locate();
//! let bundle = Bundle::open("inference")?;
//! let mut migration = bundle.migrate("openvino".parse()?, &Options::default());
//! verifier.migration(&mut migration, Inputs::Random(&RandomInputs::new(0)))?;
//! migration.write("deploy")?; // An error unless every model has agreed.
//!
//! let (original, converted) = (Runnable::open("inference")?, Runnable::open("model.onnx")?);
//! let inputs = RandomInputs::new(0).shape("x", [1, 3, 48, 320]).generate(&original)?;
//! let verifier = Verifier::new(Runtime::new("paddle-3.3"), Runtime::new("onnx-env"));
//! assert!(verifier.models(&original, &converted, &inputs)?.is_equal());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod case;
mod comparison;
mod ending;
mod engine;
mod environment;
mod error;
mod flow;
mod inputs;
mod last_words;
mod launch;
mod locate;
mod meanings;
mod migration;
mod outputs;
mod pair;
mod probe;
mod runnable;
mod runtime;
mod search;
mod shrink;
mod sizes;
mod stripping;
mod ties;
mod trial;
mod verifier;

pub use self::{
    comparison::{Comparison, OutputDiff},
    engine::{Engine, RuntimeInfo},
    error::{Error, Failure},
    inputs::RandomInputs,
    migration::Inputs,
    outputs::Outputs,
    runnable::Runnable,
    runtime::Runtime,
    trial::{Input, Location, Search, Trial, Verification},
    verifier::{Progress, Verifier},
};
use crate::{compare::Tolerance, weights::Weights};

/// Runs two models on the same inputs, each on its own runtime. The first is the reference.
///
/// This is [`Verifier::models`] in one call, where a model that fails on its runtime is an error.
pub fn verify(
    a: (&Runnable, &Runtime),
    b: (&Runnable, &Runtime),
    inputs: &Weights,
    tolerance: Tolerance,
) -> Result<Comparison, Error> {
    Ok(Verifier::new(a.1.clone(), b.1.clone()).tolerance(tolerance).models(a.0, b.0, inputs)?.outcome?)
}
