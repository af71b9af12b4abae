//! Compares two tensors element by element, a chunk at a time.

use std::fmt;

use num_complex::Complex64;
use serde::{Serialize, Serializer};

use crate::weights::{
    DType, Error, Tensor, Value,
    dtype::Kind,
    tensor::{CHUNK_BYTES, TensorReader},
};

/// Floats `a` and `b` are equal when `|a - b| <= atol + rtol * |b|`. Integers are always compared exactly.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tolerance {
    /// The error allowed in proportion to the reference value.
    pub rtol: f64,
    /// The error allowed whatever the value.
    pub atol: f64,
}

impl Tolerance {
    /// For values that were copied.
    pub const WEIGHTS: Self = Self::new(1e-10, 0.0);
    /// For values that two runtimes computed in float32.
    pub const OUTPUTS: Self = Self::new(1e-4, 1e-5);

    /// A tolerance of these two parts.
    pub const fn new(rtol: f64, atol: f64) -> Self {
        Self { rtol, atol }
    }

    fn is_exceeded(self, error: f64, size: f64) -> bool {
        error > self.atol + self.rtol * size
    }
}

/// How two tensors compare. Each pair holds the first tensor's, then the second's.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TensorDiff {
    /// The element types.
    pub dtype: [DType; 2],
    /// The shapes.
    pub shape: [Vec<u64>; 2],
    /// `None` if the shapes differ, so that no elements were compared.
    #[serde(flatten)]
    pub values: Option<ValueDiff>,
}

/// How the elements of two tensors of one shape compare.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ValueDiff {
    /// How many elements there are.
    pub elements: u64,
    /// How many differ by more than the tolerance.
    pub differing: u64,
    /// The first of those.
    pub first: Option<Mismatch>,
    /// The largest `|a - b|`, within the tolerance or not. NaN if a NaN stands against a number, or a string differs.
    #[serde(serialize_with = "serialize_float")]
    pub max_abs_error: f64,
    /// The largest `|a - b| / |b|`.
    #[serde(serialize_with = "serialize_float")]
    pub max_rel_error: f64,
    /// The least `atol`, to two digits, that passes with any `rtol`. `None` if no tolerance passes.
    pub passing_atol: Option<f64>,
    /// The least `rtol`, to two digits, that passes with any `atol`. `None` also if a value differs from a zero.
    pub passing_rtol: Option<f64>,
}

/// One element that differs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Mismatch {
    /// Its flat index, in C order.
    pub index: u64,
    /// Its value in each tensor.
    pub values: [Value; 2],
}

impl TensorDiff {
    /// Whether shapes and values agree. The dtypes need not.
    pub fn is_equal(&self) -> bool {
        self.values.as_ref().is_some_and(|values| values.differing == 0)
    }

    /// Turns each pair around. The errors stay relative to the same tensor.
    pub(crate) fn reversed(mut self) -> Self {
        self.dtype.reverse();
        self.shape.reverse();
        if let Some(ValueDiff { first: Some(first), .. }) = &mut self.values {
            first.values.reverse();
        }
        self
    }
}

impl fmt::Display for TensorDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([dtype_a, dtype_b], [shape_a, shape_b]) = (self.dtype, &self.shape);
        write!(f, "{dtype_a} {shape_a:?}")?;
        if dtype_a != dtype_b || shape_a != shape_b {
            write!(f, " against {dtype_b} {shape_b:?}")?;
        }
        let Some(values) = &self.values else { return f.write_str(": the shapes differ") };
        match &values.first {
            Some(Mismatch { index, values: [a, b] }) => {
                let ValueDiff { differing, elements, .. } = values;
                write!(f, ": {differing} of {elements} values differ, first at index {index} ({a} against {b})")?;
            }
            None if values.max_abs_error == 0.0 => return f.write_str(": equal values"),
            None => f.write_str(": equal within the tolerance")?,
        }
        write!(f, "; largest error {:.3e} absolute, {:.3e} relative", values.max_abs_error, values.max_rel_error)
    }
}

