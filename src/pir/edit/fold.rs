//! Gives each value the type that is true of it, and replaces the ops and branches whose outcome is known.

use foldhash::HashMap;

use super::{Editor, dead, ends::is_input};
use crate::{
    ops::Fact,
    pir::{
        document::{Block, Data, Id, Op, PARAMETER, Shaped, Type, YIELD},
        lower::Item,
    },
    program::{DType, Origin, Scalar},
};

type Known = HashMap<Item, Fact>;

impl Editor<'_> {
    pub fn fold(&mut self, facts: &Known) {
        // Where the exporting release overwrites what a branch has passed on, the branch stays for that to be reported.
        let may_inline = !self.has_spoilt_values();
        let mut main = Block { arguments: Vec::new(), ops: std::mem::take(&mut self.document.main.ops) };
        self.fold_block(&mut main, facts, may_inline);
        self.document.main = main;
        self.remove_dead();
        self.keep_apart(may_inline && self.has_spoilt_values());
    }

    pub(super) fn declare_truly(&mut self, id: Id, facts: &Known) {
        let truly = |(position, of_type): (usize, &Type)| match (of_type, facts.get(&Item(id, position))) {
            (Type::Tensor(own), Some(fact)) => {
                Type::Tensor(Shaped { dtype: own.dtype, dims: fact.dims().unwrap_or_else(|| own.dims.clone()) })
            }
            _ => of_type.clone(),
        };
        let of_type = match self.document.type_of(id) {
            Type::List(items) => Type::List(items.iter().enumerate().map(truly).collect()),
            single => truly((0, single)),
        };
        self.retype(id, of_type);
    }

    fn fold_block(&mut self, block: &mut Block, facts: &Known, may_inline: bool) {
        for mut op in std::mem::take(&mut block.ops) {
            if !op.is_persistable && &*op.kind != PARAMETER {
                op.results.iter().for_each(|id| self.declare_truly(*id, facts));
            }
            if let Some(mut taken) = may_inline.then(|| self.taken_branch(&mut op, facts)).flatten() {
                self.fold_block(&mut taken, facts, may_inline);
                let yielded = taken.ops.pop_if(|last| &*last.kind == YIELD).map(|it| it.operands).unwrap_or_default();
                let copy = |(from, to): (Id, &Id)| Op::new("assign", &op.origin, [from], [*to], []);
                block.ops.extend(taken.ops.into_iter().chain(yielded.into_iter().zip(&op.results).map(copy)));
            } else if let Some(literals) = self.literals(&op, facts) {
                block.ops.extend(literals);
            } else {
                self.follow_types(&mut op);
                op.blocks.iter_mut().for_each(|inner| self.fold_block(inner, facts, may_inline));
                block.ops.push(op);
            }
        }
    }

    fn taken_branch(&self, op: &mut Op, facts: &Known) -> Option<Block> {
        let is_tensor = |id: &Id| matches!(self.document.type_of(*id), Type::Tensor(_));
        let yields_all = |block: &Block| block.ops.last().is_some_and(|last| last.operands.len() == op.results.len());
        if &*op.kind != "if" || op.blocks.len() != 2 || !op.results.iter().all(is_tensor) {
            return None;
        }
        let [condition] = facts.get(&Item(op.operand(0), 0))?.constant()?[..] else { return None };
        let taken = usize::from(!condition.to_bool());
        (op.results.is_empty() || yields_all(&op.blocks[taken])).then(|| op.blocks.swap_remove(taken))
    }

    /// Brings what repeats the type of a result up to date with it.
    fn follow_types(&mut self, op: &mut Op) {
        match (&*op.kind, self.document.type_of(op.result(0))) {
            ("data", Type::Tensor(shaped)) if is_input(op) && op.ints("shape").as_ref() != Ok(&shaped.dims) => {
                op.set_attr("shape", shaped.dims[..].into());
            }
            ("fetch", _) => self.retype(op.result(0), self.document.type_of(op.operand(0)).clone()),
            ("while", _) => {
                let arguments = op.blocks.iter().flat_map(|body| &body.arguments);
                for ((start, argument), result) in op.operands.iter().skip(1).zip(arguments).zip(&op.results) {
                    let carried = self.document.type_of(*result).clone();
                    // A placeholder that the loop never reads is typed as what takes its place.
                    if let (Type::Tensor(first), Type::Tensor(all)) = (self.document.type_of(*start), &carried)
                        && !covers(&all.dims, &first.dims)
                    {
                        self.retype(*start, carried.clone());
                    }
                    self.retype(*argument, carried);
                }
            }
            _ => {}
        }
    }

    /// A constant for each result that is read, if all are known.
    fn literals(&self, op: &Op, facts: &Known) -> Option<Vec<Op>> {
        if op.operands.is_empty() || !op.blocks.is_empty() || op.kind.ends_with('_') || dead::has_effect(op) {
            return None;
        }
        let literal = |id: &Id| {
            let Type::Tensor(shaped) = self.document.type_of(*id) else { return None };
            let fact = facts.get(&Item(*id, 0)).filter(|fact| fact.dtype == Some(shaped.dtype))?;
            literal(*id, shaped, &fact.constant()?, &op.origin)
        };
        let literals: Option<Vec<_>> =
            op.results.iter().filter(|id| self.document.used.contains(id)).map(literal).collect();
        literals.filter(|literals| !literals.is_empty() && &*op.kind != "array_pop")
    }
}

fn covers(general: &[i64], special: &[i64]) -> bool {
    general.len() == special.len()
        && general.iter().zip(special).all(|(general, special)| *general < 0 || general == special)
}

/// JSON holds each element as a float64.
fn literal(id: Id, Shaped { dtype, dims }: &Shaped, elements: &[Scalar], origin: &Origin) -> Option<Op> {
    let reals = Vec::from_iter(elements.iter().map(|element| element.to_f64()));
    let (first, is_exact) = (*reals.first()?, |real: &f64| dtype.is_float() || real.abs() < 2f64.powi(53));
    if !reals.iter().all(|real| real.is_finite() && is_exact(real)) {
        return None;
    }
    let (shape, of_dtype) = (("shape", Data::from(&dims[..])), ("dtype", Data::from(*dtype)));
    Some(match *dtype {
        DType::INT64 if dims.len() == 1 => {
            let values = Data::List(elements.iter().copied().map(Data::Number).collect());
            Op::new("full_int_array", origin, [], [id], [("value", values), of_dtype])
        }
        DType::FLOAT16 | DType::BFLOAT16 => return None,
        _ if reals.iter().all(|real| real.to_bits() == first.to_bits()) => {
            Op::new("full", origin, [], [id], [shape, ("value", first.into()), of_dtype])
        }
        DType::BOOL | DType::INT32 | DType::INT64 | DType::FLOAT32 | DType::FLOAT64 => {
            let values = Data::List(reals.into_iter().map(Data::from).collect());
            Op::new("assign_value", origin, [], [id], [shape, ("values", values), of_dtype])
        }
        _ => return None,
    })
}
