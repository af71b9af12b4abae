//! Puts branches in the form that OpenVINO and Paddle2ONNX convert, before any op is looked at.
//!
//! Paddle2ONNX builds an `If` from the two blocks whose results a `select_input` chooses between, and drops whatever
//! else a branch writes. It then renames each variable that is written twice or enters a loop, except inside an `If`.

use std::{rc::Rc, vec};

use foldhash::{HashMap, HashSet};

use super::fault::RULE;
use crate::{
    program::{DType, Name, Op, Program, Value, Var, VarKind},
    report::{Finding, Place, Severity},
    target::{Target, Tool},
};

const PREFIX: &str = "progmig_branch_";

type Renames = Rc<HashMap<Name, Name>>;

pub fn complete(program: &mut Program, target: Target) -> Vec<Finding> {
    let is_for_onnx = target.is_before(Tool::Paddle2Onnx, (2, 0));
    let chooses = |op: &Op| is_branch(op) || is_for_onnx && op.kind() == "select_input";
    if !is_for_onnx && target.tool() != Some(Tool::OpenVino) || !program.ops().any(chooses) {
        return Vec::new();
    }
    let mut walk = Walk::of(program, target);
    let mut open = Vec::from_iter(walk.enter(0, Renames::default()));
    while let Some(frame) = open.last_mut() {
        let Some(op) = frame.pending.next() else {
            walk.program.blocks[frame.block].ops = std::mem::take(&mut frame.done);
            open.pop();
            continue;
        };
        let renames = frame.renames.clone();
        let mut op = walk.with_defined_inputs(if renames.is_empty() { op } else { op.renamed(|it| renames.get(it)) });
        let mut inner_renames = renames;
        if is_for_onnx {
            walk.judge(frame, &op);
            op = walk.with_branch_results(frame, op);
            (op, inner_renames) = walk.with_private_inputs(frame, op, inner_renames);
        }
        walk.note_writes(frame, &op);
        let inner = inner_block(&op).and_then(|inner| walk.enter(inner, inner_renames));
        frame.done.push(op);
        open.extend(inner);
    }
    walk.findings
}

fn is_branch(op: &Op) -> bool {
    op.kind() == "conditional_block"
}

fn inner_block(op: &Op) -> Option<usize> {
    if let Some(Value::Block(index)) = op.value("sub_block") { usize::try_from(index).ok() } else { None }
}

/// A block that is being walked.
struct Frame {
    block: usize,
    pending: vec::IntoIter<Op>,
    done: Vec<Op>,
    renames: Renames,
    /// The variables that a branch of this block wrote last, each with whether that holds control flow of its own.
    from_branches: HashMap<Name, (usize, bool)>,
    /// The branches, by their blocks, that a `select_input` has drawn on.
    selected: HashSet<usize>,
    /// Paddle2ONNX moves such a constant into the `If`, where no other op would find it.
    lone_constants: HashSet<Name>,
}

struct Walk<'a> {
    program: &'a mut Program,
    target: Target,
    findings: Vec<Finding>,
    is_entered: Vec<bool>,
    has_control_flow: Vec<bool>,
    /// How often each variable is read and written.
    counts: HashMap<Name, [usize; 2]>,
    captured: HashSet<Name>,
    defined: HashSet<Name>,
    next_number: usize,
}

impl<'a> Walk<'a> {
    fn of(program: &'a mut Program, target: Target) -> Self {
        let mut counts = HashMap::<Name, [usize; 2]>::default();
        for op in program.ops() {
            op.reads().for_each(|name| counts.entry(name.into()).or_default()[0] += 1);
            let writes = op.writes().filter(|_| inner_block(op).is_none());
            writes.for_each(|name| counts.entry(name.into()).or_default()[1] += 1);
        }
        let vars = || program.blocks.iter().flat_map(|block| block.vars());
        let number = |var: &Var| var.name().to_string().strip_prefix(PREFIX)?.parse::<u32>().ok();
        Self {
            target,
            findings: Vec::new(),
            is_entered: vec![false; program.blocks.len()],
            has_control_flow: program
                .blocks
                .iter()
                .map(|it| it.ops.iter().any(|op| inner_block(op).is_some()))
                .collect(),
            counts,
            captured: program.ops().filter(|op| is_branch(op)).flat_map(|op| op.inputs("Input")).collect(),
            defined: vars().filter(|var| var.is_persistable()).map(|var| var.name().clone()).collect(),
            next_number: vars().filter_map(number).max().unwrap_or(0) as usize + 1,
            program,
        }
    }

