//! What a verification found, as values. Each serializes as `--format json` prints it.

use std::path::PathBuf;

use serde::{Serialize, Serializer};

use super::{
    comparison::{Comparison, OutputDiff},
    error::Failure,
    runnable::Feeds,
};
use crate::{
    finding::{Finding, Place},
    weights::DType,
};

/// How a migrated program compares with its original.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The original, as [`Member::path`](crate::Member::path) gives it.
    #[serde(skip)]
    pub path: PathBuf,
    equal: bool,
    /// One for each set of inputs, up to the one on which the program failed.
    pub trials: Vec<Trial>,
}

impl Verification {
    pub(super) fn new(path: PathBuf, trials: Vec<Trial>) -> Self {
        Self { path, equal: trials.iter().any(Trial::is_equal) && !trials.iter().any(Trial::has_fault), trials }
    }

    /// Whether the two agree on every set of inputs, and gave something to compare on at least one.
    pub fn is_equal(&self) -> bool {
        self.equal
    }
}

/// Two models on one set of inputs.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Trial {
    /// What was fed.
    pub inputs: Vec<Input>,
    /// How the outputs compare, or why a model gave none.
    pub outcome: Result<Comparison, Failure>,
    /// The search for the fault, if there is one and that was asked for.
    pub search: Option<Search>,
}

impl Trial {
    /// Whether both models ran and gave the same outputs, and those hold something.
    pub fn is_equal(&self) -> bool {
        self.outcome.as_ref().is_ok_and(Comparison::is_equal)
    }

    pub(super) fn has_fault(&self) -> bool {
        self.outcome.as_ref().map_or(true, Comparison::differs)
    }
}

impl Serialize for Trial {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(untagged)]
        enum Outcome<'a> {
            Compared(&'a Comparison),
            Failed { equal: bool, failure: &'a Failure },
        }
        #[derive(Serialize)]
        struct Document<'a> {
            #[serde(flatten)]
            outcome: Outcome<'a>,
            inputs: &'a [Input],
            search: &'a Option<Search>,
        }
        let outcome =
            self.outcome.as_ref().map_or_else(|failure| Outcome::Failed { equal: false, failure }, Outcome::Compared);
        Document { outcome, inputs: &self.inputs, search: &self.search }.serialize(serializer)
    }
}

/// One tensor that was fed.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Input {
    /// Its name in the reference.
    pub name: String,
    /// The element type.
    pub dtype: DType,
    /// Its sizes.
    pub shape: Vec<u64>,
}

impl Input {
    pub(super) fn all(feeds: &Feeds) -> Vec<Self> {
        feeds.iter().map(|(name, it)| Self { name: name.clone(), dtype: it.dtype, shape: it.shape.clone() }).collect()
    }

    /// Such as `x [1, 3, 64, 64], scale_factor [1, 2]`.
    pub fn listed(inputs: &[Self]) -> String {
        let all = Vec::from_iter(inputs.iter().map(|input| format!("{} {:?}", input.name, input.shape)));
        if all.is_empty() { "no inputs".to_owned() } else { all.join(", ") }
    }
}

/// The search for the first op at which two runs part.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Search {
    /// `None` if no cut shows the fault.
    pub location: Option<Location>,
    /// How many cuts were run.
    pub cuts: usize,
    /// The files of the smallest failing piece, if that was asked for.
    pub saved: Vec<String>,
    /// What limits the result.
    pub notes: Vec<String>,
}

/// The first op at which two runs part.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Location {
    /// The op, in the reference.
    pub place: Place,
    /// How the computed tensors that it reads compare.
    pub inputs: Vec<OutputDiff>,
    /// The inputs of the model that it reads, which are the same on both sides.
    pub fed: Vec<String>,
    /// How its results compare, and any earlier tensor that differs once it has run.
    pub outputs: Vec<OutputDiff>,
    /// How the runtime fails, if the model is cut after this op.
    pub failure: Option<Failure>,
    /// What the migration did to the op.
    pub repairs: Vec<Finding>,
}
