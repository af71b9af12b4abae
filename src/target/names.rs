//! The names by which people call a target.

use std::{fmt, str::FromStr};

use super::{Target, Tool};

/// A name that is none of those that progmig knows. The message lists them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct UnknownName {
    pub(super) what: &'static str,
    pub(super) known: Vec<String>,
    /// Set for a version that was not measured.
    pub(super) nearest: Option<Target>,
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(nearest) = self.nearest {
            write!(f, "that version was not measured, and the nearest is {nearest}; ")?;
        }
        write!(f, "the {}s are {}", self.what, self.known.join(", "))
    }
}

const TOOLS: [(&str, Tool); 5] = [
    ("lite", Tool::Lite),
    ("paddlelite", Tool::Lite),
    ("openvino", Tool::OpenVino),
    ("onnx", Tool::Paddle2Onnx),
    ("paddle2onnx", Tool::Paddle2Onnx),
];

/// A major and a minor number.
type Version = (u32, u32);

fn leading_number(text: &str) -> Option<(u32, &str)> {
    let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// The major and minor number of a version as pip prints it, such as `2.6.1.post120` or `2.13rc0`.
pub(super) fn minor_version(text: &str) -> Option<Version> {
    let (major, rest) = leading_number(text.split_once('+').map_or(text, |(public, _)| public))?;
    let (minor, mut rest) = leading_number(rest.strip_prefix('.')?)?;
    for marker in [".", "a", "b", "rc", ".post", ".dev"] {
        rest = rest.strip_prefix(marker).and_then(leading_number).map_or(rest, |(_, rest)| rest);
    }
    rest.is_empty().then_some((major, minor))
}

impl Target {
    pub(super) fn version(self) -> Version {
        self.profile().id.split('-').find_map(minor_version).unwrap_or_default()
    }
}

/// The targets that a name may mean, oldest first, and the version that it asks for.
fn family(name: &str) -> Option<(Vec<Target>, Option<Version>)> {
    let (name, is_arm) = name.strip_suffix("-arm").map_or((name, false), |name| (name, true));
    let (word, version) = name.split_once('-').map_or((name, None), |(word, version)| (word, Some(version)));
    let (tool, version) = match (TOOLS.iter().find(|(known, _)| *known == word), version) {
        (Some((_, tool)), None) => (Some(*tool), None),
        (Some((_, tool)), Some(version)) => (Some(*tool), Some(minor_version(version)?)),
        // Only OpenVINO counts in years.
        (None, _) => minor_version(name).map(|it| ((it.0 >= 2000).then_some(Tool::OpenVino), Some(it)))?,
    };
    Some((Target::all().filter(|it| it.tool() == tool && it.is_arm() == is_arm).collect(), version))
}

impl FromStr for Target {
    type Err = UnknownName;

    /// A patch release stands for its minor one, and a tool without a version for the newest that was measured.
    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let (targets, version) = family(name).unwrap_or_default();
        let distance = |target: &Self| {
            let place = |(major, minor): (u32, u32)| u64::from(major) * 100 + u64::from(minor.min(99));
            version.map(|version| place(version).abs_diff(place(target.version())))
        };
        match targets.into_iter().rev().min_by_key(distance) {
            Some(target) if version.is_none_or(|version| version == target.version()) => Ok(target),
            nearest => {
                Err(UnknownName { what: "target", known: Self::all().map(|it| it.to_string()).collect(), nearest })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Target;

    #[test]
    fn a_target_answers_to_what_pip_prints_and_to_its_tool() {
        let names = [
            ("2.6.1.post120", "2.6"),
            ("3.0.0rc1", "3.0"),
            ("3.3.0.dev20260101+cpu", "3.3"),
            ("2026.4.1", "openvino-2026.4"),
            ("openvino-2024.6.0", "openvino-2024.6"),
            ("paddlelite-2.13rc0", "lite-2.13"),
            ("lite-2.13rc0-arm", "lite-2.13-arm"),
            ("lite", "lite-2.14"),
            ("lite-arm", "lite-2.14-arm"),
            ("paddle2onnx-1.3.1", "paddle2onnx-1.3"),
        ];
        for (name, id) in names {
            assert_eq!(name.parse::<Target>().map(|it| it.to_string()), Ok(id.to_owned()), "{name}");
        }
        assert_eq!("onnx".parse::<Target>(), "paddle2onnx".parse());
        assert!(Target::all().all(|target| target.to_string().parse() == Ok(target)));
    }

    #[test]
    fn a_version_that_was_not_measured_names_the_nearest() {
        let nearest = |name: &str| name.parse::<Target>().unwrap_err().nearest.map(|it| it.to_string());
        for (name, id) in [("lite-2.12", "lite-2.13"), ("openvino-2025.0", "openvino-2024.6"), ("3.4.0", "3.3")] {
            assert_eq!(nearest(name).as_deref(), Some(id), "{name}");
        }
        for name in ["", "tensorrt", "lite-", "lite-2", "2.6.x", "2.6.1.2", "openvino-arm", "2.4-arm"] {
            assert_eq!(nearest(name), None, "{name}");
        }
    }
}
