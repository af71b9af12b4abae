//! Symbolic links.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

/// As many as Linux follows.
pub(super) const MAX_HOPS: usize = 40;

/// Where `path` leads, whether or not something is there: absolute, and without links, `.` or `..`.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let mut hops = MAX_HOPS;
    fs::canonicalize(path).unwrap_or_else(|_| follow(fs::canonicalize(".").unwrap_or_default(), path, &mut hops))
}

fn follow(mut reached: PathBuf, path: &Path, hops: &mut usize) -> PathBuf {
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(reached.pop()),
            _ => match fs::read_link(reached.join(part)) {
                Ok(target) if *hops > 0 => {
                    *hops -= 1;
                    reached = follow(reached, &target, hops);
                }
                _ => {
                    reached.push(part);
                    // Windows spells a drive in two ways, and some disks ignore case.
                    reached = reached.has_root().then(|| fs::canonicalize(&reached).ok()).flatten().unwrap_or(reached);
                }
            },
        }
    }
    reached
}

/// Fails with `Unsupported` on Windows, where a link needs privileges.
pub(super) fn link_folder(target: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(not(unix))]
    Err(io::Error::new(io::ErrorKind::Unsupported, format!("cannot link {link:?} to {target:?}")))
}
