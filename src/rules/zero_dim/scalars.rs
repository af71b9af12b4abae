//! Finds the 0-D tensors of a program.
//!
//! A declaration without dimensions is only a claim. Exporters leave the dimensions out wherever an op does not work
//! them out, as for the path of `viterbi_decode`, and the ops after it pass that on.

use foldhash::HashSet;

use crate::{
    program::{Name, Op, Program, Var, VarKind},
    rules::{flow::runs_a_block, ranks},
};

/// Ops that make a tensor of the shape in their `shape` attribute.
pub(super) const CREATORS: [&str; 7] = [
    "fill_constant",
    "assign_value",
    "empty",
    "gaussian_random",
    "uniform_random",
    "truncated_gaussian_random",
    "randint",
];

/// Ops that give a true 0-D result on every release, when their operands have axes.
pub(super) const EXACT: [&str; 10] =
    ["arg_max", "arg_min", "einsum", "gather_nd", "kthvalue", "mode", "squeeze", "squeeze2", "unbind", "unstack"];

pub(super) struct Scalars {
    /// Each with the block that declares it.
    pub vars: HashSet<(usize, Name)>,
    /// A quick first test, since few names are among them.
    pub names: HashSet<Name>,
}

impl Scalars {
    pub fn of(program: &Program) -> Self {
        let is_shapeless = |var: &&Var| var.kind() == VarKind::TENSOR && var.dtype().is_some() && var.rank() == 0;
        let declared = program.blocks.iter().enumerate().flat_map(|(index, block)| {
            block.vars().iter().filter(is_shapeless).map(move |var| (index, var.name().clone()))
        });
        let vars: HashSet<_> = declared.collect();
        let mut scalars = Self { names: vars.iter().map(|(_, name)| name.clone()).collect(), vars };
        let mut corrected = HashSet::default();
        for (block, ops) in program.blocks.iter().map(|block| &block.ops).enumerate() {
            for op in ops {
                if !scalars.names.is_empty() || op.kind() == "determinant" {
                    scalars.correct(program, block, op, &mut corrected);
                }
            }
        }
        scalars
    }

    /// Holds the declarations of the op's results against what it can give. `corrected` has those that were wrong.
    fn correct(&mut self, program: &Program, block: usize, op: &Op, corrected: &mut HashSet<Name>) {
        let kind = op.kind();
        let is_of_one_matrix =
            kind == "determinant" && op.reads().all(|x| program.var(block, x).is_some_and(|x| x.rank() == 2));
        let inherits = !corrected.is_empty()
            && ranks::broadcasts(kind)
            && ranks::operands(op).any(|name| corrected.contains(name));
        if !is_of_one_matrix && !inherits && !op.writes().any(|name| self.names.contains(name)) || runs_a_block(kind) {
            return;
        }
        let is_scalar = |name| self.contains(program, block, name);
        let (any_scalar, all_scalars) = (ranks::operands(op).any(is_scalar), ranks::operands(op).all(is_scalar));
        for slot in op.output_slots() {
            for (home, var) in slot.arguments().filter_map(|name| program.resolve(block, name)) {
                let key = (home, var.name().clone());
                let was_scalar = self.vars.contains(&key);
                let is_scalar = match () {
                    () if is_scratch(slot.name) => false,
                    () if is_of_one_matrix => true,
                    () if inherits => all_scalars,
                    () => was_scalar && (any_scalar || can_remove_every_axis(op)),
                };
                if is_scalar != was_scalar {
                    corrected.insert(key.1.clone());
                    self.names.insert(key.1.clone());
                    if is_scalar {
                        self.vars.insert(key)
                    } else {
                        self.vars.remove(&key)
                    };
                }
            }
        }
    }

    /// Whether `name`, as `block` sees it, is 0-D.
    pub fn contains(&self, program: &Program, block: usize, name: &[u8]) -> bool {
        let is_listed = |(home, var): (usize, &Var)| self.vars.contains(&(home, var.name().clone()));
        self.names.contains(name) && program.resolve(block, name).is_some_and(is_listed)
    }
}

/// Outputs that only training reads.
fn is_scratch(slot: &[u8]) -> bool {
    matches!(slot, b"XShape" | b"InnerCache")
}

fn can_remove_every_axis(op: &Op) -> bool {
    let kind = op.kind();
    matches!(kind, "feed" | "read_from_array" | "reshape" | "reshape2")
        || CREATORS.contains(&kind)
        || EXACT.contains(&kind)
        || ranks::pads_scalar_results(op)
        // A branch or a loop body may have written its operands after this walk passed them.
        || ranks::broadcasts(kind)
}
