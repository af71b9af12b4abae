//! The ops of Paddle 1.x that have a successor.

use super::{Decomposition, formula, rename, rewrite};
use crate::{
    engine::{Done, Site, Term, data, input, ints, list, says},
    program::{DType, Op},
    recipes::tensors::along,
};

pub(super) const ROWS: &[Decomposition] = &[
    formula(&["affine_channel"], affine_channel, "devices/first_forms"),
    formula(&["expand"], expand, "devices/first_forms"),
    formula(&["flatten2"], flatten, "devices/first_forms"),
    formula(&["lookup_table"], lookup_table, "devices/first_forms"),
    rewrite(&["multiclass_nms"], multiclass_nms, "devices/first_form_of_nms"),
    rewrite(&["top_k"], |site, op| rename(site, op, "top_k_v2"), "devices/first_forms"),
];

fn affine_channel(site: &mut Site, op: &Op) -> Term {
    let (x, rank) = (data(op)?, site.rank(&data(op)?));
    let axis = if says(op, "data_layout", "NCHW") { 1 } else { rank.saturating_sub(1) };
    let (scale, bias) = (along(site, &input(op, "Scale")?, axis, rank)?, along(site, &input(op, "Bias")?, axis, rank)?);
    let scaled = site.binary("elementwise_mul", &x, &scale)?;
    site.binary("elementwise_add", &scaled, &bias)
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
