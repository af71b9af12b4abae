//! A program with its weights, checked and laid out for Paddle's loaders, or a file that a tool has converted.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{engine::Engine, stripping};
use crate::{
    disk::{Source, layout},
    model::Model,
    naming,
    weights::{
        DType, Error, Weights,
        array::Array,
        on_disk::OnDisk,
        paddle::{declared::Declared, program, storage::Storage},
    },
};

/// The array for each input of a model, in its order. They last as long as the [`Weights`] that they came from.
pub(super) type Feeds = Vec<(String, Array)>;

/// An inference model that can be run.
#[derive(Clone)]
pub struct Runnable {
    contents: Contents,
    storage: Option<Storage>,
    /// What `storage` holds, if the program has been stripped of some of it.
    stored: Option<Vec<Declared>>,
    source: Arc<Source>,
    path: PathBuf,
}

#[derive(Clone)]
enum Contents {
    Program(Box<Model>),
    Converted(Engine),
}

impl Runnable {
    /// Opens a `.pdmodel`, `.json` or `__model__` file, its prefix, or a folder or archive that holds one.
    ///
    /// It also takes what a tool has written: an `.onnx`, Lite's `.nb` or OpenVINO's `.xml`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let source = Arc::new(Source::open(given).map_err(|cause| Error::new(given, None, cause))?);
        let converted_for = match &*naming::suffix(source.path()) {
            "onnx" => Some(Engine::OnnxRuntime),
            "nb" => Some(Engine::Lite),
            "xml" => Some(Engine::OpenVino),
            _ => None,
        };
        if let Some(engine) = converted_for.filter(|_| !source.path().is_dir()) {
            File::open(source.path()).map_err(|cause| Error::new(given, None, cause))?;
            let contents = Contents::Converted(engine);
            return Ok(Self { contents, storage: None, stored: None, source, path: given.to_owned() });
        }
        let file =
            layout::program_file(source.path()).map_err(|cause| Error::new(given, None, source.reworded(cause)))?;
        let path = source.shown(&file);
        let program = program::read_model(&file, &OnDisk::default()).map_err(|cause| Error::new(&path, None, cause))?;
        if program.outputs().is_empty() {
            return Err(Error::new(&path, None, "the program has no outputs: it was not exported for inference"));
        }
        let storage = Storage::beside(&file, &program.weights(), &OnDisk::default());
        Ok(Self { contents: Contents::Program(program.into()), storage, stored: None, source, path })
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
        let weights = self.storage.iter().flat_map(|it| it.files(&self.weights(), &OnDisk::default()));
        weights.chain([self.source.archive().unwrap_or(&self.path).to_owned()]).collect()
    }

    /// Whether the program has weights that were not found.
    pub fn lacks_weights(&self) -> bool {
        self.storage.is_none() && !self.weights().is_empty()
    }

    /// `None` for a converted file.
    pub(super) fn program(&self) -> Option<&Model> {
        if let Contents::Program(program) = &self.contents { Some(program) } else { None }
    }

    pub(super) fn converted_for(&self) -> Option<Engine> {
        if let Contents::Converted(engine) = self.contents { Some(engine) } else { None }
    }

    /// Another program on the same weights.
    pub(super) fn with_program(&self, program: Model) -> Self {
        let Self { storage, stored, source, path, .. } = self;
        let (storage, stored, source, path) = (storage.clone(), stored.clone(), source.clone(), path.clone());
        Self { contents: Contents::Program(program.into()), storage, stored, source, path }
    }

    /// The same without its call stacks, and without the weights that no op reads.
    pub(super) fn stripped(&self) -> Option<Self> {
        let stored = self.stored.clone().unwrap_or_else(|| self.weights());
        Some(Self { stored: Some(stored), ..self.with_program(stripping::stripped(self.program()?)?) })
    }

    pub(super) fn weights(&self) -> Vec<Declared> {
        self.program().map(Model::weights).unwrap_or_default()
    }

    /// Paddle loads a truncated or mismatched file without complaint, so that is ruled out first.
    pub(super) fn check_weights(&self) -> Result<(), Error> {
        let declared = self.stored.clone().unwrap_or_else(|| self.weights());
        let Some(storage) = self.storage.as_ref().filter(|_| !declared.is_empty()) else {
            let missing = format!("the program has {} weights, but no weights file lies beside it", declared.len());
            return if declared.is_empty() { Ok(()) } else { Err(Error::new(self.path(), None, missing)) };
        };
        let path = self.source.shown(storage.path());
        let catalog = storage.scan(&declared, &OnDisk::default()).map_err(|cause| Error::new(&path, None, cause))?;
        let weights = Weights::new(path, catalog);
        weights.names().try_for_each(|name| weights.tensor(name).map(drop))
    }

    /// A file's only array feeds a program's only input. A converted file gets them all, and its tool picks.
    pub(super) fn feeds(&self, inputs: &Weights) -> Result<Feeds, Error> {
        if inputs.is_program() {
            return Err(Error::new(inputs.path(), None, "it holds a Paddle program, not inputs"));
        }
        let Some(declared) = self.program().map(Model::inputs) else {
            return inputs.names().map(|name| Ok((name.to_owned(), inputs.tensor(name)?.array.clone()))).collect();
        };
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
                return Ok((input.name.clone(), tensor.array.clone()));
            }
            let (dtype, shape, model) = (tensor.dtype(), tensor.shape(), self.path().display());
            Err(tensor.error(format!("it is {dtype} {shape:?}, but {model} takes {input}")))
        };
        declared.iter().map(feed).collect()
    }

    /// A name under which every release loads the program.
    pub(super) fn plain_name(&self) -> &'static str {
        if self.program().is_some_and(Model::is_json) { "model.json" } else { "model.pdmodel" }
    }

    pub(super) fn program_bytes(&self) -> &[u8] {
        let bytes = self.program().map_or(&[][..], Model::as_bytes);
        bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
    }

    /// Writes the weights that the program declares as a combined file.
    pub(super) fn write_weights(&self, out: &mut impl Write) -> io::Result<()> {
        let (declared, Some(storage)) = (self.weights(), &self.storage) else { return Ok(()) };
        let stored = self.stored.as_ref().unwrap_or(&declared);
        for (weight, record) in stored.iter().zip(storage.records(stored, &OnDisk::default())?) {
            if declared.binary_search_by(|it| it.name.cmp(&weight.name)).is_ok() {
                io::copy(&mut record.reader()?, out)?;
            }
        }
        Ok(())
    }

    /// Puts a program and its weights in `folder`, and returns the file to load.
    pub(super) fn stage(&self, folder: &Path) -> io::Result<PathBuf> {
        if self.program().is_none() {
            return Ok(self.source.path().to_owned());
        }
        let (file, combined) = (folder.join(self.plain_name()), folder.join("model.pdiparams"));
        fs::create_dir(folder)?;
        fs::write(&file, self.program_bytes())?;
        match &self.storage {
            _ if self.weights().is_empty() => fs::write(folder.join("__model__"), self.program_bytes())?,
            #[cfg(unix)]
            Some(Storage::Combined(whole)) if self.stored.is_none() => {
                std::os::unix::fs::symlink(whole.canonicalize()?, combined)?;
            }
            _ => self.write_weights(&mut File::create(combined)?)?,
        }
        Ok(file)
    }
}

impl std::fmt::Debug for Runnable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Runnable({:?})", self.path())
    }
}
