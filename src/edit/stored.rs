//! What the weights file tells of a model that its program does not.

use foldhash::{HashMap, HashSet};

use super::desc::names::{self, FreeNames};
use crate::{
    ops::runs_a_block,
    program::{Name, Op, Program, Var},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Stored {
    pub has_file_per_weight: bool,
    /// The weights that are int8, whatever the program declares.
    pub int8_weights: Vec<String>,
    /// The weights that are declared with a -1, each with its sizes.
    pub open_weights: Vec<(String, Vec<i64>)>,
}

impl Stored {
    /// Gives the weights that are declared with a -1 their sizes, where those hold in every run.
    ///
    /// A layer's buffer that each run overwrites before it reads it, as `self.features = x` makes one, is no state.
    /// Its ops get an ordinary variable, and the weight stays only for the weights file.
    pub fn declare_sizes(&self, program: &mut Program) {
        if self.open_weights.is_empty() || program.require_blocks_run_once().is_err() {
            return;
        }
        let (buffers, mut free) = (overwritten_first(program), FreeNames::of(program));
        let written = HashSet::from_iter(program.ops().flat_map(Op::writes).map(Name::from));
        let (mut declarations, mut new_names) = (Vec::new(), HashMap::default());
        for (name, sizes) in &self.open_weights {
            let Some((var, dtype)) = program.var(0, name).and_then(|var| Some((var, var.dtype()?))) else { continue };
            if buffers.contains(var.name()) {
                let own = free.like(var.name());
                declarations.push(Var::tensor(own.clone(), dtype, &var.dims()));
                new_names.insert(var.name().clone(), own);
            } else if written.contains(var.name()) {
                continue;
            }
            declarations.push(var.clone().with_tensor(dtype, sizes));
        }
        names::rename(program, 0, &new_names);
        declarations.into_iter().for_each(|var| program.blocks[0].declare(var));
    }
}

/// The variables that an op of the main block writes before any op may have read them, but for the outputs.
fn overwritten_first(program: &Program) -> HashSet<Name> {
    let (mut read, mut written) = (HashSet::from_iter(program.fetches()), HashSet::default());
    for op in &program.blocks[0].ops {
        read.extend(op.operand_names());
        written.extend(op.writes().filter(|name| !runs_a_block(op.kind()) && !read.contains(*name)).map(Name::from));
    }
    written
}
