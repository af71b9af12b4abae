//! The ops that choose among boxes, which differ from Paddle's at a threshold and when no box is left.

use super::fault::{LITE, OPENVINO, dims, fault};
use crate::{
    engine::{Done, Obstacle, Pattern, Site, Term, has_any, input, is_settled, output, settled},
    program::{DType, Name, Op},
    recipes::{
        slices::{Bound, between},
        tensors::{concat, count_to, gather, indicator, positions, tile, where_it_is},
    },
    target::Tool,
};

const PROPOSALS: &[&str] = &["generate_proposals_v2"];

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO, &["multiclass_nms3"], "gives the boxes in another order when each class has its own")
        .when(|site, op| has_any(op, &["RoisNum"]) || dims(site, op, "Scores").len() == 2)
        .proof("devices/nms_by_class"),
    fault(OPENVINO, &["multiclass_nms3"], "takes a score or an overlap at its threshold for one above it")
        .when(|_, op| !is_settled(op))
        .rewrite(raise_thresholds)
        .proof("devices/at_the_thresholds"),
    fault(OPENVINO, &["matrix_nms"], "fails when it finds no box")
        .when(|site, op| !is_settled(op) && !site.target.is_before(Tool::OpenVino, (2026, 4)))
        .rewrite(with_a_decoy)
        .proof("devices/nothing_found"),
    fault(OPENVINO, PROPOSALS, "has no adaptive threshold")
        .when(|site, op| site.number(op, "eta") < 1.0 && site.number(op, "nms_thresh") > 0.5)
        .proof("devices/adaptive_proposals"),
    fault(OPENVINO, PROPOSALS, "needs every limit, and gives no row of zeros for an image without boxes")
        .when(|_, op| !is_settled(op))
        .rewrite(with_a_row_for_each_image)
        .proof("devices/nothing_proposed"),
    fault(LITE, PROPOSALS, "gives stray memory for an image without boxes")
        .when(|_, op| !is_settled(op))
        .rewrite(clear_stray_rows)
        .proof("devices/nothing_proposed"),
];

/// The next float32, except that a CPU may take one as small as that after zero for zero.
fn just_above(number: f64) -> f32 {
    if number == 0.0 { f32::MIN_POSITIVE } else { (number as f32).next_up() }
}

fn raise_thresholds(site: &mut Site, op: &Op) -> Done {
    let (score, overlap) = (site.number(op, "score_threshold"), site.number(op, "nms_threshold"));
    let raised = op.clone().with_attr("score_threshold", just_above(score));
    let raised = raised.with_attr("nms_threshold", just_above(overlap));
    // Only a threshold above a half adapts.
    site.replace_with(settled(if overlap > 0.5 { raised } else { raised.with_attr("nms_eta", 1f32) }))
}

/// Adds an image in which only the first box scores, and drops its rows, which come last.
fn with_a_decoy(site: &mut Site, op: &Op) -> Done {
    let (boxes, scores) = (input(op, "BBoxes")?, input(op, "Scores")?);
    let (least, dtype) = (site.number(op, "score_threshold"), site.dtype(&scores)?);
    let passing = least.max(site.number(op, "post_threshold")).abs() * 2.0 + 1.0;
    let (places, zero) = (positions(site, &scores, 2, DType::INT32)?, site.full(0.0, DType::INT32, &[1]));
    let is_first = indicator(site, "equal", &places, &zero, dtype)?;
    let (row, image) = (site.scale(&is_first, (passing - least) as f32, least as f32)?, site.slice(&scores, 0, 0, 1)?);
    let (decoy, its_boxes) = (site.expand_as(&row, &image)?, site.slice(&boxes, 0, 0, 1)?);
    let (boxes, scores) = (concat(site, &[boxes, its_boxes], 0)?, concat(site, &[scores, decoy], 0)?);

    let (rows, origins) = (site.temp(dtype, &[-1, 6]), site.temp(DType::INT32, &[-1, 1]));
    let counts = site.temp(DType::INT32, &[-1]);
    let longer = op.clone().with_input("BBoxes", &boxes).with_input("Scores", &scores).with_output("Out", &rows);
    site.emit(settled(longer.with_output("Index", &origins).with_output("RoisNum", &counts)));
    let counts = site.slice(&counts, 0, 0, -1)?;
    let total = Bound::Computed(summed(site, &counts, 0, true)?);
    for (all, slot) in [(rows, "Out"), (origins, "Index")] {
        if let Some(out) = op.output(slot).filter(|_| site.is_used(op, slot)) {
            let real = between(site, &all, 0, &Bound::Known(0), &total)?;
            site.finish(&real, &out);
        }
    }
    if let Some(out) = op.output("RoisNum") {
        site.emit(Op::new("assign").with_input("X", &counts).with_output("Out", &out));
    }
    Ok(())
}

