//! Ops that only move elements.

use super::{Decomposition, formula, rename, rewrite};
use crate::{
    engine::{Done, Site, Term, data, input, ints, list, says},
    program::Op,
};

pub(super) const ROWS: &[Decomposition] = &[
    formula(&["channel_shuffle"], channel_shuffle, "sweep/channel_shuffle_NHWC_262"),
    rewrite(
        &["flatten", "squeeze", "unsqueeze"],
        |site, op| rename(site, op, &format!("{}2", op.kind())),
        "sweep/retired_unsqueeze_242",
    ),
    formula(&["expand_as_v2"], expand_as, "patterns/expand_as_0d_331_json"),
    formula(&["pad2d"], pad2d, "sweep/retired_pad2d_edge_NHWC_242"),
    formula(&["pixel_unshuffle"], pixel_unshuffle, "sweep/pixel_unshuffle_NHWC_262"),
    rewrite(&["unbind"], unbind, "patterns/unbind_to_0d_262"),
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
