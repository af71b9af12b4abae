//! The ops that make and decode the boxes of a detector.

use super::{Decomposition, rewrite};
use crate::{
    engine::{Done, Obstacle, Site, Term, input, is_set, output, says},
    program::{DType, Name, Op},
    recipes::tensors::{concat, positions, vector},
};

pub(super) const ROWS: &[Decomposition] =
    &[rewrite(&["box_coder"], box_coder, "devices/anchors"), rewrite(&["prior_box"], prior_box, "devices/anchors")];

/// The first two and the last two numbers of each box.
fn halves(site: &mut Site, boxes: &Name) -> Result<[Name; 2], Obstacle> {
    let last = site.rank(boxes).saturating_sub(1);
    Ok([site.slice(boxes, last, 0, 2)?, site.slice(boxes, last, 2, 4)?])
}

fn box_coder(site: &mut Site, op: &Op) -> Done {
    let (mut priors, targets) = (input(op, "PriorBox")?, input(op, "TargetBox")?);
    let (dtype, decodes) = (site.dtype(&targets)?, says(op, "code_type", "decode_center_size"));
    let mut variances = op.input("PriorBoxVar");
    if decodes && op.int("axis") == Some(1) {
        priors = site.unsqueeze(&priors, &[1])?;
        variances = variances.map(|all| site.unsqueeze(&all, &[1])).transpose()?;
    }
    let listed = Vec::from_iter(op.reals("variance"));
    let variances = variances.or_else(|| (!listed.is_empty()).then(|| vector(site, dtype, &listed)));
    // A box in pixels includes its last one.
    let border = if op.flag("box_normalized") == Some(false) { 1.0 } else { 0.0 };
    let extent = |site: &mut Site, [low, high]: &[Name; 2]| {
        let span = site.binary("elementwise_sub", high, low)?;
        site.scale(&span, 1.0, border)
    };
    let corners = halves(site, &priors)?;
    let size = extent(site, &corners)?;
    let half = site.scale(&size, 0.5, 0.0)?;
    let centre = site.binary("elementwise_add", &corners[0], &half)?;
    let varied = |site: &mut Site, kind: &str, x: &Name| match &variances {
        Some(variances) => site.binary(kind, x, variances),
        None => Ok(x.clone()),
    };
    let boxes = if decodes {
        let scaled = varied(site, "elementwise_mul", &targets)?;
        let [shift, growth] = halves(site, &scaled)?;
        let (shift, growth) = (site.binary("elementwise_mul", &shift, &size)?, site.unary("exp", &growth)?);
        let (middle, reach) =
            (site.binary("elementwise_add", &shift, &centre)?, site.binary("elementwise_mul", &growth, &half)?);
        let (low, high) =
            (site.binary("elementwise_sub", &middle, &reach)?, site.binary("elementwise_add", &middle, &reach)?);
        let high = site.scale(&high, 1.0, -border)?;
        concat(site, &[low, high], 2)?
    } else {
        let column = site.unsqueeze(&targets, &[1])?;
        let corners = halves(site, &column)?;
        let (own_size, sum) = (extent(site, &corners)?, site.binary("elementwise_add", &corners[0], &corners[1])?);
        let middle = site.scale(&sum, 0.5, 0.0)?;
        let shift = site.binary("elementwise_sub", &middle, &centre)?;
        let (shift, ratio) =
            (site.binary("elementwise_div", &shift, &size)?, site.binary("elementwise_div", &own_size, &size)?);
        let ratio = site.unary("abs", &ratio)?;
        let growth = site.unary("log", &ratio)?;
        let codes = concat(site, &[shift, growth], 2)?;
        varied(site, "elementwise_div", &codes)?
    };
    site.finish(&boxes, &output(op, "OutputBox")?);
    Ok(())
}

