//! Ops that pick elements, or write to them, by a mask or an index.

use super::{Decomposition, formula, rename, rewrite};
use crate::{
    engine::{Obstacle, Site, Term, input},
    program::{DType, Name, Op},
};

pub(super) const ROWS: &[Decomposition] = &[
    formula(&["index_put"], index_put, "sweep/index_put_mask_adding_262"),
    formula(&["masked_fill"], masked_fill, "json/binary"),
    rewrite(&["multiclass_nms2"], |site, op| rename(site, op, "multiclass_nms3"), "sweep/retired_multiclass_nms2_242"),
    formula(&["one_hot"], one_hot, "sweep/retired_one_hot_242"),
    formula(&["take_along_axis"], take_along_axis, "sweep/take_along_axis_negative_300"),
];

/// What `x[mask] = v` and `x[[0, 2]] = v` export as.
fn index_put(site: &mut Site, op: &Op) -> Term {
    let (x, value, indices) = (input(op, "x")?, input(op, "value")?, op.inputs("indices"));
    let accumulates = op.flag("accumulate") == Some(true);
    let is_mask = |index: &Name| site.dtype(index).is_ok_and(|dtype| dtype == DType::BOOL);
    if let [mask] = indices.as_slice()
        && is_mask(mask)
        && !accumulates
        && is_the_same_for_each_pick(&site.dims(&value), site.rank(&x).saturating_sub(site.rank(mask)))
    {
        let trailing = Vec::from_iter(site.rank(mask) as i64..site.rank(&x) as i64);
        let mask = site.unsqueeze(mask, &trailing)?;
        return fill_where(site, &x, &mask, &value);
    }
    let mut coordinates = Vec::new();
    for index in &indices {
        match site.dtype(index)? {
            DType::BOOL => coordinates.extend(coordinates_of(site, index)?),
            _ => coordinates.push(site.cast(index, DType::INT64)?),
        }
    }
    scatter(site, &x, &coordinates, &value, accumulates)
}

/// Whether a value has no axis that runs along the picked elements.
fn is_the_same_for_each_pick(value_dims: &[i64], trailing_rank: usize) -> bool {
    value_dims[..value_dims.len().saturating_sub(trailing_rank)].iter().all(|size| *size == 1)
}

/// `x` with `value` wherever `mask` holds. Both broadcast to the shape of `x`.
fn fill_where(site: &mut Site, x: &Name, mask: &Name, value: &Name) -> Term {
    let (mask, value) = (site.expand_as(mask, x)?, site.expand_as(value, x)?);
    site.select(&mask, &value, x)
}

/// One index tensor for each axis of a mask.
fn coordinates_of(site: &mut Site, mask: &Name) -> Result<Vec<Name>, Obstacle> {
    let rank = site.rank(mask) as i64;
    let rows = site.produce(Op::new("where_index").with_input("Condition", mask), DType::INT64, &[-1, rank]);
    let column = |axis| {
        let column = site.slice(&rows, 1, axis, axis + 1)?;
        site.reshape(&column, &[-1])
    };
    (0..rank).map(column).collect()
}

/// Sees `x` as rows, one for each combination of the indexed axes, and scatters into them.
fn scatter(site: &mut Site, x: &Name, coordinates: &[Name], value: &Name, accumulates: bool) -> Term {
    let (dims, indexed) = (site.dims(x), coordinates.len());
    let (Some(first), Some(trailing)) = (coordinates.first(), dims.get(indexed..)) else {
        return Err("`index_put` has more indices than its operand has axes, or none".into());
    };
    let mut row = first.clone();
    for (axis, coordinate) in coordinates.iter().enumerate() {
        let size = site.size_of(x, axis, DType::INT64)?;
        // The remainder turns a negative index into the one that it counts back to.
        let position = site.binary("elementwise_mod", coordinate, &size)?;
        row = match axis {
            0 => position,
            _ => {
                let offset = site.binary("elementwise_mul", &row, &size)?;
                site.binary("elementwise_add", &offset, &position)?
            }
        };
    }
    let (rows, picks) = (site.flatten(x, 0, indexed - 1)?, site.dims(&row));
    let flat_row = site.reshape(&row, &[-1])?;
    // Gathering is the plainest way to a tensor of the shape that the value must broadcast to.
    let row_list = site.unsqueeze(&row, &[picks.len() as i64])?;
    let picked_dims = [&picks[..], trailing].concat();
    let picked = site.shaped(Op::new("gather_nd").with_input("Index", &row_list), &rows, &picked_dims)?;
    let updates = site.expand_as(value, &picked)?;
    let updated = if accumulates {
        site.apply(Op::new("scatter_nd_add").with_input("Index", &row_list).with_input("Updates", &updates), &rows)?
    } else {
        let updates = site.flatten(&updates, 0, picks.len().max(1) - 1)?;
        site.apply(
            Op::new("scatter")
                .with_input("Ids", &flat_row)
                .with_input("Updates", &updates)
                .with_attr("overwrite", true),
            &rows,
        )?
    };
    if indexed == 1 { Ok(updated) } else { site.reshape_as(&updated, x) }
}

fn masked_fill(site: &mut Site, op: &Op) -> Term {
    let (mut x, mask) = (input(op, "x")?, site.cast(&input(op, "mask")?, DType::BOOL)?);
    let value = site.cast(&input(op, "value")?, site.dtype(&x)?)?;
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

/// `index_sample` does this for the last axis of a matrix.
fn take_along_axis(site: &mut Site, op: &Op) -> Term {
    let (x, index) = (input(op, "Input")?, input(op, "Index")?);
    let (dims, axis) = (site.dims(&x), site.axis(op, "Axis", &x).unwrap_or(0));
    let mut others = dims.iter().zip(site.dims(&index)).enumerate().filter(|(at, _)| *at != axis);
    if dims.is_empty() || others.any(|(_, (size, of_index))| *size >= 0 && of_index >= 0 && *size != of_index) {
        return Err("its stand-in needs an index as large as the input".into());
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
fn one_hot(site: &mut Site, op: &Op) -> Term {
    let x = input(op, "X")?;
    let labels = site.squeeze(&x, site.rank(&x).saturating_sub(1))?;
    site.again(op.clone().with_kind("one_hot_v2").with_input("X", &labels))
}
