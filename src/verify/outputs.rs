//! What a run gave, and how that compares with what it should have.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{engine::RuntimeInfo, error::Error, runnable::Runnable};
use crate::{
    compare::{self, TensorDiff, Tolerance},
    disk::scratch::Scratch,
    weights::{self, DType, Tensor, Value, Weights, catalog::Catalog},
};

/// The outputs of one run.
#[derive(Debug)]
pub struct Outputs {
    tensors: Weights,
    names: Vec<String>,
    runtime: RuntimeInfo,
}

/// How one output compares.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OutputDiff {
    /// Its name in the (first) program.
    pub name: String,
    /// The first model against the second, or the model against what was expected.
    #[serde(flatten)]
    pub diff: TensorDiff,
}

impl OutputDiff {
    /// Whether dtype, shape and values agree.
    pub fn is_equal(&self) -> bool {
        self.diff.is_equal() && self.diff.dtype[0] == self.diff.dtype[1]
    }
}

/// How all outputs compare.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// What each model ran on.
    pub runtimes: Vec<RuntimeInfo>,
    /// The outputs that both sides have, in fetch order.
    pub outputs: Vec<OutputDiff>,
    /// One line for each output that only one side has.
    pub unmatched: Vec<String>,
    /// What weakens the evidence without being a difference.
    pub notes: Vec<String>,
}

impl Comparison {
    /// Whether both sides have the same outputs.
    pub fn is_equal(&self) -> bool {
        self.unmatched.is_empty() && self.outputs.iter().all(OutputDiff::is_equal)
    }

    fn add(&mut self, name: &str, reference: Tensor, diff: TensorDiff) -> Result<(), weights::Error> {
        let leading = reference.values(0..reference.element_count().min(1024))?;
        if leading.iter().all(|value| matches!(value, Value::Float(value) if value.is_nan())) {
            self.notes.push(format!("output {name:?} is empty or starts with NaN only, so it proves little"));
        }
        self.outputs.push(OutputDiff { name: name.to_owned(), diff });
        Ok(())
    }
}

impl Outputs {
    pub(super) fn read(scratch: Scratch, model: &Runnable, runtime: RuntimeInfo) -> Result<Self, Error> {
        let (mut tensors, declared) = (Weights::open(scratch.path().join("outputs.npz"))?, model.program.outputs());
        if tensors.names().len() != declared.len() {
            let cause = format!("it gave {} of its {} outputs", tensors.names().len(), declared.len());
            return Err(Error::Failed { model: model.path().to_owned(), paddle: runtime.paddle, cause });
        }
        for (position, output) in declared.iter().enumerate() {
            if let Some(Ok(array)) = tensors.catalog.arrays.get_mut(&position.to_string()) {
                array.dtype = restore_bfloat16(array.dtype, output.dtype);
            }
        }
        let names = declared.into_iter().map(|output| output.name).collect();
        tensors.backing = Some(Box::new(scratch));
        Ok(Self { tensors, names, runtime })
    }

    /// The outputs, called `0`, `1` and so on in fetch order, since a program's own names may repeat.
    pub fn tensors(&self) -> &Weights {
        &self.tensors
    }

    /// The program's name for each output, in fetch order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// What the model ran on.
    pub fn runtime(&self) -> &RuntimeInfo {
        &self.runtime
    }

    /// Checks every element against `expected`, which has each output under its position or its name.
    pub fn check(&self, expected: &Weights, tolerance: Tolerance) -> Result<Comparison, weights::Error> {
        let mut comparison = comparison(&[self]);
        let mut unused: BTreeSet<_> = expected.names().collect();
        for (position, name) in self.names.iter().enumerate() {
            let lone = (self.names.len() == 1).then(String::new);
            let keys = [position.to_string(), name.clone(), format!("arr_{position}")];
            let Some(key) = keys.into_iter().chain(lone).find(|key| expected.catalog.arrays.contains_key(key)) else {
                comparison.unmatched.push(format!("output {position} ({name:?}) is not in {:?}", expected.path()));
                continue;
            };
            unused.remove(&*key);
            let (output, mut array) = (self.at(position)?, expected.tensor(&key)?.array.clone());
            array.dtype = restore_bfloat16(array.dtype, Some(output.dtype()));
            let retyped = Weights::new(expected.path(), Catalog::of([(key.clone(), array)]));
            let reference = retyped.tensor(&key)?;
            comparison.add(name, reference, compare::tensors(output, reference, tolerance)?)?;
        }
        comparison.unmatched.extend(unused.iter().map(|name| format!("{name:?} is expected, but is not an output")));
        Ok(comparison)
    }

    fn at(&self, position: usize) -> Result<Tensor<'_>, weights::Error> {
        self.tensors.tensor(&position.to_string())
    }
}

/// numpy has no bfloat16, and Paddle passes its bits as uint16.
fn restore_bfloat16(stored: DType, meant: Option<DType>) -> DType {
    if (stored, meant) == (DType::UInt16, Some(DType::BFloat16)) { DType::BFloat16 } else { stored }
}

fn comparison(runs: &[&Outputs]) -> Comparison {
    let runtimes = runs.iter().map(|run| run.runtime.clone()).collect();
    Comparison { runtimes, outputs: Vec::new(), unmatched: Vec::new(), notes: Vec::new() }
}

/// Pairs outputs by position: two exports of one network name them differently.
pub(super) fn compare(a: &Outputs, b: &Outputs, tolerance: Tolerance) -> Result<Comparison, weights::Error> {
    let mut comparison = comparison(&[a, b]);
    for (position, (name, other)) in a.names.iter().zip(&b.names).enumerate() {
        let reference = a.at(position)?;
        comparison.add(name, reference, compare::tensors(b.at(position)?, reference, tolerance)?.reversed())?;
        if name != other {
            comparison.notes.push(format!("output {position} is called {name:?} in A and {other:?} in B"));
        }
    }
    for (side, run) in [("A", a), ("B", b)] {
        let extra = run.names.iter().enumerate().skip(comparison.outputs.len());
        comparison
            .unmatched
            .extend(extra.map(|(position, name)| format!("output {position} ({name:?}) is only in {side}")));
    }
    Ok(comparison)
}
