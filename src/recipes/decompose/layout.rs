//! Ops that only move elements.

use super::{Decomposition, formula, rename, rewrite};
use crate::{
    engine::{Done, Site, Term, data, input, ints, list, says},
    program::Op,
    recipes::{
        operands::variable_attrs,
        resampling::resampled,
        tensors::{END, broadcast, concat, padded},
    },
};

pub(super) const ROWS: &[Decomposition] = &[
    formula(&["channel_shuffle"], channel_shuffle, "sweep/channel_shuffle_NHWC_262"),
    rewrite(
        &["flatten", "reshape", "squeeze", "transpose", "unsqueeze"],
        |site, op| rename(site, op, &format!("{}2", op.kind())),
        "sweep/retired_unsqueeze_242",
    ),
    formula(&["expand_as_v2"], expand_as, "patterns/expand_as_0d_331_json"),
    formula(&["pad2d"], pad2d, "sweep/retired_pad2d_edge_NHWC_242"),
    formula(&["pixel_unshuffle"], pixel_unshuffle, "sweep/pixel_unshuffle_NHWC_262"),
    rewrite(&["unbind"], unbind, "patterns/unbind_to_0d_262"),
    rewrite(&["broadcast_tensors"], broadcast_tensors, "devices/layouts"),
    formula(&["pad"], pad, "devices/layouts"),
    formula(&["pixel_shuffle"], pixel_shuffle, "devices/layouts"),
    formula(&["temporal_shift"], temporal_shift, "devices/layouts"),
    formula(&["linear_interp_v2", "trilinear_interp_v2"], resampled, "devices/resized_volumes"),
];

fn is_channels_last(op: &Op) -> bool {
    says(op, "data_format", "NHWC")
}

fn channel_shuffle(site: &mut Site, op: &Op) -> Term {
    let (x, groups) = (input(op, "X")?, op.int("groups").unwrap_or(1));
    let channels_last = if is_channels_last(op) { x } else { site.permuted(&x, &[0, 2, 3, 1])? };
    let grouped = site.reshape(&channels_last, &[0, 0, 0, groups, -1])?;
    let mixed = site.permuted(&grouped, &[0, 1, 2, 4, 3])?;
    let merged = site.flatten(&mixed, 3, 4)?;
    if is_channels_last(op) { Ok(merged) } else { site.permuted(&merged, &[0, 3, 1, 2]) }
}

/// Splits one axis at a time, and always the last, so that no size has to be known.
fn pixel_unshuffle(site: &mut Site, op: &Op) -> Term {
    let (x, factor) = (input(op, "X")?, op.int("downscale_factor").unwrap_or(1));
    let channels_first = if is_channels_last(op) { site.permuted(&x, &[0, 3, 1, 2])? } else { x };
    let columns = site.reshape(&channels_first, &[0, 0, 0, -1, factor])?;
    let rows_last = site.permuted(&columns, &[0, 1, 4, 3, 2])?;
    let rows = site.reshape(&rows_last, &[0, 0, 0, 0, -1, factor])?;
    let offsets_first = site.permuted(&rows, &[0, 1, 5, 2, 4, 3])?;
    let merged = site.flatten(&offsets_first, 1, 3)?;
    if is_channels_last(op) { site.permuted(&merged, &[0, 2, 3, 1]) } else { Ok(merged) }
}

fn pad2d(site: &mut Site, op: &Op) -> Term {
    let (Some(&[top, bottom, left, right]), None) = (op.ints("paddings").as_deref(), op.input("Paddings")) else {
        return Err("its stand-in needs paddings that are constant".into());
    };
    let (depth, format) = if is_channels_last(op) { (1, "NDHWC") } else { (2, "NCDHW") };
    let volume = site.unsqueeze(&input(op, "X")?, &[depth as i64])?;
    let mode = op.text("mode").unwrap_or("constant".to_owned()).replace("edge", "replicate");
    let pad = Op::new("pad3d")
        .with_attr("paddings", ints(&[left, right, top, bottom, 0, 0]))
        .with_attr("mode", mode.as_str());
    let pad = pad.with_attr("value", op.real("pad_value").unwrap_or(0.0) as f32).with_attr("data_format", format);
    let padded = site.derive(pad, &volume)?;
    site.squeeze(&padded, depth)
}

