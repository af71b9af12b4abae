//! `progmig.verify`.

use std::ffi::OsString;

use progmig::report::printable;
use pyo3::prelude::*;

use super::{errors, keywords::from_flags, told::Told};
use crate::cli::evidence::verify::{Args, lines, trial_of};

#[pyfunction]
pub fn verify(py: Python, flags: Vec<OsString>) -> PyResult<Told> {
    let args: Args = from_flags(flags)?;
    py.detach(|| {
        let mut notes = Vec::new();
        let trial = trial_of(&args, false, |note| notes.push(note)).map_err(|error| errors::of_running(&*error))?;
        let failure = trial.outcome.as_ref().err().map(ToString::to_string);
        Ok(Told {
            json: serde_json::to_string(&trial).map_err(errors::invalid)?,
            text: failure.into_iter().chain(lines(&trial)).map(|line| printable(line) + "\n").collect(),
            passed: trial.is_equal(),
            notes,
            program: None,
        })
    })
}