/// `op` with the limits that Paddle goes by. Without a threshold, it keeps every box that the first limit lets in.
fn with_every_limit(site: &Site, op: &Op) -> Result<Op, &'static str> {
    let stated = |attr| op.int(attr).and_then(|count| i32::try_from(count).ok()).filter(|count| *count > 0);
    let count = |count: i32, size: i64| count.checked_mul(i32::try_from(size).ok().filter(|size| *size > 0)?);
    let before = stated("pre_nms_topN").or_else(|| dims(site, op, "Scores").into_iter().skip(1).try_fold(1, count));
    let before = before.ok_or("its number of boxes is not static")?;
    let threshold = Some(site.number(op, "nms_thresh") as f32).filter(|threshold| *threshold > 0.0);
    let after = stated("post_nms_topN").filter(|_| threshold.is_some()).unwrap_or(before);
    let limited = op.clone().with_attr("pre_nms_topN", before).with_attr("post_nms_topN", after);
    Ok(limited.with_attr("nms_thresh", threshold.unwrap_or(2.0)).with_attr("eta", 1f32))
}

fn with_a_row_for_each_image(site: &mut Site, op: &Op) -> Done {
    let (limited, dtype) = (with_every_limit(site, op)?, site.dtype(&input(op, "Scores")?)?);
    let (boxes, scores) = (site.temp(dtype, &[-1, 4]), site.temp(dtype, &[-1, 1]));
    let found = site.temp(DType::INT32, &[-1]);
    let limited = limited.with_output("RpnRois", &boxes).with_output("RpnRoiProbs", &scores);
    site.emit(settled(limited.with_output("RpnRoisNum", &found)));
    let counts = site.with_number("elementwise_max", &found, 1.0)?;
    let sources = sources(site, &found, &counts)?;
    for (rows, slot, width) in [(boxes, "RpnRois", 4), (scores, "RpnRoiProbs", 1)] {
        let zeros = site.full(0.0, dtype, &[1, width]);
        let rows = concat(site, &[zeros, rows], 0)?;
        let rows = gather(site, &rows, &sources, 0)?;
        site.finish(&rows, &output(op, slot)?);
    }
    if let Some(out) = op.output("RpnRoisNum") {
        site.emit(Op::new("assign").with_input("X", &counts).with_output("Out", &out));
    }
    Ok(())
}

/// Such an image has a single row, whose score is 0.
fn clear_stray_rows(site: &mut Site, op: &Op) -> Done {
    let (out, scores) = (output(op, "RpnRois")?, output(op, "RpnRoiProbs")?);
    let boxes = site.temp_like(&out)?;
    let counts = op.output("RpnRoisNum").unwrap_or_else(|| site.temp(DType::INT32, &[-1]));
    site.emit(settled(op.clone().with_output("RpnRois", &boxes).with_output("RpnRoisNum", &counts)));
    let ([_, images], dtype) = (rows_and_images(site, &counts)?, site.dtype(&scores)?);
    let own = site.cast(&counts, dtype)?;
    let own = gather(site, &own, &images, 0)?;
    let (own, magnitudes) = (site.unsqueeze(&own, &[1])?, site.unary("abs", &scores)?);
    let others = site.scale(&own, 1.0, -1.0)?;
    let evidence = site.binary("elementwise_add", &magnitudes, &others)?;
    let evidence = tile(site, &evidence, 1, 4)?;
    let zeros = site.full_like(&boxes, 0.0)?;
    let cleared = where_it_is(site, &evidence, ("greater_than", 0.0), &boxes, &zeros)?;
    site.finish(&cleared, &out);
    Ok(())
}

/// Sums int32 by way of int64, on which every release and tool agrees.
fn summed(site: &mut Site, x: &Name, axis: i64, keeps: bool) -> Term {
    let wide = site.cast(x, DType::INT64)?;
    let sum = site.reduced("reduce_sum", &wide, &[axis], keeps)?;
    site.cast(&sum, DType::INT32)
}

fn running(site: &mut Site, x: &Name) -> Term {
    site.apply(Op::new("cumsum").with_attr("axis", 0), x)
}

/// The position of each row that images with these `counts` have, and that of its image.
fn rows_and_images(site: &mut Site, counts: &Name) -> Result<[Name; 2], Obstacle> {
    let (ends, total) = (running(site, counts)?, summed(site, counts, 0, true)?);
    let places = count_to(site, &total)?;
    let column = site.unsqueeze(&places, &[1])?;
    let is_past = indicator(site, "greater_equal", &column, &ends, DType::INT32)?;
    Ok([places, summed(site, &is_past, 1, false)?])
}

/// For each row that images with these `counts` have, its number from 1 among those `found`, or else 0.
fn sources(site: &mut Site, found: &Name, counts: &Name) -> Term {
    let [places, images] = rows_and_images(site, counts)?;
    let added = site.binary("elementwise_sub", counts, found)?;
    let (shifts, is_real) = (running(site, &added)?, site.scale(&added, -1.0, 1.0)?);
    let (shifts, is_real) = (gather(site, &shifts, &images, 0)?, gather(site, &is_real, &images, 0)?);
    let numbers = site.binary("elementwise_sub", &places, &shifts)?;
    let numbers = site.scale(&numbers, 1.0, 1.0)?;
    site.binary("elementwise_mul", &numbers, &is_real)
}
