//! Keeps a deployment configuration pointing at its program, as PaddleSeg's `model: model.json` does.

use std::{fs, path::Path};

/// The text of `file` with each value that names the program `old` naming `new`, if it is YAML and has such a value.
pub(super) fn renamed(file: &Path, old: &Path, new: &Path) -> Option<String> {
    file.extension().filter(|suffix| *suffix == "yml" || *suffix == "yaml")?;
    let (text, old, new) = (fs::read_to_string(file).ok()?, old.file_name()?.to_str()?, new.file_name()?.to_str()?);
    let edit = |line: &str| match line.split_once(": ") {
        Some((key, value)) if value.trim().trim_matches(['"', '\'']) == old => {
            format!("{key}: {}", value.replace(old, new))
        }
        _ => line.to_owned(),
    };
    Some(text.split_inclusive('\n').map(edit).collect()).filter(|edited| *edited != text)
}
