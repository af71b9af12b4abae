//! The keywords that stand for the command's options.

use std::{ffi::OsString, fmt::Display};

use clap::{Args, Command, ValueEnum};
use pyo3::prelude::*;

use super::errors::invalid;
use crate::cli::{
    edits::EditFlags,
    input::{self, Choices, StoredAs},
};

/// Those that `check`, `inspect` and `migrate` share.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Keywords {
    allow: Vec<String>,
    from: Option<String>,
    no_onednn: bool,
    as_json: bool,
    shape: Vec<(String, Vec<i64>)>,
    stop_at: Vec<String>,
    start_at: Vec<String>,
    rename: Vec<(String, String)>,
}

impl Keywords {
    pub fn choices(self) -> PyResult<Choices> {
        let Self { allow, from, no_onednn, as_json, shape, stop_at, start_at, rename } = self;
        Ok(Choices {
            allow: allow.iter().map(|id| parsed("allow", id, input::allowable_rule)).collect::<PyResult<_>>()?,
            from: from.map(|release| parsed("from_", &release, str::parse)).transpose()?,
            no_onednn,
            stored_as: as_json.then_some(StoredAs::Json),
            edits: EditFlags { shape, stop_at, start_at, rename },
        })
    }
}

/// For the options of a verification, whose defaults and limits the command's parser holds.
pub fn from_flags<T: Args>(flags: Vec<OsString>) -> PyResult<T> {
    let matches = T::augment_args(Command::new("progmig").no_binary_name(true)).try_get_matches_from(flags);
    matches.and_then(|matches| T::from_arg_matches(&matches)).map_err(|error| {
        let message = error.to_string();
        let cause = message.trim_start_matches("error: ").lines().take_while(|line| !line.is_empty());
        invalid(Vec::from_iter(cause.map(str::trim)).join(" "))
    })
}

pub fn parsed<T, E: Display>(keyword: &str, value: &str, parse: impl Fn(&str) -> Result<T, E>) -> PyResult<T> {
    parse(value).map_err(|cause| invalid(format!("invalid value '{value}' for {keyword}: {cause}")))
}

pub fn one_of<T: ValueEnum>(keyword: &str, value: &str) -> PyResult<T> {
    let known = T::value_variants().iter().filter_map(T::to_possible_value).map(|it| it.get_name().to_owned());
    let advice = format!("choose from {}", Vec::from_iter(known).join(", "));
    parsed(keyword, value, |value| T::from_str(value, false).map_err(|_| &advice))
}
