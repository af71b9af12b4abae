//! How the outputs of a run compare with what they should have been.

use serde::Serialize;

use super::{
    engine::RuntimeInfo,
    flow::{Flow, Step},
    ties::{self, Ranked},
};
use crate::{
    compare::{self, TensorDiff, Tolerance},
    model::Model,
    weights::{DType, Error, Value, Weights, array::Array, catalog::Catalog, dtype::Kind},
};

/// One value in so many of a mask may flip, since rounding decides a comparison or an argmax that is nearly tied.
const VALUES_PER_FLIP: u64 = 10_000;

/// How one output compares.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OutputDiff {
    /// Its name in the (first) program.
    pub name: String,
    /// The first model against the second, or the model against what was expected.
    #[serde(flatten)]
    pub diff: TensorDiff,
    /// How many rows of an NMS or top-k result were put back in order first, their scores being tied.
    pub swapped_rows: u64,
    /// For a large mask, how many of its values may differ.
    pub allowed_flips: u64,
    /// The largest error, in units of the absolute tolerance.
    #[serde(skip)]
    pub(super) severity: f64,
    equal: bool,
}

impl OutputDiff {
    /// Whether dtype, shape and values agree.
    pub fn is_equal(&self) -> bool {
        self.equal
    }
}

/// How all outputs compare.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    equal: bool,
    /// Whether the outputs hold nothing to compare, as when a detector finds nothing.
    pub empty: bool,
    /// What each model ran on.
    pub runtimes: Vec<RuntimeInfo>,
    /// The outputs that both sides have, in fetch order.
    pub outputs: Vec<OutputDiff>,
    /// One line for each output that only one side has.
    pub unmatched: Vec<String>,
    /// What weakens the evidence without being a difference.
    pub notes: Vec<String>,
    /// What the floats were held to.
    pub tolerance: Tolerance,
}

pub(super) struct Compared {
    pub name: String,
    pub reference: Array,
    pub tested: Array,
}

/// What counts as equal. Only the search for a fault, which compares inner tensors, asks for less than the tolerance.
#[derive(Clone, Copy)]
pub(super) struct Standard {
    pub tolerance: Tolerance,
    /// Whether an error is also measured against the size of the whole tensor, as rounding spreads through a layer.
    pub is_scaled: bool,
    /// Whether another dtype passes, and `[1]` for `[]`.
    pub ignores_form: bool,
}

impl Standard {
    pub fn of(tolerance: Tolerance) -> Self {
        Self { tolerance, is_scaled: false, ignores_form: false }
    }

    fn tolerance_for(self, reference: &Array) -> Result<Tolerance, Error> {
        let Tolerance { rtol, atol } = self.tolerance;
        if !self.is_scaled || reference.dtype.kind() != Kind::Float {
            return Ok(self.tolerance);
        }
        let values = ties::reals(reference)?;
        let squares: f64 = values.iter().filter(|value| value.is_finite()).map(|value| value * value).sum();
        Ok(Tolerance::new(rtol, atol.max(rtol * (squares / values.len().max(1) as f64).sqrt())))
    }
}

fn ranks(step: &Step) -> bool {
    step.kind().contains("nms") || matches!(step.kind(), "top_k" | "top_k_v2" | "topk" | "argsort")
}

fn decides(step: &Step) -> bool {
    let is_float = |port: &crate::Port| port.dtype.as_ref().is_some_and(|dtype| dtype.contains("float"));
    let kinds = ["arg_max", "arg_min", "argmax", "argmin", "greater_than", "greater_equal", "less_than", "less_equal"];
    kinds.contains(&step.kind()) && step.operation.inputs.iter().any(is_float)
}

impl Compared {
    fn judge(&self, standard: Standard, allowed_flips: u64, swapped_rows: u64) -> Result<OutputDiff, Error> {
        let (reference, mut tested) = (self.reference.clone(), self.tested.clone());
        if standard.ignores_form && [&reference, &tested].iter().all(|it| it.len == 1 && it.shape.len() <= 1) {
            tested.shape.clone_from(&reference.shape);
        }
        let tolerance = standard.tolerance_for(&reference)?;
        let both = Weights::new("outputs", Catalog::of([("A".to_owned(), reference), ("B".to_owned(), tested)]));
        let diff = compare::tensors(both.tensor("B")?, both.tensor("A")?, tolerance)?;
        let agrees = diff.values.as_ref().is_some_and(|values| values.differing <= allowed_flips);
        let equal = agrees && (standard.ignores_form || diff.dtype[0] == diff.dtype[1]) || self.is_formless();
        let severity = match diff.values.as_ref().filter(|values| values.passing_atol.is_some()) {
            Some(values) if equal || values.differing > 0 => {
                values.max_abs_error / tolerance.atol.max(f64::MIN_POSITIVE)
            }
            _ if equal => 0.0,
            _ => f64::INFINITY,
        };
        Ok(OutputDiff { name: self.name.clone(), diff, swapped_rows, allowed_flips, severity, equal })
    }

