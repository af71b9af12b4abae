//! Holds the weights beside a program against it, reading headers only.

use std::{
    collections::HashSet,
    fmt::Display,
    path::{Path, PathBuf},
};

use super::{
    dtype::DType,
    files::{Files, InMemory},
    paddle::{declared::Declared, storage::Storage},
};
use crate::{
    edit::Stored,
    error::Error,
    finding::{Finding, Severity},
    model::Model,
    naming,
    rules::files::{MISMATCH, MISSING, POINTER},
};

/// One cause, such as a wrong file, puts most tensors at fault.
const FAULTS_SHOWN: usize = 10;

impl Model {
    /// Holds the contents of a `.pdiparams` file against the program. Every report on the model tells its faults.
    ///
    /// ```
    /// use progmig::{Model, Options, Target, Verdict};
    ///
    /// let model = Model::from_bytes(std::fs::read("tests/weights/pairs/equal/a.pdmodel")?)?;
    /// let report = model.with_weights(b"no weights")?.check(Target::UNIFIED, &Options::default())?;
    /// assert_eq!(report.verdict(), Verdict::Blocked);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn with_weights(self, bytes: impl Into<Vec<u8>>) -> Result<Self, Error> {
        let files = InMemory::new([("model.pdiparams", bytes)]);
        let found = beside(Path::new("model.pdmodel"), &self, &files)?;
        Ok(self.with_findings(found.findings).with_stored(found.stored))
    }
}

/// The weights beside a program.
#[derive(Debug, Default)]
pub(crate) struct Found {
    pub files: Vec<PathBuf>,
    pub findings: Vec<Finding>,
    pub stored: Stored,
}

/// A file that cannot be opened says nothing about the model, so that is an error and no finding.
pub(crate) fn beside(program: &Path, model: &Model, files: &dyn Files) -> Result<Found, Error> {
    let declared = model.weights();
    let Some(storage) = Storage::beside(program, &declared, files) else {
        let finding = match declared.len() {
            0 => stray(program, files),
            count => Some(Finding::new(&MISSING, Severity::Info, why_missing(program, count, files), None)),
        };
        return Ok(Found { findings: Vec::from_iter(finding), ..Found::default() });
    };
    let (paths, mut pointer) = (storage.files(&declared, files), None);
    for path in &paths {
        let is_pointer = files.get(path).and_then(|file| file.is_lfs_pointer());
        if is_pointer.map_err(|cause| Error::Layout(format!("cannot read its weights, {}: {cause}", name(path))))? {
            pointer = pointer.or(Some(path));
        }
    }
    let blocking = |rule, message| Finding::new(rule, Severity::Blocking, message, None);
    let mut stored = Stored { has_file_per_weight: matches!(storage, Storage::Separate(_)), ..Stored::default() };
    let findings = match pointer {
        Some(file) => vec![blocking(&POINTER, format!("{} is a Git LFS pointer, not the weights", name(file)))],
        None => faults(&storage, &declared, files, &mut stored)
            .into_iter()
            .map(|fault| blocking(&MISMATCH, fault))
            .collect(),
    };
    Ok(Found { files: paths, findings, stored })
}

/// An export without weights leaves those of an earlier one in place, and Paddle then fails to load them.
fn stray(program: &Path, files: &dyn Files) -> Option<Finding> {
    let holds_something = |file: &PathBuf| files.has(file) && files.get(file).is_ok_and(|it| it.len() > 0);
    let file = naming::weights_names(program).into_iter().find(holds_something)?;
    let message = format!("{}: the program has no weights, so these are another model's", name(&file));
    Some(Finding::new(&MISMATCH, Severity::Blocking, message, None))
}

fn faults(storage: &Storage, declared: &[Declared], files: &dyn Files, stored: &mut Stored) -> Vec<String> {
    let mut faults: Vec<_> = match storage.scan(declared, files) {
        Ok(catalog) => {
            let int8 =
                catalog.arrays.iter().filter(|(_, array)| array.as_ref().is_ok_and(|it| it.dtype == DType::Int8));
            stored.int8_weights.extend(int8.map(|(name, _)| name.clone()));
            let open = HashSet::<_>::from_iter(
                declared.iter().filter(|it| it.dims.iter().any(|size| *size < 0)).map(|it| &it.name),
            );
            let sized = catalog.arrays.iter().filter(|(name, _)| open.contains(name)).filter_map(|(name, array)| {
                Some((name.clone(), array.as_ref().ok()?.shape.iter().map(|size| *size as i64).collect()))
            });
            stored.open_weights.extend(sized);
            let fault = |(tensor, array): (String, Result<_, _>)| Some(format!("weight `{tensor}`: {}", array.err()?));
            catalog.arrays.into_iter().filter_map(fault).collect()
        }
        Err(error) => vec![error.to_string()],
    };
    if faults.len() > FAULTS_SHOWN + 1 {
        let rest = faults.drain(FAULTS_SHOWN..).count();
        faults.push(format!("{rest} more weights are at fault"));
    }
    match storage {
        Storage::Combined(file) => faults.iter().map(|fault| format!("{}: {fault}", name(file))).collect(),
        Storage::Separate(_) => faults,
    }
}

fn name(file: &Path) -> impl Display {
    file.file_name().unwrap_or_default().display()
}

fn why_missing(program: &Path, count: usize, files: &dyn Files) -> String {
    let expected = naming::weights_names(program).swap_remove(0);
    let stand_ins = [
        (program.with_extension("pdparams"), "is a training checkpoint, which no deployment loads"),
        (naming::weights_part(program, 1), "is one part of it; join the parts in order"),
        (expected.with_added_extension("REMOVED.git-id"), "says that it was removed from the repository"),
    ];
    let instead =
        stand_ins.iter().find(|(file, _)| files.has(file)).map(|(file, why)| format!("; {} {why}", name(file)));
    let weights = if count == 1 { "1 weight was".to_owned() } else { format!("{count} weights were") };
    format!("{weights} not checked, since there is no {}{}", name(&expected), instead.unwrap_or_default())
}
