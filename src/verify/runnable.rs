//! A program with its weights, checked and laid out for Paddle's loaders.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use crate::{
    disk::{Source, layout},
    model::Model,
    weights::{
        DType, Error, Tensor, Weights,
        files::Files,
        on_disk::OnDisk,
        paddle::{declared::Declared, program, storage::Storage},
    },
};

/// A Paddle inference model that can be run.
pub struct Runnable {
    pub(super) program: Model,
    storage: Option<Storage>,
    source: Source,
    path: PathBuf,
}

impl Runnable {
    /// Opens a `.pdmodel`, `.json` or `__model__` file, its prefix, or a folder or archive that holds one.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let source = Source::open(given).map_err(|cause| Error::new(given, None, cause))?;
        let file =
            layout::program_file(source.path()).map_err(|cause| Error::new(given, None, source.reworded(cause)))?;
        let path = source.shown(&file);
        let program = program::read_model(&file, &OnDisk::default()).map_err(|cause| Error::new(&path, None, cause))?;
        if program.outputs().is_empty() {
            return Err(Error::new(&path, None, "the program has no outputs: it was not exported for inference"));
        }
        Ok(Self { storage: Storage::beside(&file, &program.weights(), &OnDisk::default()), program, source, path })
    }

    /// Takes the weights from this `.pdiparams` file, or this folder of one file each, instead of from beside it.
    #[must_use]
    pub fn with_weights(self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self { storage: Some(if path.is_dir() { Storage::Separate(path) } else { Storage::Combined(path) }), ..self }
    }

    /// The program file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where the weights are.
    pub fn weights_path(&self) -> Option<&Path> {
        self.storage.as_ref().map(Storage::path)
    }

    /// Every file on disk that a run reads, for a [`Guard`](crate::Guard).
    pub fn files(&self) -> Vec<PathBuf> {
        let weights = self.storage.iter().flat_map(|it| it.files(&self.program.weights(), &OnDisk::default()));
        weights.chain([self.source.archive().unwrap_or(&self.path).to_owned()]).collect()
    }

    /// Whether the program has weights that were not found.
    pub fn lacks_weights(&self) -> bool {
        self.storage.is_none() && !self.program.weights().is_empty()
    }

    /// Paddle loads a truncated or mismatched file without complaint, so that is ruled out first.
    pub(super) fn checked_weights(&self) -> Result<Option<&Storage>, Error> {
        let count = self.program.weights().len();
        let Some(storage) = self.storage.as_ref().filter(|_| count > 0) else {
            let missing = format!("the program has {count} weights, but no weights file lies beside it");
            return if count == 0 { Ok(None) } else { Err(Error::new(self.path(), None, missing)) };
        };
        let path = self.source.shown(storage.path());
        let catalog = storage
            .scan(&self.program.weights(), &OnDisk::default())
            .map_err(|cause| Error::new(&path, None, cause))?;
        let weights = Weights::new(path, catalog);
        weights.names().try_for_each(|name| weights.tensor(name).map(drop))?;
        Ok(Some(storage))
    }

    /// The tensor for each input, in the program's order. A file's only array feeds a program's only input.
    pub(super) fn feeds<'a>(&self, inputs: &'a Weights) -> Result<Vec<Tensor<'a>>, Error> {
        if inputs.is_program() {
            return Err(Error::new(inputs.path(), None, "it holds a Paddle program, not inputs"));
        }
        let declared = self.program.inputs();
        let is_unnamed = declared.len() == 1 && inputs.names().len() == 1;
        let feed = |input: &Declared| {
            let mut names = [&*input.name].into_iter().chain(["", "arr_0"].into_iter().filter(|_| is_unnamed));
            let Some(name) = names.find(|name| inputs.catalog.arrays.contains_key(*name)) else {
                let (model, held) = (self.path().display(), inputs.names().collect::<Vec<_>>());
                let cause = format!("{model} needs the input {:?}, but there are only {held:?}", input.name);
                return Err(Error::new(inputs.path(), None, cause));
            };
            let tensor = inputs.tensor(name)?;
            // numpy has no bfloat16, and Paddle passes its bits as uint16.
            let is_bits = (input.dtype, tensor.dtype()) == (Some(DType::BFloat16), DType::UInt16);
            if (input.dtype == Some(tensor.dtype()) || is_bits) && input.allows(tensor.shape()) {
                return Ok(tensor);
            }
            let (dtype, shape, model) = (tensor.dtype(), tensor.shape(), self.path().display());
            Err(tensor.error(format!("it is {dtype} {shape:?}, but {model} takes {input}")))
        };
        declared.iter().map(feed).collect()
    }

    /// Puts the model in `folder` under plain names that every release loads, and returns the program's.
    pub(super) fn stage(&self, storage: Option<&Storage>, folder: &Path) -> io::Result<&'static str> {
        let name = match storage {
            _ if self.program.is_json() => "model.json",
            Some(_) => "model.pdmodel",
            None => "__model__",
        };
        fs::create_dir(folder)?;
        let bytes = &self.program.bytes;
        fs::write(folder.join(name), bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes))?;
        let combined = folder.join("model.pdiparams");
        match storage {
            #[cfg(unix)]
            Some(Storage::Combined(file)) => std::os::unix::fs::symlink(file.canonicalize()?, combined)?,
            #[cfg(not(unix))]
            Some(Storage::Combined(file)) => drop(fs::copy(file, combined)?),
            Some(Storage::Separate(source)) => {
                let mut out = File::create(combined)?;
                for weight in self.program.weights() {
                    io::copy(&mut OnDisk::default().named(source, &weight.name)?.reader()?, &mut out)?;
                }
            }
            None => {}
        }
        Ok(name)
    }
}

impl std::fmt::Debug for Runnable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Runnable({:?})", self.path())
    }
}
