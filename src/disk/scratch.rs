//! Temporary files and child processes. All are on one list, so that an interrupted run leaves none behind.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs, io, mem,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus},
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

struct Unfinished {
    paths: BTreeSet<PathBuf>,
    processes: BTreeMap<u32, Child>,
}

static UNFINISHED: Mutex<Unfinished> = Mutex::new(Unfinished { paths: BTreeSet::new(), processes: BTreeMap::new() });

fn unfinished() -> MutexGuard<'static, Unfinished> {
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every temporary file and ends every Python that progmig started, for a program that was told to stop.
///
/// An output that is being put in place is finished first. Any thread that goes on to use a temporary file then waits
/// for ever, so exit next. Call it from a thread, and not inside a signal handler.
pub fn abandon_work() {
    let mut unfinished = unfinished();
    unfinished.processes.values_mut().for_each(stop);
    unfinished.paths.iter().for_each(|path| remove(path));
    mem::forget(unfinished);
}

/// Does `work` wholly before [`abandon_work`], or not at all. Whatever adds to a [`Scratch`] folder must do so here.
///
/// `work` may neither make nor drop a `Scratch`.
pub(crate) fn uninterrupted<T>(work: impl FnOnce() -> T) -> T {
    let _held = unfinished();
    work()
}

fn remove(path: &Path) {
    fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).ok();
}

fn stop(process: &mut Child) {
    process.kill().and_then(|()| process.wait()).ok();
}

/// Calls `make` with unused names in `folder`, until one is still unused by then.
pub(super) fn with_new_name<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, PathBuf)> {
    let made = tempfile::Builder::new().prefix(".progmig-").make_in(folder, make)?;
    made.keep().map_err(|failure| failure.error)
}

/// A file or folder that is removed in the end, unless it has been renamed.
#[derive(Debug)]
pub(crate) struct Scratch(PathBuf);

impl Scratch {
    /// Has `make` create it under a hidden name in `folder`.
    pub fn new<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(Self, T)> {
        let mut unfinished = unfinished();
        let (made, path) = with_new_name(folder, make)?;
        unfinished.paths.insert(path.clone());
        Ok((Self(path), made))
    }

    /// A folder in `TMPDIR` that only its owner can enter.
    pub fn private_folder() -> io::Result<Self> {
        let builder = &mut fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
        Self::new(&env::temp_dir(), |path| builder.create(path)).map(|(scratch, ())| scratch)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(&self.0);
        unfinished().paths.remove(&self.0);
    }
}

/// A child process that does not outlive this value.
pub(crate) struct Process(u32);

impl Process {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut unfinished = unfinished();
        let child = command.spawn()?;
        let id = child.id();
        unfinished.processes.insert(id, child);
        Ok(Self(id))
    }

    /// `None` if the time ran out. It polls, since a library may not take over `SIGCHLD`.
    pub fn wait(self, timeout: Duration) -> io::Result<Option<ExitStatus>> {
        let start = Instant::now();
        loop {
            let exit = unfinished().processes.get_mut(&self.0).map_or(Ok(None), Child::try_wait)?;
            if exit.is_some() || start.elapsed() >= timeout {
                return Ok(exit);
            }
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        unfinished().processes.remove(&self.0).iter_mut().for_each(stop);
    }
}
