//! Writes a failing piece as a folder that a bug report can carry.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{runnable::Runnable, runtime::Runtime, shrink::Piece, trial::Location};
use crate::{
    compare::Tolerance,
    disk::{self, Access, Transaction},
    error::Error,
    report::printable,
    weights::{Weights, catalog::Catalog, numpy::savez},
};

/// A case replaces nothing.
pub(super) fn require_room(folder: &Path) -> Result<(), Error> {
    match fs::read_dir(folder).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::writing(folder)(disk::invalid("it is not empty; name a new folder for the case"))),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(Error::writing(folder)(cause)),
    }
}

struct Writer<'a> {
    folder: &'a Path,
    access: Access,
    transaction: Transaction,
    written: Vec<PathBuf>,
}

impl Writer<'_> {
    fn file(&mut self, name: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), Error> {
        let (shown, destination) = (self.folder.join(name), disk::resolved(self.folder).join(name));
        self.transaction.file(&destination, self.access, false, fill).map_err(Error::writing(&shown))?;
        self.written.push(shown);
        Ok(())
    }

    fn model(&mut self, folder: &str, model: &Runnable) -> Result<(), Error> {
        let program = Path::new(folder).join(model.plain_name());
        self.file(&program, |file| file.write_all(model.program_bytes()))?;
        if model.weights().is_empty() {
            return Ok(());
        }
        self.file(&program.with_extension("pdiparams"), |file| model.write_weights(file))
    }

    fn tensors(&mut self, name: &str, tensors: &Weights) -> Result<(), Error> {
        self.file(name.as_ref(), |file| {
            let all = tensors.names().map(|name| Ok((name, tensors.tensor(name).map_err(io::Error::other)?)));
            savez::write(file, all.collect::<io::Result<Vec<_>>>()?)
        })
    }
}

/// Writes all of the files or none, and returns their paths. They are as private as the `sources`.
pub(super) fn save(
    piece: &Piece,
    readme: &str,
    folder: &Path,
    sources: &[PathBuf],
) -> Result<Vec<PathBuf>, super::Error> {
    let access = sources.iter().filter_map(|file| Access::of(file).ok()).fold(Access::OPEN, Access::limited_by);
    let mut writer = Writer { folder, access, transaction: Transaction::default(), written: Vec::new() };
    let (reference, tested) = (&piece.pair.reference, &piece.pair.tested);
    writer.model("", tested)?;
    writer.tensors("inputs.npz", &Weights::new("inputs", Catalog::of(piece.pair.feeds(&piece.inputs)?.concat())))?;
    if let Some(expected) = &piece.probe.expected {
        writer.tensors("expected.npz", expected.tensors())?;
    }
    if reference.program_bytes() != tested.program_bytes() || reference.weights_path() != tested.weights_path() {
        writer.model("reference", reference)?;
    }
    writer.file("README.txt".as_ref(), |file| file.write_all(readme.as_bytes()))?;
    writer.transaction.commit()?;
    Ok(writer.written)
}

/// What goes wrong, and the command that shows it. It names no path of the user's.
pub(super) fn readme(
    piece: &Piece,
    location: &Location,
    runtime: &Runtime,
    ran_on: &str,
    tolerance: Tolerance,
) -> String {
    let (program, Tolerance { rtol, atol }) = (piece.pair.tested.plain_name(), tolerance);
    let mut lines = vec![format!("{program} goes wrong at `{}` on {ran_on}.", location.place.op_type)];
    lines.extend(piece.probe.expected.iter().map(|it| format!("expected.npz comes from {}.", it.runtime())));
    lines.push(String::new());
    match &piece.probe.outcome {
        Ok(diffs) => lines.extend(diffs.iter().map(|it| format!("{}: {}", it.name, it.diff))),
        Err(failure) => lines.push(format!("It fails {}", failure.cause)),
    }
    let check =
        piece.probe.expected.as_ref().map(|_| format!(" --expect expected.npz --rtol {rtol:e} --atol {atol:e}"));
    let command = format!(
        "progmig run {program} --inputs inputs.npz{}{} --python PYTHON",
        check.unwrap_or_default(),
        runtime.flags()
    );
    lines.extend([String::new(), "To see it:".to_owned(), String::new(), format!("    {command}")]);
    lines.into_iter().map(|line| printable(line) + "\n").collect()
}
