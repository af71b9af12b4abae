//! `progmig.migrate`.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    slice,
};

use progmig::{
    BundleMigration, Error, Migration, Model, Options, Report, Target, Verdict,
    report::{Document, Occasion},
};
use pyo3::prelude::*;

use super::{
    errors::{self, invalid},
    keywords::{Keywords, from_flags, one_of, parsed},
    source::{self, IN_MEMORY, Source},
    told::{Told, without_colour},
};
use crate::cli::{
    format::Format,
    input,
    migrate::{
        output::{beside_json, for_program_alone, names_folder, options_for, wants_whole},
        verification::Verifying,
    },
    text::{self, Detail, Written},
};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    model: Source,
    target: String,
    output: Option<PathBuf>,
    in_place: bool,
    force: bool,
    dry_run: bool,
    format: String,
    verbose: bool,
}

#[pyfunction]
pub fn migrate(py: Python, request: Request, keywords: Keywords, verifying: Vec<OsString>) -> PyResult<Told> {
    let (target, output) = (parsed("target", &request.target, str::parse)?, request.output.as_deref());
    let options = options_for(output, target, keywords.choices()?.options());
    let written = match output {
        Some(_) if request.in_place => return Err(invalid("pass output or in_place, and not both")),
        _ if request.dry_run => Written::Nowhere,
        Some(output) => Written::To(output),
        None if request.in_place => Written::InPlace,
        None => Written::Nowhere,
    };
    let (format, verifying) = (one_of("format", &request.format)?, from_flags(verifying)?);
    let run = Run { request: &request, target, options, written, format, verifying };
    py.detach(|| match &request.model {
        Source::Bytes(bytes) => run.of_bytes(bytes),
        Source::Path(path) => run.of_path(path),
    })
}

struct Run<'a> {
    request: &'a Request,
    target: Target,
    options: Options,
    written: Written<'a>,
    format: Format,
    verifying: Verifying,
}

impl Run<'_> {
    fn of_bytes(&self, bytes: &[u8]) -> PyResult<Told> {
        if self.verifying.is_asked {
            return Err(invalid("a program in memory has no weights, so name the model's path to verify it"));
        }
        if self.request.in_place || self.request.output.as_deref().is_some_and(names_folder) {
            return Err(invalid("a program in memory has no place and no weights, so name a file to write"));
        }
        let failure = |error| errors::of_model(IN_MEMORY, &error);
        let migration =
            Model::from_bytes(bytes).and_then(|it| it.migrate(self.target, &self.options)).map_err(failure)?;
        let mut told = self.tell(&[(IN_MEMORY.to_owned(), &migration)]);
        if let (Written::To(file), true) = (self.written, told.passed) {
            migration.write(file).map_err(failure)?;
            told.notes = beside_json(file);
        }
        Ok(told)
    }

    fn of_path(&self, path: &Path) -> PyResult<Told> {
        let (bundle, output) = (source::open(path)?, self.request.output.as_deref());
        let is_in_memory = output.is_none() && !self.request.in_place && !self.request.dry_run;
        let is_whole = !is_in_memory && wants_whole(&bundle, output);
        let options = if is_whole { self.options.clone() } else { for_program_alone(self.options.clone()) };
        let mut migration = bundle.migrate(self.target, &options).force(self.request.force);
        let evidence = self.verifying.is_asked.then(|| self.verifying.run(&mut migration, false));
        let evidence = evidence.transpose().map_err(|error| errors::of_running(&error))?;
        let programs = migration.programs().map(|(member, result)| {
            let label = input::label(&member.path());
            result.map_err(|error| errors::of_model(&label, error)).map(|migration| (label, migration))
        });
        let mut told = self.tell(&programs.collect::<PyResult<Vec<_>>>()?);
        told.text.insert_str(0, &evidence.filter(|_| self.format == Format::Text).unwrap_or_default());
        if told.passed {
            let notes = self.deliver(&migration, is_whole);
            told.notes = notes.map_err(|error| errors::of_model(&input::label(path), &error))?;
        }
        Ok(told)
    }

    fn deliver(&self, migration: &BundleMigration, is_whole: bool) -> Result<Vec<String>, Error> {
        match self.written {
            Written::To(file) if !is_whole => return migration.write_program(file).map(|()| beside_json(file)),
            Written::To(folder) => migration.write(folder)?,
            Written::InPlace => migration.write_in_place()?,
            Written::Nowhere if !is_whole => drop(migration.only()?),
            Written::Nowhere if self.request.in_place => {}
            Written::Nowhere => migration.rehearse()?,
        }
        Ok(migration.notes().to_vec())
    }

    fn tell(&self, programs: &[(String, &Migration)]) -> Told {
        let is_blocked = |report: &Report| report.verdict() == Verdict::Blocked;
        let passed = !programs.iter().any(|(_, migration)| is_blocked(migration.report()));
        let filled = |mut document: Document| {
            let models = programs.iter().map(|(label, it)| document.add(label, Ok(slice::from_ref(it.report()))));
            let models = String::from_iter(models);
            document.opening() + &models + &document.closing()
        };
        let detail = if self.request.verbose { Detail::Every } else { Detail::Obstacles };
        let in_words = |(label, migration): &(String, &Migration)| match migration.report() {
            report if passed || is_blocked(report) => text::migration(label, report, detail, self.written),
            report => text::withheld(label, report),
        };
        let text = self.format.document(Occasion::Migration).map(filled);
        Told {
            json: Format::Json.document(Occasion::Migration).map(filled).unwrap_or_default(),
            text: text.unwrap_or_else(|| without_colour(&String::from_iter(programs.iter().map(in_words)))),
            passed,
            notes: Vec::new(),
            program: match programs {
                [(_, only)] if self.written == Written::Nowhere => only.output().map(Vec::from),
                _ => None,
            },
        }
    }
}
