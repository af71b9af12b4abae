//! Convolutions, pooling, resizing and the other ops on images.

use super::fault::{EVERY_TOOL, LITE, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, fault, keep_apart};
use crate::{
    engine::{Done, Pattern, Site, data, has_any, ints, is_set, list, result, says},
    program::{DType, Op, Scalar},
    recipes::images::{channels_first, lacks_affine, layout_attr, with_neutral_affine},
    target::Tool,
};

const NEAREST: &[&str] = &["nearest_interp", "nearest_interp_v2"];
const POOLS: &[&str] = &["max_pool2d_with_index", "max_pool3d_with_index", "pool2d", "pool3d"];
const TRANSPOSED: &[&str] = &["conv2d_transpose", "depthwise_conv2d_transpose"];

pub(super) const ROWS: &[Pattern] = &[
    fault(EVERY_TOOL, &[], "takes only images with the channels first")
        .when(|_, op| layout_attr(op).is_some())
        .rewrite(|site, op| match (site.target.tool(), op.kind()) {
            (Some(Tool::Paddle2Onnx), "bicubic_interp_v2") => Err("ONNX Runtime would undo any transposes".into()),
            _ => channels_first(site, op),
        })
        .by_form()
        .proof("devices/affine_channel_pir"),
    fault(LITE, &["conv2d"], "on x86 is compiled for the image size of its first run, and overruns memory on another")
        .when(is_compiled_once)
        .rewrite(pad_unevenly)
        .proof("devices/resized_conv_3_by_2_padded_1_groups_1"),
    fault(OPENVINO_AND_ONNX, TRANSPOSED, "ignores `output_size`")
        .when(|_, op| !list(op, "output_size").is_empty())
        .rewrite(size_as_padding)
        .proof("patterns/conv2d_transpose_size_262"),
    fault(OPENVINO, TRANSPOSED, "ignores `output_padding`")
        .when(|_, op| list(op, "output_padding").iter().any(|padding| *padding != 0))
        .proof("sweep/conv2d_transpose_262"),
    fault(OPENVINO, POOLS, "pools every axis whole when one has the adaptive size 1")
        .when(|_, op| is_adaptive(op) && list(op, "ksize").contains(&1))
        .rewrite(plain_pool)
        .proof("patterns/static_adaptive_avg_pool2d_1_5_262"),
    fault(ONNX, POOLS, "adapts only to a static size that windows of one width tile")
        .when(|site, op| is_adaptive(op) && windows(site, op).is_none())
        .proof("patterns/adaptive_avg_pool3d_242"),
    fault(OPENVINO_AND_ONNX, POOLS, "counts another padding with `ceil_mode`")
        .when(|_, op| is_set(op, "ceil_mode") && says(op, "pooling_type", "avg") && op.flag("exclusive") == Some(false))
        .proof("patterns/avg_pool2d_inclusive_242"),
    fault(ONNX, POOLS, "drops a last window that starts in the padding")
        .when(may_start_in_padding)
        .proof("patterns/avg_pool2d_ceil_padded_242"),
    fault(EVERY_TOOL, &["max_pool2d_with_index", "max_pool3d_with_index"], "does not give the positions")
        .when(|site, op| site.is_used(op, "Mask"))
        .proof("downgrade/maxpool_ceil_mask_331"),
    fault(LITE_AND_OPENVINO, &["grid_sampler", "nearest_interp_v2"], "takes no volumes")
        .when(|site, op| dims(site, op, "X").len() == 5)
        .proof("sweep/nearest_3d_262"),
    fault(OPENVINO, NEAREST, "picks other pixels unless it enlarges by a whole factor")
        .when(|site, op| is_set(op, "align_corners") || factors(site, op).iter().any(|factor| factor.fract() != 0.0))
        .rewrite(gather_pixels)
        .proof("devices/static_nearest_halved"),
    fault(ONNX, NEAREST, "picks other pixels with this factor")
        .when(|site, op| is_set(op, "align_corners") || factors(site, op).iter().any(|factor| !is_exact(*factor)))
        .rewrite(gather_pixels)
        .proof("patterns/nearest_nhwc_262"),
    fault(
        OPENVINO_AND_ONNX,
        &["bicubic_interp_v2", "bilinear_interp_v2", "linear_interp_v2", "trilinear_interp_v2"],
        "rounds this factor differently on a dynamic size",
    )
    .when(|site, op| {
        dims(site, op, "X").iter().skip(2).any(|size| *size < 0) && scales(op).iter().any(|factor| !is_exact(*factor))
    })
    .proof("patterns/bilinear_by_0.3_of_10_dynamic_242"),
    fault(LITE, &["bilinear_interp_v2"], "samples by the rounded size instead of the factor")
        .when(|site, op| {
            let mut axes = scales(op).into_iter().zip(dims(site, op, "X").into_iter().skip(2));
            let is_off =
                |(factor, size): (f32, i64)| (factor * if size < 0 { 1.0 } else { size as f32 }).fract() != 0.0;
            !is_set(op, "align_corners") && axes.any(is_off)
        })
        .proof("patterns/bilinear_by_0.3_of_9_242"),
    fault(LITE, &["group_norm", "layer_norm"], "needs a scale and a bias")
        .when(|_, op| lacks_affine(op))
        .rewrite(with_neutral_affine)
        .proof("patterns/layer_norm_two_axes_331_json"),
    fault(LITE, &["pad3d"], "is fused with the ops around it into a wrong `pad2d`")
        .when(|site, op| site.comes_from(op, "X", &["unsqueeze2"]))
        .rewrite(keep_apart)
        .proof("patterns/pad_reflect_262"),
];

