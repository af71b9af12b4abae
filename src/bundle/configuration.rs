//! Keeps side files pointing at their programs, as PaddleSeg's `model: model.json` does.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::{self, Read},
    ops::Range,
    path::{Path, PathBuf},
};

use saphyr_parser::{Event, Parser};

use super::encoding::Encoding;
use crate::{
    disk::{self, layout},
    naming,
};

/// Larger text is read as words, since the parser takes many times its size.
const MAX_PARSED: usize = 4 << 20;

/// The files of one input that get another name in the output.
pub(super) struct Renames<'a> {
    root: &'a Path,
    /// By the real path of the folder, and the old name.
    new_names: HashMap<(PathBuf, OsString), OsString>,
    /// By the old name alone.
    anywhere: HashMap<OsString, OsString>,
}

impl<'a> Renames<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, new_names: HashMap::new(), anywhere: HashMap::new() }
    }

    pub fn add(&mut self, old: &Path, new: &Path) {
        if let Some((name, new)) = old.file_name().zip(new.file_name()).filter(|(old, new)| old != new) {
            self.new_names.insert((disk::resolved(naming::folder_of(old)), name.to_owned()), new.to_owned());
            self.anywhere.insert(name.to_owned(), new.to_owned());
        }
    }

    /// The new name of `file`, if it gets one.
    pub fn of(&self, file: &Path) -> Option<&OsStr> {
        let name = file.file_name().filter(|name| self.anywhere.contains_key(*name))?;
        self.new_names.get(&(disk::resolved(naming::folder_of(file)), name.to_owned())).map(|name| &**name)
    }

    /// The contents of a side file with the new names, if it holds an old one. All other bytes stay.
    pub fn follow(&self, file: &Path) -> io::Result<Option<Vec<u8>>> {
        if self.anywhere.is_empty() {
            return Ok(None);
        }
        let Some(encoding) = Encoding::of(&layout::head(file)?) else { return Ok(None) };
        let old_names = Vec::from_iter(self.anywhere.keys().map(|name| encoding.encode(name.as_encoded_bytes())));
        if !mentions(File::open(file)?, &old_names)? {
            return Ok(None);
        }
        let bytes = encoding.decode(fs::read(file)?).ok_or_else(|| {
            io::Error::new(io::ErrorKind::InvalidData, "it names a program that is renamed, and is not sound UTF-16")
        })?;
        Ok(self.edited(&bytes, file).map(|edited| encoding.encode(&edited)))
    }

    fn edited(&self, bytes: &[u8], file: &Path) -> Option<Vec<u8>> {
        let text = with_same_offsets(bytes);
        let is_structured = bytes.len() <= MAX_PARSED && matches!(&*naming::suffix(file), "yml" | "yaml" | "json");
        let values = is_structured.then(|| scalars(&text)).flatten().unwrap_or_else(|| words(&text));
        let (mut edited, mut copied) = (Vec::new(), 0);
        for (place, value) in values {
            let Some((old, new)) = self.named_by(&value, file) else { continue };
            let Some(start) = text.get(place.clone()).and_then(|written| written.rfind(old)) else { continue };
            edited.extend([&bytes[copied..place.start + start], new.as_encoded_bytes()].concat());
            copied = place.start + start + old.len();
        }
        (copied > 0).then(|| [&edited, &bytes[copied..]].concat())
    }

    /// The old and new name of the file that `value` leads to, from the folder of `file` or from the root.
    fn named_by<'v>(&self, value: &'v str, file: &Path) -> Option<(&'v str, &OsStr)> {
        let name = value.trim_end().rsplit(['/', '\\']).next()?;
        let new_name = self.anywhere.get(OsStr::new(name))?;
        let (value, own) = (value.trim_end().replace('\\', "/"), file.strip_prefix(self.root).unwrap_or(file));
        let paths = [naming::folder_of(own).join(&value), PathBuf::from(&value)];
        let mut meant = paths.iter().filter_map(|path| naming::inside(path)).map(|path| self.root.join(path));
        match meant.find(|path| path.exists()) {
            Some(path) => Some((name, self.of(&path)?)),
            // The folder is given elsewhere, by another setting or a variable.
            None => (value.trim_start_matches('/') == name || value.contains(['$', '{'])).then_some((name, new_name)),
        }
    }
}

/// Reads a piece at a time, since most large files are data that names nothing.
fn mentions(mut file: impl Read, names: &[Vec<u8>]) -> io::Result<bool> {
    const PIECE: u64 = 1 << 20;
    let (overlap, mut window) = (names.iter().map(Vec::len).max().unwrap_or(0), Vec::new());
    while file.by_ref().take(PIECE).read_to_end(&mut window)? > 0 {
        if names.iter().any(|name| memchr::memmem::find(&window, name).is_some()) {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(overlap));
    }
    Ok(false)
}

/// Comments may be in any encoding, such as GBK, so each byte that is not UTF-8 becomes one of no meaning.
fn with_same_offsets(bytes: &[u8]) -> String {
    let text: String = bytes.utf8_chunks().map(|it| it.valid().to_owned() + &"?".repeat(it.invalid().len())).collect();
    text.strip_prefix('\u{feff}').map_or_else(|| text.clone(), |rest| format!("\n\n\n{rest}"))
}

/// Each scalar of YAML or JSON, and where it is written. `None` for what is neither, such as a template.
fn scalars(text: &str) -> Option<Vec<(Range<usize>, String)>> {
    let offsets: Vec<_> = text.char_indices().map(|(offset, _)| offset).collect();
    let offset = |character: usize| offsets.get(character).copied().unwrap_or(text.len());
    let mut scalars = Vec::new();
    for event in Parser::new_from_str(text) {
        if let (Event::Scalar(value, ..), span) = event.ok()? {
            let place = offset(span.start.index())..offset(span.end.index());
            // The span of a quoted scalar may take in a comment that follows it.
            let written = text.get(place.clone())?.find(&*value).map(|at| place.start + at);
            scalars.push((written.map_or(place, |start| start..start + value.len()), value.into_owned()));
        }
    }
    Some(scalars)
}

/// Each stretch of text that could be a path.
fn words(text: &str) -> Vec<(Range<usize>, String)> {
    let words = text.split(|it: char| it.is_whitespace() || "\"'`=:;,()[]{}<>#*|".contains(it));
    let placed = words.map(|word| word.trim_end_matches('.')).filter(|word| word.contains('.')).map(|word| {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        (start..start + word.len(), word.to_owned())
    });
    placed.collect()
}
