//! Differences between tensors, between programs, and between the updates of two training runs.
//!
//! ```
//! use progmig::{compare::{Tolerance, diff}, weights::Weights};
//!
//! let paddle = Weights::open("tests/weights/pairs/off_1e-3/a.pdiparams")?;
//! let onnx = Weights::open("tests/weights/pairs/off_1e-3/b.onnx")?;
//! assert!(!diff(&paddle, &onnx, Tolerance::WEIGHTS)?.is_equal());
//! assert!(diff(&paddle, &onnx, Tolerance::new(0.0, 2e-3))?.is_equal());
//! # Ok::<(), progmig::weights::Error>(())
//! ```

mod elements;
mod files;
mod items;
mod names;
mod programs;
mod updates;

pub use self::{
    elements::{Mismatch, TensorDiff, Tolerance, ValueDiff, tensors},
    files::{Diff, diff},
    programs::{Change, ChangeKind, ProgramDiff},
    updates::{Numerics, UpdateError, numerics},
};
