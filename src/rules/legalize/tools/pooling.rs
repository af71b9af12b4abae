//! Pooling.

use super::fault::{EVERY_TOOL, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, fault};
use crate::{
    engine::{Done, Pattern, Site, data, ints, is_set, is_settled, list, result, says, settled},
    program::{DType, Op},
    recipes::{
        resampling::binned,
        slices::{Bound, between},
        tensors::padded,
    },
};

const POOLS: &[&str] = &["max_pool2d_with_index", "max_pool3d_with_index", "pool2d", "pool3d"];

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO, POOLS, "pools every axis whole when one has the adaptive size 1")
        .when(|_, op| is_adaptive(op) && list(op, "ksize").contains(&1))
        .rewrite(plain_pool)
        .formula(binned)
        .proof("patterns/static_adaptive_avg_pool2d_1_5_262"),
    fault(ONNX, POOLS, "adapts only to a static size that windows of one width tile")
        .when(|site, op| is_adaptive(op) && windows(site, op).is_none())
        .formula(binned)
        .proof("patterns/adaptive_avg_pool3d_242"),
    fault(OPENVINO, POOLS, "fails on an image that is smaller than its window")
        .when(|site, op| !is_settled(op) && !short_axes(site, op).is_empty())
        .rewrite(pad_and_crop)
        .proof("devices/short_images"),
    fault(OPENVINO_AND_ONNX, POOLS, "counts another padding with `ceil_mode`")
        .when(|_, op| is_set(op, "ceil_mode") && counts_padding(op))
        .rewrite(|site, op| match list(op, "paddings").iter().all(|padding| *padding == 0) {
            true => site.replace_with(op.clone().with_attr("exclusive", true)),
            false => Err("it has a padding".into()),
        })
        .proof("patterns/avg_pool2d_inclusive_242"),
    fault(OPENVINO, POOLS, "fails with `ceil_mode` on an image that is smaller than its window")
        .when(|site, op| {
            let is_dynamic = dims(site, op, "X").iter().skip(2).any(|size| *size < 0);
            let floored = || op.clone().with_attr("ceil_mode", false);
            is_set(op, "ceil_mode") && is_dynamic && !short_axes(site, &floored()).is_empty()
        })
        .rewrite(ceil_by_padding)
        .proof("devices/odd_windows"),
    fault(OPENVINO_AND_ONNX, POOLS, "counts all of a padding that is wider at the end")
        .when(|site, op| {
            is_windowed(op)
                && counts_padding(op)
                && real_sides(site, op).is_none_or(|it| it.chunks(2).any(|it| it[0] < it[1]))
        })
        .rewrite(pad_with_zeros)
        .proof("devices/odd_windows"),
    fault(ONNX, POOLS, "drops a last window that starts in the padding")
        .when(may_start_in_padding)
        .proof("patterns/avg_pool2d_ceil_padded_242"),
    fault(EVERY_TOOL, &["max_pool2d_with_index", "max_pool3d_with_index"], "does not give the positions")
        .when(|site, op| site.is_used(op, "Mask"))
        .proof("downgrade/maxpool_ceil_mask_331"),
    fault(ONNX, POOLS, "shifts the windows of `SAME` when there are gaps between them")
        .when(|_, op| {
            let has_gaps =
                list(op, "ksize").into_iter().zip(list(op, "strides")).any(|(window, stride)| window < stride);
            is_windowed(op) && says(op, "padding_algorithm", "SAME") && has_gaps
        })
        .rewrite(|site, op| {
            let sides = real_sides(site, op).ok_or("its padding depends on a dynamic size")?;
            site.replace_with(op.clone().with_attr("padding_algorithm", "EXPLICIT").with_attr("paddings", ints(&sides)))
        })
        .proof("devices/odd_windows"),
    fault(ONNX, POOLS, "takes no padding as wide as its window")
        .when(|_, op| {
            let is_wide = |(own, window): (&[i64], i64)| own.iter().any(|side| *side >= window);
            is_windowed(op)
                && !says(op, "padding_algorithm", "SAME")
                && sides(op).chunks(2).zip(list(op, "ksize")).any(is_wide)
        })
        .proof("devices/window_in_the_padding"),
];

