//! What the names of a model's files mean. Letter case does not matter, since Windows and macOS ignore it.

use std::path::{Component, Path, PathBuf};

pub(crate) fn lower_name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// The extension in lower case, or the whole of a name such as `__model__`.
pub(crate) fn suffix(file: &Path) -> String {
    file.extension().or(file.file_name()).unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX")
}

/// `file` with each of `extensions`, and with their upper case too if its own is not in lower case.
fn with_extensions(file: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let is_upper = file.extension().is_some_and(|own| own != own.to_ascii_lowercase());
    let upper = extensions.iter().filter(|_| is_upper).map(|it| file.with_extension(it.to_ascii_uppercase()));
    extensions.iter().map(|it| file.with_extension(it)).chain(upper).collect()
}

/// Where the program that names the records of a combined weights file may be.
pub(crate) fn programs_for(weights: &Path) -> Vec<PathBuf> {
    match &*lower_name(weights) {
        "__params__" | "params" => vec![weights.with_file_name("__model__"), weights.with_file_name("model")],
        _ => with_extensions(weights, &["pdmodel", "json"]),
    }
}

/// The names that the combined weights file of a program may have, the usual one first.
pub(crate) fn weights_names(program: &Path) -> Vec<PathBuf> {
    match &*lower_name(program) {
        "__model__" | "model" => vec![program.with_file_name("__params__"), program.with_file_name("params")],
        _ => with_extensions(program, &["pdiparams"]),
    }
}

/// Whether `program` is named as Paddle names one that has a file for each weight.
pub(crate) fn is_folder_program(program: &Path) -> bool {
    matches!(&*lower_name(program), "__model__" | "__model__.json" | "__model__.pdmodel" | "model")
}

/// Repositories split large weights into `inference_1.pdiparams` and so on.
pub(crate) fn weights_part(program: &Path, number: usize) -> PathBuf {
    let mut name = program.file_stem().unwrap_or_default().to_owned();
    name.push(format!("_{number}.pdiparams"));
    program.with_file_name(name)
}

/// What Paddle needs to know of a program to find its reader and its weights, and takes from its name.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub is_json: bool,
    pub has_file_per_weight: bool,
}

impl Form {
    /// The name that such a program needs, which is `file` itself unless that says otherwise.
    pub fn fitting_name(self, file: &Path) -> PathBuf {
        match &*file.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase() {
            "json" | "pdmodel" if self.is_json => file.with_extension("json"),
            "" if self.is_json && is_folder_program(file) => file.with_file_name("model.json"),
            "json" | "pdmodel" if self.has_file_per_weight => file.with_file_name("__model__"),
            "json" => file.with_extension("pdmodel"),
            _ => file.to_owned(),
        }
    }

    /// Why Paddle would not load such a program from `file`.
    pub fn misnaming(self, file: &Path) -> Option<&'static str> {
        (self.fitting_name(file) != file).then_some(match self {
            Self { is_json: true, .. } => "the program is JSON, so its name must end in .json",
            Self { has_file_per_weight: true, .. } => {
                "the program is a ProgramDesc with a file for each weight, so its name must be __model__"
            }
            _ => "the program is a ProgramDesc, so its name must end in .pdmodel",
        })
    }
}

const ARCHIVE_ENDINGS: [&str; 12] =
    [".tar", ".tar.gz", ".tgz", ".zip", ".tar.xz", ".txz", ".tar.bz2", ".tbz2", ".tar.zst", ".tzst", ".7z", ".rar"];

/// The end of the name that calls `file` an archive, whether or not it can be unpacked.
pub(crate) fn archive_ending(file: &Path) -> Option<&'static str> {
    let name = lower_name(file);
    ARCHIVE_ENDINGS.into_iter().find(|ending| name.ends_with(ending))
}

/// The folder that an archive stands for: `det` for `det.tar.gz`.
pub(crate) fn unpacked_name(archive: &Path) -> PathBuf {
    let dots = archive_ending(archive).map_or(1, |ending| ending.matches('.').count());
    (0..dots).fold(archive.to_owned(), |name, _| name.with_extension(""))
}

/// Whether the name is that of a program, its weights, or an archive that may hold them.
pub(crate) fn suggests_model(file: &Path) -> bool {
    let is_part = matches!(&*suffix(file), "pdmodel" | "json" | "__model__" | "model" | "pdiparams" | "__params__");
    is_part || archive_ending(file).is_some()
}

/// What a name stands for, if that is neither a program nor a folder.
pub(crate) fn other_meaning(file: &Path) -> Option<&'static str> {
    Some(match &*suffix(file) {
        "pdiparams" | "pdparams" | "pdopt" | "__params__" | "params" | "info" | "safetensors" | "npz" => "weights",
        "yml" | "yaml" => "a configuration",
        _ if lower_name(file) == "config.json" => "a configuration",
        "nb" | "onnx" | "xml" => "a device tool's own format, which that tool makes from the .pdmodel",
        suffix if suffix == "gz" || archive_ending(file).is_some() => "an archive",
        _ => return None,
    })
}

/// Whether a name from a model stays inside the folder that it is joined to.
pub(crate) fn is_downward(name: &str) -> bool {
    Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// `path` without `.` and `..`, unless it leaves the folder that it starts in.
pub(crate) fn inside(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => return None,
        }
    }
    Some(plain)
}

/// What a link called `link` must say to reach `target`. Both are plain paths from one folder.
pub(crate) fn link_text(link: &Path, target: &Path) -> PathBuf {
    let folder = link.parent().unwrap_or(link);
    let shared = folder.components().zip(target.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let text: PathBuf = up.chain(target.components().skip(shared)).collect();
    if text.as_os_str().is_empty() { ".".into() } else { text }
}
