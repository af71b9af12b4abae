//! Ops that come down to a `gather` or a `scatter` of computed positions.

use super::{Decomposition, formula, rewrite};
use crate::{
    engine::{Done, Obstacle, Site, Term, axis_of, data, input, is_set, list, output, result},
    program::{DType, Name, Op, Value},
    recipes::tensors::{along, concat, count_to, gather, indicator, positions, tile, with_mask},
};

pub(super) const ROWS: &[Decomposition] = &[
    rewrite(&["argsort"], argsort, "devices/orderings"),
    formula(&["diag_v2"], diag, "devices/diagonals"),
    formula(&["diagonal"], diagonal, "devices/diagonals"),
    formula(&["eye"], eye, "devices/diagonals"),
    formula(&["index_sample", "take_along_axis"], take_along_axis, "devices/gatherings"),
    rewrite(&["kthvalue"], kthvalue, "devices/orderings"),
    formula(&["masked_select"], masked_select, "devices/gatherings"),
    formula(&["put_along_axis"], put_along_axis, "devices/scatterings"),
    formula(&["repeat_interleave"], repeat_interleave, "devices/reorderings"),
    formula(&["scatter"], scatter, "devices/scatterings"),
];

/// The `count` smallest or largest elements along an axis, in order, and their positions.
fn ranked(site: &mut Site, x: &Name, axis: usize, count: i64, is_largest: bool) -> Result<[Name; 2], Obstacle> {
    let mut dims = site.dims(x);
    dims[axis] = count;
    let indices = site.temp(DType::INT64, &dims);
    let search = Op::new("top_k_v2").with_attr("axis", axis as i32).with_attr("k", count as i32);
    let mut search = search.with_attr("largest", is_largest).with_attr("sorted", true).with_output("Indices", &indices);
    if count < 0 {
        search = search.with_input("K", &site.size_of(x, axis, DType::INT32)?);
    }
    Ok([site.shaped(search, x, &dims)?, indices])
}

fn argsort(site: &mut Site, op: &Op) -> Done {
    let x = data(op)?;
    let axis = axis_of(op.int("axis").unwrap_or(-1), site.rank(&x))?;
    let [values, indices] = ranked(site, &x, axis, site.dims(&x)[axis], is_set(op, "descending"))?;
    site.finish(&values, &output(op, "Out")?);
    site.emit(Op::new("assign").with_input("X", &indices).with_output("Out", &output(op, "Indices")?));
    Ok(())
}

fn kthvalue(site: &mut Site, op: &Op) -> Done {
    let (x, count) = (data(op)?, op.int("k").unwrap_or(1).max(1));
    let axis = axis_of(op.int("axis").unwrap_or(-1), site.rank(&x))?;
    for (all, slot) in ranked(site, &x, axis, count, false)?.iter().zip(["Out", "Indices"]) {
        let (mut last, out) = (site.slice(all, axis, count - 1, count)?, output(op, slot)?);
        if site.rank(&out) < site.rank(&x) {
            last = site.squeeze(&last, axis)?;
        }
        site.finish(&last, &out);
    }
    Ok(())
}

pub(super) fn flip(site: &mut Site, op: &Op) -> Term {
    list(op, "axis").into_iter().try_fold(data(op)?, |x, axis| {
        let axis = axis_of(axis, site.rank(&x))?;
        let size = site.size_of(&x, axis, DType::INT32)?;
        let (forwards, last) = (count_to(site, &size)?, site.with_number("elementwise_sub", &size, 1.0)?);
        let backwards = site.binary("elementwise_sub", &last, &forwards)?;
        gather(site, &x, &backwards, axis)
    })
}

pub(super) fn roll(site: &mut Site, op: &Op) -> Term {
    let (x, axes, shifts) = (data(op)?, list(op, "axis"), list(op, "shifts"));
    let (mut rolled, is_flat) = (if axes.is_empty() { site.reshape(&x, &[-1])? } else { x.clone() }, axes.is_empty());
    for (at, axis) in (0..).zip(if is_flat { vec![0] } else { axes }) {
        let axis = axis_of(axis, site.rank(&rolled))?;
        let shift = match op.input("ShiftsTensor") {
            Some(all) => {
                let all = site.reshape(&all, &[-1])?;
                let own = site.slice(&all, 0, at, at + 1)?;
                site.cast(&own, DType::INT64)?
            }
            None => site.full(*shifts.get(at as usize).ok_or("it has too few shifts")? as f64, DType::INT64, &[1]),
        };
        let size = site.size_of(&rolled, axis, DType::INT64)?;
        let places = count_to(site, &size)?;
        let sources = site.binary("elementwise_sub", &places, &shift)?;
        let sources = site.binary("elementwise_mod", &sources, &size)?;
        rolled = gather(site, &rolled, &sources, axis)?;
    }
    if is_flat { site.reshape_as(&rolled, &x) } else { Ok(rolled) }
}

