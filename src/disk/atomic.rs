//! Writes a file or a folder whole or not at all.

use std::{
    fs::{self, File},
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use walkdir::WalkDir;

use super::invalid;

const PREFIX: &str = ".progmig-";

/// Replaces `path` by renaming a finished file over it, so that a kill or a full disk leaves the old one intact.
/// The new file keeps the old one's permissions and, where that is allowed, its owner, and
/// a symbolic link keeps pointing at it.
pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fill_file(path, |file| file.write_all(bytes))
}

/// `write_file` for contents that `fill` writes.
pub(crate) fn fill_file(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(PREFIX);
    // Opening proves that the file may be written, which a rename alone would not ask.
    let (path, replaced) = match File::options().write(true).open(path) {
        Ok(device) if device.is_terminal() => return Err(invalid("it is a terminal, and the output is binary")),
        Ok(mut device) if !device.metadata()?.is_file() => return fill(&mut device),
        Ok(existing) => (fs::canonicalize(path)?, Some(existing.metadata()?)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            // A temporary file is private. A new output should be as open as the umask allows.
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            (past_links(std::path::absolute(path)?), None)
        }
        Err(error) => return Err(error),
    };
    // tempfile's message names the temporary file, which means nothing to the user.
    let mut file = builder.tempfile_in(path.parent().unwrap_or(&path)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
        kind => kind.into(),
    })?;
    fill(file.as_file_mut())?;
    if let Some(replaced) = replaced {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            fchown(file.as_file(), Some(replaced.uid()), Some(replaced.gid())).ok();
        }
        file.as_file().set_permissions(replaced.permissions())?;
    }
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Where a link that dangles would have its file.
fn past_links(mut path: PathBuf) -> PathBuf {
    while let Ok(target) = fs::read_link(&path) {
        path.pop();
        path.push(target);
    }
    path
}

/// A folder that is filled beside its destination, and takes that name only when it is complete.
pub(crate) struct StagedFolder {
    /// Holds the new folder, and in the end the one that it replaced.
    scratch: TempDir,
    destination: PathBuf,
}

impl StagedFolder {
    /// Fails if the destination holds a file that the new folder will not, since replacing it would lose that.
    pub fn new(destination: &Path, will_hold: impl Fn(&Path) -> bool) -> io::Result<Self> {
        let destination = match fs::canonicalize(destination) {
            Ok(existing) => require_replaceable(&existing, will_hold).map(|()| existing)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => std::path::absolute(destination)?,
            Err(error) => return Err(error),
        };
        // The scratch folder must be on the destination's file system, whose parents need not exist yet.
        let home = destination.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&destination);
        let scratch = TempDir::with_prefix_in(PREFIX, home).map_err(|error| io::Error::from(error.kind()))?;
        let staged = Self { scratch, destination };
        fs::create_dir(staged.folder())?;
        Ok(staged)
    }

    fn folder(&self) -> PathBuf {
        self.scratch.path().join("new")
    }

    /// Adds the file `name`, a relative path.
    pub fn add(&self, name: &Path, mut contents: impl io::Read) -> io::Result<File> {
        let path = self.folder().join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        let mut file = File::create_new(path)?;
        io::copy(&mut contents, &mut file)?;
        file.sync_all()?;
        Ok(file)
    }

    pub fn commit(self) -> io::Result<()> {
        let (new, destination) = (self.folder(), &self.destination);
        let Ok(old) = fs::metadata(destination) else {
            fs::create_dir_all(destination.parent().unwrap_or(destination))?;
            return fs::rename(new, destination);
        };
        fs::set_permissions(&new, old.permissions())?;
        #[cfg(target_os = "linux")]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            if renameat_with(CWD, &new, CWD, destination, RenameFlags::EXCHANGE).is_ok() {
                return Ok(());
            }
        }
        // Where two folders cannot swap names in one step, the old one moves aside first.
        let aside = self.scratch.path().join("old");
        fs::rename(destination, &aside)?;
        fs::rename(new, destination).or_else(|error| fs::rename(aside, destination).and(Err(error)))
    }
}

fn require_replaceable(folder: &Path, will_hold: impl Fn(&Path) -> bool) -> io::Result<()> {
    if !folder.is_dir() {
        return Err(invalid("it is a file, and a whole model is written as a folder"));
    }
    if std::env::current_dir().is_ok_and(|current| current.starts_with(folder)) {
        return Err(invalid("the current folder cannot be replaced; name a new folder inside it"));
    }
    // Creating a file proves that the folder may be written, which a rename alone would not ask.
    tempfile::tempfile_in(folder).map_err(|error| io::Error::from(error.kind()))?;
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        let name = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        if !entry.file_type().is_dir() && !will_hold(name) {
            return Err(invalid(format!("it holds {}, which would be lost; name a new folder", name.display())));
        }
    }
    Ok(())
}
