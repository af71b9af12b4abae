//! Writes a program without its weights.

use std::{io, path::Path};

use super::{member::Migrated, neighbours};
use crate::{
    disk::{self, Access, Guard, Transaction},
    error::Error,
    finding::Verdict,
    model::Migration,
    naming::{self, Form},
};

impl Migration {
    /// Saves the output. A failure, or a kill on the way, leaves any file at `path` as it was.
    ///
    /// It is an error if the name stands for something else, such as `.pdiparams`, or `.json` for a ProgramDesc, if the
    /// file holds something other than a program, or if another model's weights lie beside it.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        if self.report().verdict() == Verdict::Blocked {
            return Err(Error::Blocked);
        }
        require_fitting(self, path)
            .and_then(|()| disk::write_file(path, Access::OPEN, |file| self.write_to(file)))
            .map_err(Error::writing(path))
    }
}

/// A name that belongs to another part of a model, or to another format, is a slip of the hand.
fn require_fitting_name(migration: &Migration, path: &Path) -> io::Result<()> {
    if let Some(what) = naming::other_meaning(path) {
        return Err(disk::invalid(format!("the output is a program, and that name stands for {what}")));
    }
    let form = Form { is_json: migration.is_json, has_file_per_weight: false };
    form.misnaming(path).map_or(Ok(()), |fault| Err(disk::invalid(fault)))
}

fn require_fitting(migration: &Migration, path: &Path) -> io::Result<()> {
    require_fitting_name(migration, path)?;
    neighbours::require_replaceable(path)?;
    // Through a link, the program has two places.
    let target = path.is_symlink().then(|| disk::resolved(path));
    let mut places = [path].into_iter().chain(target.as_deref());
    match places.find_map(|place| neighbours::foreign_weights(place, migration)) {
        Some((_, fault)) => Err(disk::invalid(format!("the weights beside it are another model's ({fault})"))),
        None => Ok(()),
    }
}

pub(super) fn write(program: &Migrated, path: &Path, mut guard: Guard, is_forced: bool) -> Result<(), Error> {
    let (Migrated { member, migration, .. }, failure) = (program, Error::writing(path));
    require_fitting_name(migration, path).map_err(&failure)?;
    if let Some(fault) = program.form().misnaming(path).filter(|_| naming::is_folder_program(path)) {
        return Err(failure(disk::invalid(fault)));
    }
    if Guard::of([member.file]).admit(path).is_err() {
        return Err(Error::Layout("the output is the input; pass --in-place to replace it".to_owned()));
    }
    guard.admit(path)?;
    require_fitting(migration, path).map_err(&failure)?;
    let source = member.source.access(member.file).ok().filter(|_| member.file.is_file());
    let access = source.into_iter().fold(Access::OPEN, Access::limited_by);
    // A twin that the guard keeps is the source.
    match neighbours::twin(path, migration.is_json).filter(|twin| guard.admit(twin).is_ok()) {
        None => disk::write_file(path, access, |file| migration.write_to(file)).map_err(failure),
        Some(twin) if is_forced => {
            let mut transaction = Transaction::default();
            transaction.remove(twin);
            transaction.overwrite(path, access, |file| migration.write_to(file)).map_err(failure)?;
            transaction.commit()
        }
        Some(twin) => Err(failure(disk::invalid(format!(
            "a loader may prefer {}, which lies beside it; remove that, or pass --force to have it removed",
            twin.display()
        )))),
    }
}
