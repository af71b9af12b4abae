//! Tensors that have no elements in some runs, on which many of oneDNN's kernels crash.

use foldhash::HashSet;

use super::{
    detours::widen,
    kernels::elements,
    neighbours::{CONVOLUTIONS, PRODUCTS, is_single},
    onednn,
    origins::{ancestors, in_order, symbols},
};
use crate::{
    engine::{Done, Pattern, Site, list},
    ops::Element,
    program::{Name, Op, Scalar},
    recipes::slices::split_into_slices,
    target::Release,
};

#[rustfmt::skip]
const FRAIL: &[&str] = &[
    "clip", "concat", "conv2d", "depthwise_conv2d", "flatten_contiguous_range", "layer_norm", "matmul_v2", "reshape2",
    "scale", "slice", "softmax", "split", "squeeze2", "stack", "sum", "transpose2",
];

/// Ops that keep only some of the elements, which may be none.
const FILTERS: &[&str] =
    &["masked_select", "matrix_nms", "multiclass_nms", "multiclass_nms2", "multiclass_nms3", "nms", "where_index"];

pub(super) const ROWS: &[Pattern] = &[onednn(FRAIL, "may meet an empty tensor, which oneDNN does not take")
    .when(is_single)
    .rewrite(avoid)
    .proof("predictors/no_rows_262")];

/// The variables that may be empty although no input of the model is.
#[derive(Default)]
struct Empty(HashSet<Name>);

impl Empty {
    fn of(site: &mut Site) -> Self {
        let (mut empty, mut filtered, mut full) = (Self::default(), HashSet::default(), HashSet::default());
        in_order(site, &mut |site, op| {
            let is_filtered = FILTERS.contains(&op.kind()) || op.reads().any(|name| filtered.contains(name));
            // A layer that is given a slice of a sequence is meant for one that has something in it.
            let is_layer = [CONVOLUTIONS, PRODUCTS, &["layer_norm"]].iter().any(|kinds| kinds.contains(&op.kind()));
            let passes_on = empty.reaches(site, op) && (is_filtered || !is_layer);
            let is_source = FILTERS.contains(&op.kind()) || may_slice_nothing(site, op);
            for name in op.writes() {
                let sizes = symbols(site, name);
                let is_open = site.fact(name).rank().is_none() || sizes.iter().any(|size| !full.contains(size));
                if site.fact(name).is_empty() || (is_source || passes_on) && is_open {
                    empty.0.insert(name.into());
                    filtered.extend(is_filtered.then_some(name));
                } else {
                    full.extend(sizes);
                }
            }
        });
        empty
    }

    fn holds(&self, site: &Site, name: &Name) -> bool {
        let is_cut = || site.writer(name).is_some_and(|writer| may_slice_nothing(site, writer));
        site.dims(name).iter().any(|size| *size <= 0)
            && (ancestors(site, name).iter().any(|it| self.0.contains(it)) || is_cut())
    }

    fn reaches(&self, site: &Site, op: &Op) -> bool {
        match op.kind() {
            "concat" => op.inputs("X").iter().all(|part| self.holds(site, part)),
            _ => op.reads().any(|name| self.holds(site, &name.into())),
        }
    }
}

/// Whether constant bounds leave nothing of an axis that is not empty itself.
fn may_slice_nothing(site: &Site, op: &Op) -> bool {
    if !matches!(op.kind(), "slice" | "strided_slice") || list(op, "strides").iter().any(|step| *step < 0) {
        return false;
    }
    let (sizes, dropped) = (site.dims_in(op, "Input"), list(op, "decrease_axis"));
    let starts = elements(site, op, ["StartsTensor", "StartsTensorList"], "starts");
    let ends = elements(site, op, ["EndsTensor", "EndsTensorList"], "ends");
    let number = |bound: Element| bound.number().and_then(Scalar::to_i64);
    list(op, "axes").into_iter().zip(starts.into_iter().zip(ends)).any(|(axis, (start, end))| {
        let size = sizes.get(axis.rem_euclid(sizes.len().max(1) as i64) as usize).copied().unwrap_or(-1);
        let is_empty_at = |size: i64, (start, end): (i64, i64)| {
            let place = |bound: i64| if bound < 0 { bound.saturating_add(size).max(0) } else { bound.min(size) };
            place(end) <= place(start)
        };
        let extremes = if size >= 0 { [size; 2] } else { [1, 1 << 29] };
        let bounds = number(start).zip(number(end)).filter(|_| !dropped.contains(&axis));
        bounds.is_some_and(|bounds| extremes.iter().any(|size| is_empty_at(*size, bounds)))
    })
}

fn avoid(site: &mut Site, op: &Op) -> Done {
    let is_frail =
        site.release() >= Release::V3_0 || matches!(op.kind(), "concat" | "reshape2" | "slice" | "split" | "sum");
    if !is_frail || !may_slice_nothing(site, op) && !site.once(Empty::of).reaches(site, op) {
        return Ok(());
    }
    if op.kind() == "split" { split_into_slices(site, op) } else { widen(site, op) }
}