    /// Up to Paddle 2.4, any empty result comes back as `float64 [0]`.
    fn is_formless(&self) -> bool {
        let sides = [&self.reference, &self.tested];
        sides.iter().all(|it| it.len == 0) && sides.iter().any(|it| it.dtype == DType::Float64 && it.shape == [0])
    }

    fn is_whole(&self) -> bool {
        matches!(self.reference.dtype.kind(), Kind::Bool | Kind::Signed | Kind::Unsigned)
    }

    fn leading(&self) -> Result<Vec<Value>, Error> {
        let one = Weights::new("outputs", Catalog::of([(self.name.clone(), self.reference.clone())]));
        one.tensor(&self.name)?.values(0..self.reference.len.min(1024))
    }
}

impl Comparison {
    /// Whether both sides have the same outputs, and those hold something.
    pub fn is_equal(&self) -> bool {
        self.equal
    }

    /// Whether the two sides differ. Outputs that are all empty neither differ nor are equal.
    pub fn differs(&self) -> bool {
        !(self.unmatched.is_empty() && self.outputs.iter().all(OutputDiff::is_equal))
    }

    /// `program` tells which outputs are ranked rows or masks. Each diff has the tested side first.
    pub(super) fn of(
        mut compared: Vec<Compared>,
        unmatched: Vec<String>,
        program: Option<&Model>,
        standard: Standard,
    ) -> Result<Self, Error> {
        let mut outputs = compared.iter().map(|it| it.judge(standard, 0, 0)).collect::<Result<Vec<_>, _>>()?;
        if let Some(flow) = program.filter(|_| !outputs.iter().all(OutputDiff::is_equal)).map(Flow::of) {
            outputs = with_allowances(&mut compared, &flow, standard)?;
        }
        let (mut notes, mut empty) = (Vec::new(), compared.iter().any(|it| it.reference.len == 0));
        for output in &compared {
            let leading = output.leading()?;
            if leading.iter().all(|value| matches!(value, Value::Float(value) if value.is_nan())) {
                notes.push(format!("output {:?} is empty or starts with NaN only, so it proves little", output.name));
            }
            // A detector that finds nothing still gives a count of 0 for each image.
            let is_count = output.reference.shape.len() <= 1 && leading.iter().all(|value| *value == Value::Int(0));
            empty &= leading.is_empty() || is_count;
        }
        let tolerance = standard.tolerance;
        let mut comparison = Self { equal: false, empty, runtimes: Vec::new(), outputs, unmatched, notes, tolerance };
        comparison.equal = !comparison.differs() && !empty;
        Ok(comparison)
    }
}

fn with_allowances(compared: &mut [Compared], flow: &Flow, standard: Standard) -> Result<Vec<OutputDiff>, Error> {
    let (ranked, decided) = (flow.downstream_of(ranks), flow.downstream_of(decides));
    let flips = |it: &Compared| match it.is_whole() && decided.contains(&*it.name) {
        true => it.reference.len / VALUES_PER_FLIP,
        false => 0,
    };
    let flips = Vec::from_iter(compared.iter().map(flips));
    let (mut swapped, mut rows) = (vec![0; compared.len()], Vec::new());
    for ((output, allowed_flips), swapped_rows) in compared.iter_mut().zip(&flips).zip(&mut swapped) {
        if ranked.contains(&*output.name) && output.reference.shape == output.tested.shape {
            let (reference, tested, allowed_flips) = (&output.reference, &mut output.tested, *allowed_flips);
            rows.push(Ranked { reference, tested, allowed_flips, swapped_rows });
        }
    }
    ties::put_in_order(&mut rows, standard.tolerance)?;
    compared.iter().zip(flips).zip(swapped).map(|((it, flips), swapped)| it.judge(standard, flips, swapped)).collect()
}
