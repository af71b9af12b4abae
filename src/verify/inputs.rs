//! Seeded random inputs, shaped from a program.

use std::{
    collections::{BTreeMap, HashSet},
    io, iter,
};

use num_complex::Complex64;

use super::{
    meanings::{self, Meaning},
    runnable::Runnable,
    sizes,
};
use crate::{
    model::Model,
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
/// Following an input of integers takes a walk over the program. The rest get zeros and ones.
const MOST_TRACED: usize = 256;

/// A recipe for a model's inputs. The same recipe always gives the same values.
///
/// Floats are uniform in -1 to 1. Token ids span their embedding table, a divisor is never 0 and a dividend has either
/// sign. Other integers are 0 or 1, which are valid as any index or mask.
/// A detector's `im_shape` is the size of its image, and its `scale_factor` lies in 0.5 to 1.5.
#[derive(Debug, Clone, Default)]
pub struct RandomInputs {
    seed: u64,
    shapes: BTreeMap<String, Vec<i64>>,
    ranges: BTreeMap<String, (f64, f64)>,
}

impl RandomInputs {
    /// Inputs of the declared shapes. A dynamic first dimension is 1; any other needs [`shape`](Self::shape).
    ///
    /// A [verified migration](super::Verifier::migration) chooses all the sizes that are not given.
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// Sets the shape of one input. The other inputs follow its batch, and those declared like it all its sizes.
    #[must_use]
    pub fn shape(self, name: impl Into<String>, shape: impl Into<Vec<u64>>) -> Self {
        self.sizes(name, Vec::from_iter(shape.into().into_iter().map(|size| size.try_into().unwrap_or(i64::MAX))))
    }

    /// The same, where -1 leaves a size as the model has it.
    #[must_use]
    pub fn sizes(mut self, name: impl Into<String>, sizes: impl Into<Vec<i64>>) -> Self {
        self.shapes.insert(name.into(), sizes.into());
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
        let refusal = |cause: String| Error::new(model.path(), None, cause);
        let program = model.program().ok_or_else(|| refusal("it is no Paddle program, so give its inputs".into()))?;
        let declared = program.inputs();
        let names: Vec<_> = declared.iter().map(|input| &input.name).collect();
        if let Some(unknown) = self.names().find(|name| !names.contains(name)) {
            return Err(refusal(format!("it has no input {unknown:?}, only {names:?}")));
        }
        let mut inputs = sizes::shared(program, &self.narrowed(declared).map_err(refusal)?);
        inputs.iter_mut().filter_map(|input| input.dims.first_mut()).filter(|it| **it < 0).for_each(|it| *it = 1);
        self.draw(program, &inputs, self.seed).map_err(refusal)
    }

    /// Two sets for `program`, whose inputs are narrowed to `declared`.
    pub(super) fn generate_two(&self, program: &Model, declared: Vec<Declared>) -> Result<Vec<Weights>, String> {
        let sets = sizes::two_sets(program, &self.narrowed(declared)?);
        sets.iter().zip(0..).map(|(set, number)| self.draw(program, set, self.seed.wrapping_add(number))).collect()
    }

    /// The inputs that the recipe speaks of.
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.shapes.keys().chain(self.ranges.keys())
    }

    pub(super) fn renamed(&self, rename: impl Fn(&str) -> String) -> Self {
        let shapes = self.shapes.iter().map(|(name, shape)| (rename(name), shape.clone())).collect();
        Self {
            seed: self.seed,
            shapes,
            ranges: self.ranges.iter().map(|(name, range)| (rename(name), *range)).collect(),
        }
    }

    fn narrowed(&self, declared: Vec<Declared>) -> Result<Vec<Declared>, String> {
        let narrow = |input: Declared| {
            let Some(given) = self.shapes.get(&input.name) else { return Ok(input) };
            let size =
                |(axis, &size): (usize, &i64)| if size == -1 { input.dims.get(axis).copied() } else { Some(size) };
            let dims: Option<Vec<_>> = given.iter().enumerate().map(size).collect();
            let fits = |dims: &Vec<i64>| input.allows(&Vec::from_iter(dims.iter().map(|size| size.unsigned_abs())));
            match dims.filter(fits).filter(|_| given.iter().all(|size| *size >= -1)) {
                Some(dims) => Ok(Declared { dims, ..input }),
                None => Err(format!("input {:?} is {input}: the shape {given:?} does not fit", input.name)),
            }
        };
        declared.into_iter().map(narrow).collect()
    }

    fn draw(&self, program: &Model, inputs: &[Declared], seed: u64) -> Result<Weights, String> {
        let may_be_ids = |input: &Declared| matches!(input.dtype, Some(DType::Int32 | DType::Int64));
        let operations = if inputs.iter().any(may_be_ids) { program.operations() } else { Vec::new() };
        let (mut random, mut arrays, mut faults) = (fastrand::Rng::with_seed(seed), Vec::new(), Vec::new());
        let traced =
            HashSet::<_>::from_iter(inputs.iter().filter(|it| may_be_ids(it)).take(MOST_TRACED).map(|it| &it.name));
        let image = meanings::image_size(inputs);
        for input in inputs {
            let meaning = meanings::of(input, image, if traced.contains(&input.name) { &operations } else { &[] });
            match self.array(input, meaning, random.fork()) {
                Ok(array) => arrays.push((input.name.clone(), array)),
                Err(cause) => faults.push(format!("input {:?} is {input}: {cause}", input.name)),
            }
        }
        if faults.is_empty() { Ok(Weights::new("random inputs", Catalog::of(arrays))) } else { Err(faults.join("; ")) }
    }

    fn array(&self, input: &Declared, meaning: Option<Meaning>, mut random: fastrand::Rng) -> io::Result<Array> {
        let Some(dtype) = input.dtype else { bail!("only dense tensors can be fed") };
        let Ok(shape) = array::shape(input.dims.iter().copied()) else {
            let pattern =
                Vec::from_iter(input.dims.iter().map(|it| if *it < 0 { "SIZE".into() } else { it.to_string() }));
            bail!("give its sizes with `--shape {}={}`", input.name.escape_debug(), pattern.join(","));
        };
        ensure!(array::byte_len(dtype, &shape)? <= MAX_BYTES, "{shape:?} is past the limit of {} GiB", MAX_BYTES >> 30);
        let is_whole = !matches!(dtype.kind(), Kind::Float | Kind::Complex);
        let (least, greatest) = match (self.ranges.get(&input.name), meaning) {
            (Some(range), _) => *range,
            (None, Some(Meaning::ImageSize([height, width]))) => {
                let row = [height, width, 1].map(|size| Scalar::Int(size as i64));
                let values = row.into_iter().take(shape[1] as usize).cycle();
                return constant::array(dtype, input.dims.clone(), values, Release::NEWEST);
            }
            (None, Some(Meaning::Scale)) => (0.5, 1.5),
            (None, Some(Meaning::Tokens(rows))) => (0.0, (rows - 1) as f64),
            (None, Some(Meaning::Divisor)) => (1.0, 9.0),
            (None, Some(Meaning::Number)) => (-99.0, 99.0),
            (None, None) => (if is_whole { 0.0 } else { -1.0 }, 1.0),
        };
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
        constant::array(dtype, input.dims.clone(), values, Release::NEWEST)
    }
}

