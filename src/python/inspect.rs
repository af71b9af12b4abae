//! `progmig.inspect`.

use pyo3::prelude::*;

use super::{errors, keywords::Keywords, source::Source, told::Told};
use crate::cli::inspect::{json, listing, survey, text};

#[pyfunction]
pub fn inspect(py: Python, model: Source, ops: bool, keywords: Keywords) -> PyResult<Told> {
    let choices = keywords.choices()?;
    py.detach(|| {
        let (label, model) = model.read_one()?;
        let failure = |error| errors::of_model(&label, &error);
        let model = model.edit(&choices.edits.edits()).map_err(failure)?;
        let (summary, reports) = survey(&model, &choices).map_err(failure)?;
        let operations = ops.then(|| model.operations());
        Ok(Told {
            json: json(&label, &summary, &reports, operations.as_deref()),
            text: operations.map_or_else(|| text(&label, &summary, &reports), |operations| listing(&operations)),
            passed: true,
            ..Told::default()
        })
    })
}
