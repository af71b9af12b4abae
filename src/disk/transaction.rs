//! Changes several files all together or not at all, and touches no other.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use super::{
    access::Access,
    failure::invalid,
    links::{link_folder, resolved},
    scratch::{self, Scratch},
};
use crate::{error::Error, naming};

/// Writes one file, or to a device or pipe. A link keeps pointing at the file.
pub(crate) fn write_file(
    path: &Path,
    access: Access,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        let mut device = File::options().write(true).open(path)?;
        return match device.is_terminal() {
            true => Err(invalid("it is a terminal, and the output is binary")),
            false => fill(&mut device),
        };
    }
    let mut transaction = Transaction::default();
    transaction.overwrite(path, access, fill)?;
    transaction.apply().map_err(|(_, cause)| cause)
}

/// New files wait under hidden names beside their destinations, and so do new folders with all that they hold.
#[derive(Default)]
pub(crate) struct Transaction {
    steps: Vec<Step>,
    /// Each folder that does not exist yet, and where it is being filled.
    new_folders: HashMap<PathBuf, PathBuf>,
}

struct Step {
    /// `None` removes the destination.
    staged: Option<Scratch>,
    destination: PathBuf,
    may_replace: bool,
}

impl Transaction {
    /// Writes the file that `path` leads to. Its folder must exist, and a file that is there must be writable.
    pub fn overwrite(
        &mut self,
        path: &Path,
        access: Access,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let path = resolved(path);
        // Opening proves that the file may be written, which a rename alone would not ask.
        match File::options().write(true).open(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            Err(error) if !naming::folder_of(&path).exists() => {
                Err(io::Error::new(error.kind(), "its folder does not exist"))
            }
            _ => self.file(&path, access, true, fill),
        }
    }

