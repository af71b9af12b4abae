//! Ops that are a few others in a row. Each function gives the op's main result.

use super::index_put::fill_where;
use crate::{
    program::{DType, Name, Op},
    rules::{
        formula::{Term, ints},
        site::{Site, input, output},
    },
};

fn is_channels_last(op: &Op) -> bool {
    op.text("data_format").as_deref() == Some("NHWC")
}

pub(super) fn masked_fill(site: &mut Site, op: &Op) -> Term {
    let (mut x, mask, value) = (input(op, "x")?, input(op, "mask")?, input(op, "value")?);
    let (dims, mask_dims) = (site.dims(&x), site.dims(&mask));
    let mut aligned = dims.iter().rev().zip(mask_dims.iter().rev());
    if mask_dims.len() > dims.len() || aligned.any(|(size, of_mask)| *size <= 1 && *of_mask != 1) {
        // The mask may be the larger of the two.
        let truths = site.cast(&x, DType::BOOL)?;
        let both = site.binary("logical_or", &truths, &mask)?;
        x = site.expand_as(&x, &both)?;
    }
    fill_where(site, &x, &mask, &value)
}

pub(super) fn lerp(site: &mut Site, op: &Op) -> Term {
    let x = input(op, "X")?;
    let distance = site.binary("elementwise_sub", &input(op, "Y")?, &x)?;
    let step = site.binary("elementwise_mul", &distance, &input(op, "Weight")?)?;
    site.binary("elementwise_add", &step, &x)
}

pub(super) fn celu(site: &mut Site, op: &Op) -> Term {
    let (x, alpha) = (input(op, "X")?, op.real("alpha").unwrap_or(1.0));
    let ratio = site.with_number("elementwise_div", &x, alpha)?;
    let growth = site.unary("expm1", &ratio)?;
    let below = site.with_number("elementwise_mul", &growth, alpha)?;
    let is_negative = site.with_number("less_than", &x, 0.0)?;
    site.select(&is_negative, &below, &x)
}

pub(super) fn channel_shuffle(site: &mut Site, op: &Op) -> Term {
    let (x, groups) = (input(op, "X")?, op.int("groups").unwrap_or(1));
    let channels_last = if is_channels_last(op) { x } else { site.permuted(&x, &[0, 2, 3, 1])? };
    let grouped = site.reshape(&channels_last, &[0, 0, 0, groups, -1])?;
    let mixed = site.permuted(&grouped, &[0, 1, 2, 4, 3])?;
    let merged = site.flatten(&mixed, 3, 4)?;
    if is_channels_last(op) { Ok(merged) } else { site.permuted(&merged, &[0, 3, 1, 2]) }
}

/// Compares rows, each of all axes but the first. `Y` may have one row for all.
pub(super) fn cos_sim(site: &mut Site, op: &Op) -> Term {
    let mut rows = |slot| {
        let tensor = input(op, slot)?;
        site.flatten(&tensor, 1, site.rank(&tensor).max(2) - 1)
    };
    let (x, y) = (rows("X")?, rows("Y")?);
    let mut dot = |a: &Name, b: &Name| {
        let products = site.binary("elementwise_mul", a, b)?;
        let sum = Op::new("reduce_sum").with_attr("dim", vec![1]).with_attr("keep_dim", true);
        site.shaped(sum, &products, &[site.dims(&products).first().copied().unwrap_or(-1), 1])
    };
    let (xy, xx, yy) = (dot(&x, &y)?, dot(&x, &x)?, dot(&y, &y)?);
    let (x_norm, y_norm) = (site.unary("sqrt", &xx)?, site.unary("sqrt", &yy)?);
    let norms = site.binary("elementwise_mul", &x_norm, &y_norm)?;
    site.binary("elementwise_div", &xy, &norms)
}

/// Splits one axis at a time, and always the last, so that no size has to be known.
pub(super) fn pixel_unshuffle(site: &mut Site, op: &Op) -> Term {
    let (x, factor) = (input(op, "X")?, op.int("downscale_factor").unwrap_or(1));
    let channels_first = if is_channels_last(op) { site.permuted(&x, &[0, 3, 1, 2])? } else { x };
    let columns = site.reshape(&channels_first, &[0, 0, 0, -1, factor])?;
    let rows_last = site.permuted(&columns, &[0, 1, 4, 3, 2])?;
    let rows = site.reshape(&rows_last, &[0, 0, 0, 0, -1, factor])?;
    let offsets_first = site.permuted(&rows, &[0, 1, 5, 2, 4, 3])?;
    let merged = site.flatten(&offsets_first, 1, 3)?;
    if is_channels_last(op) { site.permuted(&merged, &[0, 2, 3, 1]) } else { Ok(merged) }
}

/// `index_sample` does this for the last axis of a matrix.
pub(super) fn take_along_axis(site: &mut Site, op: &Op) -> Term {
    let (x, index) = (input(op, "Input")?, input(op, "Index")?);
    let (dims, axis) = (site.dims(&x), site.axis(op, "Axis", &x).unwrap_or(0));
    let mut others = dims.iter().zip(site.dims(&index)).enumerate().filter(|(at, _)| *at != axis);
    if dims.is_empty() || others.any(|(_, (size, of_index))| *size >= 0 && of_index >= 0 && *size != of_index) {
        return Err("the target has no `take_along_axis`, and its stand-in needs an index as large as the input".into());
    }
    let mut swap = Vec::from_iter(0..dims.len());
    swap.swap(axis, dims.len() - 1);
    let (x, index) = (site.permuted(&x, &swap)?, site.permuted(&index, &swap)?);
    let mut as_matrix = |tensor: &Name| {
        let padded = site.unsqueeze(tensor, &[0])?;
        site.flatten(&padded, 0, dims.len() - 1)
    };
    let (rows, picks) = (as_matrix(&x)?, as_matrix(&index)?);
    let picked = site.shaped(Op::new("index_sample").with_input("Index", &picks), &rows, &site.dims(&picks))?;
    let picked = site.reshape_as(&picked, &index)?;
    site.permuted(&picked, &swap)
}

/// Its successor adds the new axis, where this one replaces a last axis of size 1.
pub(super) fn one_hot(site: &mut Site, op: &Op) -> Term {
    let x = input(op, "X")?;
    let labels = site.squeeze(&x, site.rank(&x).saturating_sub(1))?;
    let out = output(op, "Out")?;
    Ok(site.produce(op.clone().with_kind("one_hot_v2").with_input("X", &labels), site.dtype(&out)?, &site.dims(&out)))
}

pub(super) fn pad2d(site: &mut Site, op: &Op) -> Term {
    let (Some(&[top, bottom, left, right]), None) = (op.ints("paddings").as_deref(), op.input("Paddings")) else {
        return Err("the target has no `pad2d`, and its stand-in needs paddings that are constant".into());
    };
    let (depth, format) = if is_channels_last(op) { (1, "NDHWC") } else { (2, "NCDHW") };
    let volume = site.unsqueeze(&input(op, "X")?, &[depth as i64])?;
    let mode = op.text("mode").unwrap_or("constant".to_owned()).replace("edge", "replicate");
    let pad = Op::new("pad3d")
        .with_attr("paddings", ints(&[left, right, top, bottom, 0, 0]))
        .with_attr("mode", mode.as_str());
    let pad = pad.with_attr("value", op.real("pad_value").unwrap_or(0.0) as f32).with_attr("data_format", format);
    let mut dims = site.dims(&output(op, "Out")?);
    dims.insert(depth.min(dims.len()), 1);
    let padded = site.shaped(pad, &volume, &dims)?;
    site.squeeze(&padded, depth)
}
