//! Writes a plan as an archive, wrapped in a folder of its name as Paddle's downloads are.

use std::{fs, io, path::Path};

use walkdir::WalkDir;

use super::{
    folder::would_lose,
    neighbours,
    plan::{Contents, Plan},
};
use crate::{
    disk::{
        self, Access, Guard,
        archive::{self, Budget, Kind, Packer},
    },
    error::Error,
    naming,
};

pub(super) fn write(plan: &Plan, path: &Path, kind: Kind, mut guard: Guard, is_forced: bool) -> Result<(), Error> {
    guard.admit(path)?;
    let name = naming::unpacked_name(path);
    let wrapper = name.file_name().map(Path::new).filter(|it| !naming::is_hidden(it)).unwrap_or("model".as_ref());
    if !is_forced && fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() > 0) {
        require_no_loss(plan, path, wrapper).map_err(Error::writing(path))?;
    }
    let access = plan.files.values().fold(Access::OPEN, |access, file| access.limited_by(file.access));
    let written = disk::write_file(path, access, |out| {
        let mut packer = Packer::new(kind, out);
        for (name, file) in &plan.files {
            let (size, data) = file.open()?;
            packer.file(&wrapper.join(name), file.access, size, data)?;
        }
        plan.links.iter().try_for_each(|(name, target)| packer.link(&wrapper.join(name), target))?;
        packer.finish()
    });
    written.map_err(Error::writing(path))
}

/// An archive is replaced whole, so each of its files must come again, or be a program that has a successor.
fn require_no_loss(plan: &Plan, path: &Path, wrapper: &Path) -> io::Result<()> {
    let unpacked = Kind::of(path).and_then(|kind| archive::unpack(path, kind, &Budget::of(path).ok()?).ok());
    let unpacked = unpacked.ok_or_else(|| would_lose(vec!["it is no archive that can be read".to_owned()]))?;
    let (root, mut losses) = (unpacked.folder.path(), Vec::new());
    for entry in WalkDir::new(root).sort_by_file_name() {
        let entry = entry?;
        let name = entry.path().strip_prefix(root).map_err(io::Error::other)?;
        let is_kept = match name.strip_prefix(wrapper).ok().and_then(|name| plan.files.get(name)) {
            Some(file) if matches!(file.contents, Contents::Program(_)) => {
                neighbours::require_replaceable(entry.path()).is_ok()
            }
            Some(file) => file.is_already_in(entry.path()),
            None => !entry.file_type().is_file(),
        };
        losses.extend((!is_kept).then(|| name.display().to_string()));
    }
    if losses.is_empty() { Ok(()) } else { Err(would_lose(losses)) }
}
