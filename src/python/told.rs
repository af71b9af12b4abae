//! A result as Python gets it.

use anstream::adapter::strip_str;
use pyo3::prelude::*;

/// It arrives as a dict.
#[derive(Default, IntoPyObject)]
pub struct Told {
    /// What `--format json` prints.
    pub json: String,
    /// What the command prints in the format that was asked for.
    pub text: String,
    /// Whether the command would exit with 0.
    pub passed: bool,
    pub notes: Vec<String>,
    pub program: Option<Vec<u8>>,
}

pub fn without_colour(text: &str) -> String {
    strip_str(text).to_string()
}