fn counts_padding(op: &Op) -> bool {
    says(op, "pooling_type", "avg") && op.flag("exclusive") == Some(false)
}

fn is_windowed(op: &Op) -> bool {
    !is_set(op, "adaptive") && !is_set(op, "global_pooling")
}

fn is_adaptive(op: &Op) -> bool {
    is_set(op, "adaptive") && !is_set(op, "global_pooling") && list(op, "ksize").iter().any(|size| *size != 1)
}

/// The width and stride on each axis of a plain pooling that has the windows of an adaptive one.
fn windows(site: &Site, op: &Op) -> Option<Vec<(i64, i64)>> {
    const LARGEST: i64 = 1 << 16;
    let of_axis = |(size, count): (i64, i64)| {
        let stride = (1..=LARGEST).contains(&size).then_some(size)?.checked_div(count).filter(|stride| *stride > 0)?;
        let width = size - (count - 1) * stride;
        let is_same =
            |at: i64| (at * size / count, ((at + 1) * size + count - 1) / count) == (at * stride, at * stride + width);
        (0..count).all(is_same).then_some((width, stride))
    };
    dims(site, op, "X").into_iter().skip(2).zip(list(op, "ksize")).map(of_axis).collect()
}

fn plain_pool(site: &mut Site, op: &Op) -> Done {
    let (widths, strides): (Vec<_>, Vec<_>) =
        windows(site, op).ok_or("no plain pooling has its windows")?.into_iter().unzip();
    let plain = op.clone().without_attrs(&["ceil_mode", "padding_algorithm"]).with_attr("adaptive", false);
    let plain = plain.with_attr("ksize", ints(&widths)).with_attr("paddings", vec![0; widths.len()]);
    site.replace_with(plain.with_attr("strides", ints(&strides)))
}

fn may_start_in_padding(site: &Site, op: &Op) -> bool {
    let (sizes, paddings) = (dims(site, op, "X"), list(op, "paddings"));
    let mut axes = list(op, "ksize").into_iter().zip(list(op, "strides")).enumerate();
    let is_plain = is_set(op, "ceil_mode") && is_windowed(op);
    is_plain
        && axes.any(|(axis, (width, stride))| {
            let is_sided = paddings.len() + 4 == sizes.len() * 2;
            let side =
                |side| paddings.get(if is_sided { axis * 2 + side } else { axis }).map_or(0, |it| i128::from(*it));
            let (before, after, width, stride) = (side(0), side(1), i128::from(width), i128::from(stride).max(1));
            match sizes.get(axis + 2).map(|size| i128::from(*size)) {
                Some(size @ 0..) => (size + before + after - width + stride - 1) / stride * stride >= size + before,
                _ => after + stride > width,
            }
        })
}

/// The padding before and after each axis.
fn sides(op: &Op) -> Vec<i64> {
    let (paddings, count) = (list(op, "paddings"), list(op, "ksize").len());
    match paddings.len() {
        _ if says(op, "padding_algorithm", "VALID") => vec![0; count * 2],
        given if given == count * 2 => paddings,
        _ => (0..count * 2).map(|side| paddings.get(side / 2).copied().unwrap_or(0)).collect(),
    }
}

/// The axes, each with its window and stride, that may be shorter than the window. Paddle pools what there is of one
/// that falls short by less than a stride.
fn short_axes(site: &Site, op: &Op) -> Vec<(usize, i64, i64)> {
    let (sizes, sides) = (dims(site, op, "X"), sides(op));
    let is_plain = !["adaptive", "ceil_mode", "global_pooling"].iter().any(|attr| is_set(op, attr))
        && !says(op, "padding_algorithm", "SAME")
        && op.kind().starts_with("pool")
        && (!counts_padding(op) || sides.iter().all(|side| *side == 0));
    let axes = list(op, "ksize").into_iter().zip(list(op, "strides")).enumerate();
    let is_short = |(at, window, stride): &(usize, i64, i64)| {
        let least = sizes.get(at + 2).map_or(1, |size| (*size).max(1));
        *stride > 1 && least.saturating_add(sides[at * 2]).saturating_add(sides[at * 2 + 1]) < *window
    };
    axes.map(|(at, (window, stride))| (at, window, stride)).filter(|axis| is_plain && is_short(axis)).collect()
}

