//! Replaces a branch whose condition is known by the ops that it runs, or by none.

use foldhash::HashMap;

use super::names::{self, FreeNames};
use crate::{
    graph::Facts,
    program::{Op, Program, Scalar, Var},
};

/// Says whether there was such a branch. The facts do not hold for the program that is left.
pub(super) fn settle(program: &mut Program, facts: &Facts) -> bool {
    // The gradient of a branch reads the scope in which it ran.
    if program.blocks.len() == 1 || program.ops().any(|op| op.kind() == "conditional_block_grad") {
        return false;
    }
    let (mut decisions, mut has_changed) = (HashMap::default(), false);
    for (block, ops) in program.blocks.iter_mut().map(|block| &mut block.ops).enumerate() {
        let number = |op: &Op, slot| match facts.get(block, op.input(slot)?.as_bytes())?.constant()?[..] {
            [only] => Some(only),
            _ => None,
        };
        for op in ops {
            if let Some(copy) = number(op, "Mask").and_then(Scalar::to_i64).and_then(|mask| as_copy(op, mask)) {
                (*op, has_changed) = (copy, true);
            } else if op.kind().starts_with("conditional_block") && op.flag("is_scalar_condition") == Some(true) {
                decisions.extend(op.sub_block().zip(number(op, "Cond").map(Scalar::to_bool)));
            }
        }
    }
    follow(program, decisions) || has_changed
}

/// Puts each block that is known to run in the place of its op, and drops each that is known not to.
pub(super) fn follow(program: &mut Program, decisions: HashMap<usize, bool>) -> bool {
    let mut settler = Settler { free: FreeNames::of(program), has_changed: false, decisions };
    settler.block(program, 0);
    program.drop_idle_blocks();
    settler.has_changed
}

fn as_copy(op: &Op, mask: i64) -> Option<Op> {
    let pick = |names: Vec<_>| names.into_iter().nth(mask.try_into().ok()?);
    let (from, to) = match op.kind() {
        "select_input" => (pick(op.inputs("X"))?, op.output("Out")?),
        "select_output" => (op.input("X")?, pick(op.outputs("Out"))?),
        _ => return None,
    };
    let mut copy = Op::new("assign").with_input("X", &from).with_output("Out", &to);
    copy.origin = op.origin.clone();
    Some(copy)
}

struct Settler {
    free: FreeNames,
    /// Whether each block runs, where that is known.
    decisions: HashMap<usize, bool>,
    has_changed: bool,
}

impl Settler {
    fn block(&mut self, program: &mut Program, block: usize) {
        let mut kept = Vec::new();
        for op in std::mem::take(&mut program.blocks[block].ops) {
            let Some(inner) = program.block_run_by(block, &op) else {
                kept.push(op);
                continue;
            };
            let runs = self.decisions.get(&inner).copied();
            self.has_changed |= runs.is_some();
            if runs != Some(false) {
                self.block(program, inner);
            }
            match runs {
                None => kept.push(op),
                Some(true) => kept.extend(self.dissolve(program, inner, block)),
                Some(false) => {}
            }
        }
        program.blocks[block].ops = kept;
    }

    /// Moves the variables and the blocks of `inner` to `outer`, and returns its ops.
    fn dissolve(&mut self, program: &mut Program, inner: usize, outer: usize) -> Vec<Op> {
        let hides = |var: &&Var| !var.is_persistable() && program.var(outer, var.name()).is_some();
        let hiding = program.blocks[inner].vars().iter().filter(hides).map(Var::name);
        let new_names = HashMap::from_iter(hiding.map(|name| (name.clone(), self.free.like(name))));
        names::rename(program, inner, &new_names);
        for var in program.blocks[inner].vars().to_vec() {
            if program.var(outer, var.name()).is_none() {
                program.blocks[outer].declare(var);
            }
        }
        let ops = std::mem::take(&mut program.blocks[inner].ops);
        for op in &ops {
            if let Some(nested) = program.block_run_by(inner, op) {
                program.set_parent(nested, outer);
            }
        }
        ops
    }
}
