//! Replaces programs where they lie.

use std::collections::HashSet;

use super::member::Migrated;
use crate::{
    disk::{self, Access, Transaction},
    error::Error,
};

pub(super) fn write(programs: &[&Migrated]) -> Result<(), Error> {
    let (mut transaction, mut replaced) = (Transaction::default(), HashSet::new());
    for program @ Migrated { member, migration, .. } in programs {
        let misnaming = program.form().misnaming(member.file);
        if migration.changes_nothing() && misnaming.is_none() {
            continue;
        }
        let obstacle = match misnaming {
            _ if member.source.archive().is_some() => Some("it lies in an archive"),
            _ if !member.file.is_file() => Some("it is no regular file"),
            fault => fault,
        };
        if let Some(obstacle) = obstacle {
            let path = member.path();
            let path = path.display();
            return Err(Error::Layout(format!("{path} cannot stay in place once migrated: {obstacle}; use -o OUT")));
        }
        // Links may give one file several names.
        if replaced.insert(disk::resolved(member.file)) {
            let staged = transaction.overwrite(member.file, Access::OPEN, |file| migration.write_to(file));
            staged.map_err(Error::writing(member.file))?;
        }
    }
    transaction.commit()
}
