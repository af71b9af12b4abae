//! Ops of Paddle 1.x that have a successor.

use super::{Decomposition, formula, rename, rewrite};
use crate::{
    engine::{Done, Site, Term, axis_of, data, has_any, input, ints, is_set, list, result, says},
    program::{DType, Op},
    recipes::tensors::{along, concat},
};

pub(super) const ROWS: &[Decomposition] = &[
    rewrite(&["bilinear_interp", "nearest_interp"], resize, "predictors/retired_bilinear_scaled_242"),
    formula(&["crop"], crop, "predictors/retired_crop_242"),
    formula(&["expand"], expand, "predictors/retired_expand_242"),
    formula(&["flatten2"], flatten, "predictors/retired_flatten2_242"),
    rewrite(&["top_k"], |site, op| rename(site, op, "top_k_v2"), "predictors/retired_top_k_242"),
    formula(&["affine_channel"], affine_channel, "devices/first_forms"),
    formula(&["lookup_table"], lookup_table, "devices/first_forms"),
    formula(&["matmul"], matmul, "sweep/first_matmul_262"),
    formula(&["fill_constant_batch_size_like"], fill_for_batch, "sweep/first_fill_for_batch_262"),
    rewrite(&["multiclass_nms"], multiclass_nms, "devices/first_form_of_nms"),
];

/// The successor steps by its factor, whereas these step by the ratio of the sizes.
fn resize(site: &mut Site, op: &Op) -> Done {
    if has_any(op, &["Scale"]) {
        return Err("its stand-in needs a factor that is constant".into());
    }
    let (x, factor) = (data(op)?, op.real("scale").unwrap_or(0.0) as f32);
    let successor = op.clone().with_kind(&format!("{}_v2", op.kind())).with_attr("scale", Vec::<f32>::new());
    if factor <= 0.0 || has_any(op, &["OutSize", "SizeTensor"]) {
        return site.replace_with(successor);
    }
    if factor.fract() == 0.0 {
        return site.replace_with(successor.with_attr("scale", vec![factor; 2]));
    }
    let (first, mut sizes) = (if says(op, "data_layout", "NHWC") { 1 } else { 2 }, Vec::new());
    for axis in first..first + 2 {
        let size = site.size_of(&x, axis, DType::FLOAT32)?;
        let scaled = site.scale(&size, factor, 0.0)?;
        sizes.push(site.cast(&scaled, DType::INT32)?);
    }
    site.replace_with(successor.with_inputs("SizeTensor", sizes))
}

fn crop(site: &mut Site, op: &Op) -> Term {
    let (mut x, shape) = (data(op)?, list(op, "shape"));
    if has_any(op, &["Y", "Offsets"]) || shape.iter().skip(1).any(|size| *size < 0) {
        return Err("its stand-in needs a shape and offsets that are constant".into());
    }
    for (axis, (size, start)) in shape.into_iter().zip(list(op, "offsets")).enumerate().filter(|(_, it)| it.0 >= 0) {
        x = site.slice(&x, axis, start, start.saturating_add(size))?;
    }
    Ok(x)
}

fn expand(site: &mut Site, op: &Op) -> Term {
    let tile = Op::new("tile").with_attr("repeat_times", ints(&list(op, "expand_times")));
    let tile = tile.with_inputs("RepeatTimes", op.inputs("ExpandTimes"));
    site.derive(tile.with_inputs("repeat_times_tensor", op.inputs("expand_times_tensor")), &data(op)?)
}

/// Makes a matrix of the axes before `axis` and those from it on, either of which may be none.
fn flatten(site: &mut Site, op: &Op) -> Term {
    let (x, rank) = (data(op)?, site.rank(&data(op)?));
    match usize::try_from(op.int("axis").unwrap_or(1)).map_err(|_| "its axis is negative")? {
        0 => site.reshape(&x, &[1, -1]),
        axis if axis >= rank => site.reshape(&x, &[-1, 1]),
        axis => {
            let rows = site.flatten(&x, axis, rank - 1)?;
            site.flatten(&rows, 0, axis - 1)
        }
    }
}

fn affine_channel(site: &mut Site, op: &Op) -> Term {
    let (x, rank) = (data(op)?, site.rank(&data(op)?));
    let axis = if says(op, "data_layout", "NCHW") { 1 } else { rank.saturating_sub(1) };
    let (scale, bias) = (along(site, &input(op, "Scale")?, axis, rank)?, along(site, &input(op, "Bias")?, axis, rank)?);
    let scaled = site.binary("elementwise_mul", &x, &scale)?;
    site.binary("elementwise_add", &scaled, &bias)
}

/// Its successor adds the new axis, where this one replaces a last axis of size 1.
fn lookup_table(site: &mut Site, op: &Op) -> Term {
    let ids = input(op, "Ids")?;
    let ids = site.squeeze(&ids, site.rank(&ids).saturating_sub(1))?;
    let lookup = Op::new("lookup_table_v2").with_input("W", &data(op)?).with_input("Ids", &ids);
    let lookup = lookup.with_attr("padding_idx", op.int("padding_idx").unwrap_or(-1));
    site.again(lookup.with_outputs("Out", op.outputs("Out")))
}

fn multiclass_nms(site: &mut Site, op: &Op) -> Done {
    let origins = site.temp(DType::INT32, &[-1, 1]);
    site.replace_with(op.clone().with_kind("multiclass_nms3").with_output("Index", &origins))
}

fn matmul(site: &mut Site, op: &Op) -> Term {
    let mut product = Op::new("matmul_v2").with_output("Out", &result(op)?);
    for (slot, old, new) in [("X", "transpose_X", "trans_x"), ("Y", "transpose_Y", "trans_y")] {
        let operand = input(op, slot)?;
        if is_set(op, old) && site.rank(&operand) == 1 {
            return Err("it transposes a vector".into());
        }
        product = product.with_input(slot, &operand).with_attr(new, is_set(op, old));
    }
    let (product, alpha) = (site.again(product)?, site.number(op, "alpha") as f32);
    if alpha == 1.0 { Ok(product) } else { site.scale(&product, alpha, 0.0) }
}

fn fill_for_batch(site: &mut Site, op: &Op) -> Term {
    let (x, shape) = (input(op, "Input")?, list(op, "shape"));
    let from = axis_of(op.int("input_dim_idx").unwrap_or(0), site.rank(&x))?;
    let to = axis_of(op.int("output_dim_idx").unwrap_or(0), shape.len())?;
    let mut sizes = Vec::from_iter(shape.iter().map(|size| site.full(*size as f64, DType::INT32, &[1])));
    sizes[to] = site.size_of(&x, from, DType::INT32)?;
    let (sizes, fill) = (concat(site, &sizes, 0)?, op.clone().with_kind("fill_constant").without_input("Input"));
    let fill = fill.without_attrs(&["input_dim_idx", "output_dim_idx"]).with_attr("shape", Vec::<i64>::new());
    site.again(fill.with_input("ShapeTensor", &sizes))
}