/// Compares `a` with the reference `b`. NaN equals NaN in the same place, and `0.0` equals `-0.0`.
pub fn tensors(a: Tensor<'_>, b: Tensor<'_>, tolerance: Tolerance) -> Result<TensorDiff, Error> {
    Buffers::default().compare(a, b, tolerance)
}

/// Kept from one pair of tensors to the next.
#[derive(Default)]
pub(super) struct Buffers {
    bytes: [Vec<u8>; 2],
    floats: [Vec<f64>; 2],
}

impl Buffers {
    pub fn compare(&mut self, a: Tensor<'_>, b: Tensor<'_>, tolerance: Tolerance) -> Result<TensorDiff, Error> {
        let (dtype, shape) = ([a.dtype(), b.dtype()], [a.shape().to_vec(), b.shape().to_vec()]);
        if a.shape() != b.shape() {
            return Ok(TensorDiff { dtype, shape, values: None });
        }
        let found = ValueDiff { elements: a.element_count(), ..ValueDiff::default() };
        let is_exact = dtype.iter().any(|dtype| !matches!(dtype.kind(), Kind::Float | Kind::Complex));
        let mut tally = Tally { tolerance: if is_exact { Tolerance::new(0.0, 0.0) } else { tolerance }, found };
        let mut readers = [a.open()?, b.open()?];
        if dtype.contains(&DType::String) {
            for index in 0..a.element_count() {
                tally.add(index, readers[0].next_value()?, readers[1].next_value()?);
            }
        } else {
            self.numbers(&mut readers, dtype, &mut tally)?;
        }
        let mut found = tally.found;
        if !is_exact || found.differing == 0 {
            (found.passing_atol, found.passing_rtol) = (round_up(found.max_abs_error), round_up(found.max_rel_error));
        }
        Ok(TensorDiff { dtype, shape, values: Some(found) })
    }

    fn numbers(&mut self, readers: &mut [TensorReader; 2], dtype: [DType; 2], tally: &mut Tally) -> Result<(), Error> {
        let (widths, elements) = (dtype.map(DType::width), tally.found.elements);
        let per_chunk = CHUNK_BYTES / widths[0].max(widths[1]);
        for start in (0..elements).step_by(per_chunk) {
            let count = (elements - start).min(per_chunk as u64) as usize;
            readers[0].fill(&mut self.bytes[0], count)?;
            readers[1].fill(&mut self.bytes[1], count)?;
            if dtype[0] == dtype[1] && self.bytes[0] == self.bytes[1] {
                continue;
            }
            let element =
                |side: usize, at: usize| dtype[side].value(&self.bytes[side][at * widths[side]..][..widths[side]]);
            let are_reals = [0, 1].iter().all(|&side| as_reals(dtype[side], &self.bytes[side], &mut self.floats[side]));
            let [a, b] = &self.floats;
            let done = if are_reals { tally.add_reals(a, b) } else { 0 };
            if tally.found.differing > 0 && tally.found.first.is_none() {
                let at = (0..done).find(|&at| tally.tolerance.is_exceeded((a[at] - b[at]).abs(), b[at].abs()));
                tally.found.first =
                    at.map(|at| Mismatch { index: start + at as u64, values: [element(0, at), element(1, at)] });
            }
            for at in (done..count).filter(|&at| !are_reals || a[at] != b[at]) {
                tally.add(start + at as u64, element(0, at), element(1, at));
            }
        }
        Ok(())
    }
}

/// Widens `bytes` into `out`, and says whether each element is exactly one of those floats.
fn as_reals(dtype: DType, bytes: &[u8], out: &mut Vec<f64>) -> bool {
    const EXACT_INTEGERS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    dtype.widen(bytes, out);
    match dtype {
        DType::Int64 | DType::UInt64 => out.iter().all(|value| value.abs() < EXACT_INTEGERS),
        _ => dtype.kind() != Kind::Complex,
    }
}

struct Tally {
    tolerance: Tolerance,
    found: ValueDiff,
}

