//! Opening and saving tensor files by their paths.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use super::{
    error::{Error, ensure},
    file::Weights,
    format, locate,
    numpy::savez,
    on_disk::OnDisk,
    paddle::program::Program,
};
use crate::{
    disk::{self, Access, Source, archive, layout},
    naming,
};

impl Weights {
    /// Opens a file of any supported format, a checkpoint's or a model's prefix, or a folder or archive that holds one model.
    ///
    /// A Paddle program gives its own constants, and the weights beside it if there are any.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let source = Source::open(given).map_err(|cause| Error::new(given, None, cause))?;
        let failure = |path: &Path, cause: io::Error| Error::new(path, None, source.reworded(cause));
        let file = locate::tensor_file(source.path()).map_err(|cause| failure(given, cause))?;
        let (path, files) = (source.shown(&file), OnDisk::default());
        let contents = format::read(&file, &files).map_err(|cause| failure(&path, cause))?;
        let mut weights = Self::of(path, contents);
        let causes = weights.catalog.arrays.values_mut().filter_map(|array| array.as_mut().err());
        causes.for_each(|cause| *cause = source.reworded(&cause));

        weights.is_whole_model = !source.path().is_file();
        let programs = if weights.is_whole_model { layout::programs_at(source.path()) } else { Vec::new() };
        match &programs[..] {
            [] => {}
            [_] if weights.is_program() => {}
            [only] => {
                let path = source.shown(only);
                let program = Program::alone(only, &files).map_err(|cause| failure(&path, cause));
                weights.program = Some(program.map(|program| Program { path, ..program }));
            }
            several => weights.program = Some(Err(failure(given, layout::name_one(several)))),
        }
        weights.files = source.archive().map_or_else(|| files.into_paths(), |archive| vec![archive.to_owned()]);
        weights.backing = Some(Box::new(source));
        Ok(weights)
    }

    /// Every file on disk that the tensors are read from, for a [`Guard`](crate::Guard).
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Writes every tensor as `numpy.savez` would. The file appears complete or not at all.
    ///
    /// A file that is there is replaced only if it is an `.npz`, by its name or its contents.
    pub fn save_npz(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let tensors = self.names().map(|name| Ok((name, self.tensor(name)?))).collect::<Result<Vec<_>, _>>()?;
        let path = path.as_ref();
        let save = || {
            let holds_something = path.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
            let is_npz = || naming::suffix(&disk::resolved(path)) == "npz" || archive::holds_only_arrays(path);
            ensure!(!holds_something || is_npz(), "it holds something other than an .npz, which would be lost");
            let sources = self.files.iter().filter_map(|file| Access::of(file).ok());
            let mut archive = io::Cursor::new(Vec::new());
            savez::write(&mut archive, tensors)?;
            disk::write_file(path, sources.fold(Access::OPEN, Access::limited_by), |file| {
                file.write_all(archive.get_ref())
            })
        };
        save().map_err(|cause: io::Error| cause.downcast().unwrap_or_else(|cause| Error::new(path, None, cause)))
    }
}
