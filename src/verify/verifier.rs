//! Runs a pair of models, judges the outputs, and looks for the fault.

use std::{
    cell::Cell,
    fmt,
    path::{Path, PathBuf},
};

use super::{
    case,
    comparison::{Comparison, Standard},
    error::{Error, Failure},
    flow::Flow,
    locate::Locator,
    outputs::Outputs,
    pair::Pair,
    probe::Prober,
    runnable::Runnable,
    runtime::Runtime,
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
        let pair = Pair { reference: reference.clone(), tested: tested.clone(), migration: None };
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
                let pair = Pair { tested: reference.clone(), ..bench.pair };
                let (alone, outcome) = (Bench { pair, tested: bench.reference.clone(), ..bench }, Err(failure));
                let search = self.search(&alone, inputs, &outcome, None)?;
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
        let outcome = match &tested {
            Ok(outputs) => Ok(expected.compare(outputs, plain)?),
            Err(failure) => Err(failure.clone()),
        };
        if !may_search || outcome.as_ref().is_ok_and(|comparison| !comparison.differs()) {
            return Ok((outcome, None));
        }
        let search = self.search(bench, inputs, &outcome, Some((expected, tested.as_ref().ok())))?;
        Ok((outcome, search))
    }

    /// Inner tensors are held to the loosest standard that the outputs still fail, so that rounding is not taken for
    /// the fault.
    fn standard(&self, runs: Option<(&Outputs, Option<&Outputs>)>) -> Result<Standard, Error> {
        let standard = |is_scaled, ignores_form| Standard { tolerance: self.tolerance, is_scaled, ignores_form };
        let Some((expected, Some(outputs))) = runs else { return Ok(standard(true, true)) };
        for standard in [standard(true, true), standard(false, true)] {
            if expected.compare(outputs, standard)?.differs() {
                return Ok(standard);
            }
        }
        Ok(standard(true, false))
    }

    /// `runs` are the outputs of the reference and of the model under test, as far as there are any.
    fn search(
        &self,
        bench: &Bench,
        inputs: &Weights,
        fault: &Result<Comparison, Failure>,
        runs: Option<(&Outputs, Option<&Outputs>)>,
    ) -> Result<Option<Search>, Error> {
        let Bench { pair, tested, .. } = bench;
        let Some(flow) = pair.reference.program().filter(|_| self.locates).map(Flow::of) else { return Ok(None) };
        (self.progress)(Progress::Started(&format!("locating the fault in {}", pair.reference.path().display())));
        let (reference, standard) = (runs.map(|_| &bench.reference), self.standard(runs)?);
        let prober = Prober { reference, tested, fault, standard, count: Cell::new(0) };
        let progress = |news: String| (self.progress)(Progress::Narrowed(&news));
        let locator = Locator { pair, prober, inputs, flow, other: pair.separate_flow(), progress: &progress };
        let (found, mut notes, mut saved) = (locator.find()?, Vec::new(), Vec::new());
        match found.as_ref().map(|found| found.unchecked) {
            None => notes.push("no cut of the two models shows the fault".to_owned()),
            Some(0) => {}
            Some(count) => notes
                .push(format!("no cut could be compared after the {count} ops before it, so it may be one of those")),
        }
        let is_json = |model: &Runnable| model.program().is_some_and(crate::Model::is_json);
        if !notes.is_empty() && pair.migration.is_none() && is_json(&pair.reference) != is_json(&pair.tested) {
            notes.push(
                "JSON and a .pdmodel share few names; a migration with `--verify --locate` needs none".to_owned(),
            );
        }
        if let Some((found, folder)) = found.as_ref().zip(bench.case_folder) {
            let ran_on = match fault {
                Ok(comparison) => comparison.runtimes.last().map(ToString::to_string).unwrap_or_default(),
                Err(failure) => failure.runtime.clone(),
            };
            match locator.shrink(found)? {
                Some(piece) => {
                    let readme = case::readme(&piece, &found.location, tested, &ran_on, self.tolerance);
                    let sources = [pair.reference.files(), pair.tested.files(), inputs.files().to_vec()].concat();
                    saved.extend(
                        case::save(&piece, &readme, folder, &sources)?.iter().map(|it| it.display().to_string()),
                    );
                }
                None => {
                    notes.push("no case was saved: without its unread weights, no piece shows the fault".to_owned())
                }
            }
        }
        Ok(Some(Search { location: found.map(|found| found.location), cuts: locator.prober.count.get(), saved, notes }))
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
