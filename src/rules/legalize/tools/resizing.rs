//! Resizing.

use super::fault::{LITE, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, fault};
use crate::{
    engine::{Done, Pattern, Site, data, has_any, is_set, is_settled, result, settled},
    program::{DType, Op, Scalar},
    recipes::{
        decompose,
        resampling::{may_keep_every_size, repeats_evenly, resampled, samples_centres, scales, wanted_size},
        slices::{Bound, between},
    },
    rules::legalize::context::shrinking::Shrinking,
};

const NEAREST: &[&str] = &["nearest_interp_v2"];
const SMOOTH: &[&str] = &["bicubic_interp_v2", "bilinear_interp_v2", "linear_interp_v2", "trilinear_interp_v2"];
const RESIZES: &[&str] =
    &["bicubic_interp_v2", "bilinear_interp_v2", "linear_interp_v2", "nearest_interp_v2", "trilinear_interp_v2"];
const SIZES: [&str; 3] = ["out_d", "out_h", "out_w"];

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO_AND_ONNX, &["bilinear_interp", "nearest_interp"], "is read as its successor, whose factor differs")
        .rewrite(decompose)
        .proof("predictors/retired_bilinear_scaled_242"),
    fault(LITE_AND_OPENVINO, &["grid_sampler", "nearest_interp_v2"], "takes no volumes")
        .when(|site, op| dims(site, op, "X").len() == 5)
        .formula(
            |site, op| if op.kind() == "grid_sampler" { Err("it has no stand-in".into()) } else { resampled(site, op) },
        )
        .proof("sweep/nearest_3d_262"),
    fault(OPENVINO_AND_ONNX, RESIZES, "goes by a size where Paddle goes by the factor beside it")
        .when(|site, op| op.int("out_w").is_some_and(|size| size > 0) && !scales(site, op).is_empty())
        .rewrite(|site, op| site.replace_with(SIZES.iter().fold(op.clone(), |op, attr| op.with_attr(attr, -1))))
        .proof("devices/odd_factors"),
    fault(OPENVINO, NEAREST, "picks other pixels unless it enlarges by a whole factor")
        .when(|site, op| may_pick_others(site, op, repeats_evenly))
        .rewrite(gather_pixels)
        .formula(resampled)
        .proof("devices/static_nearest_halved"),
    fault(ONNX, NEAREST, "picks other pixels with this factor")
        .when(|site, op| may_pick_others(site, op, |factor| repeats_evenly(factor) || factor.log2().fract() == 0.0))
        .rewrite(gather_pixels)
        .formula(resampled)
        .proof("patterns/nearest_nhwc_262"),
    fault(OPENVINO_AND_ONNX, SMOOTH, "rounds this factor differently on a dynamic size")
        .when(|site, op| {
            let is_dynamic = dims(site, op, "X").iter().skip(2).any(|size| *size < 0);
            is_dynamic && scales(site, op).iter().any(|factor| !is_exact(*factor))
        })
        .formula(resampled)
        .proof("patterns/bilinear_by_0.3_of_10_dynamic_242"),
    fault(OPENVINO_AND_ONNX, SMOOTH, "takes the middle for a single row, where Paddle takes the first")
        .when(|site, op| !is_set(op, "align_corners") && shrinks_to_one(site, op))
        .formula(resampled)
        .proof("devices/resized_to_a_row"),
    fault(OPENVINO_AND_ONNX, SMOOTH, "takes the middle where a run leaves a single row, and Paddle the first")
        .when(|_, op| !is_settled(op) && samples_centres(op))
        .rewrite(guard_single_rows)
        .proof("devices/single_rows"),
    fault(OPENVINO, SMOOTH, "does not sample an axis whose size the factor keeps")
        .when(|site, op| {
            let mut axes = changes(site, op).into_iter().zip(scales(site, op));
            !is_set(op, "align_corners")
                && changes(site, op).iter().any(|(before, after)| before != after || *before < 0)
                && axes.any(|((before, after), factor)| before > 1 && before == after && factor != 1.0)
        })
        .formula(resampled)
        .proof("devices/odd_factors"),
    fault(LITE, NEAREST, "samples an image of which the factors keep every size, where Paddle copies it")
        .when(|site, op| {
            !is_set(op, "align_corners")
                && scales(site, op).iter().any(|it| *it != 1.0)
                && may_keep_every_size(site, op)
        })
        .rewrite(gather_pixels)
        .formula(resampled)
        .proof("devices/odd_factors"),
    fault(LITE, &["bilinear_interp_v2"], "samples by the rounded size instead of the factor")
        .when(|site, op| {
            let mut axes = scales(site, op).into_iter().zip(dims(site, op, "X").into_iter().skip(2));
            let is_off =
                |(factor, size): (f32, i64)| (factor * if size < 0 { 1.0 } else { size as f32 }).fract() != 0.0;
            !is_set(op, "align_corners") && axes.any(is_off)
        })
        .formula(resampled)
        .proof("patterns/bilinear_by_0.3_of_9_242"),
];

