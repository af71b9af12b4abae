//! Which files of a folder are programs, and which belong with each.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::{
    archive,
    failure::invalid,
    tree::{Tree, TreeFile},
};
use crate::{naming, sniff};

/// Whether something other than a folder has this name. A link that dangles does.
pub(crate) fn is_there(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok() && !path.is_dir()
}

/// The start of a file. Folders also hold datasets, so no more is read to tell what it is.
pub(crate) fn head(file: &Path) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(sniff::HEAD);
    File::open(file)?.take(sniff::HEAD as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// What a file that nobody named is meant as, sound or not.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// Also whatever might be one and cannot be read, so that reading it reports that.
    Program,
    Archive,
    Other,
}

pub(crate) fn role(TreeFile { path, exit, is_linked }: &TreeFile) -> Role {
    let (suffix, head) = (naming::suffix(path), head(path));
    match (&*suffix, head) {
        _ if naming::archive_ending(path).is_some() => Role::Archive,
        ("pdmodel" | "__model__", _) => Role::Program,
        ("model", _) if weights_for(path).is_some() => Role::Program,
        ("gz" | "bz2" | "xz" | "zst", _) if is_named_as_program(&path.with_extension("")) => Role::Program,
        ("json", Ok(head)) if is_json_program(path, &head) => Role::Program,
        (_, Err(_)) if suffix == "json" || exit.is_none() => Role::Program,
        // A backup is there to stay as it is.
        _ if matches!(&*suffix, "bak" | "old" | "orig") || suffix.ends_with('~') => Role::Other,
        _ if *is_linked && suffix != "json" => Role::Other,
        (_, Ok(head)) if sniff::starts_as_program(&head) => Role::Program,
        (_, Ok(head)) if archive::starts_as_archive(path, &head) => Role::Archive,
        _ => Role::Other,
    }
}

pub(crate) fn is_program(file: &Path) -> bool {
    file.is_file() && role(&TreeFile::new(file.to_owned(), None)) == Role::Program
}

fn is_named_as_program(file: &Path) -> bool {
    matches!(&*naming::suffix(file), "pdmodel" | "__model__")
        || matches!(&*naming::lower_name(file), "inference.json" | "model.json")
}

/// What starts as a program is known by that. This finds those that are damaged, or stand in for one.
fn is_json_program(file: &Path, head: &[u8]) -> bool {
    // Without its zeros, UTF-16 reads as what it says.
    let text = String::from_utf8_lossy(head).replace(['\0', '\u{feff}', '\u{fffd}'], "");
    let text = text.trim_start();
    weights_for(file).is_some() && !file.with_extension("pdmodel").exists()
        || is_named_as_program(file) && !text.starts_with(['{', '['])
        || sniff::is_lfs_pointer(head)
        || text.contains("\"base_code\"")
        || !text.is_empty() && "{\"base_code\"".starts_with(text)
}

/// The programs that a folder, or a prefix such as `output/inference`, stands for.
pub(crate) fn programs_at(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        let files = Tree::under(path).files.into_iter();
        return files.filter(|file| role(file) == Role::Program).map(|file| file.path).collect();
    }
    let candidates = ["json", "pdmodel"].map(|suffix| path.with_added_extension(suffix));
    candidates.into_iter().filter(|file| is_program(file)).collect()
}

/// The one program that a file, a prefix or a folder stands for.
pub(crate) fn program_file(path: &Path) -> io::Result<PathBuf> {
    let found = fs::metadata(path);
    if found.as_ref().is_ok_and(|found| !found.is_dir()) {
        return Ok(path.to_owned());
    }
    match <[_; 1]>::try_from(programs_at(path)) {
        Ok([only]) => Ok(only),
        Err(none) if none.is_empty() => Err(found.map_or_else(|error| absent(path, error), |_| no_program(path))),
        Err(several) => Err(name_one(&several)),
    }
}

pub(crate) fn name_one(programs: &[impl AsRef<Path>]) -> io::Error {
    const SHOWN: usize = 10;
    let names: Vec<_> = programs.iter().take(SHOWN).map(|it| it.as_ref().to_string_lossy()).collect();
    let rest = if programs.len() > SHOWN { ", ..." } else { "" };
    invalid(format!("it holds {} programs; name one of {}{rest}", programs.len(), names.join(", ")))
}

const EXPORT_IT: &str = "a training checkpoint, which has no program; export the model for inference first";

/// Why a path that is neither a file nor the prefix of a program cannot be read.
pub(crate) fn absent(prefix: &Path, error: io::Error) -> io::Error {
    if prefix.with_added_extension("pdparams").is_file() { invalid(format!("it is {EXPORT_IT}")) } else { error }
}

/// Says what a folder without a program holds instead.
pub(crate) fn no_program(folder: &Path) -> io::Error {
    let instead = Tree::under(folder).files.into_iter().find_map(|TreeFile { path: file, .. }| {
        let what = match &*naming::suffix(&file) {
            "pdparams" | "pdopt" => EXPORT_IT,
            "pdiparams" | "__params__" => "a weights file, whose program is missing",
            "nb" => "a Paddle Lite model; migrate the Paddle model that it was made from",
            "onnx" => "an ONNX model; migrate the Paddle model that it was made from",
            _ if naming::archive_ending(&file).is_some() => "an archive",
            _ => return None,
        };
        Some(format!(": {} is {what}", file.strip_prefix(folder).ok()?.display()))
    });
    invalid(format!("it holds no Paddle program{}", instead.as_deref().unwrap_or(" (.pdmodel, .json or __model__)")))
}

/// The combined weights file beside a program.
pub(crate) fn weights_for(program: &Path) -> Option<PathBuf> {
    naming::weights_names(program).into_iter().find(|file| is_there(file))
}

/// The files beside a program that are deployed with it, for a folder that may hold other things too.
pub(crate) fn companions(program: &Path) -> Vec<PathBuf> {
    const CONFIGURATIONS: [&str; 7] =
        ["inference.yml", "inference.yaml", "infer_cfg.yml", "deploy.yaml", "deploy.yml", "model.yml", "config.json"];
    let own = ["pdiparams.info", "yml", "yaml"].map(|suffix| program.with_extension(suffix));
    let shared = CONFIGURATIONS.map(|name| program.with_file_name(name));
    let parts = (1..).map(|number| naming::weights_part(program, number));
    let parts = parts.take_while(|part| part.is_file() && !naming::programs_for(part).iter().any(|it| it.exists()));
    let all = weights_for(program).into_iter().chain(parts).chain(own).chain(shared);
    all.filter(|file| file.is_file() && file != program).collect()
}
