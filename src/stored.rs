//! What the weights file tells of a model that its program does not.

use foldhash::HashSet;

use crate::program::{Op, Program};

#[derive(Clone, Debug, Default)]
pub(crate) struct Stored {
    pub has_file_per_weight: bool,
    /// The weights that are int8, whatever the program declares.
    pub int8_weights: Vec<String>,
    /// The weights that are declared with a -1, each with its sizes.
    pub open_weights: Vec<(String, Vec<i64>)>,
}

impl Stored {
    /// Declares the sizes of the weights that no op changes.
    pub fn declare_sizes(&self, program: &mut Program) {
        if self.open_weights.is_empty() {
            return;
        }
        let written = HashSet::from_iter(program.ops().flat_map(Op::writes));
        let sized = self.open_weights.iter().filter(|(name, _)| !written.contains(name.as_bytes()));
        let sized = sized.filter_map(|(name, sizes)| {
            let var = program.var(0, name)?;
            Some(var.clone().with_tensor(var.dtype()?, sizes))
        });
        Vec::from_iter(sized).into_iter().for_each(|var| program.blocks[0].declare(var));
    }
}