/// The size that a resize gives each axis, if it is given as a constant.
fn sizes(site: &Site, op: &Op) -> Option<Vec<i64>> {
    let tensors = Some(op.inputs("SizeTensor")).filter(|it| !it.is_empty()).unwrap_or_else(|| op.inputs("OutSize"));
    if tensors.is_empty() {
        let attrs = SIZES.into_iter().skip(5usize.saturating_sub(dims(site, op, "X").len()));
        return attrs.map(|attr| op.int(attr).filter(|size| *size > 0)).collect();
    }
    let numbers: Option<Vec<_>> = tensors.iter().map(|name| site.constant(name)).collect();
    numbers?.concat().into_iter().map(|size| size.to_i64()).collect()
}

/// The size of each axis before and after, with -1 for one that is not known.
fn changes(site: &Site, op: &Op) -> Vec<(i64, i64)> {
    let inferred = || Vec::from_iter(op.output("Out").iter().flat_map(|out| site.dims(out)).skip(2));
    let after = sizes(site, op).filter(|_| scales(site, op).is_empty()).unwrap_or_else(inferred);
    dims(site, op, "X").into_iter().skip(2).zip(after).collect()
}

fn shrinks_to_one(site: &Site, op: &Op) -> bool {
    changes(site, op).into_iter().any(|(before, after)| after == 1 && before != 1)
}

/// Whether a nearest resize may be by a factor that is not `is_sound`.
fn may_pick_others(site: &Site, op: &Op, is_sound: fn(f32) -> bool) -> bool {
    let is_sized_soundly =
        |(before, after): (i64, i64)| before == 1 || before.min(after) > 0 && is_sound(after as f32 / before as f32);
    let factors = scales(site, op);
    let is_sound = match factors.is_empty() {
        true => changes(site, op).into_iter().all(is_sized_soundly),
        false => factors.into_iter().all(is_sound),
    };
    is_set(op, "align_corners") || !is_sound
}

/// Where a run may leave one row of several, a linear resize to a size gets only the first in that run.
fn guard_single_rows(site: &mut Site, op: &Op) -> Done {
    // No axis is this long, and a float32 holds it.
    const FAR: f32 = (1 << 23) as f32;
    let (mut x, out, factors, changes) = (data(op)?, result(op)?, scales(site, op), changes(site, op));
    let may_shrink = |(at, (before, after)): &(usize, &(i64, i64))| {
        *before != 1 && *after < 0 && factors.get(*at).is_none_or(|factor| *factor < 1.0)
    };
    let mut open = Vec::from_iter(changes.iter().enumerate().filter(may_shrink).map(|(at, _)| at));
    open.retain(|at| !site.once(Shrinking::of).is_single_with(site, &x, &out, at + 2));
    if open.is_empty() {
        return Ok(());
    }
    if op.kind().starts_with("bicubic") || !has_any(op, &["OutSize", "SizeTensor"]) {
        let sampled = resampled(site, op)?;
        return site.conclude(op, &sampled);
    }
    for at in open {
        let wanted = wanted_size(site, op, at, changes.len())?;
        let capped = site.with_number("elementwise_min", &wanted, 2.0)?;
        let end = site.scale(&capped, FAR, 1.0 - FAR)?;
        let end = Bound::Computed(site.cast(&end, DType::INT32)?);
        x = between(site, &x, at + 2, &Bound::Known(0), &end)?;
    }
    site.replace_with(settled(op.clone().with_input("X", &x)))
}

/// Whether no rounding can change which pixels the factor picks.
fn is_exact(factor: f32) -> bool {
    factor.fract() == 0.0 || factor.log2().fract() == 0.0
}

/// Picks the rows and columns as Paddle's kernel does, in float32.
fn gather_pixels(site: &mut Site, op: &Op) -> Done {
    const LARGEST: i64 = 1 << 14;
    let (mut term, given, aligns) = (data(op)?, scales(site, op), is_set(op, "align_corners"));
    let (mut dims, wanted) = (site.dims(&term), sizes(site, op).unwrap_or_default());
    if changes(site, op).iter().all(|(before, after)| *before > 0 && before == after) {
        return site.conclude(op, &term);
    }
    for axis in 2..dims.len() {
        let (before, factor) = (dims[axis], given.get(axis - 2));
        let after = factor.map(|factor| (before as f32 * factor) as i64).or(wanted.get(axis - 2).copied());
        let after =
            after.filter(|after| before > 0 && (1..=LARGEST).contains(after)).ok_or("its sizes are not static")?;
        let ratio = match factor {
            _ if after == 1 => 0.0,
            _ if aligns => (before - 1) as f32 / (after - 1) as f32,
            Some(factor) => 1.0 / factor,
            None => before as f32 / after as f32,
        };
        let half = if aligns { 0.5 } else { 0.0 };
        let picks = (0..after).map(|at| Scalar::Int((f64::from(ratio * at as f32) + half) as i64));
        let index = site.table(DType::INT32, &[after], picks);
        dims[axis] = after;
        term =
            site.shaped(Op::new("gather").with_input("Index", &index).with_attr("axis", axis as i32), &term, &dims)?;
    }
    site.conclude(op, &term)
}
