//! OpenVINO compiles an attention of static shape into one kernel, together with the transposes around it.

use super::fault::{OPENVINO, dims, fault};
use crate::{
    engine::{Done, Pattern, Site, data, list},
    program::{DType, Op, Scalar},
};

pub(super) const ROWS: &[Pattern] =
    &[fault(OPENVINO, &["transpose2"], "is fused wrongly into an attention that has as many heads as positions")
        .when(|site, op| swapped_size(site, op).is_some())
        .rewrite(swap_by_gather)
        .proof("edits/square_attention_262")];

/// The size of the two middle axes, if the op swaps them and so leaves a static shape as it is.
fn swapped_size(site: &Site, op: &Op) -> Option<i64> {
    match (&dims(site, op, "X")[..], &list(op, "axis")[..]) {
        (&[batch, heads, positions, width], [0, 2, 1, 3]) if heads == positions && batch.min(width) > 0 => {
            (2..=1024).contains(&heads).then_some(heads)
        }
        _ => None,
    }
}

struct HasSoftmax(bool);

/// Emits nothing in a program without attention.
fn swap_by_gather(site: &mut Site, op: &Op) -> Done {
    if !site.once(|site| HasSoftmax(site.program.ops().any(|op| op.kind() == "softmax"))).0 {
        return Ok(());
    }
    let (x, size) = (data(op)?, swapped_size(site, op).ok_or("its shape is not static")?);
    let (sizes, rows) = (site.dims(&x), site.flatten(&x, 1, 2)?);
    let order = (0..size * size).map(|row| Scalar::Int(row % size * size + row / size));
    let index = site.table(DType::INT32, &[size * size], order);
    let swapped = site.apply(Op::new("gather").with_input("Index", &index).with_attr("axis", 1), &rows)?;
    let out = site.reshape(&swapped, &sizes)?;
    site.conclude(op, &out)
}