fn repeat_interleave(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let axis = axis_of(op.int("dim").unwrap_or(0), site.rank(&x))?;
    let Some(counts) = op.input("RepeatsTensor") else {
        let times = op.int("Repeats").filter(|times| *times > 0).ok_or("its stand-in needs a count above 0")?;
        let single = site.unsqueeze(&x, &[axis as i64 + 1])?;
        let repeated = tile(site, &single, axis + 1, times)?;
        return site.flatten(&repeated, axis, axis + 1);
    };
    // A place takes the element after all those whose repeats end at or before it.
    let counts = site.cast(&counts, DType::INT64)?;
    let ends = site.apply(Op::new("cumsum").with_attr("axis", 0), &counts)?;
    let total = site.reduced("reduce_sum", &counts, &[0], true)?;
    let places = count_to(site, &total)?;
    let places = site.unsqueeze(&places, &[1])?;
    let is_past = indicator(site, "greater_equal", &places, &ends, DType::INT64)?;
    let sources = site.reduced("reduce_sum", &is_past, &[1], false)?;
    gather(site, &x, &sources, axis)
}

fn masked_select(site: &mut Site, op: &Op) -> Term {
    let (x, mask) = with_mask(site, &data(op)?, &input(op, "Mask")?)?;
    let (flat, mask) = (site.reshape(&x, &[-1])?, site.reshape(&mask, &[-1])?);
    let picks = site.produce(Op::new("where_index").with_input("Condition", &mask), DType::INT64, &[-1, 1]);
    let picks = site.squeeze(&picks, 1)?;
    gather(site, &flat, &picks, 0)
}

/// For each element of `index`, where in the flattened `x` it points.
fn flat_positions(site: &mut Site, x: &Name, index: &Name, axis: usize) -> Term {
    let (rank, index) = (site.rank(x), site.cast(index, DType::INT64)?);
    if site.rank(&index) != rank {
        return Err("its stand-in needs an index with as many axes as the input".into());
    }
    let mut offset: Option<Name> = None;
    for at in 0..rank {
        let own = if at == axis {
            index.clone()
        } else {
            let places = positions(site, &index, at, DType::INT64)?;
            along(site, &places, at, rank)?
        };
        offset = Some(match offset {
            None => own,
            Some(outer) => {
                let size = site.size_of(x, at, DType::INT64)?;
                let start = site.binary("elementwise_mul", &outer, &size)?;
                site.binary("elementwise_add", &start, &own)?
            }
        });
    }
    site.reshape(&offset.ok_or("its input has no axis")?, &[-1])
}

/// From Paddle 3.0 a negative index counts from the end, and before that there is none.
fn index_along(site: &mut Site, op: &Op, x: &Name) -> Result<(Name, usize), Obstacle> {
    let (index, axis) = (input(op, "Index")?, axis_of(op.int("Axis").unwrap_or(1), site.rank(x))?);
    if site.fact(&index).is_non_negative() {
        return Ok((index, axis));
    }
    let size = site.size_of(x, axis, site.dtype(&index)?)?;
    Ok((site.binary("elementwise_mod", &index, &size)?, axis))
}

fn take_along_axis(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let (index, axis) = index_along(site, op, &x)?;
    let (picks, flat) = (flat_positions(site, &x, &index, axis)?, site.reshape(&x, &[-1])?);
    let picked = gather(site, &flat, &picks, 0)?;
    site.reshape_as(&picked, &index)
}

fn put_along_axis(site: &mut Site, op: &Op) -> Term {
    let (x, reduction) = (data(op)?, op.text("Reduce").unwrap_or("assign".to_owned()));
    let ((index, axis), values) = (index_along(site, op, &x)?, input(op, "Value")?);
    if site.dims(&values) != site.dims(&index) || op.flag("Include_self") == Some(false) {
        return Err("its stand-in needs one value for each index, and counts the input in".into());
    }
    let (places, flat) = (flat_positions(site, &x, &index, axis)?, site.reshape(&x, &[-1])?);
    let updates = site.reshape(&values, &[-1])?;
    let write = match &*reduction {
        "assign" => Op::new("scatter").with_input("Ids", &places).with_attr("overwrite", true),
        "add" => Op::new("scatter_nd_add").with_input("Index", &site.unsqueeze(&places, &[1])?),
        _ => return Err("its stand-in only assigns or adds".into()),
    };
    let updated = site.apply(write.with_input("Updates", &updates), &flat)?;
    site.reshape_as(&updated, &x)
}

