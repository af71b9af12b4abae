//! The character list of a text recogniser. PaddleOCR 3 keeps it in the model's configuration, whereas PaddleOCR 2,
//! Lite's demos and FastDeploy read it from a text file.

use std::{fs, io, path::Path};

use saphyr_parser::{Event, Parser};

use super::encoding::Encoding;
use crate::{disk::layout, naming};

pub(super) const FILE_NAME: &str = "dict.txt";
const KEY: &str = "character_dict";
/// The longest list, of 18,000 characters, takes 150 KB. The parser needs many times the size of its text.
const MAX_SIZE: u64 = 16 << 20;

/// The contents of the text file, with a character on each line, if `file` is a configuration that holds a list.
pub(super) fn of(file: &Path) -> io::Result<Option<Vec<u8>>> {
    if !matches!(&*naming::suffix(file), "yml" | "yaml") || fs::metadata(file)?.len() > MAX_SIZE {
        return Ok(None);
    }
    let Some(encoding) = Encoding::of(&layout::head(file)?) else { return Ok(None) };
    let bytes = encoding.decode(fs::read(file)?).unwrap_or_default();
    if memchr::memmem::find(&bytes, format!("{KEY}:").as_bytes()).is_none() {
        return Ok(None);
    }
    let unsound = |why: String| io::Error::new(io::ErrorKind::InvalidData, why);
    let text = str::from_utf8(&bytes).map_err(|_| unsound("it is not UTF-8".to_owned()))?;
    let characters = listed(text.trim_start_matches('\u{feff}')).map_err(unsound)?;
    if characters.iter().any(|character| character.contains(['\n', '\r'])) {
        return Err(unsound("one of its characters is a line break".to_owned()));
    }
    Ok((!characters.is_empty()).then(|| (characters.join("\n") + "\n").into_bytes()))
}

/// Whether two files list the same characters, with or without a BOM and CRLF.
pub(super) fn are_same(a: &[u8], b: &[u8]) -> bool {
    let [a, b] = [a, b].map(String::from_utf8_lossy);
    a.trim_start_matches('\u{feff}').lines().eq(b.trim_start_matches('\u{feff}').lines())
}

/// Each item is taken as it is written, so that `1`, `~` and `y` stay characters.
fn listed(text: &str) -> Result<Vec<String>, String> {
    let (mut characters, mut follows_key, mut is_inside) = (Vec::new(), false, false);
    for event in Parser::new_from_str(text) {
        match event.map_err(|error| error.to_string())?.0 {
            Event::SequenceStart(..) if follows_key && !is_inside => is_inside = true,
            Event::Scalar(value, ..) if is_inside => characters.push(value.into_owned()),
            Event::SequenceEnd if is_inside => break,
            _ if is_inside => return Err(format!("`{KEY}` holds something other than characters")),
            other => follows_key = matches!(other, Event::Scalar(value, ..) if value == KEY),
        }
    }
    Ok(characters)
}
