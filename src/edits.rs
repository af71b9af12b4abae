//! The changes that a user can ask for, as a value. `edit` makes them.

use serde::Serialize;

/// Fixed shapes, cuts and new names for a model. The weights file serves the result as it is.
///
/// Tensors go by the names that [`Model::operations`](crate::Model::operations) lists.
///
/// ```
/// use progmig::{Edits, Model};
///
/// let edits = Edits::default().shape("x0", [2, 4]).rename("x0", "rows");
/// let model = Model::read("tests/cases/edits/sized_branch_262/model.pdmodel")?.edit(&edits)?;
/// let input = &model.summary().inputs[0];
/// assert_eq!((&*input.name, &input.shape[..]), ("rows", &[2, 4][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Edits {
    /// Inputs, each with its sizes.
    pub shapes: Vec<(String, Vec<i64>)>,
    /// The tensors that become the first inputs.
    pub start_at: Vec<String>,
    /// The tensors that become the outputs.
    pub stop_at: Vec<String>,
    /// Inputs and outputs, each with its new name.
    pub renames: Vec<(String, String)>,
}

impl Edits {
    /// Fixes the sizes of an input, by its old name or its new one. -1 leaves a size as it is.
    #[must_use]
    pub fn shape(mut self, input: impl Into<String>, sizes: impl Into<Vec<i64>>) -> Self {
        self.shapes.push((input.into(), sizes.into()));
        self
    }

    /// Makes a tensor an input. The old inputs stay as far as the outputs still depend on them.
    #[must_use]
    pub fn start_at(mut self, tensor: impl Into<String>) -> Self {
        self.start_at.push(tensor.into());
        self
    }

    /// Makes a tensor an output. The old outputs go, unless they are named too.
    #[must_use]
    pub fn stop_at(mut self, tensor: impl Into<String>) -> Self {
        self.stop_at.push(tensor.into());
        self
    }

    /// Renames an input or output of the model as it is once cut.
    #[must_use]
    pub fn rename(mut self, old: impl Into<String>, new: impl Into<String>) -> Self {
        self.renames.push((old.into(), new.into()));
        self
    }

    /// Whether nothing is asked for.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
