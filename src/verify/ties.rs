//! Rounding decides the order of rows whose scores are tied, so such rows of a ranked result are put back in order.

use std::path::Path;

use crate::{
    compare::Tolerance,
    weights::{Error, array::Array, dtype::Kind},
};

/// A detection is a label, a score and at least four coordinates.
const DETECTION_WIDTH: u64 = 6;

/// An output that comes after an NMS, a top-k or a sort. Both sides have one shape.
pub(super) struct Ranked<'a> {
    pub reference: &'a Array,
    pub tested: &'a mut Array,
    pub allowed_flips: u64,
    pub swapped_rows: &'a mut u64,
}

/// The score of each row. Rows swap only along the last axis of `shape`.
struct Scores {
    shape: Vec<u64>,
    values: Vec<f64>,
}

fn unreadable(cause: impl ToString) -> Error {
    Error::new(Path::new("outputs"), None, cause)
}

pub(super) fn reals(array: &Array) -> Result<Vec<f64>, Error> {
    let mut values = Vec::new();
    array.dtype.widen(&array.bytes().map_err(unreadable)?, &mut values);
    Ok(values)
}

fn is_close(reference: f64, other: f64, Tolerance { rtol, atol }: Tolerance) -> bool {
    let is_near = reference.is_finite() && (reference - other).abs() <= atol + rtol * reference.abs();
    is_near || reference == other || reference.is_nan() && other.is_nan()
}

/// What in an output may be the scores: the second column of detections, or all of it if it is sorted.
fn scores_in(array: &Array) -> Result<Vec<Scores>, Error> {
    let (Some((&width, rows)), Kind::Float, 1..) = (array.shape.split_last(), array.dtype.kind(), array.len) else {
        return Ok(Vec::new());
    };
    let (values, mut found) = (reals(array)?, Vec::new());
    let column =
        |at| Scores { shape: rows.to_vec(), values: values.chunks(width as usize).map(|row| row[at]).collect() };
    match width {
        _ if rows.is_empty() => {}
        DETECTION_WIDTH.. => found.push(column(1)),
        1 => found.push(column(0)),
        _ => {}
    }
    if values.chunks(width as usize).all(|run| run.is_sorted() || run.iter().rev().is_sorted()) {
        found.push(Scores { shape: array.shape.clone(), values });
    }
    Ok(found)
}

/// Reorders the tested rows, in all outputs that share them, if that makes every row agree.
pub(super) fn put_in_order(outputs: &mut [Ranked], tolerance: Tolerance) -> Result<(), Error> {
    let all_scores = outputs.iter().map(|output| scores_in(output.reference)).collect::<Result<Vec<_>, _>>()?;
    for scores in all_scores.into_iter().flatten() {
        let has_rows = |output: &&mut Ranked| {
            let is_real = |array: &Array| !matches!(array.dtype.kind(), Kind::Complex | Kind::String);
            let Ranked { reference, tested, .. } = output;
            reference.shape.starts_with(&scores.shape) && reference.len > 0 && is_real(reference) && is_real(tested)
        };
        let mut members = Vec::from_iter(outputs.iter_mut().filter(has_rows));
        let Some(order) = order(&scores, &members, tolerance)? else { continue };
        let moved = order.iter().enumerate().filter(|(row, other)| row != *other).count() as u64;
        for member in members.iter_mut().filter(|_| moved > 0) {
            let bytes = member.tested.bytes().map_err(unreadable)?;
            let width = bytes.len() / order.len();
            let sorted = Vec::from_iter(order.iter().flat_map(|row| &bytes[row * width..][..width]).copied());
            *member.tested =
                Array::plain(member.tested.dtype, member.tested.shape.clone(), sorted).map_err(unreadable)?;
            *member.swapped_rows += moved;
        }
    }
    Ok(())
}

/// For each row of the reference, the tested row that agrees with it, from among those that it is tied with.
fn order(scores: &Scores, members: &[&mut Ranked], tolerance: Tolerance) -> Result<Option<Vec<usize>>, Error> {
    let (count, run) = (scores.values.len(), scores.shape.last().map_or(1, |run| *run as usize));
    let sides = members.iter().map(|it| Ok([reals(it.reference)?, reals(it.tested)?]));
    let sides = sides.collect::<Result<Vec<_>, Error>>()?;
    let agree = |row: usize, other: usize| {
        members.iter().zip(&sides).all(|(member, [reference, tested])| {
            let is_float = member.reference.dtype.kind() == Kind::Float;
            let (width, tolerance) =
                (reference.len() / count, if is_float { tolerance } else { Tolerance::new(0.0, 0.0) });
            let pairs = reference[row * width..][..width].iter().zip(&tested[other * width..]);
            pairs.filter(|(a, b)| !is_close(**a, **b, tolerance)).nth(member.allowed_flips as usize).is_none()
        })
    };
    let mut is_taken = Vec::from_iter((0..count).map(|row| agree(row, row)));
    let mut order = Vec::from_iter(0..count);
    for row in Vec::from_iter((0..count).filter(|row| !is_taken[*row])) {
        let (start, is_tied) =
            (row - row % run, |it: &usize| is_close(scores.values[row], scores.values[*it], tolerance));
        let mut tied = (start..row).rev().take_while(is_tied).chain((row + 1..start + run).take_while(is_tied));
        let Some(other) = tied.find(|&other| !is_taken[other] && agree(row, other)) else { return Ok(None) };
        (order[row], is_taken[other]) = (other, true);
    }
    Ok(Some(order))
}
