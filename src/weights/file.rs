//! An opened tensor file.

use std::{
    any::Any,
    fmt,
    path::{Path, PathBuf},
};

use super::{
    array::Array,
    catalog::Catalog,
    error::Error,
    files::InMemory,
    format::{self, Contents, Format},
    paddle::program::Program,
    tensor::{Home, Tensor},
};

/// The named tensors of one file, checkpoint or model folder.
pub struct Weights {
    home: Home,
    pub(crate) catalog: Catalog,
    /// `None` for arrays that are not from a file.
    pub(crate) format: Option<Format>,
    /// The Paddle program that was named, or that of the whole model that was.
    pub(crate) program: Option<Result<Program, Error>>,
    /// Whether a folder, a prefix or an archive was named.
    pub(crate) is_whole_model: bool,
    pub(super) files: Vec<PathBuf>,
    /// What has to last while the tensors are read, such as an unpacked archive.
    pub(crate) backing: Option<Box<dyn Any + Send + Sync>>,
}

impl Weights {
    /// Reads the file called `name` among `files`, which are in memory, each with its name.
    ///
    /// The others are those that it needs, such as the program of a `.pdiparams` or the shards of a checkpoint.
    ///
    /// ```
    /// use progmig::weights::Weights;
    ///
    /// let read = |name| std::fs::read(format!("tests/weights/pairs/equal/{name}")).map(|bytes| (name, bytes));
    /// let weights = Weights::from_bytes("a.pdiparams", [read("a.pdiparams")?, read("a.pdmodel")?])?;
    /// assert_eq!(weights.tensor("dense.kernel")?.shape(), [4, 3]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_bytes(
        name: impl AsRef<Path>,
        files: impl IntoIterator<Item = (impl AsRef<Path>, impl Into<Vec<u8>>)>,
    ) -> Result<Self, Error> {
        let name = name.as_ref();
        let contents = format::read(name, &InMemory::new(files)).map_err(|cause| Error::new(name, None, cause))?;
        Ok(Self::of(name.to_owned(), contents))
    }

    pub(super) fn of(path: PathBuf, Contents { catalog, format, program }: Contents) -> Self {
        let program = program.map(|program| Ok(Program { path: path.clone(), ..program }));
        Self { format: Some(format), program, ..Self::new(path, catalog) }
    }

    pub(crate) fn new(path: impl Into<PathBuf>, catalog: Catalog) -> Self {
        let home = Home { path: path.into(), progress: None };
        Self { home, catalog, format: None, program: None, is_whole_model: false, files: Vec::new(), backing: None }
    }

    /// The same tensors under other names, for as long as `self` lives.
    pub(crate) fn renamed(&self, rename: impl Fn(&str) -> String) -> Self {
        let arrays = self.catalog.arrays.iter().map(|(name, array)| (rename(name), array.clone())).collect();
        let renamed = Self::new(self.path(), Catalog { arrays, ..Catalog::default() });
        Self { format: self.format, files: self.files.clone(), ..renamed }
    }

    /// Has `progress` called with the size of each piece of tensor data that is read.
    #[must_use]
    pub fn with_progress(mut self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        self.home.progress = Some(Box::new(progress));
        self
    }

    /// The file that was opened.
    pub fn path(&self) -> &Path {
        &self.home.path
    }

    pub(crate) fn is_program(&self) -> bool {
        self.format == Some(Format::PaddleProgram)
    }

    /// Whether this is a Paddle program whose weights do not lie beside it, so that it has only its constants.
    pub fn lacks_weights(&self) -> bool {
        matches!(self.program, Some(Ok(Program { lacks_weights: true, .. })))
    }

    /// The name of every tensor, readable or not, in byte order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.catalog.arrays.keys().map(String::as_str)
    }

    /// The tensor called `name`. One that cannot be read does not affect the others.
    pub fn tensor(&self, name: &str) -> Result<Tensor<'_>, Error> {
        match self.catalog.arrays.get_key_value(name).or_else(|| self.catalog.numbers.get_key_value(name)) {
            Some((name, Ok(array))) => Ok(Tensor { home: &self.home, name, array }),
            Some((_, Err(cause))) => Err(Error::new(self.path(), Some(name), cause)),
            None => Err(Error::new(self.path(), Some(name), "there is no tensor of this name")),
        }
    }

    /// The size of all readable tensors, which is what the progress reports of one pass add up to.
    pub fn byte_len(&self) -> u64 {
        self.catalog.arrays.values().flatten().map(Array::byte_len).fold(0, u64::saturating_add)
    }
}

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Weights({:?}, {} tensors)", self.path(), self.names().len())
    }
}
