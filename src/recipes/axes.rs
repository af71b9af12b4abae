//! Small changes to the axes of an op or a tensor.

use crate::{
    engine::{Done, Site, Term, ints, is_set, list},
    program::{DType, Name, Op},
};

/// For a `transpose2`, which lists every axis.
pub(crate) fn axes_from_the_front(site: &mut Site, op: &Op) -> Done {
    let axes = list(op, "axis");
    let from_front = Vec::from_iter(axes.iter().map(|axis| axis.rem_euclid(axes.len() as i64)));
    site.replace_with(op.clone().with_attr("axis", ints(&from_front)))
}

/// The op that makes `out` of `x` without `axis`.
pub(crate) fn squeeze_into(x: &Name, out: &Name, axis: i64) -> Op {
    Op::new("squeeze2").with_input("X", x).with_output("Out", out).with_attr("axes", ints(&[axis]))
}

/// For the `matmul` of Paddle 1.x.
pub(crate) fn transposes_a_vector(site: &Site, op: &Op) -> bool {
    let is_turned = |(slot, attr)| is_set(op, attr) && site.dims_in(op, slot).len() == 1;
    [("X", "transpose_X"), ("Y", "transpose_Y")].into_iter().any(is_turned)
}

/// `x` with one more position at the end of `axis`, which holds `value`.
pub(crate) fn with_spare_row(site: &mut Site, x: &Name, axis: usize, value: f32) -> Term {
    let (dtype, mut dims) = (site.dtype(x)?, site.dims(x));
    let paddings = Vec::from_iter((0..2 * dims.len()).map(|at| i32::from(at == 2 * axis + 1)));
    dims[axis] += i64::from(dims[axis] >= 0);
    let numbers = site.cast(x, if dtype == DType::BOOL { DType::INT32 } else { dtype })?;
    let padded =
        site.shaped(Op::new("pad").with_attr("paddings", paddings).with_attr("pad_value", value), &numbers, &dims)?;
    site.cast(&padded, dtype)
}
