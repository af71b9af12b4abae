//! A linear or trilinear resize that leaves one row of several, for which later releases take the middle and earlier
//! ones the first. The bilinear and bicubic kernels have kept to the earlier way.

use crate::{
    engine::{Pattern, Remedy::Formula, Site, Term, data, result},
    program::Op,
    recipes::resampling::{resampled, resampled_evenly, resized_axes, samples_centres, scales},
    rules::legalize::{OP_LIMIT, context::shrinking::Shrinking},
    target::{Behaviour, Release},
};

pub(super) const ROWS: &[Pattern] = &[Pattern::change(
    &OP_LIMIT,
    Behaviour::since(Release::V3_3),
    &["linear_interp_v2", "trilinear_interp_v2"],
    "samples a single row",
    [Formula(|site, op| if_needed(site, op, resampled_evenly)), Formula(|site, op| if_needed(site, op, resampled))],
)
.when(|site, op| samples_centres(op) && !open_axes(site, op).is_empty())
.proof("patterns/single_rows_331_json")];

/// The axes of which one row of several may be left.
fn open_axes(site: &Site, op: &Op) -> Vec<usize> {
    let (before, factors) = (site.dims_in(op, "X"), scales(site, op));
    let after = result(op).map(|out| site.dims(&out)).unwrap_or_default();
    let is_open = |(at, axis): &(usize, usize)| {
        before[*axis] != 1
            && after.get(*axis).is_none_or(|size| *size <= 1)
            && factors.get(*at).is_none_or(|it| *it < 1.0)
    };
    resized_axes(site, op).enumerate().filter(is_open).map(|(_, axis)| axis).collect()
}

fn if_needed(site: &mut Site, op: &Op, formula: fn(&mut Site, &Op) -> Term) -> Term {
    let (x, out, shrinking) = (data(op)?, result(op)?, site.once(Shrinking::of));
    let is_needless = open_axes(site, op).into_iter().all(|axis| shrinking.is_single_with(site, &x, &out, axis));
    if is_needless { site.again(op.clone()) } else { formula(site, op) }
}
