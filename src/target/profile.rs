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
    /// The processor whose column of a tool's table counts.
    pub processor: Processor,
    /// The command or setting that the promise assumes of a tool.
    pub next_step: Option<&'static str>,
    /// What it does as later releases than that of its form do.
    pub adopts: &'static [Behaviour],
    /// A tool's own ops. A Paddle release has the table of its form.
    pub ops: &'static str,
}

const fn paddle(id: &'static str, description: &'static str, form: Release) -> Profile {
    Profile { id, description, form, tool: None, processor: Processor::X86, next_step: None, adopts: &[], ops: "" }
}

const fn tool(tool: Tool, id: &'static str, description: &'static str, ops: &'static str) -> Profile {
    let next_step = Some(match tool {
        Tool::Lite => "convert it with `paddle_lite_opt --valid_targets=x86 --optimize_out_type=naive_buffer`",
        Tool::OpenVino => {
            "compile it with `INFERENCE_PRECISION_HINT` set to `f32`, and pass `--compress_to_fp16=False` to `ovc`"
        }
        Tool::Paddle2Onnx => "convert it with `paddle2onnx --opset_version 16`",
    });
    let adopts: &[Behaviour] = match tool {
        Tool::Lite => &[Behaviour::FLOAT16_ROUNDING],
        Tool::OpenVino => &[Behaviour::EXACT_EQUALITY, Behaviour::FLOAT16_ROUNDING],
        Tool::Paddle2Onnx => &[
            Behaviour::EXACT_EQUALITY,
            Behaviour::FLOAT16_ROUNDING,
            Behaviour::FLOOR_DIVISION,
            Behaviour::TIES_TO_EVEN,
        ],
    };
    Profile { tool: Some(tool), next_step, adopts, ops, ..paddle(id, description, Release::V2_4) }
}

const fn lite_on_arm(id: &'static str, description: &'static str, ops: &'static str) -> Profile {
    let next_step = "convert it with `paddle_lite_opt --valid_targets=arm --optimize_out_type=naive_buffer`, and \
        compare the outputs on the device: progmig has run nothing on ARM";
    Profile { processor: Processor::Arm, next_step: Some(next_step), ..tool(Tool::Lite, id, description, ops) }
}

const LITE_2_13: &str = include_str!("../../tables/devices/lite-2.13.tsv");
const LITE_2_14: &str = include_str!("../../tables/devices/lite-2.14.tsv");

/// The Paddle releases and then the tools, each oldest first. A tool that reads a ProgramDesc itself gets more models
/// right in the form of 2.4 than in a later one.
pub(super) static PROFILES: [Profile; 17] = [
    paddle("2.2", "Paddle 2.2.2", Release::V2_2),
    paddle("2.3", "Paddle 2.3.2", Release::V2_3),
    paddle("2.4", "Paddle 2.4.2", Release::V2_4),
    paddle("2.5", "Paddle 2.5.2", Release::V2_5),
    paddle("2.6", "Paddle 2.6.2", Release::V2_6),
    paddle("3.0", "Paddle 3.0.0", Release::V3_0),
    paddle("3.1", "Paddle 3.1.1", Release::V3_1),
    paddle("3.2", "Paddle 3.2.2", Release::V3_2),
    paddle("3.3", "Paddle 3.3.1", Release::V3_3),
    tool(Tool::Lite, "lite-2.13", "Paddle Lite 2.13rc0 on x86", LITE_2_13),
    tool(Tool::Lite, "lite-2.14", "Paddle Lite 2.14rc0 on x86", LITE_2_14),
    lite_on_arm("lite-2.13-arm", "Paddle Lite 2.13rc0 for ARM, converted and never run", LITE_2_13),
    lite_on_arm("lite-2.14-arm", "Paddle Lite 2.14rc0 for ARM, converted and never run", LITE_2_14),
    tool(
        Tool::OpenVino,
        "openvino-2024.6",
        "OpenVINO 2024.6.0 on the CPU",
        include_str!("../../tables/devices/openvino-2024.6.tsv"),
    ),
    tool(
        Tool::OpenVino,
        "openvino-2026.4",
        "OpenVINO 2026.4.1 on the CPU",
        include_str!("../../tables/devices/openvino-2026.4.tsv"),
    ),
    tool(
        Tool::Paddle2Onnx,
        "paddle2onnx-1.3",
        "Paddle2ONNX 1.3.1, opset 16, with ONNX Runtime 1.23",
        include_str!("../../tables/devices/paddle2onnx-1.3.tsv"),
    ),
    // It loads a model with the Paddle that is installed beside it, and its mappers know the ops of 3.0.
    Profile {
        form: Release::V3_0,
        ..tool(
            Tool::Paddle2Onnx,
            "paddle2onnx-2.1",
            "Paddle2ONNX 2.1.0 on Paddle 3.0.0, opset 16, with ONNX Runtime 1.23",
            include_str!("../../tables/devices/paddle2onnx-2.1.tsv"),
        )
    },
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Processor {
    X86,
    Arm,
}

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
    pub const EXACT_EQUALITY: Self = Self { since: Release::V3_1, name: "`equal` has no tolerance" };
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