fn unbind(site: &mut Site, op: &Op) -> Done {
    let (parts, axis) = (op.outputs("Out"), op.int("axis").unwrap_or(0) as i32);
    let unstack = Op::new("unstack").with_inputs("X", op.inputs("X")).with_attr("axis", axis);
    site.replace_with(unstack.with_attr("num", parts.len() as i32).with_outputs("Y", parts))
}

fn expand_as(site: &mut Site, op: &Op) -> Term {
    match op.input("Y") {
        Some(model) => site.expand_as(&data(op)?, &model),
        None => site.derive(Op::new("expand_v2").with_attr("shape", ints(&list(op, "target_shape"))), &data(op)?),
    }
}

fn broadcast_tensors(site: &mut Site, op: &Op) -> Done {
    for (tensor, out) in broadcast(site, &op.inputs("X"))?.iter().zip(op.outputs("Out")) {
        site.emit(Op::new("assign").with_input("X", tensor).with_output("Out", &out));
    }
    Ok(())
}

fn pad(site: &mut Site, op: &Op) -> Term {
    let value = match variable_attrs(op).flat_map(|(_, names)| names).next() {
        Some(name) => site.constant(&name).and_then(|all| Some(all.first()?.to_f64())),
        None => Some(op.real("pad_value").unwrap_or(0.0)),
    };
    let (value, paddings) = (value.ok_or("its stand-in needs a value that is constant")?, list(op, "paddings"));
    let mut sides = paddings.as_chunks().0.iter().enumerate();
    sides.try_fold(data(op)?, |x, (axis, sides)| padded(site, &x, axis, *sides, value as f32))
}

fn pixel_shuffle(site: &mut Site, op: &Op) -> Term {
    let (x, factor) = (input(op, "X")?, op.int("upscale_factor").unwrap_or(1));
    let channels_last = if is_channels_last(op) { x } else { site.permuted(&x, &[0, 2, 3, 1])? };
    let split = site.reshape(&channels_last, &[0, 0, 0, -1, factor, factor])?;
    let (order, rows) = if is_channels_last(op) { ([0, 1, 4, 2, 5, 3], 1) } else { ([0, 3, 1, 4, 2, 5], 2) };
    let mixed = site.permuted(&split, &order)?;
    let merged = site.flatten(&mixed, rows + 2, rows + 3)?;
    site.flatten(&merged, rows, rows + 1)
}

/// One share of the channels comes from the frame before, and one from the frame after.
fn temporal_shift(site: &mut Site, op: &Op) -> Term {
    let (x, ratio) = (input(op, "X")?, site.number(op, "shift_ratio") as f32);
    let (inward, outward) =
        if is_channels_last(op) { ([3, 1, 2, 0], [3, 1, 2, 0]) } else { ([1, 2, 3, 0], [3, 0, 1, 2]) };
    let frames_last = site.permuted(&x, &inward)?;
    let channels = *site.dims(&frames_last).first().filter(|size| **size > 0).ok_or("its channels are not static")?;
    let clips = site.reshape(&frames_last, &[0, 0, 0, -1, op.int("seg_num").unwrap_or(1)])?;
    let (first, second) = ((channels as f32 * ratio) as i64, (channels as f32 * 2.0 * ratio) as i64);
    let mut parts = Vec::new();
    for (start, end, delay) in [(0, first, 1), (first, second, -1), (second, END, 0)] {
        if start < end.min(channels) {
            let share = site.slice(&clips, 0, start, end)?;
            let longer = padded(site, &share, 4, [delay.max(0), -delay.min(0)], 0.0)?;
            parts.push(padded(site, &longer, 4, [delay.min(0), -delay.max(0)], 0.0)?);
        }
    }
    let shifted = concat(site, &parts, 0)?;
    let merged = site.flatten(&shifted, 3, 4)?;
    site.permuted(&merged, &outward)
}
