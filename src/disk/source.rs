//! A path as the user gave it, and where its files really are.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{
    access::Access,
    archive::{self, Budget, Kind, Unpacked},
    failure::invalid,
    links::resolved,
};
use crate::naming;

/// How deeply archives may lie in each other.
const MAX_NESTING: usize = 8;

/// An archive reads as a folder of its name: `model.tar/inference.json` is a member.
pub(crate) struct Source {
    path: PathBuf,
    archive: Option<Archive>,
}

struct Archive {
    /// What the user would call it.
    name: PathBuf,
    /// The file on the user's disk, which for a nested archive is the outermost.
    file: PathBuf,
    contents: Unpacked,
    access: Access,
    budget: Arc<Budget>,
    depth: usize,
}

impl Source {
    pub fn open(given: &Path) -> io::Result<Self> {
        let mut source = Self { path: given.to_owned(), archive: None };
        loop {
            let file = source.path.ancestors().find(|path| path.exists());
            let archive = file.and_then(|file| Some((file, Kind::of(file)?)));
            let Some((file, kind)) = archive.filter(|(file, _)| !archive::is_tensor_file(file)) else {
                return Ok(source);
            };
            source = source.enter(file, kind, source.path.strip_prefix(file).map_err(io::Error::other)?)?;
        }
    }

    /// Unpacks an archive that lies in this source. `member` is the path in it, which may be empty.
    pub fn enter(&self, file: &Path, kind: Kind, member: &Path) -> io::Result<Self> {
        let (outermost, depth) = self.archive.as_ref().map_or((file, 1), |outer| (&outer.file, outer.depth + 1));
        let (outermost, budget) = (outermost.to_owned(), self.budget_for(file)?);
        if depth > MAX_NESTING {
            return Err(invalid(format!(
                "archives lie more than {MAX_NESTING} deep in each other, which is the limit"
            )));
        }
        let contents = archive::unpack(file, kind, &budget)?;
        let root = contents.folder.path();
        let path = if member.as_os_str().is_empty() { without_wrappers(root.to_owned())? } else { root.join(member) };
        let (name, access) = (self.shown(file), self.access(file)?);
        Ok(Self { path, archive: Some(Archive { name, file: outermost, contents, access, budget, depth }) })
    }

    /// Archives in an archive share its budget.
    pub fn budget_for(&self, archive: &Path) -> io::Result<Arc<Budget>> {
        self.archive.as_ref().map_or_else(|| Budget::of(archive).map(Arc::new), |outer| Ok(outer.budget.clone()))
    }

    /// The file, folder or prefix to read. It lasts as long as `self`.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The archive on the user's disk that holds it.
    pub fn archive(&self) -> Option<&Path> {
        self.archive.as_ref().map(|archive| &*archive.file)
    }

    /// The links of the archive that were not unpacked, by the names that [`Self::path`] gives them.
    pub fn left_out(&self) -> impl Iterator<Item = PathBuf> {
        let links = self.archive.iter().flat_map(|it| it.contents.left_out.iter().map(|link| it.root().join(link)));
        links.filter(|link| link.starts_with(&self.path))
    }

    /// Who can read a file that was found under [`Self::path`], given the folders and archives on the way to it.
    pub fn access(&self, file: &Path) -> io::Result<Access> {
        let mut access = Access::of(file)?;
        let top = self.archive.as_ref().map_or(&*self.path, Archive::root);
        let through_link = file.is_symlink().then(|| (resolved(file), resolved(top)));
        for (file, top) in [(file, top)].into_iter().chain(through_link.as_ref().map(|(file, top)| (&**file, &**top))) {
            // The folder that an archive is unpacked into is always private.
            let is_on_the_way = |folder: &&Path| folder.starts_with(top) && (self.archive.is_none() || *folder != top);
            for folder in file.ancestors().skip(1).take_while(is_on_the_way) {
                access = access.within(Access::of(folder)?);
            }
        }
        Ok(self.archive.iter().fold(access, |access, archive| access.limited_by(archive.access)))
    }

    /// What to call a path that was found under [`Self::path`].
    pub fn shown(&self, path: &Path) -> PathBuf {
        with_slashes(self.archive.as_ref().map_or_else(|| path.to_owned(), |it| rebased(path, it.root(), &it.name)))
    }

    /// The reverse of [`Self::shown`].
    pub fn real(&self, shown: &Path) -> PathBuf {
        self.archive.as_ref().map_or_else(|| shown.to_owned(), |it| rebased(shown, &it.name, it.root()))
    }

    /// A message that may hold such paths.
    pub fn reworded(&self, message: impl ToString) -> String {
        let message = message.to_string();
        let Some(archive) = &self.archive else { return message };
        message.replace(&*archive.root().to_string_lossy(), &archive.name.to_string_lossy())
    }
}

impl Archive {
    fn root(&self) -> &Path {
        self.contents.folder.path()
    }
}

/// Windows takes `/` too, except in a verbatim path. Reports are then the same on every system.
fn with_slashes(path: PathBuf) -> PathBuf {
    let text = path.to_str().filter(|text| cfg!(windows) && !text.starts_with(r"\\?\"));
    text.map(|text| text.replace('\\', "/").into()).unwrap_or(path)
}

fn rebased(path: &Path, from: &Path, to: &Path) -> PathBuf {
    path.strip_prefix(from).map_or_else(|_| path.to_owned(), |rest| to.components().chain(rest.components()).collect())
}

/// Archives wrap a model in a folder of its name. macOS adds hidden files beside it.
fn without_wrappers(mut folder: PathBuf) -> io::Result<PathBuf> {
    loop {
        let mut entries = fs::read_dir(&folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.retain(|path| !naming::is_hidden(path));
        match entries.pop() {
            Some(only) if entries.is_empty() && only.is_dir() && !only.is_symlink() => folder = only,
            _ => return Ok(folder),
        }
    }
}
