//! Runs a piece of two models, and says whether it shows the fault that the whole has.

use std::cell::Cell;

use super::{
    comparison::{Comparison, OutputDiff, Standard},
    error::{Error, Failure},
    outputs::Outputs,
    pair::Pair,
    runtime::Runtime,
};
use crate::weights::Weights;

pub(super) struct Prober<'a> {
    /// `None` if it is the reference itself that fails.
    pub reference: Option<&'a Runtime>,
    pub tested: &'a Runtime,
    /// What the whole models gave.
    pub fault: &'a Result<Comparison, Failure>,
    pub standard: Standard,
    pub count: Cell<usize>,
}

/// What a piece gave.
pub(super) struct Probe {
    pub shows_fault: bool,
    pub expected: Option<Outputs>,
    pub outcome: Result<Vec<OutputDiff>, Failure>,
}

impl Probe {
    pub fn diffs(&self) -> &[OutputDiff] {
        self.outcome.as_deref().unwrap_or_default()
    }

    pub fn verdict(probe: Option<&Self>) -> &'static str {
        match probe {
            None => "says nothing",
            Some(Self { outcome: Err(_), .. }) => "fails",
            Some(Self { shows_fault: true, .. }) => "differs",
            Some(probe) if probe.diffs().iter().all(OutputDiff::is_equal) && probe.expected.is_some() => "agrees",
            Some(_) => "runs",
        }
    }
}

impl Prober<'_> {
    /// `None` if the piece says nothing, because a runtime fails on it for a cause of its own.
    pub fn run(&self, piece: &Pair, inputs: &Weights) -> Result<Option<Probe>, Error> {
        let Ok([for_reference, for_tested]) = piece.feeds(inputs) else { return Ok(None) };
        self.count.set(self.count.get() + 1);
        let expected = self.reference.map(|runtime| runtime.run_once(&piece.reference, for_reference)).transpose()?;
        let Ok(expected) = expected.transpose() else { return Ok(None) };
        let engine = match self.fault {
            Ok(whole) => whole.runtimes.last().map(|runtime| runtime.engine),
            Err(failure) => Some(failure.engine),
        };
        // The executor must not stand in for a predictor that cannot return an inner tensor.
        let runtime = engine.into_iter().fold(self.tested.clone(), Runtime::engine);
        let (shows_fault, outcome) = match (runtime.run_once(&piece.tested, for_tested), self.fault) {
            (Err(Error::Uncarried(_)), _) => return Ok(None),
            (Err(error), _) => return Err(error),
            (Ok(Err(failure)), Err(whole)) if failure.step() == whole.step() => (true, Err(failure)),
            (Ok(Err(_)), _) => return Ok(None),
            (Ok(Ok(outputs)), whole) => {
                let comparison = expected.as_ref().map(|it| it.compare(&outputs, self.standard)).transpose()?;
                let differs = comparison.as_ref().is_some_and(Comparison::differs);
                (differs && whole.is_ok(), Ok(comparison.map(|it| it.outputs).unwrap_or_default()))
            }
        };
        Ok(Some(Probe { shows_fault, expected, outcome }))
    }
}
