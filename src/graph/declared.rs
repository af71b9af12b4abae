//! How far a declaration can be trusted where nothing is inferred.
//!
//! An exporter declares each result once, from the declarations of the operands. It computes with the -1 of an unknown
//! size as with any number, does not follow a tensor that grows in a loop, and writes no sizes where it has no rule.

use crate::{
    ops::{self, Dim, Fact, Shape},
    program::{Op, Var, VarKind},
    target::{Producer, Release},
};

pub(super) fn of_weight(var: &Var, producer: Producer) -> Fact {
    let has_rank = var.dtype().is_some() && (var.rank() > 0 || producer.is_since(Release::V2_5) == Some(true));
    if has_rank { Fact::new(var.dtype(), sizes(var)) } else { Fact::unranked(var.dtype()) }
}

fn sizes(var: &Var) -> impl Iterator<Item = Dim> {
    var.sizes().map(Dim::from)
}

/// What the exporter got right of the operands of one op.
pub(super) struct Trust {
    dtypes: bool,
    ranks: bool,
    /// Whether every size was fixed, too.
    sizes: bool,
    /// Whether a result without sizes is 0-D.
    scalars: bool,
    /// For each rank, the sizes that all operands of that rank have.
    shared: Vec<Shape>,
}

impl Trust {
    /// An operand is `None` if it has no value.
    pub fn of<'a>(op: &Op, operands: impl Iterator<Item = Option<(&'a Var, &'a Fact)>>) -> Self {
        let scalars = op.kind() == "feed" || ops::is_exact(op.kind()) || ops::pads_scalar_results(op);
        let mut trust = Self { dtypes: true, ranks: true, sizes: true, scalars, shared: Vec::new() };
        for (var, fact) in operands.flatten().filter(|(var, _)| var.dtype().is_some()) {
            trust.dtypes &= fact.dtype == var.dtype();
            let Some(shape) = fact.shape.as_ref().filter(|shape| shape.len() == var.rank()) else {
                trust.ranks = false;
                continue;
            };
            trust.scalars |= shape.is_empty();
            trust.sizes &= var.kind() == VarKind::TENSOR && shape.iter().zip(sizes(var)).all(|(a, b)| a.is(b));
            match trust.shared.iter_mut().find(|shared| shared.len() == shape.len()) {
                Some(shared) => {
                    shared.iter_mut().zip(shape).filter(|(a, b)| a != b).for_each(|(a, _)| *a = Dim::Unknown)
                }
                None => trust.shared.push(shape.clone()),
            }
        }
        trust
    }

    pub fn result(&self, var: &Var, is_doubted: bool) -> Fact {
        let dtype = var.dtype().filter(|_| self.dtypes);
        if !self.ranks || var.dtype().is_none() || var.rank() == 0 && !self.scalars {
            return Fact::unranked(dtype);
        }
        let shared = self.shared.iter().find(|shared| shared.len() == var.rank());
        let is_sound =
            |axis: usize, size: Dim| self.sizes && !is_doubted || shared.is_some_and(|shared| shared[axis] == size);
        Fact::new(
            dtype,
            sizes(var).enumerate().map(|(axis, size)| if is_sound(axis, size) { size } else { Dim::Unknown }),
        )
    }
}
