//! Branches and loops. A ProgramDesc's block writes the variables around it, and a JSON one yields their values.

use foldhash::{HashMap, HashSet};

use super::variables::{Translator, Variable};
use crate::{
    ops::runs_a_block,
    pir::{
        by_signature::{Raised, Values, tensor},
        document::{Block, Id, Op, Type, YIELD},
        read::MAX_NESTING,
    },
    program::{self, DType, Name},
};

/// What the ops of a block and of the blocks in it do with variables.
#[derive(Default)]
struct Usage {
    blocks: HashSet<usize>,
    reads: HashMap<Variable, usize>,
    /// Those whose value from before the block may be read.
    exposed: HashSet<Variable>,
    /// In the order of their first writes.
    written: Vec<Variable>,
    is_written: HashSet<Variable>,
}

impl<'a> Translator<'a> {
    fn inner(&self, op: &program::Op) -> Raised<usize> {
        let depth = std::iter::successors(Some(self.block), |block| self.program.blocks[*block].parent()).count();
        if depth > MAX_NESTING {
            return Err(format!("its block is nested more than {MAX_NESTING} deep, which is the limit"));
        }
        self.program.block_run_by(self.block, op).ok_or_else(|| "its block does not lie in its own".to_owned())
    }

    /// `settled` are the variables that are sure to have been written since the outermost block began.
    fn scan(&self, block: usize, usage: &mut Usage, settled: &mut HashSet<Variable>) {
        let mut own = Vec::new();
        usage.blocks.insert(block);
        for op in &self.program.blocks[block].ops {
            for variable in self.read_by(block, op) {
                usage.exposed.extend((!settled.contains(&variable)).then(|| variable.clone()));
                *usage.reads.entry(variable).or_default() += 1;
            }
            if let Some(inner) = self.program.block_run_by(block, op).filter(|it| !usage.blocks.contains(it)) {
                self.scan(inner, usage, settled);
            }
            let writes =
                op.writes().filter(|_| !runs_a_block(op.kind())).map(|name| self.variable(block, &name.into()));
            for variable in writes {
                // An item is written into the array where it lies.
                if op.kind() == "write_to_array" {
                    usage.exposed.extend((!settled.contains(&variable)).then_some(variable));
                    continue;
                }
                own.extend(settled.insert(variable.clone()).then(|| variable.clone()));
                usage.written.extend(usage.is_written.insert(variable.clone()).then_some(variable));
            }
        }
        own.iter().for_each(|variable| _ = settled.remove(variable));
    }

    /// The variables around `block` to which it gives a value that is read outside it, or when it next runs.
    fn passed_out(&self, block: usize) -> Vec<Variable> {
        let mut usage = Usage::default();
        self.scan(block, &mut usage, &mut HashSet::default());
        let is_read = |it: &Variable| usage.exposed.contains(it) || self.reads.get(it) > usage.reads.get(it);
        let is_passed = |it: &&Variable| !usage.blocks.contains(&it.0) && !self.is_weight(it) && is_read(it);
        usage.written.iter().filter(is_passed).cloned().collect()
    }

    /// A block that yields what `body` gives. Each value is the block's own and is yielded once, so that no result
    /// shares its memory with another value.
    fn region(&mut self, arguments: Vec<Id>, body: impl FnOnce(&mut Self) -> Vec<Id>) -> Block {
        let (outer, last_outer, mut seen) = (std::mem::take(&mut self.written), self.last_id, HashSet::default());
        let mut yielded = body(self);
        for id in &mut yielded {
            let is_carried_array = *id < 0 && matches!(self.type_of(*id), Type::Array(_));
            if !seen.insert(*id) || *id <= last_outer && !is_carried_array {
                let copy = self.value(self.type_of(*id).clone());
                *id = self.copy(*id, copy);
            }
        }
        self.push(YIELD, yielded, Vec::new(), Vec::new());
        Block { arguments, ops: std::mem::replace(&mut self.written, outer) }
    }

    fn run(&mut self, block: usize) {
        let (program, outer) = (self.program, std::mem::replace(&mut self.block, block));
        self.follow(&program.blocks[block].ops);
        self.block = outer;
    }