impl Tally {
    /// A loop without branches, which compilers turn into vector code. Returns how many leading elements it has
    /// dealt with: none if an error is not finite.
    fn add_reals(&mut self, a: &[f64], b: &[f64]) -> usize {
        const LANES: usize = 4;
        let larger = |new: f64, old: f64| if new > old { new } else { old };
        let [mut absolute, mut relative, mut differing, mut total] = [[0.0; LANES]; 4];
        for (a, b) in a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0) {
            for lane in 0..LANES {
                let (error, size) = (gap(a[lane], b[lane]), b[lane].abs());
                absolute[lane] = larger(error, absolute[lane]);
                relative[lane] = larger(error / size, relative[lane]);
                differing[lane] += if self.tolerance.is_exceeded(error, size) { 1.0 } else { 0.0 };
                total[lane] += error;
            }
        }
        if !total.iter().all(|sum| sum.is_finite()) {
            return 0;
        }
        self.found.differing += differing.iter().sum::<f64>() as u64;
        (0..LANES).for_each(|lane| self.note(absolute[lane], relative[lane]));
        a.len() - a.len() % LANES
    }

    fn add(&mut self, index: u64, a: Value, b: Value) {
        let Some((error, size)) = distance(&a, &b) else { return };
        self.note(error, if error.is_finite() { error / size } else { error });
        if !error.is_finite() || self.tolerance.is_exceeded(error, size) {
            self.found.differing += 1;
            self.found.first.get_or_insert(Mismatch { index, values: [a, b] });
        }
    }

    fn note(&mut self, absolute: f64, relative: f64) {
        for (largest, new) in [(&mut self.found.max_abs_error, absolute), (&mut self.found.max_rel_error, relative)] {
            if new > *largest || new.is_nan() {
                *largest = new;
            }
        }
    }
}

/// `|a - b|`, but 0 for two NaNs or the same infinity.
fn gap(a: f64, b: f64) -> f64 {
    if (a == b) | (a.is_nan() & b.is_nan()) { 0.0 } else { (a - b).abs() }
}

/// `|a - b|` and `|b|`. `None` if the two are the same.
fn distance(a: &Value, b: &Value) -> Option<(f64, f64)> {
    let complex = |value: &Value| match *value {
        Value::Bool(value) => Some(Complex64::from(f64::from(value))),
        Value::Int(value) => Some(Complex64::from(value as f64)),
        Value::Float(value) => Some(value.into()),
        Value::Complex(value) => Some(value),
        Value::String(_) => None,
    };
    let integer = |value: &Value| match *value {
        Value::Int(value) => Some(value),
        _ => complex(value).filter(|z| z.im == 0.0 && z.re.fract() == 0.0 && z.re.abs() < 1e30).map(|z| z.re as i128),
    };
    let Some((x, y)) = complex(a).zip(complex(b)) else { return (a != b).then_some((f64::NAN, f64::NAN)) };
    let is_exact = [a, b].iter().any(|value| matches!(value, Value::Bool(_) | Value::Int(_)));
    if is_exact && let Some((a, b)) = integer(a).zip(integer(b)) {
        return (a != b).then(|| (a.abs_diff(b) as f64, y.re.abs()));
    }
    let finite = |part: f64| if part.is_finite() { part } else { 0.0 };
    let error = gap(x.re, y.re).hypot(gap(x.im, y.im));
    (error != 0.0).then(|| (error, finite(y.re).hypot(finite(y.im))))
}

/// The next number of two digits, with room for the rounding of the test itself.
fn round_up(error: f64) -> Option<f64> {
    let mut candidates = (0..20).map(|step| format!("{:.1e}", error * (1.0 + f64::from(step) / 200.0)).parse::<f64>());
    let passes = |bound: &f64| bound.is_finite() && (error == 0.0 || *bound > error * (1.0 + 1e-12));
    candidates.find_map(|bound| bound.ok().filter(passes))
}

/// JSON has no NaN or infinity.
pub(super) fn serialize_float<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    Value::Float(*value).serialize(serializer)
}
