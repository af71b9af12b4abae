//! Starts the user's Python on the driver, and makes sense of how it ended.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufWriter},
    path::{self, Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use serde::Deserialize;
use serde_json::json;

use super::{
    engine::{Engine, RuntimeInfo},
    environment,
    error::{Error, Failure},
    last_words,
    outputs::Outputs,
    runnable::{Feeds, Runnable},
};
use crate::{
    disk::scratch::{self, Process, Scratch},
    model::Model,
    target::Target,
    weights::{self, Weights, catalog::Catalog, numpy::savez},
};

const DRIVER: [(&str, &str); 2] =
    [("main.py", include_str!("driver/main.py")), ("adapters.py", include_str!("driver/adapters.py"))];

/// A Python that has Paddle or a deployment tool installed, and how to run models on it.
#[derive(Debug, Clone)]
pub struct Runtime {
    python: PathBuf,
    engine: Option<Engine>,
    pub(super) target: Option<Target>,
    allows_onednn: bool,
    timeout: Duration,
}

/// What one start of a runtime gave for each set of inputs, up to the set on which it failed.
pub(super) type Runs = Vec<Result<Outputs, Failure>>;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Stage {
    Import,
    Convert,
    Load,
    Prepare,
    Run,
    Save,
    Done,
    Limited,
    Unfit,
}

/// The driver's last word.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    stage: Option<Stage>,
    paddle: String,
    tools: Vec<(String, String)>,
    /// The packages of tools that the Python has.
    installed: Vec<String>,
    onednn: Option<bool>,
    names: Option<Vec<Vec<String>>>,
    finished: usize,
    error: Option<String>,
}

impl Runtime {
    /// How long a run may take unless [`timeout`](Self::timeout) says otherwise.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

    /// `python` is an interpreter, or the folder of a virtual or conda environment.
    ///
    /// A Paddle program runs on the predictor with no settings, or on the executor if the predictor's Python interface
    /// cannot carry it. As the reference of a comparison it runs on the executor. A converted file runs on its tool.
    pub fn new(python: impl Into<PathBuf>) -> Self {
        let python = environment::python(&python.into());
        Self { python, engine: None, target: None, allows_onednn: true, timeout: Self::DEFAULT_TIMEOUT }
    }

