//! Holds the weights beside a program against it, reading headers only.

use std::path::{Path, PathBuf};

use crate::{
    Model,
    disk::layout,
    finding::{Finding, Severity},
    rules::files::{MISMATCH, MISSING, POINTER},
    weights::{
        paddle::{self, Declared, Storage},
        span::Span,
    },
};

/// One cause, such as a wrong file, puts most tensors at fault.
const FAULTS_SHOWN: usize = 10;

pub(super) fn findings(program: &Path, model: &Model) -> Vec<Finding> {
    let declared = paddle::weights_of(model);
    let storage = match Storage::beside(program, &declared) {
        Some(storage) => storage,
        None if declared.is_empty() => return Vec::new(),
        None => return vec![Finding::new(&MISSING, Severity::Info, why_missing(program, declared.len()), None)],
    };
    let blocking = |rule, message| Finding::new(rule, Severity::Blocking, message, None);
    if let Some(pointer) = files(&storage, &declared).iter().find(|file| is_pointer(file)) {
        return vec![blocking(&POINTER, format!("{} is a Git LFS pointer, not the weights", name(pointer)))];
    }
    let file = match &storage {
        Storage::Combined(file) => format!("{}: ", name(file)),
        Storage::Separate(_) => String::new(),
    };
    let mut faults: Vec<_> = match storage.scan(&declared) {
        Ok(catalog) => {
            let fault = |(tensor, array): (String, Result<_, _>)| Some(format!("weight `{tensor}`: {}", array.err()?));
            catalog.arrays.into_iter().filter_map(fault).collect()
        }
        Err(error) => vec![error.to_string()],
    };
    if faults.len() > FAULTS_SHOWN + 1 {
        let rest = faults.drain(FAULTS_SHOWN..).count();
        faults.push(format!("{rest} more weights are at fault"));
    }
    faults.into_iter().map(|fault| blocking(&MISMATCH, format!("{file}{fault}"))).collect()
}

/// The files that hold the weights of a program, as far as they lie in its folder.
pub(super) fn files_of(program: &Path, model: &Model) -> Vec<PathBuf> {
    let declared = paddle::weights_of(model);
    Storage::beside(program, &declared).map(|storage| files(&storage, &declared)).unwrap_or_default()
}

fn files(storage: &Storage, declared: &[Declared]) -> Vec<PathBuf> {
    match storage {
        Storage::Combined(file) => vec![file.clone()],
        Storage::Separate(folder) => {
            let names = declared.iter().map(|weight| &weight.name).filter(|name| layout::is_downward(name));
            names.map(|name| folder.join(name)).filter(|file| file.is_file()).collect()
        }
    }
}

fn is_pointer(file: &Path) -> bool {
    Span::closed(file).is_ok_and(|file| file.is_lfs_pointer().unwrap_or(false))
}

fn name(file: &Path) -> impl std::fmt::Display {
    file.file_name().unwrap_or_default().display()
}

fn why_missing(program: &Path, count: usize) -> String {
    let expected = layout::weights_names(program).swap_remove(0);
    let stand_ins = [
        (program.with_extension("pdparams"), "is a training checkpoint, which no deployment loads"),
        (layout::weights_part(program, 1), "is one part of it; join the parts in order"),
        (expected.with_added_extension("REMOVED.git-id"), "says that it was removed from the repository"),
    ];
    let instead =
        stand_ins.iter().find(|(file, _)| file.is_file()).map(|(file, why)| format!("; {} {why}", name(file)));
    let weights = if count == 1 { "1 weight was".to_owned() } else { format!("{count} weights were") };
    format!("{weights} not checked, since there is no {}{}", name(&expected), instead.unwrap_or_default())
}