    fn enter(&mut self, block: usize, renames: Renames) -> Option<Frame> {
        if std::mem::replace(self.is_entered.get_mut(block)?, true) {
            return None;
        }
        let pending = std::mem::take(&mut self.program.blocks[block].ops).into_iter();
        let (done, from_branches, selected, lone_constants) = Default::default();
        Some(Frame { block, pending, done, renames, from_branches, selected, lone_constants })
    }

    fn report(&mut self, severity: Severity, op: &Op, symptom: &str) {
        let message = format!("the `{}` of {} {symptom}", op.kind(), self.target.name());
        self.findings.push(Finding::new(&RULE, severity, message, Place::of(op)));
    }

    fn note_writes(&mut self, frame: &mut Frame, op: &Op) {
        let inner = inner_block(op);
        let branch = inner.filter(|_| is_branch(op)).map(|it| (it, self.has_control_flow.get(it) == Some(&true)));
        for name in op.writes().map(Name::from) {
            let is_constant = op.kind() == "fill_constant" && op.reads().next().is_none();
            if is_constant && self.counts.get(&name) == Some(&[1, 1]) {
                frame.lone_constants.insert(name.clone());
            }
            _ = match branch {
                Some(branch) => frame.from_branches.insert(name.clone(), branch),
                None => frame.from_branches.remove(&name),
            };
            self.defined.extend(inner.is_none().then_some(name));
        }
    }

    /// A loop inside a branch makes its own variables seem to be inputs of the branch.
    fn with_defined_inputs(&mut self, op: Op) -> Op {
        let inputs = if is_branch(&op) { op.inputs("Input") } else { Vec::new() };
        let results = HashSet::from_iter(op.outputs("Out").into_iter().filter(|_| !inputs.is_empty()));
        let is_real = |name: &&Name| self.defined.contains(*name) || !results.contains(*name);
        let real = Vec::from_iter(inputs.iter().filter(is_real));
        if real.len() == inputs.len() {
            return op;
        }
        self.report(Severity::Repaired, &op, "takes no input that only the branch writes");
        op.with_inputs("Input", real)
    }

    fn judge(&mut self, frame: &mut Frame, op: &Op) {
        if is_branch(op) && op.outputs("Out").iter().any(|name| self.defined.contains(name)) {
            self.report(Severity::Blocking, op, "drops an assignment to a tensor from outside the branch");
        }
        let branches = Vec::from_iter(op.reads().filter_map(|name| frame.from_branches.get(name).copied()));
        if op.kind() != "select_input" {
            if !branches.is_empty() {
                self.report(Severity::Blocking, op, "finds the result of a branch only through a `select_input`");
            }
        } else if branches.into_iter().filter(|(block, nests)| !frame.selected.insert(*block) && *nests).count() > 0 {
            self.report(Severity::Blocking, op, "takes only one result of a branch that holds a branch or a loop");
        }
    }

    /// A value that comes from no branch, as after an `if` without an `else`, gets a branch that copies it.
    fn with_branch_results(&mut self, frame: &mut Frame, op: Op) -> Op {
        let ("select_input", Some(mask), [_, _]) = (op.kind(), op.input("Mask"), &op.inputs("X")[..]) else {
            return op;
        };
        let mut choices = op.inputs("X");
        for (side, choice) in choices.iter_mut().enumerate() {
            if !frame.from_branches.contains_key(choice) && !frame.lone_constants.contains(choice) {
                let Some(copy) = self.copy_if(frame, &op, (&mask, side == 1), choice) else { continue };
                self.report(Severity::Repaired, &op, "takes only what a branch has computed");
                *choice = copy;
            }
        }
        if choices == op.inputs("X") { op } else { op.with_inputs("X", choices) }
    }

