//! Tensors that have no elements in some runs, on which many of oneDNN's kernels crash.

use super::{RULE, detours::widen, is_paddle, onednn};
use crate::{
    engine::{Done, On, Pattern, Site, data, input},
    program::Op,
    recipes::{axes::with_spare_row, slices::split_into_slices},
    rules::legalize::context::{
        emptiness::{Empty, may_slice_nothing},
        neighbours::is_single,
    },
    target::Release,
};

#[rustfmt::skip]
const FRAIL: &[&str] = &[
    "clip", "concat", "conv2d", "depthwise_conv2d", "flatten_contiguous_range", "layer_norm", "matmul_v2", "reshape2",
    "scale", "slice", "softmax", "split", "squeeze2", "stack", "sum", "transpose2",
];

pub(super) const ROWS: &[Pattern] = &[
    onednn(FRAIL, "may meet an empty tensor, which oneDNN does not take")
        .when(is_single)
        .rewrite(avoid)
        .proof("predictors/empty_stack_331_json"),
    Pattern::fault(
        &RULE,
        On::Where(|route, _| is_paddle(route)),
        &["gather_nd"],
        "gives stale memory or crashes on an empty tensor",
    )
    .when(|site, _| site.producer.newest.max(site.release()) >= Release::V3_0)
    .rewrite(gather_zeros)
    .proof("predictors/empty_gather_nd_331_json"),
];

fn avoid(site: &mut Site, op: &Op) -> Done {
    let is_frail =
        site.release() >= Release::V3_0 || matches!(op.kind(), "concat" | "reshape2" | "slice" | "split" | "sum");
    if !is_frail || !may_slice_nothing(site, op) && !site.once(Empty::of).reaches(site, op) {
        return Ok(());
    }
    if op.kind() == "split" { split_into_slices(site, op) } else { widen(site, op) }
}

/// Paddle 3 leaves the result unwritten, which in its executor is fresh memory.
fn gather_zeros(site: &mut Site, op: &Op) -> Done {
    let (x, index) = (data(op)?, input(op, "Index")?);
    let [rows @ .., depth] = &site.dims(&index)[..] else { return Ok(()) };
    if rows.iter().any(|size| *size <= 0) || !site.fact(&index).is_non_negative() {
        return Ok(());
    }
    let Some(axis) = site.once(Empty::of).axis(site, &x).filter(|axis| (*axis as i64) < *depth) else { return Ok(()) };
    let padded = with_spare_row(site, &x, axis, 0.0)?;
    site.replace_with(op.clone().with_input("X", &padded))
}
