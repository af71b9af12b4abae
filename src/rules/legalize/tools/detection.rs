//! The ops of detectors.

use super::fault::{EVERY_TOOL, LITE, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, fault};
use crate::{
    engine::{Done, Pattern, Site, data, input, is_set, is_settled, output, says, settled},
    program::{DType, Name, Op},
    recipes::{
        decompose,
        tensors::{concat, gather, vector},
    },
};

pub(super) const ROWS: &[Pattern] = &[
    fault(EVERY_TOOL, &["yolo_box"], "takes no `iou_aware`")
        .when(|_, op| is_set(op, "iou_aware"))
        .proof("patterns/yolo_box_iou_242"),
    fault(LITE, &["yolo_box"], "takes every grid for a square")
        .when(|site, op| !is_settled(op) && !matches!(dims(site, op, "X")[..], [_, _, rows @ (0..), it] if it == rows))
        .rewrite(rescale_columns)
        .proof("devices/oblong_grid"),
    fault(OPENVINO, &["box_coder"], "only decodes")
        .when(|_, op| !says(op, "code_type", "decode_center_size"))
        .rewrite(decompose)
        .proof("patterns/box_coder_encode_242"),
    fault(OPENVINO, &["prior_box"], "takes only one step for both axes")
        .when(|_, op| op.real("step_w") != op.real("step_h"))
        .rewrite(decompose)
        .proof("patterns/prior_box_242"),
    fault(OPENVINO, &["prior_box"], "fails on a dynamic size, and has other rules for its offset and its ratios")
        .when(has_odd_priors)
        .rewrite(decompose)
        .proof("devices/odd_priors"),
    fault(LITE, &["prior_box"], "drops the fraction of a size")
        .when(|_, op| op.reals("min_sizes").chain(op.reals("max_sizes")).any(|size| size.fract() != 0.0))
        .rewrite(decompose)
        .proof("devices/odd_priors"),
    fault(OPENVINO_AND_ONNX, &["yolo_box"], "drops a box at its threshold, and overflows on a large one")
        .when(|site, op| op.flag("clip_bbox") != Some(false) || !site.comes_from(op, "X", &["clip"]))
        .rewrite(bound_boxes)
        .proof("devices/at_the_thresholds"),
    fault(OPENVINO_AND_ONNX, &["roi_align"], "takes only one image")
        .when(|site, op| dims(site, op, "X").first() != Some(&1))
        .proof("patterns/roi_align_242"),
    fault(ONNX, &["roi_align"], "takes no negative `sampling_ratio`, and always aligns")
        .when(|_, op| !is_set(op, "aligned") || op.int("sampling_ratio").is_none_or(|ratio| ratio < 0))
        .rewrite(align_regions)
        .proof("devices/regions"),
    fault(OPENVINO, &["multiclass_nms3"], "takes only boxes of four numbers")
        .when(|site, op| dims(site, op, "BBoxes").last().is_some_and(|count| *count > 4))
        .proof("devices/polygons"),
    fault(ONNX, &["deformable_conv"], "needs opset 19, which it cannot write").proof("patterns/deform_conv_masked_242"),
    fault(LITE, &["deformable_conv"], "takes no groups")
        .when(|_, op| ["groups", "deformable_groups"].iter().any(|attr| op.int(attr).is_some_and(|it| it > 1)))
        .proof("patterns/deform_conv_masked_242"),
];

/// Lite divides a box's place and width by the rows of the grid, where Paddle takes the columns.
fn rescale_columns(site: &mut Site, op: &Op) -> Done {
    let (x, out) = (data(op)?, output(op, "Boxes")?);
    let unclipped = site.temp_like(&out)?;
    site.emit(settled(op.clone().with_attr("clip_bbox", false).with_output("Boxes", &unclipped)));
    let (rows, columns) = (site.size_of(&x, 2, DType::FLOAT32)?, site.size_of(&x, 3, DType::FLOAT32)?);
    let (ratio, one) = (site.binary("elementwise_div", &rows, &columns)?, site.full(1.0, DType::FLOAT32, &[1]));
    let factors = concat(site, &[ratio.clone(), one.clone(), ratio, one], 0)?;
    let boxes = site.binary("elementwise_mul", &unclipped, &factors)?;
    finish_boxes(site, op, boxes)
}

