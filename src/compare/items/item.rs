//! What both program formats are turned into.

use std::{collections::BTreeMap, io};

use crate::weights::array::Array;

/// An op or a variable.
pub(crate) struct Item {
    pub block: usize,
    /// The op's position in its block; `None` for a variable.
    pub index: Option<usize>,
    /// The op's type, or the variable's name.
    pub label: String,
    /// Each operand and attribute that a kernel can read, in full. The literal is not among them.
    pub fields: BTreeMap<String, String>,
    /// The fields that say what the other program means by leaving them out.
    pub defaults: Vec<String>,
    pub literal: Option<io::Result<Array>>,
}
