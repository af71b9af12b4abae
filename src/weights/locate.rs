//! Finds the tensor file that a path stands for.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    error::{bail, ensure},
    format::Format,
};
use crate::{disk::layout, naming};

/// The file to read tensors from, given itself, one shard of it, its prefix or its folder.
pub(super) fn tensor_file(path: &Path) -> io::Result<PathBuf> {
    let is_shard =
        path.extension().and_then(|suffix| suffix.to_str()).is_some_and(|suffix| suffix.starts_with("data-"));
    if is_shard && path.is_file() {
        let index = path.with_extension("index");
        ensure!(index.is_file(), "one shard of a checkpoint, whose index {} is missing", index.display());
        return Ok(index);
    }
    if !path.is_dir() {
        return with_suffix(path, &["index", "pdiparams", "pdparams", "pdmodel", "json"]);
    }
    let mut known = ["__params__", "__model__", "variables/variables.index"].into_iter().map(|name| path.join(name));
    if let Some(file) = known.find(|file| file.is_file()) {
        return Ok(file);
    }
    let mut files = files_in(path, |file| {
        Format::from_name(file).is_some_and(|format| !matches!(format, Format::PaddleProgram | Format::Npy))
    })?;
    // Sample inputs often lie beside a Paddle model.
    if files.iter().any(|file| Format::from_name(file) == Some(Format::PaddleRecords)) {
        files.retain(|file| Format::from_name(file) != Some(Format::Npz));
    }
    // A model may have constants and no weights, or lie in a folder further down.
    if files.is_empty() && !layout::programs_at(path).is_empty() {
        return layout::program_file(path);
    }
    only(files, "weights file")
}

fn with_suffix(path: &Path, suffixes: &[&str]) -> io::Result<PathBuf> {
    let mut completed = suffixes.iter().map(|suffix| path.with_added_extension(suffix));
    fs::metadata(path).map(|_| path.to_owned()).or_else(|error| completed.find(|file| file.is_file()).ok_or(error))
}

fn files_in(folder: &Path, wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.is_file() && !naming::is_hidden(file) && wanted(file));
    files.sort();
    Ok(files)
}

fn only(mut files: Vec<PathBuf>, what: &str) -> io::Result<PathBuf> {
    let names: Vec<_> = files.iter().filter_map(|file| file.file_name()).collect();
    ensure!(names.len() < 2, "the folder holds more than one {what}; name one of {names:?}");
    match files.pop() {
        Some(file) => Ok(file),
        None => bail!("the folder holds no {what}"),
    }
}