    /// Adds a file at the absolute path `destination`. Unless it `may_replace`, one that turns up there fails the commit.
    pub fn file(
        &mut self,
        destination: &Path,
        access: Access,
        may_replace: bool,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<()> {
        let replaced = fs::symlink_metadata(destination).ok().filter(fs::Metadata::is_file);
        let mut file = self.stage(destination, may_replace, |path| match &replaced {
            Some(replaced) => access.create_like(path, replaced),
            None => access.create(path),
        })?;
        fill(&mut file)?;
        file.sync_all()
    }

    pub fn link(&mut self, destination: &Path, target: &Path, may_replace: bool) -> io::Result<()> {
        self.stage(destination, may_replace, |path| link_folder(target, path))
    }

    pub fn remove(&mut self, file: PathBuf) {
        self.steps.push(Step { staged: None, destination: file, may_replace: true });
    }

    fn stage<T>(
        &mut self,
        destination: &Path,
        may_replace: bool,
        make: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let folders = || destination.ancestors().skip(1);
        let missing = || folders().take_while(|folder| fs::symlink_metadata(folder).is_err()).last();
        let Some(top) = folders().find(|folder| self.new_folders.contains_key(*folder)).or_else(missing) else {
            let (staged, made) = Scratch::new(naming::folder_of(destination), make)?;
            self.steps.push(Step { staged: Some(staged), destination: destination.to_owned(), may_replace });
            return Ok(made);
        };
        if !self.new_folders.contains_key(top) {
            let (staged, ()) = Scratch::new(naming::folder_of(top), |path| fs::create_dir(path))?;
            self.new_folders.insert(top.to_owned(), staged.path().to_owned());
            self.steps.push(Step { staged: Some(staged), destination: top.to_owned(), may_replace: false });
        }
        let path = self.new_folders[top].join(destination.strip_prefix(top).map_err(io::Error::other)?);
        scratch::uninterrupted(|| fs::create_dir_all(naming::folder_of(&path)).and_then(|()| make(&path)))
    }

    /// Puts everything in place, in the order in which it was added. If a step fails, the earlier ones are undone.
    pub fn commit(self) -> Result<(), Error> {
        self.apply().map_err(|(path, cause)| Error::Write { path, cause })
    }

    fn apply(self) -> Result<(), (PathBuf, io::Error)> {
        scratch::uninterrupted(|| {
            let mut journal = Journal::default();
            let result = self.steps.iter().enumerate().try_for_each(|(index, step)| {
                let is_last = index + 1 == self.steps.len();
                match &step.staged {
                    // Nothing can fail after it, so it needs no way back.
                    Some(staged) if is_last && step.may_replace => fs::rename(staged.path(), &step.destination),
                    Some(staged) => journal.move_in(staged.path(), &step.destination, step.may_replace),
                    None => journal.set_aside(&step.destination).and_then(|()| remove_if_there(&step.destination)),
                }
                .map_err(|cause| (step.destination.clone(), cause))
            });
            journal.close(result.is_ok());
            result
        })
    }
}

fn remove_if_there(file: &Path) -> io::Result<()> {
    fs::remove_file(file).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// What a commit has done so far.
#[derive(Default)]
struct Journal {
    /// The renames that would undo it, as from and to, in reverse order.
    undoing: Vec<(PathBuf, PathBuf)>,
    backups: Vec<PathBuf>,
}

impl Journal {
    fn move_in(&mut self, staged: &Path, destination: &Path, may_replace: bool) -> io::Result<()> {
        let is_taken = fs::symlink_metadata(destination).is_ok();
        if is_taken && may_replace {
            self.set_aside(destination)?;
            return fs::rename(staged, destination);
        }
        let moved = match is_taken {
            true => Err(invalid("something of this name was put there during the run")),
            false => fs::rename(staged, destination),
        };
        match moved {
            Ok(()) => self.undoing.push((destination.to_owned(), staged.to_owned())),
            // Someone else has made the folder meanwhile, such as a run that writes beside this one.
            Err(_) if destination.is_dir() && fs::symlink_metadata(staged)?.is_dir() => {
                for entry in fs::read_dir(staged)?.collect::<io::Result<Vec<_>>>()? {
                    self.move_in(&entry.path(), &destination.join(entry.file_name()), false)?;
                }
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Gives the file a second name, so that its first is never missing, or moves it where there are no hard links.
    fn set_aside(&mut self, file: &Path) -> io::Result<()> {
        let ((), backup) = scratch::with_new_name(naming::folder_of(file), |backup| {
            fs::hard_link(file, backup).or_else(|error| match error.kind() {
                io::ErrorKind::AlreadyExists => Err(error),
                _ => fs::rename(file, backup),
            })
        })?;
        self.undoing.push((backup.clone(), file.to_owned()));
        self.backups.push(backup);
        Ok(())
    }

    fn close(self, is_complete: bool) {
        let failures = self.undoing.iter().rev().filter(|(from, to)| !is_complete && fs::rename(from, to).is_err());
        // A backup that could not be put back is the only copy.
        if failures.count() == 0 {
            self.backups.iter().for_each(|backup| drop(fs::remove_file(backup)));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn add(transaction: &mut Transaction, path: &Path, may_replace: bool) {
        transaction.file(path, Access::OPEN, may_replace, |file| file.write_all(b"new")).unwrap();
    }

    #[test]
    fn a_step_that_fails_undoes_the_earlier_ones() {
        let folder = tempfile::tempdir().unwrap();
        let [replaced, removed, fresh, late] = ["a", "b", "c/d", "e"].map(|name| folder.path().join(name));
        [&replaced, &removed].iter().for_each(|file| fs::write(file, "old").unwrap());
        let mut transaction = Transaction::default();
        add(&mut transaction, &replaced, true);
        transaction.remove(removed.clone());
        add(&mut transaction, &fresh, false);
        add(&mut transaction, &late, false);
        fs::write(&late, "old").unwrap();
        assert!(transaction.commit().unwrap_err().to_string().contains("during the run"));
        assert_eq!([replaced, removed, late].map(|file| fs::read_to_string(file).unwrap()), ["old"; 3]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    }

    #[test]
    fn a_folder_that_appears_meanwhile_is_written_into() {
        let folder = tempfile::tempdir().unwrap();
        let [ours, theirs] = ["out/m/ours", "out/m/theirs"].map(|name| folder.path().join(name));
        let mut transaction = Transaction::default();
        add(&mut transaction, &ours, false);
        fs::create_dir_all(theirs.parent().unwrap()).unwrap();
        fs::write(&theirs, "theirs").unwrap();
        transaction.commit().unwrap();
        assert_eq!([ours, theirs].map(|file| fs::read_to_string(file).unwrap()), ["new", "theirs"]);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}
