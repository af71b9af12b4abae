//! Which files of a folder are programs, and which belong with each.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use walkdir::WalkDir;

use super::invalid;

fn name_of(path: &Path) -> &[u8] {
    path.file_name().unwrap_or_default().as_encoded_bytes()
}

pub(crate) fn is_hidden(path: &Path) -> bool {
    name_of(path).starts_with(b".") || name_of(path) == b"__MACOSX"
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The files under a folder, sorted, with links followed. Hidden folders hold caches and history, and are left out.
///
/// What cannot be looked at, such as a dangling link, is an error in its place.
pub(crate) fn files_under(folder: &Path) -> impl Iterator<Item = Result<PathBuf, (PathBuf, io::Error)>> {
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|it| it.depth() == 0 || !(it.file_type().is_dir() && is_hidden(it.path())));
    walk.filter_map(move |entry| match entry {
        Ok(entry) => entry.file_type().is_file().then(|| Ok(entry.into_path())),
        // A link back up the tree leads to nothing new, and has no `io::Error`.
        Err(error) => Some(Err((error.path().unwrap_or(folder).to_owned(), error.into_io_error()?))),
    })
}

/// Whether a file that nobody named is meant as a program, sound or not.
pub(crate) fn is_program(file: &Path) -> bool {
    match name_of(file) {
        _ if is_hidden(file) => false,
        b"__model__" => true,
        b"model" => weights_for(file).is_some(),
        name if name.ends_with(b".json") => {
            weights_for(file).is_some() && !file.with_extension("pdmodel").exists() || starts_as_json_program(file)
        }
        name => name.ends_with(b".pdmodel"),
    }
}

/// Folders also hold configurations and large annotation files, so only the start is read.
fn starts_as_json_program(file: &Path) -> bool {
    let mut head = Vec::new();
    let is_read = File::open(file).and_then(|file| file.take(4096).read_to_end(&mut head)).is_ok();
    let head = String::from_utf8_lossy(&head);
    let is_json_text = head.trim_start_matches('\u{feff}').trim_start().starts_with(['{', '[']);
    !is_read
        || matches!(name_of(file), b"inference.json" | b"model.json") && !is_json_text
        || head.contains("\"base_code\"")
        || head.contains("\"program\"") && head.contains("\"regions\"")
}

pub(crate) fn is_named_as_archive(file: &Path) -> bool {
    !is_hidden(file) && [".tar", ".tar.gz", ".tgz"].iter().any(|suffix| name_of(file).ends_with(suffix.as_bytes()))
}

/// The name that a program of this format needs, which is `file` itself unless that says the other format.
pub(crate) fn fitting_name(file: &Path, is_json: bool) -> PathBuf {
    match (is_json, name_of(file)) {
        (true, name) if name.ends_with(b".pdmodel") => file.with_extension("json"),
        (false, name) if name.ends_with(b".json") => file.with_extension("pdmodel"),
        _ => file.to_owned(),
    }
}

/// Why Paddle, which goes by the name, would not load a program of this format from `file`.
pub(crate) fn misnaming(file: &Path, is_json: bool) -> Option<String> {
    let (format, suffix) = if is_json { ("JSON", "json") } else { ("a ProgramDesc", "pdmodel") };
    (fitting_name(file, is_json) != file).then(|| format!("the program is {format}, so its name must end in .{suffix}"))
}

/// Fails for a name that belongs to another part of a model, or to another format, since that is a slip of the hand.
pub(crate) fn require_program_name(file: &Path, is_json: bool) -> io::Result<()> {
    let what = match file.extension().or(file.file_name()).and_then(|suffix| suffix.to_str()).unwrap_or_default() {
        "pdiparams" | "pdparams" | "pdopt" | "__params__" | "params" | "info" => "weights",
        "yml" | "yaml" => "a configuration",
        _ if name_of(file) == b"config.json" => "a configuration",
        "nb" | "onnx" | "xml" => "a device tool's own format, which that tool makes from the .pdmodel",
        "tar" | "gz" | "tgz" | "zip" => "an archive",
        _ => return misnaming(file, is_json).map_or(Ok(()), |fault| Err(invalid(fault))),
    };
    Err(invalid(format!("the output is a program, and that name stands for {what}")))
}

