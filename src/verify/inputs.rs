//! Seeded random inputs, shaped from a program.

use std::{collections::BTreeMap, io, iter};

use num_complex::Complex64;

use super::runnable::Runnable;
use crate::{
    program::Scalar,
    target::Release,
    weights::{
        DType, Error, Weights,
        array::{self, Array},
        catalog::Catalog,
        dtype::Kind,
        error::{bail, ensure},
        paddle::{constant, declared::Declared},
    },
};

/// They are held in memory.
const MAX_BYTES: u64 = 2 << 30;

/// A recipe for a model's inputs. The same recipe always gives the same values.
///
/// Floats are uniform in -1 to 1. Integers are 0 or 1, which are valid as any id, index or mask.
#[derive(Debug, Clone, Default)]
pub struct RandomInputs {
    seed: u64,
    shapes: BTreeMap<String, Vec<u64>>,
    ranges: BTreeMap<String, (f64, f64)>,
}

impl RandomInputs {
    /// Inputs of the declared shapes. A dynamic first dimension is 1; any other needs [`shape`](Self::shape).
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// Sets the shape of one input.
    #[must_use]
    pub fn shape(mut self, name: impl Into<String>, shape: impl Into<Vec<u64>>) -> Self {
        self.shapes.insert(name.into(), shape.into());
        self
    }

    /// Sets the least and the greatest value of one input.
    #[must_use]
    pub fn range(mut self, name: impl Into<String>, least: f64, greatest: f64) -> Self {
        self.ranges.insert(name.into(), (least, greatest));
        self
    }

    /// Makes one tensor for each input of `model`.
    pub fn generate(&self, model: &Runnable) -> Result<Weights, Error> {
        let inputs = model.program.inputs();
        let names: Vec<_> = inputs.iter().map(|input| &input.name).collect();
        if let Some(unknown) = self.shapes.keys().chain(self.ranges.keys()).find(|name| !names.contains(name)) {
            return Err(Error::new(model.path(), None, format!("it has no input {unknown:?}, only {names:?}")));
        }
        let (mut random, mut arrays, mut faults) = (fastrand::Rng::with_seed(self.seed), Vec::new(), Vec::new());
        for input in &inputs {
            match self.array(input, random.fork()) {
                Ok(array) => arrays.push((input.name.clone(), array)),
                Err(cause) => faults.push(format!("input {:?} is {input}: {cause}", input.name)),
            }
        }
        if !faults.is_empty() {
            return Err(Error::new(model.path(), None, faults.join("; ")));
        }
        Ok(Weights::new("random inputs", Catalog::of(arrays)))
    }

    fn shape_of(&self, input: &Declared) -> io::Result<Vec<u64>> {
        if let Some(shape) = self.shapes.get(&input.name) {
            ensure!(input.allows(shape), "the shape {shape:?} does not fit");
            return Ok(shape.clone());
        }
        let sizes = input.dims.iter().enumerate().map(|(axis, &dim)| dim.try_into().ok().or((axis == 0).then_some(1)));
        let Some(shape) = sizes.clone().collect() else {
            let pattern: Vec<_> = sizes.map(|size| size.map_or("SIZE".into(), |size: u64| size.to_string())).collect();
            bail!("give its sizes with `--shape {}={}`", input.name.escape_debug(), pattern.join(","));
        };
        Ok(shape)
    }

    fn array(&self, input: &Declared, mut random: fastrand::Rng) -> io::Result<Array> {
        let Some(dtype) = input.dtype else { bail!("only dense tensors can be fed") };
        let shape = self.shape_of(input)?;
        ensure!(array::byte_len(dtype, &shape)? <= MAX_BYTES, "{shape:?} is past the limit of {} GiB", MAX_BYTES >> 30);
        let is_whole = !matches!(dtype.kind(), Kind::Float | Kind::Complex);
        let (least, greatest) = *self.ranges.get(&input.name).unwrap_or(&(if is_whole { 0.0 } else { -1.0 }, 1.0));
        let whole = least.ceil() as i64..=greatest.floor() as i64;
        ensure!(
            least <= greatest && (greatest - least).is_finite() && !(is_whole && whole.is_empty()),
            "there is no value to draw from {least} to {greatest}"
        );
        ensure!(!is_whole || holds(dtype, least) && holds(dtype, greatest), "it cannot hold {least} to {greatest}");
        let real = |random: &mut fastrand::Rng| least + (greatest - least) * random.f64();
        let values = iter::repeat_with(|| match dtype.kind() {
            Kind::Float => Scalar::Real(real(&mut random)),
            Kind::Complex => Scalar::Complex(Complex64::new(real(&mut random), real(&mut random))),
            _ => Scalar::Int(random.i64(whole.clone())),
        });
        constant::array(dtype, shape.iter().map(|&size| size as i64).collect(), values, Release::NEWEST)
    }
}

fn holds(dtype: DType, value: f64) -> bool {
    let count = if dtype == DType::Bool { 2.0 } else { 256f64.powi(dtype.width() as i32) };
    let least = if dtype.kind() == Kind::Signed { -count / 2.0 } else { 0.0 };
    (least..least + count).contains(&value)
}
