//! The deployment tools that read Paddle models, and what `tools/dump/device_table.py` found them to accept.

use std::{fmt, sync::OnceLock};

use foldhash::HashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tool {
    Lite,
    OpenVino,
    Paddle2Onnx,
}

/// One op of one tool.
pub(crate) struct Support {
    builds: &'static str,
    needs: &'static str,
}

impl Support {
    /// False for an op that Lite lists for ARM alone, where nothing was run.
    pub fn is_on_x86(&self) -> bool {
        self.builds.contains("x86")
    }

    /// Whether the tool fails, or computes something else, when this attribute is left out.
    pub fn needs(&self, attr: &str) -> bool {
        self.needs.split(' ').any(|needed| needed == attr)
    }

    /// Whether no model of the op ran, so that it may need any attribute.
    pub fn is_unmeasured(&self) -> bool {
        self.needs == "?"
    }

    pub fn needs_nothing(&self) -> bool {
        self.needs.is_empty()
    }
}

impl Tool {
    pub const ALL: [Self; 3] = [Self::Lite, Self::OpenVino, Self::Paddle2Onnx];

    /// Its name as a target.
    pub fn id(self) -> &'static str {
        ["lite-2.13", "openvino-2026.4", "paddle2onnx-1.3"][self as usize]
    }

    /// The build that was measured.
    pub fn description(self) -> &'static str {
        [
            "Paddle Lite 2.13rc0 on x86",
            "OpenVINO 2026.4.1 on the CPU",
            "Paddle2ONNX 1.3.1, opset 16, with ONNX Runtime 1.23",
        ][self as usize]
    }

    fn table(self) -> &'static HashMap<&'static str, Support> {
        static TEXTS: [&str; 3] = [
            include_str!("../../tables/devices/lite-2.13.tsv"),
            include_str!("../../tables/devices/openvino-2026.4.tsv"),
            include_str!("../../tables/devices/paddle2onnx-1.3.tsv"),
        ];
        static TABLES: [OnceLock<HashMap<&str, Support>>; 3] = [const { OnceLock::new() }; 3];
        let row = |line: &'static str| {
            let mut columns = line.split('\t');
            let [op, builds, needs] = std::array::from_fn(|_| columns.next().unwrap_or_default());
            (op, Support { builds, needs })
        };
        TABLES[self as usize].get_or_init(|| TEXTS[self as usize].lines().skip(1).map(row).collect())
    }

    pub fn support(self, op: &str) -> Option<&'static Support> {
        self.table().get(op)
    }

    pub fn runs(self, op: &str) -> bool {
        self.support(op).is_some_and(Support::is_on_x86)
    }

    /// In no particular order.
    pub fn ops(self) -> impl Iterator<Item = &'static str> {
        self.table().keys().copied().filter(move |op| self.runs(op))
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["Paddle Lite", "OpenVINO", "Paddle2ONNX"][*self as usize])
    }
}
