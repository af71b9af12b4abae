//! Paddle2ONNX builds an `If` from the two blocks whose results a `select_input` chooses between. A value that comes
//! from no block, as after an `if` without an `else`, gets a block that copies it.

use foldhash::{HashMap, HashSet};

use super::fault::RULE;
use crate::{
    program::{DType, Name, Op, Program, Value, Var, VarKind},
    report::{Finding, Place, Severity},
    target::{Target, Tool},
};

pub fn complete(program: &mut Program, target: Target) -> Vec<Finding> {
    if !target.is_before(Tool::Paddle2Onnx, (2, 0)) || !program.ops().any(|op| op.kind() == "select_input") {
        return Vec::new();
    }
    let mut reads = HashMap::<Name, usize>::default();
    program.ops().flat_map(Op::reads).for_each(|name| *reads.entry(name.into()).or_default() += 1);
    let (mut findings, mut builder) = (Vec::new(), Builder::of(program));
    for block in 0..builder.program.blocks.len() {
        let (mut ops, mut usable) = (Vec::new(), HashSet::<Name>::default());
        for mut op in std::mem::take(&mut builder.program.blocks[block].ops) {
            if let ("select_input", Some(mask), [_, _]) = (op.kind(), op.input("Mask"), &op.inputs("X")[..]) {
                let mut choices = op.inputs("X");
                for (side, choice) in choices.iter_mut().enumerate().filter(|(_, it)| !usable.contains(*it)) {
                    let Some((copy, added)) = builder.copy_if(block, &mask, side == 1, choice) else { continue };
                    ops.extend(added.into_iter().map(|it| it.standing_in_for(op.origin.clone())));
                    let message = "the `select_input` of Paddle2ONNX takes only what a branch has computed".to_owned();
                    findings.push(Finding::new(&RULE, Severity::Repaired, message, Place::of(&op)));
                    *choice = copy;
                }
                if choices != op.inputs("X") {
                    op = op.with_inputs("X", choices);
                }
            }
            for name in op.writes() {
                // It moves a constant into the branch, where no other op finds it.
                let is_movable = op.kind() == "fill_constant" && op.reads().next().is_none() && reads.get(name) == Some(&1);
                _ = if is_movable || op.kind() == "conditional_block" { usable.insert(name.into()) } else { usable.remove(name) };
            }
            ops.push(op);
        }
        builder.program.blocks[block].ops = ops;
    }
    findings
}

struct Builder<'a> {
    program: &'a mut Program,
    taken: HashSet<Name>,
    count: usize,
}

impl<'a> Builder<'a> {
    fn of(program: &'a mut Program) -> Self {
        let taken = program.blocks.iter().flat_map(|block| block.vars()).map(|var| var.name().clone()).collect();
        Self { program, taken, count: 0 }
    }

    fn declare(&mut self, block: usize, var: impl FnOnce(Name) -> Var) -> Name {
        let name = loop {
            self.count += 1;
            let name = Name::from(format!("progmig_branch_{}", self.count));
            if !self.taken.contains(&name) {
                break name;
            }
        };
        self.program.blocks[block].declare(var(name.clone()));
        name
    }

    /// A copy of `value` that is made only when the `mask` is set, or only when it is not, and the ops that make it.
    fn copy_if(&mut self, block: usize, mask: &Name, is_set: bool, value: &Name) -> Option<(Name, Vec<Op>)> {
        let tensor = |name: &Name| {
            let var = self.program.var(block, name).filter(|var| var.kind() == VarKind::TENSOR)?;
            Some((var.dtype()?, var.dims()))
        };
        let ((dtype, dims), (mask_dtype, mask_dims)) = (tensor(value)?, tensor(mask)?);
        let mut guard = self.declare(block, |name| Var::tensor(name, DType::BOOL, &mask_dims));
        let cast = Op::new("cast").with_input("X", mask).with_output("Out", &guard);
        let mut ops = vec![cast.with_attr("in_dtype", mask_dtype).with_attr("out_dtype", DType::BOOL)];
        if !is_set {
            let negated = self.declare(block, |name| Var::tensor(name, DType::BOOL, &mask_dims));
            ops.push(Op::new("logical_not").with_input("X", &guard).with_output("Out", &negated));
            guard = negated;
        }
        let copy = self.declare(block, |name| Var::tensor(name, dtype, &dims));
        let scope = self.declare(block, |name| Var::holder(name, VarKind::STEP_SCOPES));
        let inner = self.program.add_block(block);
        self.program.blocks[inner].ops.push(Op::new("assign").with_input("X", value).with_output("Out", &copy));
        let branch = Op::new("conditional_block").with_input("Cond", &guard).with_input("Input", value);
        let branch = branch.with_output("Out", &copy).with_output("Scope", &scope);
        ops.push(branch.with_attr("is_scalar_condition", true).with_attr("sub_block", Value::Block(inner as i32)));
        Some((copy, ops))
    }
}
