//! How the driver ended: what it last reported, its exit, and its log.

use std::{fs, path::Path, process::ExitStatus, time::Duration};

use serde::Deserialize;

use super::{engine::Engine, last_words};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stage {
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
pub(super) struct Status {
    pub stage: Option<Stage>,
    pub paddle: String,
    pub tools: Vec<(String, String)>,
    /// The packages of tools that the Python has.
    pub installed: Vec<String>,
    pub onednn: Option<bool>,
    pub names: Option<Vec<Vec<String>>>,
    pub finished: usize,
    pub error: Option<String>,
}

pub(super) struct Ending<'a> {
    pub status: Status,
    /// `None` if the time ran out.
    pub exit: Option<ExitStatus>,
    folder: &'a Path,
    engine: Engine,
}

impl<'a> Ending<'a> {
    pub fn read(folder: &'a Path, exit: Option<ExitStatus>, engine: Engine) -> Self {
        let status = fs::read(folder.join("status.json")).ok().and_then(|json| serde_json::from_slice(&json).ok());
        Self { status: status.unwrap_or_default(), exit, folder, engine }
    }

    /// What the runtime was doing with the model, if it is the model that it failed on.
    pub fn failed_step(&self) -> Option<&'static str> {
        match self.status.stage? {
            Stage::Convert => Some("converting"),
            Stage::Load => Some("loading"),
            Stage::Run => Some("running"),
            // A kernel that corrupts the heap may crash the process only afterwards.
            Stage::Prepare | Stage::Save if self.status.error.is_none() => Some("running"),
            _ => None,
        }
    }

    pub fn reads_json(&self) -> bool {
        let major = |version: &str| version.split('.').next().and_then(|major| major.parse::<u32>().ok());
        match (self.engine, self.status.tools.first()) {
            (Engine::OnnxRuntime, Some((_, converter))) => major(converter) >= Some(2),
            (engine, _) => engine.is_paddle() && major(&self.status.paddle) != Some(2),
        }
    }

    /// The runtime's last words, without the temporary folder's name.
    pub fn cause(&self, timeout: Duration) -> String {
        let Self { status, exit, folder, engine } = self;
        let log = last_words::tail(&folder.join("log")).unwrap_or_default();
        let complaints = last_words::complaints(&log).filter(|_| !engine.is_paddle());
        let cause = match (&status.error, exit) {
            (Some(error), _) if engine.is_paddle() => last_words::of_paddle(error),
            // Paddle2ONNX 2 logs the cause, and then fails on something else.
            (Some(error), _) => complaints.unwrap_or_else(|| last_words::of_exception(error)),
            (None, None) => format!("timed out after {timeout:?}"),
            (None, Some(exit)) => {
                let how = if exit.code().is_some() { "exited" } else { "crashed" };
                let said = Some(complaints.unwrap_or_else(|| last_words::of_paddle(&log))).filter(|it| !it.is_empty());
                format!("{how} with {exit}{}", said.map(|said| format!(": {said}")).unwrap_or_default())
            }
        };
        cause.replace(&*folder.join("model").join("").to_string_lossy(), "")
    }
}