    /// The value of the variable, or a placeholder if it has none that could be read as `of_type`.
    fn value_or_placeholder(&mut self, known: Option<Id>, of_type: &Type) -> Id {
        let fits = |id: &Id| match (self.type_of(*id), of_type) {
            (Type::Tensor(own), Type::Tensor(wanted)) => own.dtype == wanted.dtype,
            (own, wanted) => matches!((own, wanted), (Type::Array(_), Type::Array(_))),
        };
        known.filter(fits).unwrap_or_else(|| self.placeholder(of_type))
    }

    fn values_of(&mut self, known: Vec<Option<Id>>, types: &[Type]) -> Vec<Id> {
        known.into_iter().zip(types).map(|(known, of_type)| self.value_or_placeholder(known, of_type)).collect()
    }

    fn now(&self, variables: &[Variable]) -> Vec<Option<Id>> {
        variables.iter().map(|variable| self.current.get(variable).copied()).collect()
    }

    fn conclude(
        &mut self,
        kind: &str,
        operands: Vec<Id>,
        blocks: Vec<Block>,
        variables: Vec<Variable>,
        types: Vec<Type>,
    ) {
        let results = Vec::from_iter(types.into_iter().map(|of_type| self.value(of_type)));
        self.current.extend(variables.into_iter().zip(results.iter().copied()));
        self.written.push(Op { blocks, ..Op::new(kind, &self.origin(), operands, results, []) });
    }

    fn condition(&self, op: &program::Op, slot: &str) -> Raised<(Name, Id)> {
        let name = op.input(slot).ok_or_else(|| format!("it has no input `{slot}`"))?;
        self.read(&name).map(|id| (name, id))
    }

    /// An `if` whose other branch leaves the variables as they are.
    pub fn branch(&mut self, op: &'a program::Op) -> Raised<()> {
        if op.flag("is_scalar_condition") != Some(true) {
            return Err("it runs unless its inputs are empty, which no `if` can".to_owned());
        }
        let (inner, (_, condition)) = (self.inner(op)?, self.condition(op, "Cond")?);
        let variables = self.passed_out(inner);
        let types = Vec::from_iter(variables.iter().map(|(_, name)| self.type_of_variable(name)));
        let before = self.now(&variables);
        let then = self.region(Vec::new(), |this| {
            this.run(inner);
            this.values_of(this.now(&variables), &types)
        });
        let otherwise = self.region(Vec::new(), |this| this.values_of(before, &types));
        self.conclude("if", vec![condition], vec![then, otherwise], variables, types);
        Ok(())
    }

    pub fn select_input(&mut self, op: &program::Op) -> Raised<()> {
        let ((_, mask), choices) = (self.condition(op, "Mask")?, op.inputs("X"));
        let (Some(out), [if_false, if_true], Type::Tensor(shaped)) =
            (op.output("Out"), &choices[..], self.type_of(mask))
        else {
            return Err("it does not choose one of two tensors".to_owned());
        };
        let (condition, types) =
            (self.value(tensor(DType::BOOL, shaped.dims.clone())), vec![self.type_of_variable(&out)]);
        self.push("cast", vec![mask], vec![("dtype", DType::BOOL.into())], vec![condition]);
        let known = [if_true, if_false].map(|name| self.read(name).ok());
        let blocks = known.map(|known| self.region(Vec::new(), |this| this.values_of(vec![known], &types)));
        self.conclude("if", vec![condition], blocks.into(), vec![self.variable(self.block, &out)], types);
        Ok(())
    }

    pub fn repeat(&mut self, op: &'a program::Op) -> Raised<()> {
        let (inner, (goes_on, first)) = (self.inner(op)?, self.condition(op, "Condition")?);
        let (variables, mut operands) = (self.passed_out(inner), vec![first]);
        let types = Vec::from_iter(variables.iter().map(|(_, name)| self.type_of_variable(name)));
        // A loop works in the memory of its operands, and wants them typed as its results are.
        for (start, of_type) in self.values_of(self.now(&variables), &types).into_iter().zip(&types) {
            let own = self.value(of_type.clone());
            operands.push(self.copy(start, own));
        }
        let arguments = Vec::from_iter(types.iter().map(|of_type| self.argument(of_type.clone())));
        self.current.extend(variables.iter().cloned().zip(arguments.iter().copied()));
        let body = self.region(arguments, |this| {
            this.run(inner);
            [vec![this.read(&goes_on).unwrap_or(first)], this.values_of(this.now(&variables), &types)].concat()
        });
        self.conclude("while", operands, vec![body], variables, types);
        Ok(())
    }
}