/// More padding, which counts for nothing, lets a short window in. The result is cut to the windows that Paddle has.
fn pad_and_crop(site: &mut Site, op: &Op) -> Done {
    let (x, out, axes, own) = (data(op)?, result(op)?, short_axes(site, op), sides(op));
    let (mut wider, mut dims) = (own.clone(), site.dims(&out));
    for (at, window, stride) in &axes {
        wider[at * 2 + 1] = own[at * 2 + 1].saturating_add(stride - 1).min(window - 1);
        dims.get_mut(at + 2).into_iter().for_each(|size| *size = -1);
    }
    let pool = op.clone().with_attr("padding_algorithm", "EXPLICIT").with_attr("paddings", ints(&wider));
    let mut pooled = site.produce(settled(pool.with_attr("exclusive", true)), site.dtype(&out)?, &dims);
    for (at, window, stride) in axes {
        let size = site.size_of(&x, at + 2, DType::INT32)?;
        let shift = (own[at * 2] as f64 + own[at * 2 + 1] as f64) - window as f64 + stride as f64;
        let span = site.with_number("elementwise_add", &size, shift)?;
        let span = site.with_number("elementwise_max", &span, stride as f64)?;
        let count = site.with_number("elementwise_floordiv", &span, stride as f64)?;
        pooled = between(site, &pooled, at + 2, &Bound::Known(0), &Bound::Computed(count))?;
    }
    site.conclude(op, &pooled)
}

/// A padding of one less than the stride, which counts for nothing, rounds the number of windows up.
fn ceil_by_padding(site: &mut Site, op: &Op) -> Done {
    let mut wider = sides(op);
    for ((window, stride), own) in list(op, "ksize").into_iter().zip(list(op, "strides")).zip(wider.chunks_mut(2)) {
        own[1] = own[1].saturating_add(stride.saturating_sub(1));
        if own[1] >= window {
            return Err("its last window may hold nothing but padding".into());
        }
    }
    let pool = op.clone().with_attr("padding_algorithm", "EXPLICIT").with_attr("paddings", ints(&wider));
    site.replace_with(pool.with_attr("ceil_mode", false).with_attr("exclusive", true))
}

/// `sides` with what `SAME` stands for, unless only a run shows that.
fn real_sides(site: &Site, op: &Op) -> Option<Vec<i64>> {
    if !says(op, "padding_algorithm", "SAME") {
        return Some(sides(op));
    }
    let of_axis = |(size, (window, stride)): (i64, (i64, i64))| {
        let is_known = size > 0 || stride == 1 || window == 1;
        let total = window.saturating_sub(1 + (size.max(1) - 1).checked_rem(stride).filter(|_| is_known)?).max(0);
        Some([total / 2, total - total / 2])
    };
    let axes = dims(site, op, "X").into_iter().skip(2).zip(list(op, "ksize").into_iter().zip(list(op, "strides")));
    Some(axes.map(of_axis).collect::<Option<Vec<_>>>()?.concat())
}

/// Paddle counts no more padding at the end than at the front. That much becomes part of the image.
fn pad_with_zeros(site: &mut Site, op: &Op) -> Done {
    let (mut x, mut rest) = (data(op)?, real_sides(site, op).ok_or("its padding depends on a dynamic size")?);
    for (axis, own) in (2..).zip(rest.chunks_mut(2)) {
        let counted = [own[0], own[0].min(own[1])];
        x = padded(site, &x, axis, counted, 0.0)?;
        (own[0], own[1]) = (0, own[1].saturating_sub(counted[1]));
    }
    let pool = op.clone().with_attr("padding_algorithm", "EXPLICIT").with_attr("paddings", ints(&rest));
    site.replace_with(pool.with_input("X", &x).with_attr("exclusive", true))
}