/// Half the width and half the height of each box around a cell, in the kernel's order.
fn reaches(op: &Op) -> Result<Vec<[f64; 2]>, Obstacle> {
    const MOST: usize = 64;
    let (least, most) = (Vec::from_iter(op.reals("min_sizes")), Vec::from_iter(op.reals("max_sizes")));
    if least.len().max(op.reals("aspect_ratios").count()) > MOST {
        return Err("it has too many sizes".into());
    }
    let mut ratios = vec![1.0];
    for ratio in op.reals("aspect_ratios") {
        if ratios.iter().all(|known: &f64| (ratio - known).abs() >= 1e-6) {
            ratios.push(ratio);
            ratios.extend((op.flag("flip") != Some(false)).then_some(ratio.recip()));
        }
    }
    let of_size = |(at, size): (usize, &f64)| {
        let mut boxes = Vec::from_iter(ratios.iter().map(|it| [size * it.sqrt() / 2.0, size / it.sqrt() / 2.0]));
        if let Some(larger) = most.get(at) {
            let place = if is_set(op, "min_max_aspect_ratios_order") { 1 } else { boxes.len() };
            boxes.insert(place, [(size * larger).sqrt() / 2.0; 2]);
        }
        boxes
    };
    Ok(least.iter().enumerate().flat_map(of_size).collect())
}

/// What one axis of the image adds to the four numbers of each box, laid along that axis of the result.
fn coordinates(site: &mut Site, op: &Op, axis: usize, reaches: &[[f64; 2]]) -> Term {
    let (features, is_width) = (input(op, "Input")?, axis == 3);
    let extent = site.size_of(&input(op, "Image")?, axis, DType::FLOAT32)?;
    let steps = ["step_h", "step_w"].map(|attr| op.real(attr).unwrap_or(0.0));
    let step = if steps.contains(&0.0) {
        let cells = site.size_of(&features, axis, DType::FLOAT32)?;
        site.binary("elementwise_div", &extent, &cells)?
    } else {
        site.full(steps[usize::from(is_width)], DType::FLOAT32, &[1])
    };
    let cells = positions(site, &features, axis, DType::INT32)?;
    let cells = site.cast(&cells, DType::FLOAT32)?;
    let centres = site.scale(&cells, 1.0, site.number(op, "offset") as f32)?;
    let centres = site.binary("elementwise_mul", &centres, &step)?;
    let centres = site.unsqueeze(&centres, if is_width { &[1, 2] } else { &[1, 2, 3] })?;
    let sides = Vec::from_iter(reaches.iter().flat_map(|[x, y]| [-x, -y, *x, *y]));
    let sides = vector(site, DType::FLOAT32, &sides);
    let sides = site.reshape(&sides, &[-1, 4])?;
    let edges = site.binary("elementwise_add", &centres, &sides)?;
    let shares = site.binary("elementwise_div", &edges, &extent)?;
    let own = vector(site, DType::FLOAT32, if is_width { &[1.0, 0.0, 1.0, 0.0] } else { &[0.0, 1.0, 0.0, 1.0] });
    site.binary("elementwise_mul", &shares, &own)
}

fn prior_box(site: &mut Site, op: &Op) -> Done {
    if site.dtype(&input(op, "Input")?)? != DType::FLOAT32 {
        return Err("its stand-in takes only float32".into());
    }
    let reaches = reaches(op)?;
    let (rows, columns) = (coordinates(site, op, 2, &reaches)?, coordinates(site, op, 3, &reaches)?);
    let mut boxes = site.binary("elementwise_add", &rows, &columns)?;
    if op.flag("clip") != Some(false) {
        boxes = site.apply(Op::new("clip").with_attr("min", 0f32).with_attr("max", 1f32), &boxes)?;
    }
    let variances = vector(site, DType::FLOAT32, &Vec::from_iter(op.reals("variances")));
    let variances = site.expand_as(&variances, &boxes)?;
    site.finish(&variances, &output(op, "Variances")?);
    site.finish(&boxes, &output(op, "Boxes")?);
    Ok(())
}
