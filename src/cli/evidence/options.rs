//! Options that several commands share.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use progmig::{
    Guard,
    compare::Tolerance,
    verify::{Engine, RandomInputs, Runnable, Runtime},
    weights::Weights,
};

use super::output::Result;
use crate::cli::{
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

fn shape(text: &str) -> std::result::Result<(String, Vec<u64>), String> {
    let parsed = text.rsplit_once('=').and_then(|(name, sizes)| {
        let sizes: Option<_> = sizes.split_terminator(',').map(|size| size.trim().parse().ok()).collect();
        Some((name.to_owned(), sizes?))
    });
    parsed.ok_or_else(|| "a name and sizes are needed, as in x=1,3,48,320".into())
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
    /// paddle.inference, with its graph passes
    Predictor,
    /// paddle.static.Executor
    Executor,
}

#[derive(clap::Args)]
pub struct Running {
    /// Take the inputs from this file (.npz or any tensor format), by name [default: random values]
    #[arg(long, value_name = "X.npz", conflicts_with_all = ["shape", "range", "seed"])]
    inputs: Option<PathBuf>,
    /// The shape of a random input that has dynamic sizes, such as x=1,3,48,320
    #[arg(long, value_name = "NAME=SIZES", value_parser = shape)]
    shape: Vec<(String, Vec<u64>)>,
    /// The range of a random input [default: -1,1 for floats; 0,1 for integers]
    #[arg(long, value_name = "NAME=MIN,MAX", value_parser = range)]
    range: Vec<(String, f64, f64)>,
    /// The seed of the random inputs
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Save the inputs before running
    #[arg(long, value_name = "X.npz")]
    save_inputs: Option<PathBuf>,
    /// How to run [default: the predictor, unless its Python interface cannot carry the model]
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
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    pub format: PlainFormat,
}

impl Running {
    pub fn tolerance(&self) -> Tolerance {
        Tolerance::new(self.rtol, self.atol)
    }

    pub fn runtime(&self, python: &Path) -> Runtime {
        let runtime = Runtime::new(python).timeout(self.timeout);
        match self.engine {
            Some(EngineName::Predictor) => runtime.engine(Engine::Predictor),
            Some(EngineName::Executor) => runtime.engine(Engine::Executor),
            None => runtime,
        }
    }

    /// Reads or makes the inputs of `model`, and saves them if asked to.
    ///
    /// Fails if that or `output` would land on the other, on the inputs, or on one of the files that are `also_read`.
    pub fn inputs(&self, model: &Runnable, also_read: &[PathBuf], output: Option<&Path>) -> Result<Weights> {
        let random = self.shape.iter().fold(RandomInputs::new(self.seed), |it, (name, dims)| it.shape(name, &dims[..]));
        let random = self.range.iter().fold(random, |it, (name, least, greatest)| it.range(name, *least, *greatest));
        let inputs = self.inputs.as_ref().map_or_else(|| random.generate(model), Weights::open)?;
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
