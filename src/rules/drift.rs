//! Variables whose declared sizes cannot be relied on.
//!
//! An exporter infers shapes in one pass. A tensor that grows in a loop is declared with its size in the first round,
//! and so is all that is computed from it.

use foldhash::{HashMap, HashSet};

use super::{flow::runs_a_block, ranks};
use crate::program::{Name, Op, Program, Var};

pub(super) fn drifting(program: &Program) -> HashSet<Name> {
    if program.blocks.len() == 1 {
        return HashSet::default();
    }
    let uses = Uses::of(program);
    let mut pending: Vec<_> =
        program.ops().flat_map(|op| op.writes().filter(|name| uses.may_resize(op, name))).collect();
    let (mut found, mut followed) = (HashSet::default(), HashSet::default());
    while let Some(name) = pending.pop() {
        if uses.vars.get(name).is_none_or(|var| var.is_persistable()) || !found.insert(name) {
            continue;
        }
        let readers = uses.readers.get(name).into_iter().flatten();
        pending.extend(readers.filter(|op| followed.insert(std::ptr::from_ref(**op))).flat_map(|op| op.writes()));
    }
    found.into_iter().map(Name::from).collect()
}

#[derive(Default)]
struct Uses<'a> {
    vars: HashMap<&'a [u8], &'a Var>,
    first_writers: HashMap<&'a [u8], &'a Op>,
    /// The ops whose results take their shapes from a variable.
    readers: HashMap<&'a [u8], Vec<&'a Op>>,
}

impl<'a> Uses<'a> {
    fn of(program: &'a Program) -> Self {
        let vars = program.blocks.iter().flat_map(|block| block.vars()).map(|var| (var.name().as_bytes(), var));
        let mut uses = Self { vars: vars.collect(), ..Self::default() };
        for op in program.ops().filter(|op| !runs_a_block(op.kind())) {
            for name in op.writes() {
                uses.first_writers.entry(name).or_insert(op);
            }
            for name in ranks::operands(op).filter(|_| !matches!(op.kind(), "shape" | "shape64" | "size")) {
                uses.readers.entry(name).or_default().push(op);
            }
        }
        uses
    }

    fn dims(&self, name: &[u8]) -> Vec<i64> {
        self.vars.get(name).map(|var| var.dims()).unwrap_or_default()
    }

    /// Whether `op` may give `name` another size than the declared one, even when its operands have theirs.
    fn may_resize(&self, op: &'a Op, name: &[u8]) -> bool {
        match op.kind() {
            kind if runs_a_block(kind) => false,
            "read_from_array" | "tensor_array_to_tensor" => true,
            "select_input" => ranks::operands(op).any(|branch| self.dims(branch) != self.dims(name)),
            _ => self.first_writers.get(name).is_some_and(|first| !std::ptr::eq(*first, op)) && !self.updates(op, name),
        }
    }

    /// Whether `op` ends a chain that changes only the elements of `name`, as that of a counter does.
    fn updates(&self, mut op: &'a Op, name: &[u8]) -> bool {
        const LONGEST_CHAIN: usize = 16;
        let is_single = |operand: &[u8]| self.dims(operand).iter().all(|size| *size == 1);
        for _ in 0..LONGEST_CHAIN {
            let main = match op.kind() {
                "set_value" => op.input("Input"),
                kind if ranks::broadcasts(kind) && op.input("Y").is_none_or(|y| is_single(y.as_bytes())) => {
                    op.input("X")
                }
                _ => None,
            };
            let Some(main) = main else { return false };
            match self.first_writers.get(main.as_bytes()) {
                _ if main.as_bytes() == name => return true,
                Some(writer) => op = writer,
                None => return false,
            }
        }
        false
    }
}
