//! Starts the user's Python on `driver.py`, and makes sense of how it ended.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufWriter},
    path::{Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    time::Duration,
};

use serde::Deserialize;

use super::{
    engine::{Engine, RuntimeInfo},
    error::Error,
    outputs::Outputs,
    runnable::Runnable,
};
use crate::{
    disk::scratch::{self, Process, Scratch},
    weights::{Tensor, Weights, files::Files, numpy::savez, on_disk::OnDisk, paddle::storage::Storage},
};

const DRIVER: &str = include_str!("driver.py");
const INSTALL_HINT: &str = "install Paddle there with `pip install paddlepaddle`, or name a Python that has it";

/// A Python that has Paddle installed, and how to run models on it.
#[derive(Debug, Clone)]
pub struct Runtime {
    python: PathBuf,
    engine: Option<Engine>,
    timeout: Duration,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Import,
    Prepare,
    Load,
    Run,
    Limited,
    Save,
    Done,
}

/// The driver's last word.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    stage: Option<Stage>,
    paddle: String,
    engine: Option<Engine>,
    limit: Option<String>,
    error: Option<String>,
}

impl Runtime {
    /// How long a run may take unless [`timeout`](Self::timeout) says otherwise.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

    /// Uses the predictor, or the executor if the predictor's Python interface cannot carry this model.
    pub fn new(python: impl Into<PathBuf>) -> Self {
        Self { python: python.into(), engine: None, timeout: Self::DEFAULT_TIMEOUT }
    }

    /// Uses this engine and no other.
    #[must_use]
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine: Some(engine), ..self }
    }

    /// Stops a run, importing Paddle included, after this long.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(Duration::from_secs(1 << 24)), ..self }
    }

    /// Runs `model` once on the CPU. `inputs` holds a tensor under the name of each input.
    pub fn run(&self, model: &Runnable, inputs: &Weights) -> Result<Outputs, Error> {
        let (feeds, storage) = (model.feeds(inputs)?, model.checked_weights()?);
        let scratch = Scratch::private_folder().map_err(Error::scratch)?;
        let folder = scratch.path();
        scratch::uninterrupted(|| self.prepare(model, storage, feeds, folder))
            .map_err(|error| error.downcast().map_or_else(Error::scratch, Error::Input))?;
        let exit = self.execute(model, folder)?;

        let status = fs::read(folder.join("status.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        match status.unwrap_or_default() {
            Status { stage: Some(Stage::Done), paddle, engine: Some(engine), limit, .. } => {
                Outputs::read(scratch, model, RuntimeInfo { paddle, engine, fallback: limit })
            }
            status => Err(self.failure(model, status, exit, folder)),
        }
    }

    fn prepare(
        &self,
        model: &Runnable,
        storage: Option<&Storage>,
        feeds: Vec<Tensor>,
        folder: &Path,
    ) -> io::Result<()> {
        let (inputs, outputs) = (model.program.inputs(), model.program.outputs());
        let job = serde_json::json!({
            "program": model.stage(storage, &folder.join("model"))?,
            "engine": self.engine,
            "watchdog_seconds": self.timeout.as_secs() + 5,
            "inputs": inputs.iter().map(|input| &input.name).collect::<Vec<_>>(),
            "outputs": outputs.iter().map(|output| &output.name).collect::<Vec<_>>(),
            "output_dtypes": outputs.iter().map(|output| (&output.name, output.dtype)).collect::<BTreeMap<_, _>>(),
        });
        fs::write(folder.join("job.json"), job.to_string())?;
        fs::write(folder.join("driver.py"), DRIVER)?;
        savez::write(BufWriter::new(File::create(folder.join("inputs.npz"))?), feeds.into_iter().enumerate())
    }

    /// `None` if the time ran out.
    fn execute(&self, model: &Runnable, folder: &Path) -> Result<Option<ExitStatus>, Error> {
        let open_log = || File::options().create(true).append(true).open(folder.join("log"));
        let log = || scratch::uninterrupted(open_log).map_err(Error::scratch);
        let mut command = Command::new(&self.python);
        command.arg(folder.join("driver.py")).arg(folder).stdin(Stdio::null()).stdout(log()?).stderr(log()?);
        // Paddle 3 reads only the format that this flag selects.
        command.env("FLAGS_enable_pir_api", if model.program.is_json() { "1" } else { "0" });
        let python = Process::start(&mut command).map_err(|cause| {
            let python = self.python.display();
            Error::Environment(format!(
                "cannot start {python}: {cause}; install Python and `pip install paddlepaddle`, or name a Python that has it"
            ))
        })?;
        let exit = python.wait(self.timeout);
        exit.map_err(|cause| Error::Environment(format!("lost track of {}: {cause}", self.python.display())))
    }

    fn failure(&self, model: &Runnable, status: Status, exit: Option<ExitStatus>, folder: &Path) -> Error {
        let cause = match (&status.error, exit) {
            (Some(error), _) => gist(error),
            (None, None) => format!("timed out after {:?}", self.timeout),
            (None, Some(exit)) => {
                let how = if exit.code().is_some() { "exited" } else { "crashed" };
                let said = Some(gist(&log_tail(folder).unwrap_or_default())).filter(|said| !said.is_empty());
                format!("{how} with {exit}{}", said.map(|said| format!(": {said}")).unwrap_or_default())
            }
        };
        let python = self.python.display();
        let step = match status.stage {
            Some(Stage::Load) => "while loading",
            Some(Stage::Run) => "while running",
            Some(Stage::Limited) => {
                return Error::Environment(format!("{}; use the executor engine", status.limit.unwrap_or(cause)));
            }
            None | Some(Stage::Import) if exit.is_none() => {
                return Error::Environment(format!("{python} {cause}, before it had imported Paddle"));
            }
            None => return Error::Environment(format!("{python} is not a working Python 3.7 or later: {cause}")),
            Some(Stage::Import) => {
                return Error::Environment(format!("{python} cannot import Paddle: {cause}; {INSTALL_HINT}"));
            }
            Some(_) => return Error::Environment(format!("{python} cannot pass tensors through {folder:?}: {cause}")),
        };
        Error::Failed { model: model.path().to_owned(), paddle: status.paddle, cause: format!("{step}: {cause}") }
    }
}

fn log_tail(folder: &Path) -> io::Result<String> {
    let log = OnDisk::default().get(&folder.join("log"))?;
    Ok(String::from_utf8_lossy(&log.skip(log.len().saturating_sub(64 << 10))?.bytes()?).into_owned())
}

/// Paddle buries the cause, a line such as `(NotFound) ...` or `FatalError: ...`, under Python and C++ stack traces.
fn gist(message: &str) -> String {
    let is_cause = |line: &&str| {
        let word = line.split(' ').next().unwrap_or_default();
        let is_tag = word.strip_prefix('(').and_then(|word| word.strip_suffix(')'));
        is_tag.is_some_and(|tag| tag.chars().all(char::is_alphabetic)) || word.ends_with("Error:")
    };
    let lines: Vec<_> = message.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let start = lines.iter().rposition(is_cause).unwrap_or(lines.len().saturating_sub(3));
    let kept = lines[start..].iter().filter(|line| !line.starts_with("[TimeInfo") && !line.starts_with("[SignalInfo"));
    kept.take(4).copied().collect::<Vec<_>>().join(" ").chars().take(800).collect()
}