/// Clips the boxes of a `yolo_box` to their image, if it asks for that.
fn finish_boxes(site: &mut Site, op: &Op, mut boxes: Name) -> Done {
    if op.flag("clip_bbox") != Some(false) {
        let far = f64::from(f32::MAX) / 2.0;
        let (sides, order) =
            (site.cast(&input(op, "ImgSize")?, DType::FLOAT32)?, vector(site, DType::INT32, &[1.0, 0.0, 1.0, 0.0]));
        let (sides, margins) =
            (gather(site, &sides, &order, 1)?, vector(site, DType::FLOAT32, &[far, far, -1.0, -1.0]));
        let highest = site.binary("elementwise_add", &sides, &margins)?;
        let (highest, lowest) =
            (site.unsqueeze(&highest, &[1])?, vector(site, DType::FLOAT32, &[0.0, 0.0, -far, -far]));
        boxes = site.binary("elementwise_max", &boxes, &lowest)?;
        boxes = site.binary("elementwise_min", &boxes, &highest)?;
    }
    site.finish(&boxes, &output(op, "Boxes")?);
    Ok(())
}

/// The tools drop a box by a product with 0, and clip one by a difference. Neither works on a huge number.
fn bound_boxes(site: &mut Site, op: &Op) -> Done {
    // A larger logit gives a box that is clipped all the same, or else an infinite one.
    let largest: f32 = if op.flag("clip_bbox") == Some(false) { 88.0 } else { 64.0 };
    let x = site.apply(Op::new("clip").with_attr("min", f32::MIN).with_attr("max", largest), &data(op)?)?;
    let (unclipped, least) = (site.temp_like(&output(op, "Boxes")?)?, site.number(op, "conf_thresh") as f32);
    let bounded = op.clone().with_input("X", &x).with_attr("conf_thresh", least.next_down());
    site.emit(bounded.with_attr("clip_bbox", false).with_output("Boxes", &unclipped));
    finish_boxes(site, op, unclipped)
}

fn has_odd_priors(site: &Site, op: &Op) -> bool {
    let is_dynamic = ["Input", "Image"].iter().any(|slot| dims(site, op, slot).iter().skip(2).any(|size| *size < 0));
    let (ratios, flips) = (Vec::from_iter(op.reals("aspect_ratios").take(64)), op.flag("flip") != Some(false));
    let are_alike = |a: f64, b: f64| (a - b).abs() < 1e-6 || flips && (a - b.recip()).abs() < 1e-6;
    is_dynamic && !is_set(op, "min_max_aspect_ratios_order")
        || site.number(op, "step_w") == 0.0 && site.number(op, "offset") != 0.5
        || ratios.iter().enumerate().any(|(at, a)| ratios[..at].iter().any(|b| are_alike(*a, *b)))
}

/// A region that is not aligned lies half a cell further, and is at least one cell wide.
fn align_regions(site: &mut Site, op: &Op) -> Done {
    let sampled = op.clone().with_attr("sampling_ratio", op.int("sampling_ratio").unwrap_or(0).max(0) as i32);
    if is_set(op, "aligned") {
        return site.replace_with(sampled);
    }
    let (regions, cell) = (input(op, "ROIs")?, site.number(op, "spatial_scale").recip());
    let (low, high) = (site.slice(&regions, 1, 0, 2)?, site.slice(&regions, 1, 2, 4)?);
    let least = site.with_number("elementwise_add", &low, cell)?;
    let high = site.binary("elementwise_max", &high, &least)?;
    let widened = concat(site, &[low, high], 1)?;
    let shifted = site.with_number("elementwise_add", &widened, cell / 2.0)?;
    site.replace_with(sampled.with_input("ROIs", &shifted).with_attr("aligned", true))
}
