//! Options that several commands share.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use progmig::{
    Guard, Target,
    compare::Tolerance,
    verify::{Engine, RandomInputs, Runnable, Runtime, Verifier},
    weights::Weights,
};

use super::output::Result;
use crate::cli::{
    edits,
    format::PlainFormat,
    streams::{self, STDERR, STDOUT},
};

pub fn non_negative(text: &str) -> std::result::Result<f64, String> {
    let number = text.parse().ok().filter(|number: &f64| *number >= 0.0 && number.is_finite());
    number.ok_or_else(|| "a finite number of 0 or more is needed".into())
}

fn seconds(text: &str) -> std::result::Result<Duration, String> {
    let duration = Duration::try_from_secs_f64(non_negative(text)?).unwrap_or(Duration::MAX);
    if duration.is_zero() { Err("more than 0 seconds are needed".into()) } else { Ok(duration) }
}

fn range(text: &str) -> std::result::Result<(String, f64, f64), String> {
    let parsed = text.rsplit_once('=').and_then(|(name, bounds)| {
        let (least, greatest) = bounds.split_once(',')?;
        Some((name.to_owned(), least.trim().parse().ok()?, greatest.trim().parse().ok()?))
    });
    parsed.ok_or_else(|| "a name and two numbers are needed, as in ids=0,999".into())
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum EngineName {
    /// paddle.inference with no settings, which from Paddle 2.6 turns oneDNN on
    Predictor,
    /// The predictor of Paddle 3 as PaddleX sets it up
    Paddlex,
    /// paddle.jit.load
    #[value(alias = "jit.load", alias = "jit_load")]
    JitLoad,
    /// paddle.static.Executor, which runs the ops as they stand
    Executor,
}

/// What `run`, `verify` and a verified migration all take.
#[derive(clap::Args)]
pub struct Testing {
    /// Take the inputs from this file (.npz or any tensor format), by name [default: random values]
    #[arg(long, value_name = "X.npz", conflicts_with_all = ["range", "seed"])]
    pub inputs: Option<PathBuf>,
    /// The range of a random input [default: -1,1 for floats; for integers, what suits their use]
    #[arg(long, value_name = "NAME=MIN,MAX", value_parser = range)]
    range: Vec<(String, f64, f64)>,
    /// The seed of the random inputs
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How Paddle runs the model under test [default: the predictor, unless its Python interface cannot carry the model]
    #[arg(long, value_enum)]
    engine: Option<EngineName>,
    /// Stop each run after this long
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = seconds)]
    timeout: Duration,
    /// Relative tolerance for floats
    #[arg(long, default_value = "1e-4", value_parser = non_negative)]
    rtol: f64,
    /// Absolute tolerance for floats
    #[arg(long, default_value = "1e-5", value_parser = non_negative)]
    atol: f64,
}

impl Testing {
    pub fn tolerance(&self) -> Tolerance {
        Tolerance::new(self.rtol, self.atol)
    }

    pub fn recipe(&self, shapes: &[(String, Vec<i64>)]) -> RandomInputs {
        let random = shapes.iter().fold(RandomInputs::new(self.seed), |it, (name, dims)| it.sizes(name, &dims[..]));
        self.range.iter().fold(random, |it, (name, least, greatest)| it.range(name, *least, *greatest))
    }

    /// For the model under test.
    pub fn runtime(&self, python: &Path) -> Runtime {
        let engine = self.engine.map(|name| match name {
            EngineName::Predictor => Engine::Predictor,
            EngineName::Paddlex => Engine::PaddleX,
            EngineName::JitLoad => Engine::JitLoad,
            EngineName::Executor => Engine::Executor,
        });
        engine.into_iter().fold(Runtime::new(python).timeout(self.timeout), Runtime::engine)
    }
}

/// What `verify` and a verified migration both take.
#[derive(clap::Args)]
pub struct Comparing {
    /// The Python, or its environment's folder, whose Paddle runs the original on the executor
    #[arg(long, value_name = "PY", default_value = "python3")]
    pub python_a: PathBuf,
    /// The Python, or its environment's folder, whose Paddle or tool runs the model under test
    #[arg(long, value_name = "PY", default_value = "python3")]
    pub python_b: PathBuf,
    /// Find the first op at which the two runs part, or on which a runtime crashes
    #[arg(long)]
    locate: bool,
    /// Locate the fault, and write the smallest piece that shows it into this new folder
    #[arg(long, value_name = "DIR")]
    save_case: Option<PathBuf>,
}

impl Comparing {
    pub fn verifier(&self, testing: &Testing, tested: Runtime) -> Verifier {
        let reference = Runtime::new(&self.python_a).timeout(testing.timeout);
        let verifier = Verifier::new(reference, tested).tolerance(testing.tolerance());
        self.save_case.iter().fold(if self.locate { verifier.locate() } else { verifier }, Verifier::save_case)
    }
}

/// What `run` and `verify` both take.
#[derive(clap::Args)]
pub struct Running {
    /// Convert the model under test with this tool (lite, openvino or paddle2onnx) and run the result
    #[arg(long, value_name = "TARGET")]
    on: Option<Target>,
    /// Turn the predictor's oneDNN off
    #[arg(long)]
    no_onednn: bool,
    /// The shape of a random input that has dynamic sizes, such as x=1,3,48,320
    #[arg(long, value_name = "NAME=SIZES", value_parser = edits::shape, conflicts_with = "inputs")]
    shape: Vec<(String, Vec<i64>)>,
    #[command(flatten)]
    pub testing: Testing,
    /// Save the inputs before running
    #[arg(long, value_name = "X.npz")]
    save_inputs: Option<PathBuf>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: PlainFormat,
}

impl Running {
    pub fn runtime(&self, python: &Path) -> Runtime {
        let runtime = self.on.into_iter().fold(self.testing.runtime(python), Runtime::on);
        if self.no_onednn { runtime.without_onednn() } else { runtime }
    }

    /// Reads or makes the inputs of `model`, and saves them if asked to.
    ///
    /// Fails if that or `output` would land on the other, on the inputs, or on one of the files that are `also_read`.
    pub fn inputs(&self, model: &Runnable, also_read: &[PathBuf], output: Option<&Path>) -> Result<Weights> {
        let random = || self.testing.recipe(&self.shape).generate(model);
        let inputs = self.testing.inputs.as_ref().map_or_else(random, Weights::open)?;
        let mut guard = Guard::of([&model.files(), inputs.files(), also_read].concat());
        for path in [self.save_inputs.as_deref(), output].into_iter().flatten() {
            guard.admit(path)?;
            if streams::leads_to(path, STDOUT) || streams::leads_to(path, STDERR) {
                return Err(format!("cannot write {}: the report goes there; name another file", path.display()).into());
            }
        }
        if let Some(path) = &self.save_inputs {
            inputs.save_npz(path)?;
        }
        Ok(inputs)
    }
}
