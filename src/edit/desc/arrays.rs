//! Replaces tensor arrays by their items, once no loop is left around them and every index is known.

use foldhash::{HashMap, HashSet};

use super::{known::Known, names::FreeNames};
use crate::{
    engine::is_set,
    graph::Facts,
    program::{DType, Name, Op, Program, Var, VarKind},
    target::Producer,
};

/// Changes nothing unless that succeeds for every array that no block touches.
pub(super) fn resolve(program: &mut Program, producer: Producer) {
    let inner = program.blocks[1..].iter().flat_map(|block| &block.ops);
    let in_blocks = HashSet::from_iter(inner.flat_map(|op| op.reads().chain(op.writes())));
    let is_own = |var: &&Var| {
        var.kind() == VarKind::TENSOR_ARRAY && !var.is_persistable() && !in_blocks.contains(var.name().as_bytes())
    };
    let items =
        HashMap::from_iter(program.blocks[0].vars().iter().filter(is_own).map(|it| (it.name().clone(), Vec::new())));
    if items.is_empty() {
        return;
    }
    let facts = Facts::of(program, producer);
    let (known, free) = (Known::new(program, &facts, producer), FreeNames::of(program));
    let mut arrays = Arrays { program, known, free, items, copies: Vec::new(), read: HashSet::default() };
    arrays.read.extend(program.ops().flat_map(Op::operand_names));
    let ops: Option<Vec<_>> = program.blocks[0].ops.iter().map(|op| arrays.without_arrays(op)).collect();
    if let (Some(ops), Arrays { copies, .. }) = (ops, arrays) {
        program.blocks[0].ops = ops.into_iter().flatten().collect();
        copies.into_iter().for_each(|var| program.blocks[0].declare(var));
    }
}

struct Arrays<'a> {
    program: &'a Program,
    known: Known<'a>,
    free: FreeNames,
    /// The variables that hold the items of each array so far.
    items: HashMap<Name, Vec<Name>>,
    copies: Vec<Var>,
    read: HashSet<Name>,
}

impl Arrays<'_> {
    /// What takes the place of `op`, which may be nothing. `None` when the arrays have to stay.
    fn without_arrays(&mut self, op: &Op) -> Option<Option<Op>> {
        let replacement = match op.reads().chain(op.writes()).any(|name| self.items.contains_key(name)) {
            false => Some(op.clone()),
            true => self.on_items(op)?.map(|mut new| {
                (new.origin, new.is_stand_in) = (op.origin.clone(), op.is_stand_in);
                new
            }),
        };
        replacement.iter().for_each(|op| self.known.follow(0, op));
        Some(replacement)
    }

    fn on_items(&mut self, op: &Op) -> Option<Option<Op>> {
        let (x, out) = (op.input("X")?, op.output("Out")?);
        let index = || usize::try_from(self.known.number(0, op, "I")?.to_i64()?).ok();
        let assign = |from: &Name, to: &Name| Op::new("assign").with_input("X", from).with_output("Out", to);
        Some(Some(match op.kind() {
            "assign" => {
                *self.items.get_mut(&out)? = self.items.get(&x)?.clone();
                return Some(None);
            }
            "write_to_array" => {
                let (index, item, copy) = (index()?, self.program.var(0, &x)?, self.free.like(&out));
                self.copies.push(Var::tensor(copy.clone(), item.dtype()?, &item.dims()));
                let items = self.items.get_mut(&out)?;
                match index == items.len() {
                    true => items.push(copy.clone()),
                    false => *items.get_mut(index)? = copy.clone(),
                }
                assign(&x, &copy)
            }
            "read_from_array" => assign(self.items.get(&x)?.get(index()?)?, &out),
            "lod_array_length" => {
                let fill = Op::new("fill_constant").with_attr("dtype", DType::INT64).with_attr("shape", vec![1i64]);
                let length = self.items.get(&x)?.len();
                let fill = fill.with_attr("value", length as f32).with_attr("str_value", length.to_string().as_str());
                fill.with_output("Out", &out)
            }
            "tensor_array_to_tensor" if !op.output_names("OutIndex").any(|name| self.read.contains(name)) => {
                let (kind, slot) = if is_set(op, "use_stack") { ("stack", "Y") } else { ("concat", "Out") };
                let join = Op::new(kind).with_inputs("X", self.items.get(&x).filter(|items| !items.is_empty())?);
                join.with_attr("axis", i32::try_from(op.int("axis").unwrap_or(0)).ok()?).with_output(slot, &out)
            }
            _ => return None,
        }))
    }
}
