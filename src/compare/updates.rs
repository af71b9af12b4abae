//! How far the weight updates of two training runs differ.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{elements::serialize_float, names};
use crate::weights::{Error, Tensor, Weights, dtype::Kind, tensor::CHUNK_BYTES};

/// Keeps the error of a weight that neither run changed at zero.
const EPSILON: f64 = 1e-8;

/// The difference between the updates `dA` and `dB` of one weight.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct UpdateError {
    /// `sum((dA-dB)^2) / (sqrt(sum(dA^2) * sum(dB^2)) + 1e-8)`: 0 for the same update, 4 for the opposite one.
    #[serde(serialize_with = "serialize_float")]
    pub relative_error: f64,
    /// The Euclidean norm of `dA`.
    #[serde(rename = "norm_dA", serialize_with = "serialize_float")]
    pub norm_a: f64,
    /// The Euclidean norm of `dB`.
    #[serde(rename = "norm_dB", serialize_with = "serialize_float")]
    pub norm_b: f64,
    /// The relative error without its 1e-8, which would hide any difference between small updates.
    #[serde(serialize_with = "serialize_float")]
    pub strict_error: f64,
    /// Whether both runs started from the same values.
    pub same_start: bool,
}

impl UpdateError {
    /// Whether the updates differ by more than `limit`, however small they are. NaN always does.
    pub fn exceeds(&self, limit: f64) -> bool {
        self.strict_error > limit || self.strict_error.is_nan()
    }
}

/// How two training runs compare.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Numerics {
    /// Each float weight, worst first, with NaN as the worst of all. Empty if there are mismatches.
    pub tensors: Vec<(String, UpdateError)>,
    /// The tensors that hold no floats.
    pub skipped: Vec<String>,
    /// Each name, shape or dtype on which the four files disagree. With any of these, nothing is measured.
    pub mismatches: Vec<String>,
}

/// Measures, for each float weight, how far the update of run A differs from that of run B. Sums are in `f64`.
pub fn numerics(a_start: &Weights, a_end: &Weights, b_start: &Weights, b_end: &Weights) -> Result<Numerics, Error> {
    let mut report = Numerics::default();
    let mut matched: BTreeMap<&str, Vec<Tensor>> = BTreeMap::new();
    for file in [a_start, a_end, b_start, b_end] {
        let pairing = names::pair(a_start, file, [a_start, file].map(names::tensors));
        let lacks = |file: &Weights, name: &str| format!("`{}` is not in {:?}", name.escape_debug(), file.path());
        report.mismatches.extend(pairing.only_in_a.iter().map(|name| lacks(file, name)));
        report.mismatches.extend(pairing.only_in_b.iter().map(|name| lacks(a_start, name)));
        // Of tied weights, one is enough.
        for (name, partner) in pairing.pairs.into_iter().collect::<BTreeMap<_, _>>() {
            let (first, tensor) = (a_start.tensor(name)?, file.tensor(partner)?);
            if (first.dtype(), first.shape()) != (tensor.dtype(), tensor.shape()) {
                let [first, other] = [(first, a_start), (tensor, file)]
                    .map(|(tensor, file)| format!("{} {:?} in {:?}", tensor.dtype(), tensor.shape(), file.path()));
                report.mismatches.push(format!("`{}` is {first}, but {other}", name.escape_debug()));
            }
            matched.entry(name).or_default().push(tensor);
        }
    }
    if !report.mismatches.is_empty() {
        report.mismatches.sort();
        report.mismatches.dedup();
        return Ok(report);
    }
    let mut buffers = Buffers::default();
    for (name, tensors) in matched {
        match tensors[..] {
            [a, b, c, d] if matches!(a.dtype().kind(), Kind::Float | Kind::Complex) => {
                report.tensors.push((name.to_owned(), buffers.measure([a, b, c, d])?));
            }
            _ => report.skipped.push(name.to_owned()),
        }
    }
    if report.tensors.is_empty() {
        return Err(Error::new(a_start.path(), None, "it holds no float weights to compare"));
    }
    report.tensors.sort_by(|a, b| b.1.strict_error.abs().total_cmp(&a.1.strict_error.abs()));
    Ok(report)
}

#[derive(Default)]
struct Buffers {
    bytes: Vec<u8>,
    floats: [Vec<f64>; 4],
}

impl Buffers {
    fn measure(&mut self, tensors: [Tensor; 4]) -> Result<UpdateError, Error> {
        let (dtype, elements) = (tensors[0].dtype(), tensors[0].element_count());
        let mut readers = tensors.iter().map(Tensor::open).collect::<Result<Vec<_>, _>>()?;
        let per_chunk = CHUNK_BYTES / dtype.width().max(8);
        let (mut gap, mut square_a, mut square_b) = (0.0, 0.0, 0.0);
        let mut same_start = true;
        for start in (0..elements).step_by(per_chunk) {
            for (reader, floats) in readers.iter_mut().zip(&mut self.floats) {
                reader.fill(&mut self.bytes, (elements - start).min(per_chunk as u64) as usize)?;
                dtype.widen(&self.bytes, floats);
            }
            let [a_start, a_end, b_start, b_end] = &self.floats;
            for ((a_start, a_end), (b_start, b_end)) in a_start.iter().zip(a_end).zip(b_start.iter().zip(b_end)) {
                let (update_a, update_b) = (a_end - a_start, b_end - b_start);
                same_start &= (a_start == b_start) | (a_start.is_nan() & b_start.is_nan());
                gap += (update_a - update_b).powi(2);
                square_a += update_a.powi(2);
                square_b += update_b.powi(2);
            }
        }
        // The product of the roots cannot overflow where the root of the product can.
        let (norm_a, norm_b) = (f64::sqrt(square_a), f64::sqrt(square_b));
        let strict_error = if gap == 0.0 { 0.0 } else { gap / (norm_a * norm_b) };
        Ok(UpdateError { relative_error: gap / (norm_a * norm_b + EPSILON), norm_a, norm_b, strict_error, same_start })
    }
}