/// The stride and the padding of a convolution that has one of each.
fn uniform(op: &Op) -> Option<(i64, i64)> {
    let only = |values: Vec<i64>| values.first().copied().filter(|first| values.iter().all(|value| value == first));
    let padding = if says(op, "padding_algorithm", "VALID") { Some(0) } else { only(list(op, "paddings")) };
    only(list(op, "strides")).zip(padding)
}

/// Whether Lite picks its direct kernel for an image whose size may change.
fn is_compiled_once(site: &Site, op: &Op) -> bool {
    let [filters, _, height @ (3 | 5 | 7), width] = dims(site, op, "Filter")[..] else { return false };
    let is_dense = op.int("groups").unwrap_or(1) == 1 && list(op, "dilations").iter().all(|dilation| *dilation == 1);
    let is_direct =
        uniform(op).is_some_and(|(stride, padding)| matches!(stride, 1 | 2) && (0..=stride).contains(&padding));
    filters % 8 == 0
        && height == width
        && is_dense
        && is_direct
        && dims(site, op, "Input").iter().skip(2).any(|size| *size < 0)
}

/// The direct kernel takes only an even padding, so an uneven one gets the general kernel.
fn pad_unevenly(site: &mut Site, op: &Op) -> Done {
    let (x, out, (stride, padding)) = (data(op)?, result(op)?, uniform(op).ok_or("its padding is uneven")?);
    if says(op, "padding_algorithm", "SAME") {
        return Err("its padding depends on the size".into());
    }
    let conv = op.clone().with_attr("padding_algorithm", "EXPLICIT");
    if padding > 0 {
        // Padding the input keeps the convolution next to the ops that Lite fuses it with.
        let mut dims = site.dims(&x);
        dims.iter_mut().skip(2).for_each(|size| *size = -1);
        let pad = Op::new("pad2d").with_attr("paddings", ints(&[padding, 0, 0, 0])).with_attr("mode", "constant");
        let padded = site.shaped(pad.with_attr("pad_value", 0f32).with_attr("data_format", "NCHW"), &x, &dims)?;
        site.emit(conv.with_input("Input", &padded).with_attr("paddings", ints(&[0, padding, padding, padding])));
        return Ok(());
    }
    let mut dims = site.dims(&out);
    dims.iter_mut().skip(2).for_each(|size| *size = -1);
    let taller = site.temp(site.dtype(&out)?, &dims);
    site.emit(conv.with_attr("paddings", ints(&[stride, 0, 0, 0])).with_output("Output", &taller));
    let rows = site.slice(&taller, 2, 1, i32::MAX.into())?;
    site.conclude(op, &rows)
}

