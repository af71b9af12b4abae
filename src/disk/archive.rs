//! Unpacks a `.tar` or `.tar.gz` into a private folder. Only folders and plain files are ever created there.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Component, Path, PathBuf},
};

use flate2::bufread::MultiGzDecoder;
use tar::{Archive, Entry, EntryType};
use tempfile::TempDir;

use super::invalid;

/// An archive may unpack to this many times its own size, or to `ALWAYS_ALLOWED`. Weights barely compress.
const MAX_RATIO: u64 = 100;
const ALWAYS_ALLOWED: u64 = 1 << 30;
const MAX_MEMBERS: usize = 100_000;
const BLOCK: usize = 512;

fn contents(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    Ok(if file.fill_buf()?.starts_with(b"\x1f\x8b") { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) })
}

/// Goes by the content, so that an error page saved as `.tar` is called what it is.
pub(super) fn is_archive(path: &Path) -> bool {
    let mut header = [0; BLOCK];
    path.is_file()
        && contents(path).and_then(|mut stream| stream.read_exact(&mut header)).is_ok()
        && matches!(&header[257..263], b"ustar\0" | b"ustar ")
}

pub(super) fn unpack(path: &Path) -> io::Result<TempDir> {
    let limit = fs::metadata(path)?.len().saturating_mul(MAX_RATIO).max(ALWAYS_ALLOWED);
    let folder = TempDir::with_prefix("progmig-").map_err(|error| {
        invalid(format!("cannot unpack it into {} (TMPDIR): {}", std::env::temp_dir().display(), error.kind()))
    })?;
    let mut unpacker = Unpacker { folder, limit, used: 0, links: Vec::new() };
    // The bound on the stream covers what belongs to no member, such as an endless name.
    let mut archive = Archive::new(contents(path)?.take(limit));
    for (index, entry) in archive.entries()?.enumerate() {
        if index == MAX_MEMBERS {
            return Err(invalid(format!("the archive has more than {MAX_MEMBERS} members, which is the limit")));
        }
        unpacker.add(entry.map_err(damaged)?)?;
    }
    // The second of the two empty blocks that end an archive. Reading on also checks the gzip checksum.
    if io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)? < BLOCK as u64 {
        return Err(damaged("its end is missing"));
    }
    unpacker.finish()
}

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    invalid(format!("the archive is cut short or damaged; download it again ({cause})"))
}

struct Unpacker {
    folder: TempDir,
    limit: u64,
    used: u64,
    /// Each link's name, and the member that it leads to.
    links: Vec<(PathBuf, PathBuf)>,
}

impl Unpacker {
    fn add(&mut self, mut entry: Entry<'_, impl Read>) -> io::Result<()> {
        // It describes the archive, and its name may be any path.
        if entry.header().entry_type() == EntryType::XGlobalHeader {
            return Ok(());
        }
        let given = entry.path()?.into_owned();
        let refusal = |why: &str| invalid(format!("the archive's member {} {why}", given.display()));
        let name = inside(&given).ok_or_else(|| refusal("lies outside the archive"))?;
        match entry.header().entry_type() {
            EntryType::Directory => {}
            kind @ (EntryType::Link | EntryType::Symlink) => {
                let base = name.parent().filter(|_| kind == EntryType::Symlink).unwrap_or(Path::new(""));
                let target = inside(&base.join(entry.link_name()?.unwrap_or_default()));
                self.links.push((name, target.ok_or_else(|| refusal("is a link that leads outside the archive"))?));
            }
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let size = entry.size();
                self.spend(size)?;
                let mut file = self.create(&name)?;
                #[cfg(unix)]
                if entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0) {
                    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
                }
                let copied = io::copy(&mut entry, &mut file).map_err(|error| match error.raw_os_error() {
                    Some(_) => self.unwritable(&name, &error),
                    None => damaged(error),
                })?;
                if copied != size {
                    return Err(damaged(format!("{} has {copied} of its {size} bytes", name.display())));
                }
            }
            _ => return Err(refusal("is no file, folder or link")),
        }
        Ok(())
    }

    fn spend(&mut self, size: u64) -> io::Result<()> {
        self.used = self.used.saturating_add(size);
        if self.used <= self.limit {
            return Ok(());
        }
        Err(invalid(format!(
            "the archive unpacks to more than {} bytes; the limit is 1 GiB, or {MAX_RATIO} times its own size",
            self.limit
        )))
    }

    /// A later member replaces an earlier one of its name, as with `tar`.
    fn create(&self, name: &Path) -> io::Result<File> {
        let path = self.folder.path().join(name);
        let created = fs::create_dir_all(path.parent().unwrap_or(&path)).and_then(|()| File::create(&path));
        created.map_err(|error| self.unwritable(name, &error))
    }

    fn unwritable(&self, name: &Path, error: &io::Error) -> io::Error {
        invalid(format!("cannot unpack {} into {}: {error}", name.display(), std::env::temp_dir().display()))
    }

    /// A link becomes a copy of its target, so that nothing can be read or written through it.
    fn finish(mut self) -> io::Result<TempDir> {
        for (name, target) in std::mem::take(&mut self.links) {
            let source = self.folder.path().join(&target);
            if !source.is_file() || name == target {
                let (name, target) = (name.display(), target.display());
                return Err(invalid(format!(
                    "the archive's member {name} is a link to {target}, which is no file in it"
                )));
            }
            self.spend(fs::metadata(&source)?.len())?;
            io::copy(&mut File::open(source)?, &mut self.create(&name)?)?;
        }
        Ok(self.folder)
    }
}

/// `path` without `.` and `..`, unless it leaves the folder that it starts in.
fn inside(path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => plain.push(name),
            Component::CurDir => {}
            Component::ParentDir if plain.pop() => {}
            _ => return None,
        }
    }
    Some(plain)
}
