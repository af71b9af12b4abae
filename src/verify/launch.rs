//! One start of the user's Python on the driver.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufWriter},
    path::{self, Path, PathBuf},
    process::{Command, ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use serde_json::json;

use super::{
    ending::{Ending, Stage},
    engine::{Engine, RuntimeInfo},
    environment,
    error::{Error, Failure},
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

#[derive(Debug, Clone)]
pub(super) struct Settings {
    pub python: PathBuf,
    pub target: Option<Target>,
    pub allows_onednn: bool,
    pub timeout: Duration,
}

/// What the model gave for each set of inputs, up to the set on which it failed.
pub(super) type Runs = Vec<Result<Outputs, Failure>>;

#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub settings: &'a Settings,
    pub model: &'a Runnable,
    pub engine: Engine,
}

impl Launch<'_> {
    /// `fallback` says why the engine is not the predictor.
    pub fn run(&self, sets: &[Feeds], fallback: Option<String>) -> Result<Runs, Error> {
        let Self { settings, model, engine } = *self;
        let scratch = Arc::new(Scratch::private_folder().map_err(Error::scratch)?);
        let folder = scratch.path();
        let file = scratch::uninterrupted(|| self.prepare(sets, folder))
            .map_err(|error| error.downcast().map_or_else(Error::scratch, Error::Input))?;
        let ending = Ending::read(folder, self.execute(folder, &file)?, engine);
        let status = &ending.status;

        let (paddle, tools) = (status.paddle.clone(), status.tools.clone());
        let runtime = RuntimeInfo { paddle, tools, engine, onednn: status.onednn, fallback };
        let departure = settings.target.and_then(|target| runtime.departure_from(target));
        let failed = |cause: String| {
            let cause = departure.iter().fold(cause, |cause, note| format!("{cause}; {note}"));
            let (model, paddle) = (model.path().display().to_string(), runtime.paddle.clone());
            Failure { model, paddle, runtime: runtime.product(), engine, cause }
        };
        let (finished, failure) = match status.stage {
            Some(Stage::Done) => (sets.len(), None),
            _ => (status.finished, Some(failed(self.cause(&ending)?))),
        };
        let idle = self.idle_tool(&ending).filter(|_| engine != Engine::Executor);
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
    fn prepare(&self, sets: &[Feeds], folder: &Path) -> io::Result<PathBuf> {
        let Self { settings, model, engine } = *self;
        let outputs = model.program().map(Model::outputs).unwrap_or_default();
        let files = Vec::from_iter((0..sets.len()).map(|set| [numbered("inputs", set), numbered("outputs", set)]));
        let job = json!({
            "engine": engine,
            "watchdog_seconds": settings.timeout.as_secs() + 5,
            "sets": files,
            "model": {
                "is_converted": model.program().is_none(),
                "allows_onednn": settings.allows_onednn,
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
    fn execute(&self, folder: &Path, file: &Path) -> Result<Option<ExitStatus>, Error> {
        let Self { settings, model, engine } = *self;
        let open_log = || File::options().create(true).append(true).open(folder.join("log"));
        let log = || scratch::uninterrupted(open_log).map_err(Error::scratch);
        let mut command = Command::new(&settings.python);
        command.args([&folder.join("main.py"), folder, file]).stdin(Stdio::null()).stdout(log()?).stderr(log()?);
        // What a tool leaves behind when it aborts goes with the folder.
        command.env("TMPDIR", folder);
        if engine == Engine::Executor {
            // The executor of Paddle 3 reads only the format that this flag selects.
            command.env("FLAGS_enable_pir_api", if model.program().is_some_and(Model::is_json) { "1" } else { "0" });
        }
        let python = Process::start(&mut command).map_err(|cause| {
            Error::Environment(format!("cannot start {}: {cause}; {}", settings.python.display(), self.advice()))
        })?;
        let exit = python.wait(settings.timeout);
        exit.map_err(|cause| Error::Environment(format!("lost track of {}: {cause}", settings.python.display())))
    }

    /// Why the model failed. It is an error if the fault lies elsewhere.
    fn cause(&self, ending: &Ending) -> Result<String, Error> {
        let Self { settings, model, engine } = *self;
        let (python, cause) = (settings.python.display(), ending.cause(settings.timeout));
        if let Some(step) = ending.failed_step() {
            let lacks_json = model.program().is_some_and(Model::is_json) && !ending.reads_json();
            let help = "; the program is JSON, which `progmig --to` turns into the .pdmodel that this runtime needs";
            return Ok(format!("while {step}: {cause}{}", if lacks_json { help } else { "" }));
        }
        let runtime = match (engine, model.program()) {
            (Engine::OnnxRuntime, Some(_)) => "Paddle2ONNX and ONNX Runtime".to_owned(),
            _ if engine.is_paddle() => "Paddle".to_owned(),
            _ => engine.to_string(),
        };
        Err(Error::Environment(match ending.status.stage {
            Some(Stage::Limited) => return Err(Error::Uncarried(cause)),
            Some(Stage::Unfit) => format!("{python} does not fit: {cause}"),
            None | Some(Stage::Import) if ending.exit.is_none() => {
                format!("{python} {cause}, before it had imported {runtime}")
            }
            None => format!("{python} is not a working Python 3.7 or later: {cause}"),
            Some(Stage::Import) => {
                let idle = self.idle_tool(ending).map(|note| format!("; {note}")).unwrap_or_default();
                format!("{python} cannot import {runtime}: {cause}{idle}; {}", self.advice())
            }
            Some(_) => format!("{python} cannot pass tensors through the temporary folder: {cause}"),
        }))
    }

    /// Whoever names a tool's Python may well have meant the tool to run.
    fn idle_tool(&self, ending: &Ending) -> Option<String> {
        let tool =
            ending.status.installed.first().filter(|_| self.engine.is_paddle() && self.settings.target.is_none())?;
        Some(format!("its Python has {tool}, which runs only with `--on {tool}`"))
    }

    /// How to get a runtime that fits.
    pub fn advice(&self) -> String {
        let Self { settings, model, engine } = *self;
        let of_model = || model.program().map(|program| environment::target_of(program.summary().producer));
        match settings.target.or_else(|| environment::newest_with(engine)).or_else(of_model) {
            Some(target) if engine != Engine::OnnxRuntime || model.program().is_some() => environment::advice(target),
            _ => "name a Python that has it, or install it there with `pip install onnxruntime`".to_owned(),
        }
    }
}

fn numbered(stem: &str, set: usize) -> String {
    if set == 0 { format!("{stem}.npz") } else { format!("{stem}-{set}.npz") }
}
