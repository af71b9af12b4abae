//! The ops of detectors.

use super::fault::{EVERY_TOOL, LITE, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, fault};
use crate::{
    engine::{Done, Pattern, Site, data, input, is_set, is_settled, output, says, settled},
    program::{DType, Op},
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
        .when(|_, op| op.int("groups").is_some_and(|it| it > 1))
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
    let mut boxes = site.binary("elementwise_mul", &unclipped, &factors)?;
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
    site.finish(&boxes, &out);
    Ok(())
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
