//! Runs a pair of models, and judges the outputs.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use super::{
    case,
    comparison::{Comparison, Standard},
    error::{Error, Failure},
    outputs::Outputs,
    pair::{Derivation, Pair},
    runnable::Runnable,
    runtime::Runtime,
    search::Disagreement,
    trial::{Input, Search, Trial},
};
use crate::{
    compare::Tolerance,
    weights::{self, Weights},
};

/// What a [`Verifier`] is doing, in words for a user. They may hold names from a model.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// This has begun, and takes seconds or minutes.
    Started(&'a str),
    /// The search for a fault has learnt this from one more cut.
    Narrowed(&'a str),
}

/// Holds a model against a reference, each on its own runtime.
pub struct Verifier {
    reference: Runtime,
    pub(super) tested: Runtime,
    tolerance: Tolerance,
    locates: bool,
    pub(super) case_folder: Option<PathBuf>,
    progress: Box<dyn Fn(Progress) + Send + Sync>,
}

/// Two models with their runtimes.
pub(super) struct Bench<'a> {
    pub pair: Pair,
    pub reference: Runtime,
    pub tested: Runtime,
    pub case_folder: Option<&'a Path>,
}

impl Verifier {
    /// The reference runs on the executor, unless its runtime has been given an engine.
    pub fn new(reference: Runtime, tested: Runtime) -> Self {
        let (tolerance, progress) = (Tolerance::OUTPUTS, Box::new(|_: Progress| {}));
        Self { reference, tested, tolerance, locates: false, case_folder: None, progress }
    }

    /// Holds floats to this instead of [`Tolerance::OUTPUTS`].
    #[must_use]
    pub fn tolerance(self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self }
    }

    /// Has a difference or a crash traced to the first op that shows it.
    #[must_use]
    pub fn locate(self) -> Self {
        Self { locates: true, ..self }
    }

    /// Locates a fault, and writes the smallest piece that shows it into `folder`, which must be new or empty.
    #[must_use]
    pub fn save_case(self, folder: impl Into<PathBuf>) -> Self {
        Self { case_folder: Some(folder.into()), ..self.locate() }
    }

    /// Has `progress` called as the work goes on.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(progress), ..self }
    }

    /// Runs two models on the same inputs. One that fails on its runtime is a result, and no error.
    pub fn models(&self, reference: &Runnable, tested: &Runnable, inputs: &Weights) -> Result<Trial, Error> {
        if let Some(file) = [reference, tested].into_iter().find(|model| self.locates && model.program().is_none()) {
            let cause = "a fault is located with cuts, so name the Paddle program that this was converted from";
            return Err(weights::Error::new(file.path(), None, cause).into());
        }
        self.case_folder.as_deref().map_or(Ok(()), case::require_room)?;
        let programs = reference.program().zip(tested.program()).filter(|_| self.locates);
        let migration = programs.and_then(|(original, other)| Derivation::between(original, other));
        let pair = Pair { reference: reference.clone(), tested: tested.clone(), migration };
        let bench = self.bench(pair, self.tested.clone(), self.case_folder.as_deref())?;
        let [for_reference, for_tested] = bench.pair.feeds(inputs)?;
        let fed = Input::all(&for_reference);
        self.tell_running(reference, "the reference");
        let (outcome, search) = match bench.reference.run_once(reference, for_reference)? {
            Ok(expected) => {
                self.tell_running(tested, "it will be deployed");
                self.judge(&bench, inputs, &expected, bench.tested.run_once(tested, for_tested)?, true)?
            }
            Err(failure) => {
                let (pair, outcome) =
                    (&Pair { tested: reference.clone(), migration: None, ..bench.pair }, Err(failure));
                let (tested, fault, tolerance) = (&bench.reference, &outcome, self.tolerance);
                let alone = Disagreement { pair, reference: None, tested, inputs, fault, tolerance, is_of_form: false };
                let search = self.search(&alone, bench.case_folder)?;
                (outcome, search)
            }
        };
        Ok(Trial { inputs: fed, outcome, search })
    }

    pub(super) fn bench<'a>(
        &self,
        pair: Pair,
        tested: Runtime,
        case_folder: Option<&'a Path>,
    ) -> Result<Bench<'a>, Error> {
        // A fault in the second model's files should not have to wait for the first run.
        pair.reference.check_weights()?;
        pair.tested.check_weights()?;
        tested.engine_for(&pair.tested)?;
        Ok(Bench { reference: self.reference.clone().as_reference_for(&pair.reference), pair, tested, case_folder })
    }

    pub(super) fn tell_running(&self, model: &Runnable, role: &str) {
        (self.progress)(Progress::Started(&format!("running {} as {role}", model.path().display())));
    }

    /// `tested` is what the model under test gave, or else how it failed.
    pub(super) fn judge(
        &self,
        bench: &Bench,
        inputs: &Weights,
        expected: &Outputs,
        tested: Result<Outputs, Failure>,
        may_search: bool,
    ) -> Result<(Result<Comparison, Failure>, Option<Search>), Error> {
        let plain = Standard::of(self.tolerance);
        let mut outcome = match &tested {
            Ok(outputs) => Ok(expected.compare(outputs, plain)?),
            Err(failure) => Err(failure.clone()),
        };
        // The names that a migration changes were asked for.
        if let (Ok(comparison), Ok(outputs), None) = (&mut outcome, &tested, &bench.pair.migration) {
            comparison.notes.extend(expected.other_names(outputs));
        }
        if !(may_search && self.locates) || outcome.as_ref().is_ok_and(|comparison| !comparison.differs()) {
            return Ok((outcome, None));
        }
        let of_values = tested.map(|outputs| expected.compare(&outputs, Standard { ignores_form: true, ..plain }));
        let is_of_form = of_values.ok().transpose()?.is_some_and(|comparison| !comparison.differs());
        let (pair, reference, tested, tolerance) = (&bench.pair, Some(&bench.reference), &bench.tested, self.tolerance);
        let disagreement = Disagreement { pair, reference, tested, inputs, fault: &outcome, tolerance, is_of_form };
        let search = self.search(&disagreement, bench.case_folder)?;
        Ok((outcome, search))
    }

    fn search(&self, disagreement: &Disagreement, case_folder: Option<&Path>) -> Result<Option<Search>, Error> {
        let reference = &disagreement.pair.reference;
        let Some(program) = reference.program().filter(|_| self.locates) else { return Ok(None) };
        (self.progress)(Progress::Started(&format!("locating the fault in {}", reference.path().display())));
        disagreement.search(program, case_folder, &|news| (self.progress)(Progress::Narrowed(news))).map(Some)
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier")
            .field("reference", &self.reference)
            .field("tested", &self.tested)
            .finish_non_exhaustive()
    }
}
