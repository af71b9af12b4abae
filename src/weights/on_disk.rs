//! Files of the file system, as readers see them.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use super::{
    error::{ensure, invalid},
    files::Files,
    span::{Span, Store},
};
use crate::disk::layout;

/// Remembers what was asked for, so that no output can be put in its place.
#[derive(Default)]
pub(crate) struct OnDisk(RefCell<BTreeSet<PathBuf>>);

impl OnDisk {
    pub fn into_paths(self) -> Vec<PathBuf> {
        self.0.into_inner().into_iter().collect()
    }
}

impl Files for OnDisk {
    fn has(&self, path: &Path) -> bool {
        layout::is_there(path)
    }

    fn get(&self, path: &Path) -> io::Result<Span> {
        let metadata = fs::metadata(path)?;
        ensure!(metadata.is_file(), "not a regular file");
        self.0.borrow_mut().insert(path.to_owned());
        Ok(Span::new(Arc::new(Closed(path.to_owned())), metadata.len()))
    }

    fn leaves(&self, folder: &Path, path: &Path) -> io::Result<bool> {
        Ok(!path.canonicalize()?.starts_with(folder.canonicalize()?))
    }
}

/// Opened for each reader: a model can have more files than a process may hold open.
struct Closed(PathBuf);

impl Store for Closed {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        Open(Mutex::new(File::open(&self.0)?)).read_at(offset, buffer)
    }

    fn opened(self: Arc<Self>) -> io::Result<Arc<dyn Store>> {
        Ok(Arc::new(Open(Mutex::new(File::open(&self.0)?))))
    }
}

struct Open(Mutex<File>);

impl Store for Open {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => invalid!("the file became shorter while it was read"),
            _ => error,
        })
    }

    fn opened(self: Arc<Self>) -> io::Result<Arc<dyn Store>> {
        Ok(self)
    }
}
