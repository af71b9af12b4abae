//! `einsum` of one or two operands, as transposes, sums and a product of matrices.

use super::{Decomposition, formula};
use crate::{
    engine::{Obstacle, Site, Term},
    program::{Name, Op},
};

pub(super) const ROWS: &[Decomposition] = &[formula(&["einsum"], einsum, "devices/contractions")];

/// A letter, or an axis under the ellipsis, counted from the last.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    Letter(char),
    Batch(usize),
}

struct Operand {
    tensor: Name,
    labels: Vec<Label>,
}

fn labels(term: &str, batch_axes: usize) -> Vec<Label> {
    let letters = |text: &str| Vec::from_iter(text.chars().filter(|it| !it.is_whitespace()).map(Label::Letter));
    match term.split_once("...") {
        Some((head, tail)) => {
            [letters(head), (0..batch_axes).rev().map(Label::Batch).collect(), letters(tail)].concat()
        }
        None => letters(term),
    }
}

impl Operand {
    fn new(site: &Site, term: &str, tensor: Name) -> Result<Self, Obstacle> {
        let labels = labels(term, site.rank(&tensor).saturating_sub(labels(term, 0).len()));
        if labels.len() != site.rank(&tensor) || (1..labels.len()).any(|at| labels[..at].contains(&labels[at])) {
            return Err("its stand-in needs one label of its own for each axis".into());
        }
        Ok(Self { tensor, labels })
    }

    /// Sums over the axes whose labels are not `needed`.
    fn summed(self, site: &mut Site, needed: &[Label]) -> Result<Self, Obstacle> {
        let axes = Vec::from_iter((0..).zip(&self.labels).filter(|(_, it)| !needed.contains(it)).map(|(axis, _)| axis));
        if axes.is_empty() {
            return Ok(self);
        }
        let tensor = site.reduced("reduce_sum", &self.tensor, &axes, false)?;
        Ok(Self { tensor, labels: self.labels.into_iter().filter(|label| needed.contains(label)).collect() })
    }

    /// The tensor with an axis for each of `wanted`, of size 1 where it has none.
    fn arranged(&self, site: &mut Site, wanted: &[Label]) -> Term {
        let position = |label: &Label| self.labels.iter().position(|own| own == label);
        let order = Vec::from_iter(wanted.iter().filter_map(position));
        let tensor = if order.is_sorted() { self.tensor.clone() } else { site.permuted(&self.tensor, &order)? };
        let missing = (0..).zip(wanted).filter(|(_, label)| position(label).is_none());
        site.unsqueeze(&tensor, &Vec::from_iter(missing.map(|(axis, _)| axis)))
    }
}

fn einsum(site: &mut Site, op: &Op) -> Term {
    let equation = op.text("equation").unwrap_or_default();
    let (terms, result) = equation.split_once("->").ok_or("its stand-in needs an equation with a result")?;
    let operands = terms.split(',').zip(op.inputs("Operands")).map(|(term, tensor)| Operand::new(site, term, tensor));
    let mut operands = operands.collect::<Result<Vec<_>, _>>()?.into_iter();
    let batch_axes = |it: &Operand| it.labels.iter().filter(|label| matches!(label, Label::Batch(_))).count();
    let wanted = labels(result, operands.as_slice().iter().map(batch_axes).max().unwrap_or(0));
    let whole = match (operands.next(), operands.next(), operands.next()) {
        (Some(only), None, _) => only.summed(site, &wanted)?,
        (Some(x), Some(y), None) => product(site, x, y, &wanted)?,
        _ => return Err("its stand-in takes at most two operands".into()),
    };
    whole.arranged(site, &wanted)
}

/// One free axis of each side makes the rows and the columns. The others broadcast.
fn product(site: &mut Site, x: Operand, y: Operand, wanted: &[Label]) -> Result<Operand, Obstacle> {
    const SPARE: [Label; 2] = [Label::Letter(','), Label::Letter('.')];
    let x = x.summed(site, &[wanted, &y.labels].concat())?;
    let y = y.summed(site, &[wanted, &x.labels].concat())?;
    let inner = Vec::from_iter(x.labels.iter().copied().filter(|label| !wanted.contains(label)));
    if inner.is_empty() {
        let (left, right) = (x.arranged(site, wanted)?, y.arranged(site, wanted)?);
        return Ok(Operand { tensor: site.binary("elementwise_mul", &left, &right)?, labels: wanted.to_vec() });
    }
    let size =
        |of: &Operand, label: &Label| of.labels.iter().copied().zip(site.dims(&of.tensor)).find(|it| it.0 == *label);
    if inner.iter().any(|label| size(&x, label).zip(size(&y, label)).is_some_and(|(x, y)| (x.1 == 1) != (y.1 == 1))) {
        return Err("its stand-in does not broadcast an axis that it sums over".into());
    }
    let free = |of: &Operand, other: &Operand| of.labels.iter().copied().rfind(|label| !other.labels.contains(label));
    let sides = [free(&x, &y).unwrap_or(SPARE[0]), free(&y, &x).unwrap_or(SPARE[1])];
    let mut labels = Vec::from_iter(wanted.iter().copied().filter(|label| !sides.contains(label)));
    let mut matrices = |of: &Operand, side: Label| {
        let tensor = of.arranged(site, &[&labels[..], &[side], &inner].concat())?;
        site.flatten(&tensor, labels.len() + 1, labels.len() + inner.len())
    };
    let (left, right) = (matrices(&x, sides[0])?, matrices(&y, sides[1])?);
    let tensor = site.matmul(&left, &right, true)?;
    labels.extend(sides);
    Operand { tensor, labels }.summed(site, wanted)
}
