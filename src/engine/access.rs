//! Reads the parts of an op. A part that it cannot do without is an obstacle when it is missing.

use super::step::{Obstacle, Term};
use crate::program::{Name, Op};

pub(crate) fn input(op: &Op, slot: &str) -> Term {
    op.input(slot).ok_or_else(|| format!("`{}` has no input `{slot}`", op.kind()).into())
}

pub(crate) fn output(op: &Op, slot: &str) -> Term {
    op.output(slot).ok_or_else(|| format!("`{}` has no output `{slot}`", op.kind()).into())
}

/// The slot that holds the data of an op, as against its weights, indices and sizes.
pub(crate) fn data_slot(op: &Op) -> &'static str {
    ["X", "Input", "W", "x"].into_iter().find(|slot| op.input(slot).is_some()).unwrap_or("X")
}

pub(crate) fn data(op: &Op) -> Term {
    input(op, data_slot(op))
}

pub(crate) fn result_slot(op: &Op) -> &'static str {
    ["Out", "Y", "Output", "Result", "out"].into_iter().find(|slot| op.output(slot).is_some()).unwrap_or("Out")
}

/// The op's main result.
pub(crate) fn result(op: &Op) -> Term {
    output(op, result_slot(op))
}

pub(crate) fn has_any(op: &Op, slots: &[&str]) -> bool {
    slots.iter().any(|slot| op.input(slot).is_some())
}

pub(crate) fn list(op: &Op, attr: &str) -> Vec<i64> {
    op.ints(attr).unwrap_or_default()
}

pub(crate) fn is_set(op: &Op, attr: &str) -> bool {
    op.flag(attr) == Some(true)
}

pub(crate) fn says(op: &Op, attr: &str, text: &str) -> bool {
    op.text(attr).is_some_and(|found| found == text)
}

/// Exporters end each output with such a `scale`.
pub(crate) fn is_copy(op: &Op) -> bool {
    op.kind() == "scale" && op.reads().count() == 1 && (op.real("scale"), op.real("bias")) == (Some(1.0), Some(0.0))
}

/// Whether the `jit.load` of Paddle 2 returns this output only if a `scale` writes it.
pub(crate) fn is_scaled(name: &Name) -> bool {
    name.as_bytes().starts_with(b"save_infer_model/scale_")
}

/// An axis that may count from the end, as an index.
pub(crate) fn axis_of(axis: i64, rank: usize) -> Result<usize, Obstacle> {
    let index = usize::try_from(if axis < 0 { axis.saturating_add(rank as i64) } else { axis });
    index.ok().filter(|index| *index < rank).ok_or_else(|| format!("axis {axis} is not among its {rank}").into())
}

/// The INTS form of a shape or of axes. No tensor has a dimension past `i32` on the releases that need it.
pub(crate) fn ints(values: &[i64]) -> Vec<i32> {
    values.iter().map(|value| (*value).clamp(i32::MIN.into(), i32::MAX.into()) as i32).collect()
}
