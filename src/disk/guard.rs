//! Keeps outputs off the files that a run reads.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use file_id::{FileId, get_file_id};

use super::{failure::invalid, links::resolved};
use crate::error::Error;

/// The files that a run reads, known by their identity, so that no link or other spelling gets an output onto one.
///
/// A [`BundleMigration`](crate::BundleMigration) guards its own input.
///
/// ```
/// use progmig::{Guard, weights::Weights};
///
/// let weights = Weights::open("tests/weights/pairs/equal/a.pdiparams")?;
/// let mut guard = Guard::of(weights.files());
/// assert!(guard.admit("tests/weights/../weights/pairs/equal/a.pdmodel").is_err());
/// assert!(guard.admit("new.npz").is_ok());
/// # Ok::<(), progmig::weights::Error>(())
/// ```
#[derive(Debug)]
pub struct Guard {
    inputs: HashMap<FileId, PathBuf>,
    outputs: HashSet<PathBuf>,
}

impl Guard {
    /// Guards these files and folders. Devices, pipes and what does not exist have nothing to lose.
    pub fn of(inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let known = |path: &Path| Some((identity(path)?, path.to_owned()));
        Self { inputs: inputs.into_iter().filter_map(|path| known(path.as_ref())).collect(), outputs: HashSet::new() }
    }

    /// Fails if `output` is one of the inputs, or was admitted before.
    pub fn admit(&mut self, output: impl AsRef<Path>) -> Result<(), Error> {
        let output = output.as_ref();
        let place = resolved(output);
        let cause = match identity(&place).and_then(|id| self.inputs.get(&id)) {
            Some(input) if input == output => "this command reads that file; write to another".to_owned(),
            Some(input) => format!("it is {}, which this command reads; write to another", input.display()),
            None if !self.outputs.insert(place) => "this command writes that file twice; name another".to_owned(),
            None => return Ok(()),
        };
        Err(Error::writing(output)(invalid(cause)))
    }
}

fn identity(path: &Path) -> Option<FileId> {
    fs::metadata(path).ok().filter(|found| found.is_file() || found.is_dir())?;
    get_file_id(path).ok()
}