    /// Uses this engine and no other.
    #[must_use]
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine: Some(engine), ..self }
    }

    /// Stands for this target. A tool converts the model and runs the result. Another version than the target's is noted.
    #[must_use]
    pub fn on(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Turns the predictor's oneDNN off.
    #[must_use]
    pub fn without_onednn(self) -> Self {
        Self { allows_onednn: false, ..self }
    }

    /// Stops a run, importing the runtime included, after this long.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: timeout.min(Duration::from_secs(1 << 24)), ..self }
    }

    /// Uses the executor for `model`, since a predictor can be wrong on an original too, unless something else was chosen.
    #[must_use]
    pub fn as_reference_for(self, model: &Runnable) -> Self {
        let is_open = self.engine.is_none() && self.target.and_then(Engine::of).is_none();
        if is_open && model.program().is_some() { self.engine(Engine::Executor) } else { self }
    }

    /// Runs `model` once on the CPU. `inputs` holds a tensor under the name of each input.
    pub fn run(&self, model: &Runnable, inputs: &Weights) -> Result<Outputs, Error> {
        Ok(self.run_once(model, model.feeds(inputs)?)??)
    }

    pub(super) fn run_once(&self, model: &Runnable, feeds: Feeds) -> Result<Result<Outputs, Failure>, Error> {
        self.run_each(model, &[feeds])?.pop().ok_or_else(|| Error::Environment("the run gave nothing".into()))
    }

    /// Loads `model` once and runs it on each set, as a deployment does.
    pub(super) fn run_each(&self, model: &Runnable, sets: &[Feeds]) -> Result<Runs, Error> {
        model.check_weights()?;
        self.start(model, sets, self.engine_for(model)?, None)
    }

    pub(super) fn engine_for(&self, model: &Runnable) -> Result<Engine, Error> {
        let of_tool = self.target.and_then(Engine::of);
        let refusal = |cause: String| Err(weights::Error::new(model.path(), None, cause).into());
        match (of_tool.or(self.engine), model.converted_for()) {
            (Some(tool), _) if self.engine.is_some_and(|chosen| chosen != tool) => {
                refusal(format!("it is to run on {tool}, which has no choice of engine"))
            }
            (Some(Engine::OpenVino), Some(Engine::OnnxRuntime)) => Ok(Engine::OpenVino),
            (Some(asked), Some(own)) if asked != own => refusal(format!("it is a file for {own}, and not for {asked}")),
            (asked, own) => Ok(asked.or(own).unwrap_or(Engine::Predictor)),
        }
    }

    fn start(&self, model: &Runnable, sets: &[Feeds], engine: Engine, fallback: Option<String>) -> Result<Runs, Error> {
        let scratch = Arc::new(Scratch::private_folder().map_err(Error::scratch)?);
        let folder = scratch.path();
        let file = scratch::uninterrupted(|| self.prepare(model, sets, engine, folder))
            .map_err(|error| error.downcast().map_or_else(Error::scratch, Error::Input))?;
        let exit = self.execute(model, engine, folder, &file)?;

        let status = fs::read(folder.join("status.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let status: Status = status.unwrap_or_default();
        if status.stage == Some(Stage::Limited) && self.engine.is_none() && engine == Engine::Predictor {
            return self.start(model, sets, Engine::Executor, status.error);
        }
        let (paddle, tools) = (status.paddle.clone(), status.tools.clone());
        let runtime = RuntimeInfo { paddle, tools, engine, onednn: status.onednn, fallback };
        let departure = self.target.and_then(|target| runtime.departure_from(target));
        let failed = |cause: String| {
            let cause = departure.iter().fold(cause, |cause, note| format!("{cause}; {note}"));
            let (model, paddle) = (model.path().display().to_string(), runtime.paddle.clone());
            Failure { model, paddle, runtime: runtime.product(), engine, cause }
        };
        let (finished, failure) = match status.stage {
            Some(Stage::Done) => (sets.len(), None),
            _ => (status.finished, Some(failed(self.cause(model, engine, &status, exit, folder)?))),
        };
        let idle = self.idle_tool(engine, &status).filter(|_| engine != Engine::Executor);
        let (notes, mut runs) = (Vec::from_iter(departure.iter().cloned().chain(idle)), Runs::new());
        for set in 0..finished.min(sets.len()) {
            let mut tensors = Weights::open(folder.join(numbered("outputs", set)))?;
            tensors.backing = Some(Box::new(scratch.clone()));
            let outputs = Outputs::new(tensors, status.names.clone(), model, runtime.clone(), notes.clone());
            runs.push(outputs.map_err(|cause| failed(format!("while running: {cause}"))));
        }
        runs.extend(failure.map(Err));
        Ok(runs)
    }

    /// Returns the file that the runtime is to load.
    fn prepare(&self, model: &Runnable, sets: &[Feeds], engine: Engine, folder: &Path) -> io::Result<PathBuf> {
        let outputs = model.program().map(Model::outputs).unwrap_or_default();
        let files = Vec::from_iter((0..sets.len()).map(|set| [numbered("inputs", set), numbered("outputs", set)]));
        let job = json!({
            "engine": engine,
            "watchdog_seconds": self.timeout.as_secs() + 5,
            "sets": files,
            "model": {
                "is_converted": model.program().is_none(),
                "allows_onednn": self.allows_onednn,
                "inputs": Vec::from_iter(sets.iter().take(1).flatten().map(|(name, _)| name)),
                "outputs": Vec::from_iter(outputs.iter().map(|output| &output.name)),
                "output_dtypes": BTreeMap::from_iter(outputs.iter().map(|output| (&output.name, output.dtype))),
            },
        });
        fs::write(folder.join("job.json"), job.to_string())?;
        DRIVER.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
        for (feeds, [file, _]) in sets.iter().zip(&files) {
            let arrays = feeds.iter().enumerate().map(|(position, (_, array))| (position.to_string(), array.clone()));
            let inputs = Weights::new("inputs", Catalog::of(arrays));
            let tensors = inputs.names().map(|name| Ok((name, inputs.tensor(name)?)));
            let tensors = tensors.collect::<Result<Vec<_>, weights::Error>>().map_err(io::Error::other)?;
            savez::write(BufWriter::new(File::create(folder.join(file))?), tensors)?;
        }
        path::absolute(model.stage(&folder.join("model"))?)
    }

    /// `None` if the time ran out.
    fn execute(
        &self,
        model: &Runnable,
        engine: Engine,
        folder: &Path,
        file: &Path,
    ) -> Result<Option<ExitStatus>, Error> {
        let open_log = || File::options().create(true).append(true).open(folder.join("log"));
        let log = || scratch::uninterrupted(open_log).map_err(Error::scratch);
        let mut command = Command::new(&self.python);
        command.args([&folder.join("main.py"), folder, file]).stdin(Stdio::null()).stdout(log()?).stderr(log()?);
        // What a tool leaves behind when it aborts goes with the folder.
        command.env("TMPDIR", folder);
        if engine == Engine::Executor {
            // The executor of Paddle 3 reads only the format that this flag selects.
            command.env("FLAGS_enable_pir_api", if model.program().is_some_and(Model::is_json) { "1" } else { "0" });
        }
        let python = Process::start(&mut command).map_err(|cause| {
            Error::Environment(format!(
                "cannot start {}: {cause}; {}",
                self.python.display(),
                self.advice(model, engine)
            ))
        })?;
        let exit = python.wait(self.timeout);
        exit.map_err(|cause| Error::Environment(format!("lost track of {}: {cause}", self.python.display())))
    }

    /// Whoever names a tool's Python may well have meant the tool to run.
    fn idle_tool(&self, engine: Engine, status: &Status) -> Option<String> {
        let tool = status.installed.first().filter(|_| engine.is_paddle() && self.target.is_none())?;
        Some(format!("its Python has {tool}, which runs only with `--on {tool}`"))
    }

    /// How to get a runtime that fits.
    pub(super) fn advice(&self, model: &Runnable, engine: Engine) -> String {
        let of_model = || model.program().map(|program| environment::target_of(program.summary().producer));
        match self.target.or_else(|| environment::newest_with(engine)).or_else(of_model) {
            Some(target) if engine != Engine::OnnxRuntime || model.program().is_some() => environment::advice(target),
            _ => "name a Python that has it, or install it there with `pip install onnxruntime`".to_owned(),
        }
    }

    /// Why the model failed. It is an error if the fault lies elsewhere.
    fn cause(
        &self,
        model: &Runnable,
        engine: Engine,
        status: &Status,
        exit: Option<ExitStatus>,
        folder: &Path,
    ) -> Result<String, Error> {
        let log = last_words::tail(&folder.join("log")).unwrap_or_default();
        let complaints = last_words::complaints(&log).filter(|_| !engine.is_paddle());
        let cause = match (&status.error, exit) {
            (Some(error), _) if engine.is_paddle() => last_words::of_paddle(error),
            // Paddle2ONNX 2 logs the cause, and then fails on something else.
            (Some(error), _) => complaints.unwrap_or_else(|| last_words::of_exception(error)),
            (None, None) => format!("timed out after {:?}", self.timeout),
            (None, Some(exit)) => {
                let how = if exit.code().is_some() { "exited" } else { "crashed" };
                let said = Some(complaints.unwrap_or_else(|| last_words::of_paddle(&log))).filter(|it| !it.is_empty());
                format!("{how} with {exit}{}", said.map(|said| format!(": {said}")).unwrap_or_default())
            }
        };
        let mut cause = cause.replace(&*folder.join("model").join("").to_string_lossy(), "");
        let reads_json = |(name, version): &(String, String)| name == "Paddle2ONNX" && version.as_str() >= "2";
        if !engine.is_paddle()
            && model.program().is_some_and(Model::is_json)
            && !status.tools.iter().any(reads_json)
            && !status.tools.is_empty()
        {
            cause += "; the program is JSON, which `progmig --to` turns into the .pdmodel that this tool needs";
        }
        let python = self.python.display();
        let runtime = match (engine, model.program()) {
            (Engine::OnnxRuntime, Some(_)) => "Paddle2ONNX and ONNX Runtime".to_owned(),
            _ if engine.is_paddle() => "Paddle".to_owned(),
            _ => engine.to_string(),
        };
        Err(Error::Environment(match status.stage {
            Some(Stage::Convert) => return Ok(format!("while converting: {cause}")),
            Some(Stage::Load) => return Ok(format!("while loading: {cause}")),
            Some(Stage::Run) => return Ok(format!("while running: {cause}")),
            Some(Stage::Limited) => return Err(Error::Uncarried(cause)),
            Some(Stage::Unfit) => format!("{python} does not fit: {cause}"),
            None | Some(Stage::Import) if exit.is_none() => {
                format!("{python} {cause}, before it had imported {runtime}")
            }
            None => format!("{python} is not a working Python 3.7 or later: {cause}"),
            Some(Stage::Import) => {
                let idle = self.idle_tool(engine, status).map(|note| format!("; {note}")).unwrap_or_default();
                format!("{python} cannot import {runtime}: {cause}{idle}; {}", self.advice(model, engine))
            }
            Some(_) => format!("{python} cannot pass tensors through {folder:?}: {cause}"),
        }))
    }

    /// The flags with which `progmig run` does the same.
    pub(super) fn flags(&self) -> String {
        let on = self.target.map(|target| format!(" --on {target}"));
        let engine =
            self.engine.filter(|it| it.is_paddle()).map(|it| format!(" --engine {}", json!(it)).replace('"', ""));
        on.into_iter().chain(engine).chain((!self.allows_onednn).then(|| " --no-onednn".to_owned())).collect()
    }
}

fn numbered(stem: &str, set: usize) -> String {
    if set == 0 { format!("{stem}.npz") } else { format!("{stem}-{set}.npz") }
}
