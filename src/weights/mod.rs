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
pub(crate) mod catalog;
pub(crate) mod check;
mod checksum;
pub(crate) mod dtype;
pub(crate) mod error;
pub(crate) mod file;
pub(crate) mod files;
mod format;
#[cfg(feature = "fs")]
mod locate;
pub(crate) mod numpy;
#[cfg(feature = "fs")]
pub(crate) mod on_disk;
mod onnx;
pub(crate) mod paddle;
#[cfg(feature = "fs")]
mod paths;
mod pickle;
mod safetensors;
mod skim;
mod span;
pub(crate) mod tensor;
mod tensorflow;
mod tvm;

pub use self::{
    dtype::{DType, Value},
    error::Error,
    file::Weights,
    tensor::{Tensor, TensorSummary},
};
