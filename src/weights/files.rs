//! Where readers get their bytes. Many formats spread over several files, which refer to each other by name.

use std::{
    collections::HashMap,
    io,
    path::{Path, PathBuf},
};

use bytes::Bytes;

use super::{error::ensure, span::Span};
use crate::naming;

pub(crate) trait Files {
    /// Whether a file of this name is there, even if it cannot be read.
    fn has(&self, path: &Path) -> bool;

    fn get(&self, path: &Path) -> io::Result<Span>;

    /// Whether a link takes `path` out of `folder`.
    fn leaves(&self, _folder: &Path, _path: &Path) -> io::Result<bool> {
        Ok(false)
    }

    /// A file that a model names, which may not name one outside its folder.
    fn named(&self, folder: &Path, name: &str) -> io::Result<Span> {
        ensure!(naming::is_downward(name), "it lies outside the model's folder");
        let file = self.get(&folder.join(name))?;
        file.refuse_lfs_pointer()?;
        Ok(file)
    }
}

pub(super) struct InMemory(HashMap<PathBuf, Bytes>);

impl InMemory {
    pub fn new(files: impl IntoIterator<Item = (impl AsRef<Path>, impl Into<Vec<u8>>)>) -> Self {
        Self(files.into_iter().map(|(name, bytes)| (plain(name.as_ref()), bytes.into().into())).collect())
    }
}

fn plain(path: &Path) -> PathBuf {
    naming::inside(path).unwrap_or_else(|| path.to_owned())
}

impl Files for InMemory {
    fn has(&self, path: &Path) -> bool {
        self.0.contains_key(&plain(path))
    }

    fn get(&self, path: &Path) -> io::Result<Span> {
        let bytes = self.0.get(&plain(path)).cloned();
        bytes.map(Span::from).ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "no file has this name"))
    }
}
