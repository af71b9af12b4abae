//! One program on disk.

use std::{
    fmt,
    fs::File,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use memmap2::Mmap;

use crate::{
    disk::Source,
    error::Error,
    finding::{Finding, Severity},
    migrate::Options,
    model::{LARGE, Migration, Model},
    naming::Form,
    rules::files::FILE_NAME,
    sniff,
    target::Target,
    weights::{check, on_disk::OnDisk},
};

impl Model {
    /// Reads a program file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let file = File::open(path).map_err(Error::Read)?;
        let size = file.metadata().map_err(Error::Read)?.len();
        Self::read_sized(file, size)
    }
}

/// Windows could not replace a file that is mapped.
fn map(path: &Path) -> Result<Model, Error> {
    let file = File::open(path).map_err(Error::Read)?;
    let size = file.metadata().map_err(Error::Read)?.len();
    // SAFETY: the caller of `Bundle::mapped` vouches that the file stays as it is.
    let mapping = (cfg!(target_os = "linux") && size > LARGE).then(|| unsafe { Mmap::map(&file) }.ok()).flatten();
    match mapping.filter(|bytes| sniff::starts_as_program(bytes)) {
        Some(bytes) => Model::decode(Bytes::from_owner(bytes)),
        None => Model::read_sized(file, size),
    }
}

/// One program of a [`Bundle`](crate::Bundle).
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub(super) source: &'a Source,
    pub(super) file: &'a Path,
    /// For an archive that stands in for the programs that it may hold, why it cannot be opened.
    pub(super) fault: Option<&'a Error>,
}

impl<'a> Member<'a> {
    /// Where it lies. In an archive that is `model.tar/inference.json`, which [`Bundle::open`](crate::Bundle::open) takes too.
    pub fn path(&self) -> PathBuf {
        self.source.shown(self.file)
    }

    /// Reads the program, and the headers of the weights beside it. Every report on the model tells their faults.
    pub fn read(&self) -> Result<Model, Error> {
        self.read_with_weights(false).map(|(model, _)| model)
    }

    fn read_with_weights(&self, may_map: bool) -> Result<(Model, check::Found), Error> {
        if let Some(fault) = self.fault {
            return Err(Error::Layout(fault.to_string()));
        }
        let model = if may_map { map(self.file) } else { Model::read(self.file) }?;
        let weights = check::beside(self.file, &model, &OnDisk::default())?;
        let form = Form { is_json: model.is_json(), has_file_per_weight: weights.stored.has_file_per_weight };
        let name =
            form.misnaming(self.file).map(|fault| Finding::new(&FILE_NAME, Severity::Repaired, fault.into(), None));
        let model = model.with_stored(weights.stored.clone());
        Ok((model.with_findings(weights.findings.iter().cloned().chain(name)), weights))
    }

    pub(super) fn migrate(self, target: Target, options: &Options, may_map: bool) -> Result<Migrated<'a>, Error> {
        let (model, weights) = self.read_with_weights(may_map)?;
        Ok(Migrated { member: self, migration: model.migrate(target, options)?, weights })
    }
}

impl fmt::Debug for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().fmt(f)
    }
}

#[derive(Debug)]
pub(super) struct Migrated<'a> {
    pub member: Member<'a>,
    pub migration: Migration,
    pub weights: check::Found,
}

impl Migrated<'_> {
    pub fn form(&self) -> Form {
        Form { is_json: self.migration.is_json, has_file_per_weight: self.weights.stored.has_file_per_weight }
    }
}