fn holds(dtype: DType, value: f64) -> bool {
    let count = if dtype == DType::Bool { 2.0 } else { 256f64.powi(dtype.width() as i32) };
    let least = if dtype.kind() == Kind::Signed { -count / 2.0 } else { 0.0 };
    (least..least + count).contains(&value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::weights::Value;

    #[test]
    fn the_side_inputs_of_a_detector_fit_its_image() {
        let program = Model::read("examples/loop.pdmodel").unwrap();
        let input = |name: &str, dims: &[i64]| Declared {
            name: name.into(),
            dtype: Some(DType::Float32),
            dims: dims.into(),
            quantised: None,
        };
        let inputs = [input("im_shape", &[2, 2]), input("image", &[2, 3, 32, 64]), input("scale_factor", &[2, 2])];
        let values = |recipe: RandomInputs, name| {
            recipe.draw(&program, &inputs, 0).unwrap().tensor(name).unwrap().values(0..4).unwrap()
        };
        assert_eq!(values(RandomInputs::new(0), "im_shape"), [32.0, 64.0, 32.0, 64.0].map(Value::Float));
        assert!(values(RandomInputs::new(0), "scale_factor").iter().all(|it| matches!(it, Value::Float(0.5..=1.5))));
        assert_eq!(values(RandomInputs::new(0).range("im_shape", 7.0, 7.0), "im_shape"), [7.0; 4].map(Value::Float));
    }
}
