//! The paths that `--exclude` leaves out.

use std::{
    path::{Component, Path, PathBuf},
    str::FromStr,
};

use glob::{MatchOptions, Pattern, PatternError};

/// Matches a path if it matches any run of its parts, so that a folder takes all that is in it along.
#[derive(Clone)]
pub struct Exclusion(Pattern);

impl FromStr for Exclusion {
    type Err = PatternError;

    fn from_str(glob: &str) -> Result<Self, PatternError> {
        Pattern::new(&PathBuf::from_iter(parts(glob.as_ref())).to_string_lossy()).map(Self)
    }
}

impl Exclusion {
    pub fn matches(&self, path: &Path) -> bool {
        let (parts, options) = (parts(path), MatchOptions { require_literal_separator: true, ..MatchOptions::new() });
        let mut runs = (1..=parts.len()).flat_map(|length| parts.windows(length));
        runs.any(|run| self.0.matches_with(&PathBuf::from_iter(run).to_string_lossy(), options))
    }
}

fn parts(path: &Path) -> Vec<Component<'_>> {
    path.components().filter(|part| *part != Component::CurDir).collect()
}