/// The programs that a prefix such as `output/inference` stands for.
pub(crate) fn programs_with_prefix(prefix: &Path) -> Vec<PathBuf> {
    let candidates = ["json", "pdmodel"].map(|suffix| prefix.with_added_extension(suffix));
    candidates.into_iter().filter(|file| file.is_file() && is_program(file)).collect()
}

/// The one program that a file, a prefix or a folder stands for.
pub(crate) fn program_file(path: &Path) -> io::Result<PathBuf> {
    let programs = match fs::metadata(path) {
        Ok(found) if !found.is_dir() => return Ok(path.to_owned()),
        Ok(_) => files_under(path).flatten().filter(|file| is_program(file)).collect(),
        Err(error) => {
            Some(programs_with_prefix(path)).filter(|found| !found.is_empty()).ok_or_else(|| absent(path, error))?
        }
    };
    match <[_; 1]>::try_from(programs) {
        Ok([only]) => Ok(only),
        Err(none) if none.is_empty() => Err(no_program(path)),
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
    let instead = files_under(folder).flatten().find_map(|file| {
        let what = match file.extension().or(file.file_name())?.to_str()? {
            "pdparams" | "pdopt" => EXPORT_IT,
            "pdiparams" | "__params__" => "a weights file, whose program is missing",
            "nb" => "a Paddle Lite model; migrate the Paddle model that it was made from",
            "onnx" => "an ONNX model; migrate the Paddle model that it was made from",
            _ if is_named_as_archive(&file) => "an archive; name it",
            _ => return None,
        };
        Some(format!(": {} is {what}", file.strip_prefix(folder).ok()?.display()))
    });
    invalid(format!("it holds no Paddle program{}", instead.as_deref().unwrap_or(" (.pdmodel, .json or __model__)")))
}

/// Where the program that names the records of a combined weights file may be.
pub(crate) fn programs_for(weights: &Path) -> Vec<PathBuf> {
    match name_of(weights) {
        b"__params__" | b"params" => vec![weights.with_file_name("__model__"), weights.with_file_name("model")],
        _ => vec![weights.with_extension("pdmodel"), weights.with_extension("json")],
    }
}

/// The names that the combined weights file of a program may have, the usual one first.
pub(crate) fn weights_names(program: &Path) -> Vec<PathBuf> {
    match name_of(program) {
        b"__model__" | b"model" => vec![program.with_file_name("__params__"), program.with_file_name("params")],
        _ => vec![program.with_extension("pdiparams")],
    }
}

/// The combined weights file beside a program.
pub(crate) fn weights_for(program: &Path) -> Option<PathBuf> {
    weights_names(program).into_iter().find(|file| file.is_file())
}

/// The files beside a program that are deployed with it, for a folder that may hold other things too.
pub(crate) fn companions(program: &Path) -> Vec<PathBuf> {
    const CONFIGURATIONS: [&str; 5] = ["inference.yml", "infer_cfg.yml", "deploy.yaml", "model.yml", "config.json"];
    let own = ["pdiparams.info", "yml", "yaml"].map(|suffix| program.with_extension(suffix));
    let shared = CONFIGURATIONS.map(|name| program.with_file_name(name));
    let parts = (1..).map(|number| weights_part(program, number));
    let parts = parts.take_while(|part| part.is_file() && !programs_for(part).iter().any(|owner| owner.exists()));
    let all = weights_for(program).into_iter().chain(parts).chain(own).chain(shared);
    all.filter(|file| file.is_file() && file != program).collect()
}

/// Repositories split large weights into `inference_1.pdiparams` and so on.
pub(crate) fn weights_part(program: &Path, number: usize) -> PathBuf {
    let mut name = program.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_{number}.pdiparams"));
    program.with_file_name(name)
}

/// Whether a name from a model stays inside the folder that it is joined to.
pub(crate) fn is_downward(name: &str) -> bool {
    Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}
