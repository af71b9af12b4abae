//! Tensor files of Paddle, TensorFlow, ONNX, TVM, numpy and safetensors, behind one interface.
//!
//! Opening a file reads its headers. Elements are streamed when they are asked for.
//!
//! ```
//! use progmig::weights::{Value, Weights};
//!
//! let weights = Weights::open("tests/weights/pairs/equal/a.pdiparams")?;
//! let kernel = weights.tensor("dense.kernel")?;
//! assert_eq!(kernel.shape(), [4, 3]);
//! assert!(matches!(kernel.value(11)?, Value::Float(_)));
//! assert!(kernel.value(12).is_err());
//! # Ok::<(), progmig::weights::Error>(())
//! ```

pub(crate) mod array;
mod checksum;
pub(crate) mod dtype;
pub(crate) mod error;
mod format;
pub(crate) mod locate;
pub(crate) mod numpy;
mod onnx;
pub(crate) mod paddle;
mod pickle;
mod safetensors;
mod skim;
pub(crate) mod span;
pub(crate) mod tensor;
mod tensorflow;
mod tvm;

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use self::array::{Array, Catalog};
pub use self::{
    dtype::{DType, Value},
    error::Error,
    tensor::{Tensor, TensorSummary},
};

use crate::disk::{self, Source};

/// The named tensors of one file, checkpoint or model folder.
pub struct Weights {
    path: PathBuf,
    pub(crate) catalog: Catalog,
    progress: Option<Box<dyn Fn(u64) + Send + Sync>>,
    /// Keeps an unpacked archive on disk while its tensors are read.
    source: Option<Source>,
}

impl Weights {
    /// Opens a file of any supported format, a checkpoint's or a model's prefix, or a folder or archive that holds one model.
    ///
    /// A Paddle program gives its own constants, and the weights beside it if there are any.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let given = path.as_ref();
        let source = Source::open(given).map_err(|cause| Error::new(given, None, cause))?;
        let file =
            locate::tensor_file(source.path()).map_err(|cause| Error::new(given, None, source.reworded(cause)))?;
        let path = source.shown(&file);
        let catalog = format::read(&file).map_err(|cause| Error::new(&path, None, source.reworded(cause)))?;
        Ok(Self { source: Some(source), ..Self::new(path, catalog) })
    }

    pub(crate) fn new(path: impl Into<PathBuf>, catalog: Catalog) -> Self {
        Self { path: path.into(), catalog, progress: None, source: None }
    }

    /// Has `progress` called with the size of each piece of tensor data that is read.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(u64) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Box::new(progress)), ..self }
    }

    /// The file that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether this is a Paddle program whose weights do not lie beside it, so that it has only its constants.
    pub fn lacks_weights(&self) -> bool {
        self.catalog.model.as_ref().is_some_and(paddle::Model::lacks_weights)
    }

    /// The name of every tensor, readable or not, in byte order.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.catalog.arrays.keys().map(String::as_str)
    }

    /// The tensor called `name`. One that cannot be read does not affect the others.
    pub fn tensor(&self, name: &str) -> Result<Tensor<'_>, Error> {
        match self.catalog.arrays.get_key_value(name) {
            Some((name, Ok(array))) => Ok(Tensor { file: self, name, array }),
            Some((_, Err(cause))) => {
                let cause = self.source.as_ref().map_or_else(|| cause.clone(), |source| source.reworded(cause));
                Err(Error::new(&self.path, Some(name), cause))
            }
            None => Err(Error::new(&self.path, Some(name), "there is no tensor of this name")),
        }
    }

    /// The size of all readable tensors, which is what the progress reports of one pass add up to.
    pub fn byte_len(&self) -> u64 {
        self.catalog.arrays.values().flatten().map(Array::byte_len).fold(0, u64::saturating_add)
    }

    /// Writes every tensor as `numpy.savez` would. The file appears complete or not at all.
    pub fn save_npz(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let tensors = self.names().map(|name| Ok((name, self.tensor(name)?))).collect::<Result<Vec<_>, _>>()?;
        let path = path.as_ref();
        let mut archive = io::Cursor::new(Vec::new());
        let written = numpy::npz::write(&mut archive, tensors).and_then(|()| disk::write_file(path, archive.get_ref()));
        written.map_err(|cause| cause.downcast().unwrap_or_else(|cause| Error::new(path, None, cause)))
    }

    fn report(&self, bytes: u64) {
        if let Some(progress) = &self.progress {
            progress(bytes);
        }
    }
}

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Weights({:?}, {} tensors)", self.path, self.names().len())
    }
}
