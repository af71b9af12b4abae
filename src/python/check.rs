//! `progmig.check`.

use std::slice;

use progmig::Model;
use pyo3::prelude::*;

use super::{
    errors::{self, invalid},
    keywords::{Keywords, one_of, parsed},
    source::{IN_MEMORY, Source},
    told::{Told, without_colour},
};
use crate::cli::{
    check::{
        run::add_targets,
        tally::{Checked, Tally},
    },
    format::Format,
    status::Status,
    walk::{Found, Walk},
};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    models: Vec<Source>,
    targets: Vec<String>,
    fail_on: String,
    exclude: Vec<String>,
    format: String,
    verbose: bool,
}

#[pyfunction]
pub fn check(py: Python, request: Request, keywords: Keywords) -> PyResult<Told> {
    let (choices, fail_on) = (keywords.choices()?, one_of("fail_on", &request.fail_on)?);
    let exclusions =
        request.exclude.iter().map(|it| parsed("exclude", it, str::parse)).collect::<PyResult<Vec<_>>>()?;
    let mut targets = Vec::new();
    request.targets.iter().try_for_each(|word| add_targets(word.as_ref(), &mut targets)).map_err(invalid)?;
    if targets.is_empty() || request.models.is_empty() {
        return Err(invalid("name a model and a target"));
    }
    let mut json = Tally::new(&choices, fail_on, Format::Json, false);
    let mut text = Tally::new(&choices, fail_on, one_of("format", &request.format)?, request.verbose);
    let mut told = Told { json: json.opening(), text: text.opening(), ..Told::default() };
    let (options, walk) = (choices.options(), Walk { exclusions: &exclusions, is_parallel: false });
    let check = |found| Checked::of(found, &targets, &options);
    let mut tell = |model: Checked| {
        model.reports.as_ref().map_err(|error| errors::of_model(&model.label, error))?;
        told.json += &json.add(&model);
        told.text += &without_colour(&text.add(&model));
        PyResult::Ok(())
    };
    py.detach(|| {
        request.models.iter().try_for_each(|model| match model {
            Source::Path(path) => walk.each_model(slice::from_ref(path), check, &mut tell),
            Source::Bytes(bytes) => {
                tell(check(Found { label: IN_MEMORY.to_owned(), model: Model::from_bytes(&**bytes), origin: None }))
            }
        })
    })?;
    let status = json.status().ok_or_else(|| invalid("exclude leaves no model to check"))?;
    let (json, text) = (told.json + &json.closing(&targets), told.text + &text.closing(&targets));
    Ok(Told { json, text, passed: status == Status::Done, ..Told::default() })
}
