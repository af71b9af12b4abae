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

/// The score of each row, where the rows have this `shape` and are ranked along its `axis`.
struct Scores {
    shape: Vec<u64>,
    axis: usize,
    values: Vec<f64>,
}

impl Scores {
    /// The rows that are ranked before this one, the nearest first, and those that are ranked after it.
    fn neighbours(&self, row: usize) -> (impl Iterator<Item = usize>, impl Iterator<Item = usize>) {
        let (length, stride) =
            (self.shape[self.axis] as usize, self.shape[self.axis + 1..].iter().product::<u64>() as usize);
        let rank = row / stride % length;
        ((1..=rank).map(move |by| row - by * stride), (1..length - rank).map(move |by| row + by * stride))
    }

    fn are_sorted(&self) -> bool {
        let steps = || {
            (0..self.values.len())
                .filter_map(|row| Some(self.values[self.neighbours(row).1.next()?] - self.values[row]))
        };
        steps().next().is_some() && !(steps().any(|step| step > 0.0) && steps().any(|step| step < 0.0))
    }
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
    let values = reals(array)?;
    let along = |axis| Scores { shape: array.shape.clone(), axis, values: values.clone() };
    let mut found = Vec::from_iter((0..array.shape.len()).rev().map(along).filter(Scores::are_sorted));
    if let (Some(axis), 1 | DETECTION_WIDTH..) = (rows.len().checked_sub(1), width) {
        let column = values.chunks(width as usize).map(|row| row[usize::from(width > 1)]);
        found.insert(0, Scores { shape: rows.to_vec(), axis, values: column.collect() });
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
    let count = scores.values.len();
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
        let is_tied = |other: &usize| is_close(scores.values[row], scores.values[*other], tolerance);
        let (before, after) = scores.neighbours(row);
        let mut tied = before.take_while(is_tied).chain(after.take_while(is_tied));
        let Some(other) = tied.find(|&other| !is_taken[other] && agree(row, other)) else { return Ok(None) };
        (order[row], is_taken[other]) = (other, true);
    }
    Ok(Some(order))
}
