//! Other forms of the ops that work along the channels of an image.

use crate::{
    engine::{Done, Site, data, data_slot, has_any, result, result_slot, says},
    program::Op,
};

/// The attribute by which an op takes the channels last, if it does.
pub(crate) fn layout_attr(op: &Op) -> Option<&'static str> {
    const CHANNELS_LAST: [&str; 3] = ["NHWC", "NDHWC", "NLC"];
    #[rustfmt::skip]
    const HAS_LAYOUT: [&str; 11] = [
        "affine_channel", "channel_shuffle", "conv", "_interp", "_norm", "pad2d", "pad3d", "pixel_", "pool", "prelu",
        "temporal_shift",
    ];
    // Paddle 1.x notes a layout on ops that never read it.
    let has_layout = HAS_LAYOUT.iter().any(|part| op.kind().contains(part));
    let is_last = |attr: &&str| has_layout && op.text(attr).is_some_and(|layout| CHANNELS_LAST.contains(&&*layout));
    ["data_format", "data_layout"].into_iter().find(is_last)
}

pub(crate) fn channels_first(site: &mut Site, op: &Op) -> Done {
    let (x, out, attr) = (data(op)?, result(op)?, layout_attr(op).ok_or("it has no layout")?);
    let rank = site.rank(&x);
    let first = op.clone().with_attr(attr, if op.kind().contains("3d") { "NCDHW" } else { "NCHW" });
    // These have no axis of channels to move.
    if op.kind() == "prelu" && !says(op, "mode", "channel") || rank == 2 {
        return site.replace_with(first);
    }
    if rank < 2 {
        return Err("its operands cannot be transposed".into());
    }
    let inward: Vec<_> = [0, rank - 1].into_iter().chain(1..rank - 1).collect();
    let (x, sizes) = (site.permuted(&x, &inward)?, site.dims(&out));
    let inner_dims: Vec<_> = inward.iter().map(|axis| sizes.get(*axis).copied().unwrap_or(-1)).collect();
    let inner = site.temp(site.dtype(&out)?, &inner_dims);
    site.emit(first.with_input(data_slot(op), &x).with_output(result_slot(op), &inner));
    let outward: Vec<_> = [0].into_iter().chain(2..rank).chain([1]).collect();
    let last = site.permuted(&inner, &outward)?;
    site.conclude(op, &last)
}

pub(crate) fn lacks_affine(op: &Op) -> bool {
    !has_any(op, &["Scale"]) || !has_any(op, &["Bias"])
}

/// Gives a normalization a scale of ones and a bias of zeros, where it has none.
pub(crate) fn with_neutral_affine(site: &mut Site, op: &Op) -> Done {
    let x = data(op)?;
    let (sizes, first) = (site.dims(&x), usize::try_from(op.int("begin_norm_axis").unwrap_or(1)).ok());
    let covered = if op.kind() == "layer_norm" { first.and_then(|first| sizes.get(first..)) } else { sizes.get(1..2) };
    let count =
        covered.and_then(|it| it.iter().try_fold(1i64, |count, size| count.checked_mul(*size).filter(|_| *size > 0)));
    let (alike, mut completed) = (op.input("Scale").or(op.input("Bias")), op.clone());
    for (slot, neutral) in [("Scale", 1.0), ("Bias", 0.0)].into_iter().filter(|(slot, _)| op.input(slot).is_none()) {
        let values = match (op.input("Mean"), count, &alike) {
            (Some(mean), ..) => site.full_like(&mean, neutral)?,
            (_, Some(count), _) => site.full(neutral.into(), site.dtype(&x)?, &[count]),
            (.., Some(alike)) => site.full_like(alike, neutral)?,
            _ => return Err("their size is not static".into()),
        };
        completed = completed.with_input(slot, &values);
    }
    site.replace_with(completed)
}
