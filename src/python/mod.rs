//! `progmig._native`, which the package in `python/` wraps. Results cross as the command's own JSON and text.
//!
//! Each function does its work without the GIL, and leaves no thread, so it survives a `fork`.

mod check;
mod errors;
mod inspect;
mod keywords;
mod migrate;
mod source;
mod told;
mod verify;

use pyo3::prelude::*;

#[pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;

    use progmig::Target;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{check::check, inspect::inspect, migrate::migrate, verify::verify};
    use crate::cli;

    /// Runs the command, which takes over the signals and may end the process.
    #[pyfunction]
    fn command(py: Python, words: Vec<OsString>) -> u8 {
        py.detach(|| cli::run(&words) as u8)
    }

    #[pymodule_init]
    fn add_constants(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("LEGACY", Target::LEGACY.to_string())?;
        module.add("UNIFIED", Target::UNIFIED.to_string())
    }
}
