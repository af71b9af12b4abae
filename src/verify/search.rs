//! Directs the search for a fault: tells it from rounding, and saves its case.

use std::{cell::Cell, path::Path};

use super::{
    case,
    comparison::{Comparison, OutputDiff, Standard},
    error::{Error, Failure},
    flow::Flow,
    locate::{Found, Locator},
    pair::Pair,
    probe::Prober,
    runnable::Runnable,
    runtime::Runtime,
    trial::{Location, Search},
};
use crate::{compare::Tolerance, model::Model, weights::Weights};

/// An op whose error is less than this many times that of its inputs has only passed it on.
const LEAP: f64 = 10.0;

/// Two models that do not agree.
pub(super) struct Disagreement<'a> {
    pub pair: &'a Pair,
    /// `None` if it is the reference itself that fails.
    pub reference: Option<&'a Runtime>,
    pub tested: &'a Runtime,
    pub inputs: &'a Weights,
    pub fault: &'a Result<Comparison, Failure>,
    pub tolerance: Tolerance,
    /// Whether the values agree, and only a dtype or `[1]` for `[]` is wrong.
    pub is_of_form: bool,
}

impl Disagreement<'_> {
    pub fn search(
        &self,
        program: &Model,
        case_folder: Option<&Path>,
        progress: &dyn Fn(&str),
    ) -> Result<Search, Error> {
        let Self { pair, reference, tested, inputs, fault, tolerance, .. } = *self;
        let standard = Standard { tolerance, is_scaled: true, ignores_form: !self.is_of_form };
        let prober = Prober { reference, tested, fault, standard, count: Cell::new(0) };
        let (flow, other) = (Flow::of(program), pair.separate_flow());
        let mut locator = Locator { pair, prober, inputs, flow, other, progress };
        let found = find_leap(&mut locator)?;
        let (mut notes, mut saved) = (self.notes(found.as_ref(), &locator.flow), Vec::new());
        if let Some((found, folder)) = found.as_ref().zip(case_folder) {
            match locator.shrink(found)? {
                Some(piece) => {
                    let readme = case::readme(&piece, &found.location, tested, &self.ran_on(), tolerance);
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
        Ok(Search { location: found.map(|found| found.location), cuts: locator.prober.count.get(), saved, notes })
    }

    fn ran_on(&self) -> String {
        match self.fault {
            Ok(comparison) => comparison.runtimes.last().map(ToString::to_string).unwrap_or_default(),
            Err(failure) => failure.runtime.clone(),
        }
    }

    fn notes(&self, found: Option<&Found>, flow: &Flow) -> Vec<String> {
        let mut notes = Vec::from_iter(match found.map(|found| found.unchecked) {
            None => Some("no cut of the two models shows the fault".to_owned()),
            Some(0) => None,
            Some(count) => Some(format!("it may also be an op shortly before, of which {count} could not be compared")),
        });
        let (Pair { reference, tested, migration }, is_json) =
            (self.pair, |model: &Runnable| model.program().is_some_and(Model::is_json));
        if !notes.is_empty() && migration.is_none() && is_json(reference) != is_json(tested) {
            notes.push(
                "JSON and a .pdmodel share few names; a migration with `--verify --locate` needs none".to_owned(),
            );
        }
        let Some(Found { step, location, .. }) = found else { return notes };
        if flow.steps[*step].place != location.place {
            notes.push(format!("that constant is an argument of {}", flow.steps[*step].place));
        }
        let is_checked =
            |name: &&String| location.fed.contains(name) || location.inputs.iter().any(|it| it.name == **name);
        let unchecked = flow.steps[*step].reads.iter().find(|name| !is_checked(name));
        if let Some(name) = unchecked.filter(|_| self.reference.is_some() && flow.steps[*step].place == location.place)
        {
            notes
                .push(format!("it reads {name}, which could not be compared, so the fault may lie in what makes that"));
        }
        if is_gradual(location) {
            let note =
                "its inputs are nearly as far apart, and the error leaps at no later op: it builds up as rounding does";
            notes.push(note.to_owned());
        }
        notes
    }
}

/// Rounding builds up through a deep network until some sound op passes the tolerance. The search then goes on behind
/// that op with more room, in case a real fault follows.
fn find_leap(locator: &mut Locator) -> Result<Option<Found>, Error> {
    let standard = locator.prober.standard;
    let Some(first) = locator.find(0)? else {
        if locator.prober.fault.is_err() {
            return Ok(None);
        }
        (locator.progress)("no tensor is far off for its size; trying the plain tolerance");
        locator.prober.standard.is_scaled = false;
        return locator.find(0);
    };
    let mut last = is_gradual(&first.location).then_some(first.step);
    for room in [LEAP, LEAP * LEAP] {
        let Some(start) = last else { break };
        (locator.progress)(&format!("that may be rounding; trying {room} times the tolerance"));
        locator.prober.standard.tolerance =
            Tolerance::new(standard.tolerance.rtol * room, standard.tolerance.atol * room);
        match locator.find(start)? {
            Some(found) if !is_gradual(&found.location) => return Ok(Some(found)),
            found => last = found.map(|found| found.step),
        }
    }
    locator.prober.standard = standard;
    Ok(Some(first))
}

fn is_gradual(location: &Location) -> bool {
    let worst = |diffs: &[OutputDiff]| diffs.iter().map(|diff| diff.severity).fold(0.0, f64::max);
    location.failure.is_none() && worst(&location.outputs) < LEAP * worst(&location.inputs)
}
