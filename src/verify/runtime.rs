//! A Python, and the choice of what runs a model in it.

use std::{path::PathBuf, time::Duration};

use serde_json::json;

use super::{
    engine::Engine,
    environment,
    error::{Error, Failure},
    launch::{Launch, Runs, Settings},
    outputs::Outputs,
    runnable::{Feeds, Runnable},
};
use crate::{
    target::Target,
    weights::{self, Weights},
};

/// A Python that has Paddle or a deployment tool installed, and how to run models on it.
#[derive(Debug, Clone)]
pub struct Runtime {
    settings: Settings,
    engine: Option<Engine>,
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
        Self {
            settings: Settings { python, target: None, allows_onednn: true, timeout: Self::DEFAULT_TIMEOUT },
            engine: None,
        }
    }

    /// Uses this engine and no other.
    #[must_use]
    pub fn engine(self, engine: Engine) -> Self {
        Self { engine: Some(engine), ..self }
    }

    /// Stands for this target. A tool converts the model and runs the result. Another version than the target's is noted.
    #[must_use]
    pub fn on(self, target: Target) -> Self {
        Self { settings: Settings { target: Some(target), ..self.settings }, ..self }
    }

    /// Turns the predictor's oneDNN off.
    #[must_use]
    pub fn without_onednn(self) -> Self {
        Self { settings: Settings { allows_onednn: false, ..self.settings }, ..self }
    }

    /// Stops a run, importing the runtime included, after this long.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { settings: Settings { timeout: timeout.min(Duration::from_secs(1 << 24)), ..self.settings }, ..self }
    }

    /// Uses the executor for `model`, since a predictor can be wrong on an original too, unless something else was chosen.
    #[must_use]
    pub fn as_reference_for(self, model: &Runnable) -> Self {
        let is_open = self.engine.is_none() && self.settings.target.and_then(Engine::of).is_none();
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
        let launch = Launch { settings: &self.settings, model, engine: self.engine_for(model)? };
        match launch.run(sets, None) {
            Err(Error::Uncarried(limit)) if self.engine.is_none() => {
                Launch { engine: Engine::Executor, ..launch }.run(sets, Some(limit))
            }
            runs => runs,
        }
    }

    pub(super) fn engine_for(&self, model: &Runnable) -> Result<Engine, Error> {
        let of_tool = self.settings.target.and_then(Engine::of);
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

    /// How to get a runtime that fits.
    pub(super) fn advice(&self, model: &Runnable, engine: Engine) -> String {
        Launch { settings: &self.settings, model, engine }.advice()
    }

    /// The flags with which `progmig run` does the same.
    pub(super) fn flags(&self) -> String {
        let on = self.settings.target.map(|target| format!(" --on {target}"));
        let engine =
            self.engine.filter(|it| it.is_paddle()).map(|it| format!(" --engine {}", json!(it)).replace('"', ""));
        on.into_iter().chain(engine).chain((!self.settings.allows_onednn).then(|| " --no-onednn".to_owned())).collect()
    }
}
