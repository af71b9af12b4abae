//! Non-maximum suppression on Paddle2ONNX, which is what stands between a detector and ONNX.

use super::fault::{ONNX, dims, fault};
use crate::{
    engine::{Done, Obstacle, Pattern, Site, Term, has_any, input, output},
    program::{DType, Name, Op},
};

const NMS: &[&str] = &["multiclass_nms3"];
/// Up to here a float32 holds the number of each box.
const MOST_BOXES: i64 = 1 << 24;

pub(super) const ROWS: &[Pattern] = &[
    fault(ONNX, NMS, "takes only one image, with a fixed number of boxes that all classes share")
        .when(|site, op| sizes(site, op).is_none())
        .proof("edits/nms_batch_262"),
    fault(ONNX, NMS, "ignores `nms_eta`")
        .when(|site, op| site.number(op, "nms_eta") < 1.0 && site.number(op, "nms_threshold") > 0.5)
        .proof("edits/nms_adaptive_262"),
    fault(ONNX, NMS, "gives the boxes in another order, and looks at more of them")
        .when(|site, op| {
            sizes(site, op)
                .is_some_and(|(_, boxes)| op.int("keep_top_k") > Some(-1) || op.int("nms_top_k") < Some(boxes))
        })
        .rewrite(in_paddle_order)
        .proof("edits/nms_one_image_262"),
];

/// How many classes and boxes the one image has.
fn sizes(site: &Site, op: &Op) -> Option<(i64, i64)> {
    match (&dims(site, op, "Scores")[..], &dims(site, op, "BBoxes")[..]) {
        (&[1, classes @ 1..=i64::MAX, boxes @ 1..MOST_BOXES], [1, 1..MOST_BOXES, 4]) if !has_any(op, &["RoisNum"]) => {
            Some((classes, boxes))
        }
        _ => None,
    }
}

/// Without its two limits, the ONNX op gives what Paddle's does: class by class, the best box first. So one limit is
/// applied to the scores before it, and the other to the rows after it.
fn in_paddle_order(site: &mut Site, op: &Op) -> Done {
    let (classes, boxes) = sizes(site, op).ok_or("its sizes are not static")?;
    let mut scores = input(op, "Scores")?;
    if let Some(count) = op.int("nms_top_k").filter(|count| (0..boxes).contains(count)) {
        scores = best_of_each_class(site, &scores, count, op.real("score_threshold").unwrap_or(0.0))?;
    }
    let unlimited = op.clone().with_input("Scores", &scores).with_attr("nms_top_k", boxes as i32);
    let unlimited = unlimited.with_attr("keep_top_k", -1);
    let Some(most) = op.int("keep_top_k").filter(|most| (0..classes.saturating_mul(boxes)).contains(most)) else {
        return site.replace_with(unlimited);
    };
    let (rows, indices) = (site.temp(site.dtype(&scores)?, &[-1, 6]), site.temp(DType::INT32, &[-1, 1]));
    let found = site.temp(DType::INT32, &[1]);
    site.emit(unlimited.with_output("Out", &rows).with_output("Index", &indices).with_output("NmsRoisNum", &found));

    let (limit, kept) = (site.full(most as f64, DType::INT32, &[1]), best_rows(site, &rows, most, &found)?);
    site.emit(
        Op::new("gather").with_input("X", &rows).with_input("Index", &kept).with_output("Out", &output(op, "Out")?),
    );
    if let Some(out) = op.output("Index").filter(|_| site.is_used(op, "Index")) {
        site.emit(Op::new("gather").with_input("X", &indices).with_input("Index", &kept).with_output("Out", &out));
    }
    if let Some(out) = op.output("NmsRoisNum").filter(|_| site.is_used(op, "NmsRoisNum")) {
        let count = site.binary("elementwise_min", &found, &limit)?;
        site.finish(&count, &out);
    }
    Ok(())
}

/// The `count` largest or smallest along the last axis, in order, and their positions. ONNX puts the first of equals
/// first, as Paddle's NMS does.
fn top(site: &mut Site, x: &Name, count: i64, is_largest: bool) -> Result<[Name; 2], Obstacle> {
    let mut dims = site.dims(x);
    *dims.last_mut().filter(|_| count > 0).ok_or("it keeps no box")? = count;
    let (values, positions) = (site.temp(site.dtype(x)?, &dims), site.temp(DType::INT64, &dims));
    let op = Op::new("top_k_v2").with_input("X", x).with_output("Out", &values).with_output("Indices", &positions);
    let op = op.with_attr("k", count as i32).with_attr("axis", dims.len() as i32 - 1);
    site.emit(op.with_attr("largest", is_largest).with_attr("sorted", true));
    Ok([values, positions])
}

/// All but the `count` best scores of each class become `threshold`, which a box has to exceed.
fn best_of_each_class(site: &mut Site, scores: &Name, count: i64, threshold: f64) -> Term {
    let [values, positions] = top(site, scores, count, true)?;
    let (least, last) = (site.slice(&values, 2, count - 1, count)?, site.slice(&positions, 2, count - 1, count)?);
    let (last, boxes) = (site.cast(&last, DType::FLOAT32)?, site.dims(scores)[2]);
    let [start, end, step] = [0, boxes, 1].map(|number| site.full(number as f64, DType::FLOAT32, &[1]));
    let range = Op::new("range").with_input("Start", &start).with_input("End", &end).with_input("Step", &step);
    let numbers = site.produce(range, DType::FLOAT32, &[boxes]);
    let (is_better, is_as_good) =
        (site.binary("greater_than", scores, &least)?, site.binary("greater_equal", scores, &least)?);
    let is_early = site.binary("greater_equal", &last, &numbers)?;
    let wins_the_tie = site.binary("logical_and", &is_as_good, &is_early)?;
    let is_kept = site.binary("logical_or", &is_better, &wins_the_tie)?;
    let floor = site.full_like(scores, threshold as f32)?;
    site.select(&is_kept, scores, &floor)
}

/// The positions of the `most` rows with the best scores, ascending. There are `found` rows, which may be fewer.
fn best_rows(site: &mut Site, rows: &Name, most: i64, found: &Name) -> Term {
    let scores = site.slice(rows, 1, 1, 2)?;
    let (scores, dtype) = (site.reshape(&scores, &[-1])?, site.dtype(rows)?);
    let filler = site.full(f32::MIN.into(), dtype, &[most]);
    let padded =
        site.produce(Op::new("concat").with_inputs("X", [&scores, &filler]).with_attr("axis", 0), dtype, &[-1]);
    let [_, best] = top(site, &padded, most, true)?;
    let best = site.cast(&best, DType::FLOAT32)?;
    let [ascending, _] = top(site, &best, most, false)?;
    let ascending = site.cast(&ascending, DType::INT64)?;
    let real = Op::new("slice").with_input("Input", &ascending).with_input("EndsTensor", found);
    let real = real.with_attr("axes", vec![0]).with_attr("starts", vec![0]).with_attr("ends", vec![-1]);
    Ok(site.produce(
        real.with_attr("infer_flags", vec![-1]).with_attr("decrease_axis", Vec::<i32>::new()),
        DType::INT64,
        &[-1],
    ))
}