fn size_as_padding(site: &mut Site, op: &Op) -> Done {
    let (image, filter, paddings) = (dims(site, op, "Input"), dims(site, op, "Filter"), list(op, "paddings"));
    let extra = |(axis, wanted): (usize, i64)| {
        let (size, width) = (*image.get(axis + 2).filter(|size| **size > 0)?, *filter.get(axis + 2)?);
        let [stride, dilation] =
            ["strides", "dilations"].map(|attr| list(op, attr).get(axis).map_or(1, |it| i128::from(*it)));
        let sides = if paddings.len() == 4 { [axis * 2, axis * 2 + 1] } else { [axis; 2] };
        let padding = i128::from(*paddings.get(sides[0])?) + i128::from(*paddings.get(sides[1])?);
        let least =
            (i128::from(size) - 1).checked_mul(stride)?.checked_add(dilation.checked_mul(i128::from(width) - 1)?)?;
        i32::try_from(i128::from(wanted) + padding - least - 1).ok()
    };
    let extras: Option<Vec<_>> = list(op, "output_size").into_iter().enumerate().map(extra).collect();
    let extras = extras.filter(|_| op.text("padding_algorithm").is_none_or(|it| it == "EXPLICIT"));
    let padded = op.clone().with_attr("output_padding", extras.ok_or("the size of its input is not static")?);
    site.replace_with(padded.with_attr("output_size", Vec::<i32>::new()))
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
    let is_plain = is_set(op, "ceil_mode") && !is_set(op, "adaptive") && !is_set(op, "global_pooling");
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

/// The factors of a resize that is given by factors.
fn scales(op: &Op) -> Vec<f32> {
    let is_sized = has_any(op, &["OutSize", "SizeTensor"]);
    let factors: Vec<_> =
        op.reals("scale").map(|factor| factor as f32).filter(|factor| *factor > 0.0 && !is_sized).collect();
    if factors.len() == 1 { factors.repeat(2) } else { factors }
}

/// The size that a resize gives each axis, if it is given as a constant.
fn sizes(site: &Site, op: &Op) -> Option<Vec<i64>> {
    let tensors = Some(op.inputs("SizeTensor")).filter(|it| !it.is_empty()).unwrap_or_else(|| op.inputs("OutSize"));
    if tensors.is_empty() {
        let attrs = ["out_d", "out_h", "out_w"].into_iter().skip(5usize.saturating_sub(dims(site, op, "X").len()));
        return attrs.map(|attr| op.int(attr).filter(|size| *size > 0)).collect();
    }
    let numbers: Option<Vec<_>> = tensors.iter().map(|name| site.constant(name)).collect();
    numbers?.concat().into_iter().map(|size| size.to_i64()).collect()
}

/// By how much a resize enlarges, on the axes where that is known.
fn factors(site: &Site, op: &Op) -> Vec<f32> {
    let given = scales(op);
    if !given.is_empty() {
        return given;
    }
    let declared = || Vec::from_iter(op.output("Out").iter().flat_map(|out| site.dims(out)).skip(2));
    let axes = sizes(site, op).unwrap_or_else(declared).into_iter().zip(dims(site, op, "X").into_iter().skip(2));
    axes.filter(|(after, before)| *after.min(before) > 0).map(|(after, before)| after as f32 / before as f32).collect()
}

/// Whether no rounding can change which pixels the factor picks.
fn is_exact(factor: f32) -> bool {
    factor.fract() == 0.0 || factor.log2().fract() == 0.0
}

/// Picks the rows and columns as Paddle's kernel does, in float32.
fn gather_pixels(site: &mut Site, op: &Op) -> Done {
    const LARGEST: i64 = 1 << 14;
    let (mut term, given, aligns) = (data(op)?, scales(op), is_set(op, "align_corners"));
    let (mut dims, wanted) = (site.dims(&term), sizes(site, op).unwrap_or_default());
    for axis in 2..dims.len() {
        let (before, factor) = (dims[axis], given.get(axis - 2));
        let after = factor.map(|factor| (before as f32 * factor) as i64).or(wanted.get(axis - 2).copied());
        let after =
            after.filter(|after| before > 0 && (1..=LARGEST).contains(after)).ok_or("its sizes are not static")?;
        let ratio = match factor.filter(|_| op.kind().ends_with("_v2")) {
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
