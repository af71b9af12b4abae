//! Writes a plan into a folder, which may hold other things.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    neighbours,
    plan::{Contents, Plan, Planned},
};
use crate::{
    disk::{self, Guard, Transaction},
    error::Error,
    naming,
};

pub(super) fn write(plan: &Plan, given: &Path, mut guard: Guard, is_forced: bool) -> Result<(), Error> {
    let folder = disk::resolved(given);
    let refusal = |name: &Path, why: &str| Error::writing(name)(disk::invalid(why));
    if folder.exists() && !folder.is_dir() {
        return Err(refusal(given, "it is a file, and a whole model is written as a folder"));
    }
    let names = plan.files.keys().chain(plan.links.keys()).map(PathBuf::as_path);
    let taken: HashSet<_> = names.filter(|name| fs::symlink_metadata(folder.join(name)).is_ok()).collect();
    let is_taken = |name: &Path| taken.contains(name);
    let mut files: Vec<_> = plan.files.iter().filter(|(name, file)| !file.is_already_in(&folder.join(name))).collect();
    let is_linked = |name: &Path, target: &Path| fs::read_link(folder.join(name)).is_ok_and(|said| said == target);
    let links: Vec<_> = plan.links.iter().filter(|(name, target)| !is_linked(name, target)).collect();

    let mut losses = Vec::new();
    let kinds = files.iter().map(|(name, file)| (*name, is_program(file)));
    for (name, is_program) in kinds.chain(links.iter().map(|(name, _)| (*name, false))).filter(|it| is_taken(it.0)) {
        let path = folder.join(name);
        guard.admit(&path)?;
        if path.is_dir() && !path.is_symlink() {
            return Err(refusal(&given.join(name), "it is a folder"));
        }
        if !is_program || neighbours::require_replaceable(&path).is_err() {
            losses.push(format!("{} has other contents", name.display()));
        }
    }
    let stale = stale_files(plan, &folder);
    for (name, why) in &stale {
        guard.admit(folder.join(name))?;
        losses.push(format!("{} {why}", name.display()));
    }
    if !losses.is_empty() && !is_forced {
        return Err(Error::writing(given)(would_lose(losses)));
    }

    let mut transaction = Transaction::default();
    stale.into_iter().for_each(|(name, _)| transaction.remove(folder.join(name)));
    // A program comes after its weights, for whoever watches the folder.
    files.sort_by_key(|(_, file)| is_program(file));
    for (name, file) in files {
        let may_replace = is_forced || is_program(file) && is_taken(name);
        let staged = transaction.file(&folder.join(name), file.access, may_replace, |out| file.write_to(out));
        staged.map_err(Error::writing(&given.join(name)))?;
    }
    for (name, target) in links {
        match transaction.link(&folder.join(name), target, is_forced) {
            // The folder is there under its own name.
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
            linked => linked.map_err(Error::writing(&given.join(name)))?,
        }
    }
    transaction.commit()
}

fn is_program(file: &Planned) -> bool {
    matches!(file.contents, Contents::Program(_))
}

/// What nothing replaces, and a loader would take together with a new program or instead of it.
fn stale_files(plan: &Plan, folder: &Path) -> Vec<(PathBuf, &'static str)> {
    let mut stale = Vec::new();
    for (name, file) in &plan.files {
        let Contents::Program(migration) = file.contents else { continue };
        let path = folder.join(name);
        stale.extend(neighbours::twin(&path, migration.is_json).map(|twin| (twin, "is a program in the other format")));
        let weights = match naming::weights_names(name).iter().any(|weights| plan.files.contains_key(weights)) {
            true => Vec::new(),
            false => neighbours::foreign_weights(&path, migration).unwrap_or_default().0,
        };
        let combined = naming::weights_names(&path);
        stale.extend(
            weights.into_iter().filter(|it| combined.contains(it)).map(|it| (it, "is another model's weights")),
        );
    }
    let named = stale.into_iter().filter_map(|(path, why)| Some((path.strip_prefix(folder).ok()?.to_owned(), why)));
    named.filter(|(name, _)| !plan.files.contains_key(name)).collect()
}

pub(super) fn would_lose(mut losses: Vec<String>) -> io::Error {
    const SHOWN: usize = 10;
    if losses.len() > SHOWN {
        let rest = losses.drain(SHOWN..).count();
        losses.push(format!("and {rest} more"));
    }
    disk::invalid(format!("files there would be lost: {}; name a new output, or pass --force", losses.join(", ")))
}
