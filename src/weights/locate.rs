//! Finds the file that a path stands for, and the files that belong with it.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use super::{
    error::{bail, ensure},
    format::Format,
    span::Span,
};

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
    let files = files_in(path, |file| {
        Format::from_name(file).is_some_and(|format| !matches!(format, Format::PaddleProgram | Format::Npy))
    })?;
    only(files, "weights file")
}

/// The program to run, given itself, its prefix or its folder.
pub(crate) fn program_file(path: &Path) -> io::Result<PathBuf> {
    if !path.is_dir() {
        return with_suffix(path, &["pdmodel", "json"]);
    }
    let is_program = |file: &Path| match file.extension() {
        Some(suffix) if suffix == "json" => super::paddle::Model::read(file).is_ok(),
        _ => Format::from_name(file) == Some(Format::PaddleProgram),
    };
    only(files_in(path, is_program)?, "Paddle program")
}

fn with_suffix(path: &Path, suffixes: &[&str]) -> io::Result<PathBuf> {
    let mut completed = suffixes.iter().map(|suffix| path.with_added_extension(suffix));
    fs::metadata(path).map(|_| path.to_owned()).or_else(|error| completed.find(|file| file.is_file()).ok_or(error))
}

fn files_in(folder: &Path, wanted: impl Fn(&Path) -> bool) -> io::Result<Vec<PathBuf>> {
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.is_file() && wanted(file));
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

/// Where the program that names the records of a combined weights file may be.
pub(super) fn programs_for(weights: &Path) -> Vec<PathBuf> {
    match weights.file_name().and_then(|name| name.to_str()) {
        Some("__params__" | "params") => vec![weights.with_file_name("__model__"), weights.with_file_name("model")],
        _ => vec![weights.with_extension("pdmodel"), weights.with_extension("json")],
    }
}

/// The combined weights file beside a program.
pub(super) fn weights_for(program: &Path) -> Option<PathBuf> {
    let candidates = match program.file_name()?.to_str() {
        Some("__model__" | "model") => vec![program.with_file_name("__params__"), program.with_file_name("params")],
        _ => vec![program.with_extension("pdiparams")],
    };
    candidates.into_iter().find(|file| file.is_file())
}

pub(super) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A file that a model names. Neither the name nor a symbolic link may lead out of the model's folder.
pub(crate) fn file_inside(folder: &Path, name: &str) -> io::Result<Span> {
    let is_downward = Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(is_downward, "it lies outside the model's folder");
    let path = folder.join(name).canonicalize()?;
    ensure!(path.starts_with(folder.canonicalize()?), "it is a link that leads outside the model's folder");
    let file = Span::closed(&path)?;
    file.refuse_lfs_pointer()?;
    Ok(file)
}
