//! What a new program may replace, and what it may lie beside.

use std::{
    io,
    path::{Path, PathBuf},
};

use crate::{
    disk::{self, layout},
    model::{Migration, Model},
    naming,
    rules::files::MISMATCH,
    sniff,
    weights::{check, on_disk::OnDisk},
};

/// Fails if `file` holds something other than a program. Under a program's name, a damaged one passes for one.
pub(super) fn require_replaceable(file: &Path) -> io::Result<()> {
    if !file.is_file() {
        return Ok(());
    }
    let head = layout::head(file)?;
    let is_named_so = matches!(&*naming::suffix(&disk::resolved(file)), "pdmodel" | "__model__");
    match head.is_empty() || sniff::starts_as_program(&head) || is_named_so && sniff::signature(&head).is_none() {
        true => Ok(()),
        false => Err(disk::invalid("it holds something other than a program, which would be lost")),
    }
}

/// A program of the other format with the stem of `program`. A loader may prefer it.
pub(super) fn twin(program: &Path, is_json: bool) -> Option<PathBuf> {
    let extensions: &[_] = match (is_json, &*naming::suffix(program)) {
        (true, "json") if naming::is_folder_program(program) => &["", "pdmodel"],
        (true, "json") => &["pdmodel"],
        (false, "pdmodel" | "__model__") => &["json"],
        _ => &[],
    };
    extensions.iter().map(|extension| program.with_extension(extension)).find(|twin| layout::is_program(twin))
}

/// The weights beside `program` and what is wrong with them, if they are not those of the migrated model.
pub(super) fn foreign_weights(program: &Path, migration: &Migration) -> Option<(Vec<PathBuf>, String)> {
    let is_accepted = || migration.report().findings.iter().any(|finding| *finding.rule == MISMATCH);
    if layout::weights_for(program).is_none() && !naming::is_folder_program(program) || is_accepted() {
        return None;
    }
    let model = Model::from_bytes(migration.output()?).ok()?;
    let found = check::beside(program, &model, &OnDisk::default()).ok()?;
    let fault = found.findings.into_iter().find(|finding| *finding.rule == MISMATCH)?;
    Some((found.files, fault.message))
}
