//! The rules for Paddle Lite, OpenVINO and Paddle2ONNX. They see a program that is already in the form of Paddle 2.4.

pub(super) mod attributes;
pub(super) mod dtypes;
pub(super) mod equivalents;
pub(super) mod faults;
pub(super) mod names;
pub(super) mod support;

use super::{
    constant_form,
    formula::{Term, ints},
    run::Obstacle,
    site::{Site, input},
};
use crate::program::{DType, Name, Op, Scalar, constant::ARRAYS};

/// The slot that holds the data of an op, as against its weights, indices and sizes.
fn data_slot(op: &Op) -> &'static str {
    ["X", "Input", "W"].into_iter().find(|slot| op.input(slot).is_some()).unwrap_or("X")
}

fn data(op: &Op) -> Term {
    input(op, data_slot(op))
}

fn result_slot(op: &Op) -> &'static str {
    ["Out", "Y", "Output"].into_iter().find(|slot| op.output(slot).is_some()).unwrap_or("Out")
}

fn result(op: &Op) -> Term {
    super::site::output(op, result_slot(op))
}

/// Exporters end each output with such a `scale`.
fn is_copy(op: &Op) -> bool {
    op.kind() == "scale" && op.reads().count() == 1 && (op.real("scale"), op.real("bias")) == (Some(1.0), Some(0.0))
}

/// An axis that may count from the end, as an index.
fn axis_of(axis: i64, rank: usize) -> Result<usize, Obstacle> {
    let index = usize::try_from(if axis < 0 { axis.saturating_add(rank as i64) } else { axis });
    index.ok().filter(|index| *index < rank).ok_or_else(|| format!("axis {axis} is not among its {rank}").into())
}

impl Site<'_> {
    /// Lets `term` stand for the result of `op`.
    fn conclude(&mut self, op: &Op, term: &Name) -> Result<(), Obstacle> {
        self.finish(term, &result(op)?);
        Ok(())
    }

    /// `kind` is one of the `reduce_` ops. Without `axes` it reduces all.
    fn reduced(&mut self, kind: &str, x: &Name, axes: &[usize], keeps: bool) -> Term {
        let sizes = self.dims(x).into_iter().enumerate();
        let is_reduced = |axis| axes.is_empty() || axes.contains(&axis);
        let mut dims: Vec<_> =
            sizes.filter_map(|(axis, size)| if is_reduced(axis) { keeps.then_some(1) } else { Some(size) }).collect();
        dims.resize(dims.len().max(1), 1);
        let listed: Vec<_> = if axes.is_empty() { vec![0] } else { axes.iter().map(|axis| *axis as i32).collect() };
        let op = Op::new(kind).with_attr("dim", listed).with_attr("keep_dim", keeps);
        self.shaped(op.with_attr("reduce_all", axes.is_empty()), x, &dims)
    }

    /// A constant tensor, in the form of Paddle 2.4.
    fn table(&mut self, dtype: DType, shape: &[i64], values: impl Iterator<Item = Scalar>) -> Term {
        let (_, holder) = ARRAYS.into_iter().find(|(of, _)| *of == dtype).ok_or("its dtype has no constants")?;
        let op = Op::new("assign_value").with_attr("dtype", dtype).with_attr("shape", ints(shape));
        Ok(self.produce(op.with_attr(holder, constant_form::array(dtype, values)?), dtype, shape))
    }
}
