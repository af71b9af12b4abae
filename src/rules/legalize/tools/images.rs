//! The layout of images, their normalizations and their padding.

use super::fault::{EVERY_TOOL, LITE, LITE_AND_ONNX, ONNX, OPENVINO, dims, fault};
use crate::{
    engine::{Pattern, Site, Term, data, has_any, ints, list, says},
    program::{DType, Op},
    recipes::{
        decompose,
        images::{channels_first, lacks_affine, layout_attr, with_neutral_affine},
        tensors::{END, concat, padded},
    },
    target::Tool,
};

pub(super) const ROWS: &[Pattern] = &[
    fault(EVERY_TOOL, &[], "takes only images with the channels first")
        .when(|_, op| layout_attr(op).is_some())
        .rewrite(|site, op| match (site.target.tool(), op.kind()) {
            (Some(Tool::Paddle2Onnx), "bicubic_interp_v2") => Err("ONNX Runtime would undo any transposes".into()),
            _ => channels_first(site, op),
        })
        .by_form()
        .proof("devices/affine_channel_pir"),
    fault(LITE, &["group_norm", "layer_norm"], "needs a scale and a bias")
        .when(|_, op| lacks_affine(op))
        .rewrite(with_neutral_affine)
        .proof("patterns/layer_norm_two_axes_331_json"),
    fault(ONNX, &["group_norm"], "ignores a scale without a bias, and a bias without a scale")
        .when(|_, op| lacks_affine(op) && has_any(op, &["Scale", "Bias"]))
        .rewrite(with_neutral_affine)
        .proof("devices/group_norm_without_bias_pir"),
    fault(LITE_AND_ONNX, &["group_norm"], "takes only images")
        .when(|site, op| dims(site, op, "X").len() != 4)
        .formula(normalize_as_image)
        .proof("json/group_norm_sequence"),
    fault(LITE, &["instance_norm"], "takes only images and volumes")
        .when(|site, op| dims(site, op, "X").len() < 4)
        .rewrite(decompose)
        .proof("patterns/instance_norm_plain_242"),
    fault(ONNX, &["instance_norm"], "needs a static number of channels")
        .when(|site, op| dims(site, op, "X").get(1).is_some_and(|channels| *channels < 0))
        .rewrite(decompose)
        .proof("devices/normalizations"),
    fault(ONNX, &["temporal_shift"], "needs a static image size")
        .when(|site, op| dims(site, op, "X").iter().skip(1).any(|size| *size < 0))
        .rewrite(decompose)
        .proof("devices/layouts"),
    fault(EVERY_TOOL, &["pad3d"], "has no circular mode")
        .when(|_, op| says(op, "mode", "circular"))
        .formula(pad_by_joining)
        .proof("patterns/pad_circular_242"),
    fault(LITE, &["pad3d"], "pads only with 0")
        .when(|_, op| says(op, "mode", "constant") && op.real("value").is_some_and(|value| value != 0.0))
        .formula(pad_by_joining)
        .proof("devices/paddings"),
    fault(LITE, &["pad3d"], "crashes on a negative padding")
        .when(|_, op| crops(op))
        .formula(pad_and_crop)
        .proof("predictors/pad_negative_331_json"),
    fault(ONNX, &["pad3d"], "crops an image before it copies from its edge")
        .when(|_, op| !says(op, "mode", "constant") && crops(op))
        .formula(pad_and_crop)
        .proof("devices/pad_negative_reflected_262"),
    fault(OPENVINO, &["pad3d"], "pads only floats with a constant")
        .when(|site, op| says(op, "mode", "constant") && site.dtype_in(op, "X").is_some_and(DType::is_integer))
        .formula(pad_by_joining)
        .proof("devices/odd_integers"),
    fault(LITE, &["grid_sampler"], "crashes when it reflects an image of one row or column about its corners")
        .when(|site, op| {
            let is_reflected = says(op, "padding_mode", "reflection") && op.flag("align_corners") != Some(false);
            is_reflected && dims(site, op, "X").iter().skip(2).any(|size| *size == 1)
        })
        .proof("devices/reflected_row"),
];

fn normalize_as_image(site: &mut Site, op: &Op) -> Term {
    let (x, rank) = (data(op)?, site.rank(&data(op)?));
    let image = match rank {
        ..4 => site.unsqueeze(&x, &Vec::from_iter(rank as i64..4))?,
        _ => site.flatten(&x, 3, rank - 1)?,
    };
    let normal = site.apply(op.clone(), &image)?;
    site.reshape_as(&normal, &x)
}

fn crops(op: &Op) -> bool {
    list(op, "paddings").iter().any(|padding| *padding < 0)
}

/// The paddings of a `pad3d` start with the last axis.
fn pad_and_crop(site: &mut Site, op: &Op) -> Term {
    let (x, paddings) = (data(op)?, list(op, "paddings"));
    let (margins, mut sizes) = (Vec::from_iter(paddings.iter().map(|it| (*it).max(0))), site.dims(&x));
    for (size, [before, after]) in sizes.iter_mut().rev().zip(margins.as_chunks().0).filter(|(size, _)| **size >= 0) {
        *size = size.saturating_add(*before).saturating_add(*after);
    }
    let mut image = site.shaped(op.clone().with_attr("paddings", ints(&margins)), &x, &sizes)?;
    for (axis, &[before, after]) in [4, 3, 2].into_iter().zip(paddings.as_chunks().0) {
        image = padded(site, &image, axis, [before.min(0), after.min(0)], 0.0)?;
    }
    Ok(image)
}

fn pad_by_joining(site: &mut Site, op: &Op) -> Term {
    if has_any(op, &["Paddings"]) {
        return Err("its paddings are computed at run time".into());
    }
    let (mut x, value) = (data(op)?, op.real("value").unwrap_or(0.0) as f32);
    for (axis, &[before, after]) in [4, 3, 2].into_iter().zip(list(op, "paddings").as_chunks().0) {
        if !says(op, "mode", "circular") {
            x = padded(site, &x, axis, [before, after], value)?;
            continue;
        }
        let size = site.dims(&x).get(axis).copied().unwrap_or(0);
        if before.min(after) < 0 || (0..before.max(after)).contains(&size) {
            return Err("its stand-in wraps around at most once".into());
        }
        let head = (before > 0).then(|| site.slice(&x, axis, -before, END)).transpose()?;
        let tail = (after > 0).then(|| site.slice(&x, axis, 0, after)).transpose()?;
        x = concat(site, &Vec::from_iter([head, Some(x.clone()), tail].into_iter().flatten()), axis)?;
    }
    Ok(x)
}
