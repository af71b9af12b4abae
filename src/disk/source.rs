//! A path as the user gave it, and where its files really are.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{archive, layout};

/// An archive reads as a folder of its name: `model.tar/inference.json` is a member.
pub(crate) struct Source {
    path: PathBuf,
    unpacked: Option<Unpacked>,
}

struct Unpacked {
    archive: PathBuf,
    folder: TempDir,
}

impl Source {
    pub fn open(given: &Path) -> io::Result<Self> {
        let archive = given.ancestors().find(|path| path.exists()).filter(|path| archive::is_archive(path));
        let Some(archive) = archive else { return Ok(Self { path: given.to_owned(), unpacked: None }) };
        let folder = archive::unpack(archive)?;
        let path = match given.strip_prefix(archive) {
            Ok(member) if member.components().next().is_some() => folder.path().join(member),
            _ => without_wrappers(folder.path().to_owned())?,
        };
        Ok(Self { path, unpacked: Some(Unpacked { archive: archive.to_owned(), folder }) })
    }

    /// The file, folder or prefix to read. It lasts as long as `self`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn archive(&self) -> Option<&Path> {
        self.unpacked.as_ref().map(|unpacked| &*unpacked.archive)
    }

    /// What to call a path that was found under [`Self::path`].
    pub fn shown(&self, path: &Path) -> PathBuf {
        let member = self.unpacked.as_ref().and_then(|it| Some((it, path.strip_prefix(it.folder.path()).ok()?)));
        member.map_or_else(
            || path.to_owned(),
            |(it, member)| it.archive.components().chain(member.components()).collect(),
        )
    }

    /// A message that may hold such paths.
    pub fn reworded(&self, message: impl ToString) -> String {
        let message = message.to_string();
        let Some(Unpacked { archive, folder }) = &self.unpacked else { return message };
        message.replace(&*folder.path().to_string_lossy(), &archive.to_string_lossy())
    }
}

/// Archives wrap a model in a folder of its name. macOS adds hidden files beside it.
fn without_wrappers(mut folder: PathBuf) -> io::Result<PathBuf> {
    loop {
        let mut entries = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.retain(|path| !layout::is_hidden(path));
        match entries.pop() {
            Some(only) if entries.is_empty() && only.is_dir() => folder = only,
            _ => return Ok(folder),
        }
    }
}
