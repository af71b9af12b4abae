//! The ops of detectors. Exporters declare a fixed number of boxes for some whose count depends on the data.

use super::{Call, Dim, Entry, Fact, op};
use crate::program::DType;

pub(super) const OPS: &[Entry] = &[
    op("multiclass_nms multiclass_nms2 multiclass_nms3 matrix_nms locality_aware_nms", suppress).slots("BBoxes", "Out"),
    op("nms", |_| Some(Fact::of(DType::INT64, &[-1]).counting())).slots("Boxes", "KeepBoxesIdxs"),
    op("bipartite_match", match_boxes).slots("DistMat", "ColToRowMatchDist"),
    op("roi_align roi_pool", pool_regions),
    op("psroi_pool", |call| Some(call.x()?.sized(pool_regions(call)?.resized(1, call.size("output_channels"))?))),
    op("anchor_generator", generate_anchors).slots("Input", "Anchors"),
    op("yolo_box", yolo_box).slots("X", "Boxes"),
    op("prior_box", prior_box).slots("Input", "Boxes"),
    op("box_coder", code_boxes).slots("TargetBox", "OutputBox"),
    op("generate_proposals generate_proposals_v2", propose).slots("Scores", "RpnRois"),
    op("distribute_fpn_proposals", distribute).slots("FpnRois", "MultiFpnRois"),
];

const FOUR: Dim = Dim::Fixed(4);

fn counts() -> Fact {
    Fact::of(DType::INT32, &[-1]).counting()
}

/// When nothing is found, the first two forms give `[1, 1]`.
fn suppress(call: &mut Call) -> Option<Fact> {
    let boxes = call.x()?;
    call.also("Index", Fact::of(DType::INT32, &[-1, 1]));
    call.also("NmsRoisNum", counts());
    call.also("RoisNum", counts());
    let keeps_its_width = matches!(call.kind(), "multiclass_nms3" | "matrix_nms");
    Some(boxes.sized([Dim::Unknown, if keeps_its_width { boxes.dim(2).plus(Dim::Fixed(2)) } else { Dim::Unknown }]))
}

/// One row for each image, which only the levels of detail of the operand tell.
fn match_boxes(call: &mut Call) -> Option<Fact> {
    let distances = call.x()?;
    let shape = [Dim::Unknown, distances.dim(1)];
    call.also("ColToRowMatchIndices", Fact::new(Some(DType::INT32), shape));
    Some(distances.sized(shape))
}

fn pool_regions(call: &mut Call) -> Option<Fact> {
    let (x, regions) = (call.x()?, call.input("ROIs")?);
    Some(x.sized([regions.dim(0), x.dim(1), call.size("pooled_height"), call.size("pooled_width")]))
}

fn yolo_box(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let count = Dim::product(&[x.dim(2), x.dim(3), Dim::Fixed(call.list("anchors")?.len() as i64 / 2)]);
    call.also("Scores", x.sized([x.dim(0), count, call.size("class_num")]));
    Some(x.sized([x.dim(0), count, FOUR]))
}

fn prior_box(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let mut ratios = vec![1f32];
    for ratio in call.list("aspect_ratios")? {
        let ratio = ratio.number()?.to_f32();
        if ratios.iter().all(|known| (known - ratio).abs() >= 1e-6) {
            ratios.push(ratio);
            ratios.extend(call.flag_or("flip", true).then(|| ratio.recip()));
        }
    }
    let count = ratios.len() * call.list("min_sizes")?.len() + call.list("max_sizes")?.len();
    let boxes = x.sized([x.dim(2), x.dim(3), Dim::Fixed(count as i64), FOUR]);
    call.also("Variances", boxes.clone());
    Some(boxes)
}

fn generate_anchors(call: &mut Call) -> Option<Fact> {
    let (x, count) = (call.x()?, call.list("anchor_sizes")?.len() * call.list("aspect_ratios")?.len());
    let anchors = x.sized([x.dim(2), x.dim(3), Dim::Fixed(count as i64), FOUR]);
    call.also("Variances", anchors.clone());
    Some(anchors)
}

fn code_boxes(call: &mut Call) -> Option<Fact> {
    let (targets, priors) = (call.x()?, call.input("PriorBox")?);
    let columns = if call.text("code_type") == b"decode_center_size" { targets.dim(1) } else { priors.dim(0) };
    Some(targets.sized([targets.dim(0), columns, FOUR]))
}

fn propose(call: &mut Call) -> Option<Fact> {
    let scores = call.x()?;
    call.also("RpnRoiProbs", scores.sized([Dim::Unknown, Dim::ONE]));
    call.also("RpnRoisNum", counts().drawn([scores.dim(0)]));
    Some(scores.sized([Dim::Unknown, FOUR]))
}

fn distribute(call: &mut Call) -> Option<Fact> {
    let regions = call.x()?;
    call.also("RestoreIndex", counts().drawn([regions.dim(0), Dim::ONE]));
    call.also("MultiLevelRoIsNum", counts());
    Some(regions.sized([Dim::Unknown, FOUR]))
}