/// Each row takes the last update that names it, or without `overwrite` the sum of them all.
fn scatter(site: &mut Site, op: &Op) -> Term {
    let (x, ids, mut updates) = (data(op)?, input(op, "Ids")?, input(op, "Updates")?);
    if site.rank(&updates) < site.rank(&x) {
        updates = site.unsqueeze(&updates, &[0])?;
    }
    let (ids, rank) = (site.cast(&ids, DType::INT32)?, site.rank(&x));
    let (ids, rows) = (site.reshape(&ids, &[-1])?, positions(site, &x, 0, DType::INT32)?);
    let column = site.unsqueeze(&rows, &[1])?;
    let (hits, turns) =
        (indicator(site, "equal", &column, &ids, DType::INT32)?, positions(site, &ids, 0, DType::INT32)?);
    let is_hit = site.reduced("reduce_max", &hits, &[1], false)?;
    let taken = if op.flag("overwrite") == Some(false) {
        let (dtype, rest) = (site.dtype(&x)?, site.unsqueeze(&updates, &[1])?);
        let (weights, matrix) = (site.cast(&hits, dtype)?, site.flatten(&rest, 1, rank)?);
        let sums = site.matmul(&weights, &matrix, false)?;
        site.reshape_as(&sums, &x)?
    } else {
        let numbered = site.binary("elementwise_mul", &hits, &turns)?;
        let last = site.reduced("reduce_max", &numbered, &[1], false)?;
        gather(site, &updates, &last, 0)?
    };
    let is_hit = along(site, &is_hit, 0, rank)?;
    let is_hit = site.expand_as(&is_hit, &x)?;
    let is_hit = site.cast(&is_hit, DType::BOOL)?;
    site.select(&is_hit, &taken, &x)
}

/// True where the column is `offset` past the row.
fn on_diagonal(site: &mut Site, rows: &Name, columns: &Name, offset: i64) -> Term {
    let (rows, columns) = (count_to(site, rows)?, count_to(site, columns)?);
    let rows = site.unsqueeze(&rows, &[1])?;
    let offsets = site.binary("elementwise_sub", &columns, &rows)?;
    site.with_number("equal", &offsets, offset as f64)
}

fn eye(site: &mut Site, op: &Op) -> Term {
    let mut count = |attr: &str| match op.value(attr) {
        Some(Value::Var(name)) => {
            let count = site.cast(&name, DType::INT32)?;
            site.reshape(&count, &[1]).map(Some)
        }
        _ => Ok(op.int(attr).filter(|count| *count >= 0).map(|count| site.full(count as f64, DType::INT32, &[1]))),
    };
    let rows = count("num_rows")?.ok_or("it has no count of rows")?;
    let columns = count("num_columns")?.unwrap_or(rows.clone());
    let is_one = on_diagonal(site, &rows, &columns, 0)?;
    site.cast(&is_one, site.dtype(&result(op)?)?)
}

/// The diagonal at `offset` of the last two axes.
fn last_diagonal(site: &mut Site, x: &Name, offset: i64) -> Term {
    let first = site.rank(x).checked_sub(2).ok_or("an operand has too few axes")?;
    let (row, column) = (offset.min(0).saturating_neg() as f64, offset.max(0) as f64);
    let (height, width) = (site.size_of(x, first, DType::INT64)?, site.size_of(x, first + 1, DType::INT64)?);
    let (below, beside) =
        (site.with_number("elementwise_sub", &height, row)?, site.with_number("elementwise_sub", &width, column)?);
    let length = site.binary("elementwise_min", &below, &beside)?;
    let steps = count_to(site, &length)?;
    let (rows, columns) =
        (site.with_number("elementwise_add", &steps, row)?, site.with_number("elementwise_add", &steps, column)?);
    let starts = site.binary("elementwise_mul", &rows, &width)?;
    let (picks, flat) = (site.binary("elementwise_add", &starts, &columns)?, site.flatten(x, first, first + 1)?);
    gather(site, &flat, &picks, first)
}

fn diagonal(site: &mut Site, op: &Op) -> Term {
    let (x, rank) = (data(op)?, site.rank(&data(op)?));
    let (first, second) = (axis_of(op.int("axis1").unwrap_or(0), rank)?, axis_of(op.int("axis2").unwrap_or(1), rank)?);
    let order = Vec::from_iter((0..rank).filter(|axis| ![first, second].contains(axis)).chain([first, second]));
    let x = if order.is_sorted() { x } else { site.permuted(&x, &order)? };
    last_diagonal(site, &x, op.int("offset").unwrap_or(0))
}

fn diag(site: &mut Site, op: &Op) -> Term {
    let (x, offset) = (data(op)?, op.int("offset").unwrap_or(0));
    if site.rank(&x) == 2 {
        return last_diagonal(site, &x, offset);
    }
    // Each column holds the element that belongs on its stretch of the diagonal.
    let mut parts = vec![site.reshape(&x, &[-1])?];
    if offset != 0 {
        let filler = site.full(0.0, site.dtype(&x)?, &[offset.saturating_abs()]);
        parts.insert(usize::from(offset < 0), filler);
    }
    let row = concat(site, &parts, 0)?;
    let size = site.size_of(&row, 0, DType::INT32)?;
    let is_kept = on_diagonal(site, &size, &size, offset)?;
    let rows = site.expand_as(&row, &is_kept)?;
    let background = site.full_like(&rows, op.real("padding_value").unwrap_or(0.0) as f32)?;
    site.select(&is_kept, &rows, &background)
}