    /// Gives a branch copies of what is written twice, and a loop copies of what it only reads and a branch reads too.
    fn with_private_inputs(&mut self, frame: &mut Frame, op: Op, inherited: Renames) -> (Op, Renames) {
        if inner_block(&op).is_none() {
            return (op, inherited);
        }
        let (slot, results) = (if is_branch(&op) { "Input" } else { "X" }, HashSet::from_iter(op.outputs("Out")));
        let (mut inputs, mut copies) = (op.inputs(slot), HashMap::default());
        for name in inputs.iter_mut().filter(|name| !results.contains(*name)) {
            let is_shared = if is_branch(&op) { self.is_rewritten(name) } else { self.captured.contains(name) };
            let is_eligible =
                !name.as_bytes().starts_with(PREFIX.as_bytes()) && op.input("Condition").as_ref() != Some(name);
            if let Some(copy) = (is_shared && is_eligible).then(|| self.copy(frame, &op, name)).flatten() {
                copies.insert(std::mem::replace(name, copy.clone()), copy);
            }
        }
        if copies.is_empty() {
            return (op, inherited);
        }
        self.report(Severity::Repaired, &op, "loses track of a variable that a loop reads, or that is written twice");
        let further = inherited.iter().map(|(old, new)| (old.clone(), copies.get(new).unwrap_or(new).clone()));
        (op.with_inputs(slot, inputs), Rc::new(copies.clone().into_iter().chain(further).collect()))
    }

    fn is_rewritten(&self, name: &Name) -> bool {
        self.counts.get(name).is_some_and(|[_, writes]| *writes > 1)
    }

    fn declare(&mut self, block: usize, var: impl FnOnce(Name) -> Var) -> Name {
        let name = Name::from(format!("{PREFIX}{}", self.next_number));
        self.next_number += 1;
        self.program.blocks[block].declare(var(name.clone()));
        self.defined.insert(name.clone());
        name
    }

    /// A new variable that is declared like the tensor `model`, or with another `dtype`.
    fn like(&mut self, block: usize, model: &Name, dtype: Option<DType>) -> Option<Name> {
        let var = self.program.var(block, model).filter(|var| var.kind() == VarKind::TENSOR)?;
        let (dtype, dims) = (dtype.or(var.dtype())?, var.dims());
        Some(self.declare(block, |name| Var::tensor(name, dtype, &dims)))
    }

    fn copy(&mut self, frame: &mut Frame, subject: &Op, value: &Name) -> Option<Name> {
        let copy = self.like(frame.block, value, None)?;
        // In a loop, ONNX Runtime takes a copy of bools out again, although a branch reads it.
        let is_bool = self.program.var(frame.block, value)?.dtype() == Some(DType::BOOL);
        let copier = if is_bool { Op::new("logical_or").with_input("Y", value) } else { Op::new("assign") };
        frame
            .done
            .push(copier.with_input("X", value).with_output("Out", &copy).standing_in_for(subject.origin.clone()));
        Some(copy)
    }

    /// A copy of `value` that is made only when a mask is set, or only when it is not.
    fn copy_if(
        &mut self,
        frame: &mut Frame,
        subject: &Op,
        (mask, is_set): (&Name, bool),
        value: &Name,
    ) -> Option<Name> {
        let (block, mask_dtype) = (frame.block, self.program.var(frame.block, mask)?.dtype()?);
        let (copy, mut guard) = (self.like(block, value, None)?, self.like(block, mask, Some(DType::BOOL))?);
        let value = if self.is_rewritten(value) { self.copy(frame, subject, value)? } else { value.clone() };
        let cast = Op::new("cast").with_input("X", mask).with_output("Out", &guard);
        let mut ops = vec![cast.with_attr("in_dtype", mask_dtype).with_attr("out_dtype", DType::BOOL)];
        if !is_set {
            let negated = self.like(block, &guard, None)?;
            ops.push(Op::new("logical_not").with_input("X", &guard).with_output("Out", &negated));
            guard = negated;
        }
        let (scope, inner) =
            (self.declare(block, |name| Var::holder(name, VarKind::STEP_SCOPES)), self.program.add_block(block));
        let assign = Op::new("assign").with_input("X", &value).with_output("Out", &copy);
        self.program.blocks[inner].ops.push(assign.standing_in_for(subject.origin.clone()));
        let branch = Op::new("conditional_block").with_input("Cond", &guard).with_input("Input", &value);
        let branch = branch.with_output("Out", &copy).with_output("Scope", &scope);
        ops.push(branch.with_attr("is_scalar_condition", true).with_attr("sub_block", Value::Block(inner as i32)));
        frame.done.extend(ops.into_iter().map(|op| op.standing_in_for(subject.origin.clone())));
        Some(copy)
    }
}
