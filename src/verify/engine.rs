//! What a model runs on.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::target::{Target, Tool};

/// A way to run a model. Each of the last three first converts a Paddle program with its tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Engine {
    /// `paddle.inference` with no settings, as deployments use it. From Paddle 2.6 that turns oneDNN on.
    Predictor,
    /// `paddle.static.Executor`, which runs the ops as they stand.
    Executor,
    /// The predictor of Paddle 3 as PaddleX sets it up: the new IR, without oneDNN.
    PaddleX,
    /// `paddle.jit.load`.
    #[serde(rename = "jit-load")]
    JitLoad,
    /// Paddle Lite on x86.
    Lite,
    /// OpenVINO on the CPU, in float32.
    OpenVino,
    /// ONNX Runtime on the CPU, after Paddle2ONNX.
    OnnxRuntime,
}

impl Engine {
    /// `None` for a Paddle release, which has several.
    pub(super) fn of(target: Target) -> Option<Self> {
        target.tool().map(|tool| match tool {
            Tool::Lite => Self::Lite,
            Tool::OpenVino => Self::OpenVino,
            Tool::Paddle2Onnx => Self::OnnxRuntime,
        })
    }

    pub(super) fn is_paddle(self) -> bool {
        !matches!(self, Self::Lite | Self::OpenVino | Self::OnnxRuntime)
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Predictor => "predictor",
            Self::Executor => "executor",
            Self::PaddleX => "predictor with PaddleX's settings",
            Self::JitLoad => "jit.load",
            Self::Lite => "Paddle Lite",
            Self::OpenVino => "OpenVINO",
            Self::OnnxRuntime => "ONNX Runtime",
        })
    }
}

/// What a model ran on.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RuntimeInfo {
    /// Paddle's version. It is empty for a tool.
    pub paddle: String,
    /// Each tool that converted or ran the model, with its version.
    pub tools: Vec<(String, String)>,
    /// The engine that gave the outputs.
    pub engine: Engine,
    /// For a predictor, whether oneDNN was on.
    pub onednn: Option<bool>,
    /// Why that is not the predictor, if it was tried first.
    pub fallback: Option<String>,
}

impl RuntimeInfo {
    /// Without the engine's details, such as `Paddle 2.6.2`.
    pub(super) fn product(&self) -> String {
        let tools = Vec::from_iter(self.tools.iter().map(|(name, version)| format!("{name} {version}")));
        if self.engine.is_paddle() { format!("Paddle {}", self.paddle) } else { tools.join(" and ") }
    }

    /// What to say if this is not the runtime that `target` stands for.
    pub(super) fn departure_from(&self, target: Target) -> Option<String> {
        let version = match target.tool() {
            Some(tool) => &self.tools.iter().find(|(name, _)| *name == tool.to_string())?.1,
            None => &self.paddle,
        };
        let name = target.to_string();
        let wanted = name.split('-').find(|part| part.starts_with(|first: char| first.is_ascii_digit()))?;
        let is_wanted =
            version.strip_prefix(wanted).is_some_and(|rest| !rest.starts_with(|it: char| it.is_ascii_digit()));
        match (is_wanted, target.is_verified()) {
            (true, true) => None,
            (true, false) => Some(format!("it ran on x86, and the target {target} has other kernels")),
            (false, _) => {
                Some(format!("it ran on {}, which is not the version of the target {target}", self.product()))
            }
        }
    }
}

impl fmt::Display for RuntimeInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.product())?;
        if self.engine.is_paddle() {
            write!(f, ", {}", self.engine)?;
        }
        if let (Engine::Predictor, Some(is_on)) = (self.engine, self.onednn) {
            write!(f, " {} oneDNN", if is_on { "with" } else { "without" })?;
        }
        self.fallback.as_ref().map_or(Ok(()), |reason| write!(f, " ({reason})"))
    }
}
