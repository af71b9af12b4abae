//! Every target, as data. One more is a row here and a dumped table.

use std::fmt;

use super::Release;

pub(super) struct Profile {
    pub id: &'static str,
    /// The build that was measured.
    pub description: &'static str,
    /// The Paddle release whose form of program it reads.
    pub form: Release,
    pub tool: Option<Tool>,
    /// What it does as later releases than that of its form do.
    pub adopts: &'static [Behaviour],
    /// A tool's own ops. A Paddle release has the table of its form.
    pub ops: &'static str,
}

const fn paddle(id: &'static str, description: &'static str, form: Release) -> Profile {
    Profile { id, description, form, tool: None, adopts: &[], ops: "" }
}

/// The Paddle releases, oldest first, and then the tools. Each tool gets more models right in the form of 2.4 than in
/// a later one.
pub(super) static PROFILES: [Profile; 12] = [
    paddle("2.2", "Paddle 2.2.2", Release::V2_2),
    paddle("2.3", "Paddle 2.3.2", Release::V2_3),
    paddle("2.4", "Paddle 2.4.2", Release::V2_4),
    paddle("2.5", "Paddle 2.5.2", Release::V2_5),
    paddle("2.6", "Paddle 2.6.2", Release::V2_6),
    paddle("3.0", "Paddle 3.0.0", Release::V3_0),
    paddle("3.1", "Paddle 3.1.1", Release::V3_1),
    paddle("3.2", "Paddle 3.2.2", Release::V3_2),
    paddle("3.3", "Paddle 3.3.1", Release::V3_3),
    Profile {
        id: "lite-2.13",
        description: "Paddle Lite 2.13rc0 on x86",
        form: Release::V2_4,
        tool: Some(Tool::Lite),
        adopts: &[Behaviour::FLOAT16_ROUNDING],
        ops: include_str!("../../tables/devices/lite-2.13.tsv"),
    },
    Profile {
        id: "openvino-2026.4",
        description: "OpenVINO 2026.4.1 on the CPU",
        form: Release::V2_4,
        tool: Some(Tool::OpenVino),
        adopts: &[Behaviour::FLOAT16_ROUNDING],
        ops: include_str!("../../tables/devices/openvino-2026.4.tsv"),
    },
    Profile {
        id: "paddle2onnx-1.3",
        description: "Paddle2ONNX 1.3.1, opset 16, with ONNX Runtime 1.23",
        form: Release::V2_4,
        tool: Some(Tool::Paddle2Onnx),
        adopts: &[Behaviour::FLOAT16_ROUNDING, Behaviour::TIES_TO_EVEN, Behaviour::FLOOR_DIVISION],
        ops: include_str!("../../tables/devices/paddle2onnx-1.3.tsv"),
    },
];

/// A deployment tool, of any version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tool {
    Lite,
    OpenVino,
    Paddle2Onnx,
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lite => "Paddle Lite",
            Self::OpenVino => "OpenVINO",
            Self::Paddle2Onnx => "Paddle2ONNX",
        })
    }
}

/// What an op does from some release on, with nothing in its form to show it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Behaviour {
    pub since: Release,
    /// Only one that a tool adopts needs a name.
    name: &'static str,
}

impl Behaviour {
    pub const FLOAT16_ROUNDING: Self = Self { since: Release::V3_2, name: "float16 rounds to the nearest" };
    pub const FLOOR_DIVISION: Self = Self { since: Release::V2_5, name: "`//` floors" };
    pub const TIES_TO_EVEN: Self = Self { since: Release::V3_1, name: "`round` takes ties to even" };

    pub const fn since(since: Release) -> Self {
        Self { since, name: "" }
    }

    /// Whether some tool has it, though it reads the form of an earlier release.
    pub fn is_adopted(self) -> bool {
        PROFILES.iter().any(|profile| profile.adopts.contains(&self))
    }
}
