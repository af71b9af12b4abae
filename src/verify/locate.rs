//! Finds the first op at which two runs part, by bisection.
//!
//! Each run cuts both models after one op, and fetches just the tensors that later ops would read. Those have to exist
//! in the whole model too, so no fusion before the cut is lost, and a fault cannot pass the cut unseen.

use std::collections::{BTreeSet, HashMap};

use super::{
    comparison::OutputDiff,
    error::Error,
    flow::Flow,
    pair::Pair,
    probe::{Probe, Prober},
    trial::Location,
};
use crate::{
    edits::Edits,
    finding::{Finding, Severity},
    weights::Weights,
};

/// Where among the suspects to cut, in eighths. A cut that says nothing is followed by the next of these.
const EIGHTHS: [usize; 7] = [4, 3, 5, 2, 6, 1, 7];

pub(super) struct Locator<'a> {
    pub pair: &'a Pair,
    pub prober: Prober<'a>,
    pub inputs: &'a Weights,
    pub flow: Flow,
    /// Of the model under test, if that is a separate file.
    pub other: Option<Flow>,
    pub progress: &'a dyn Fn(&str),
}

pub(super) struct Found {
    pub step: usize,
    /// The tensors of the cut that showed the fault.
    pub cut: Vec<String>,
    pub location: Location,
    /// How many ops before it could not be told apart from it.
    pub unchecked: usize,
}

impl Locator<'_> {
    /// Whether both models can stop at it.
    pub fn is_shared(&self, tensor: &str) -> bool {
        [&self.flow].into_iter().chain(&self.other).all(|flow| flow.last_writer(tensor).is_some())
    }

    /// The results of a step at which both models can stop.
    pub fn results(&self, at: usize) -> impl Iterator<Item = &String> {
        let is_own = move |name: &&String| self.flow.last_writer(name) == Some(at) && self.is_shared(name);
        self.flow.steps[at].writes.iter().filter(is_own)
    }

    /// What has been computed after this step, and is still to be read.
    fn frontier(&self, at: usize) -> Vec<String> {
        let later = self.flow.steps[at + 1..].iter().flat_map(|step| &step.reads);
        let needed = BTreeSet::from_iter(later.chain(&self.flow.outputs));
        let computed = (0..=at).filter(|it| !self.flow.steps[*it].is_fill()).flat_map(|it| self.results(it));
        Vec::from_iter(BTreeSet::from_iter(computed.filter(|name| needed.contains(name)).cloned()))
    }

    fn probe(&self, tensors: &[String]) -> Result<Option<Probe>, Error> {
        let piece = self.pair.cut(&Edits { stop_at: tensors.to_vec(), ..Edits::default() });
        piece.filter(|_| !tensors.is_empty()).map_or(Ok(None), |piece| self.prober.run(&piece, self.inputs))
    }

    /// The steps before `start` are known to be sound.
    pub fn find(&self, start: usize) -> Result<Option<Found>, Error> {
        let steps = &self.flow.steps;
        let is_suspect = |at: &usize| !steps[*at].is_fill() && self.results(*at).next().is_some();
        let mut suspects = Vec::from_iter((start..steps.len()).filter(is_suspect));
        let mut patience = suspects.len().max(1).ilog2() as usize + EIGHTHS.len();
        let (mut sound, mut faulty, mut misses) = (None, None, 0);
        while !suspects.is_empty() && patience > 0 {
            let position = suspects.len() * EIGHTHS[misses % EIGHTHS.len()] / 8;
            let at = suspects.remove(position);
            let probe = self.probe(&self.frontier(at))?;
            let verdict = Probe::verdict(probe.as_ref());
            match probe {
                None => (patience, misses) = (patience - 1, misses + 1),
                Some(probe) if probe.shows_fault => {
                    suspects.truncate(position);
                    (faulty, misses) = (Some((at, probe)), 0);
                }
                Some(probe) => {
                    suspects.drain(..position);
                    (sound, misses) = (Some((at, probe)), 0);
                }
            }
            let place = &steps[at].place;
            (self.progress)(&format!(
                "cut after op {} ({}): {verdict}; ops left: {}",
                place.op_index,
                place.op_type,
                suspects.len()
            ));
        }
        faulty.map(|(at, probe)| self.describe(at, probe, sound, start)).transpose()
    }

    fn describe(&self, at: usize, probe: Probe, sound: Option<(usize, Probe)>, start: usize) -> Result<Found, Error> {
        let (steps, cut) = (&self.flow.steps, self.frontier(at));
        let unchecked = steps[sound.as_ref().map_or(start, |(before, _)| before + 1)..at].iter();
        let unchecked = unchecked.filter(|step| !step.is_fill()).count();
        let is_computed = |name: &&String| self.is_shared(name) && self.flow.last_writer(name) < Some(at);
        let reads = Vec::from_iter(BTreeSet::from_iter(steps[at].reads.iter().filter(is_computed).cloned()));
        let mut known = HashMap::<_, _>::from_iter(sound.iter().flat_map(|(_, it)| it.diffs()).map(named));
        if !reads.iter().all(|name| known.contains_key(name)) {
            known.extend(self.probe(&reads)?.iter().flat_map(Probe::diffs).map(named));
        }
        let inputs = Vec::from_iter(reads.iter().filter_map(|name| known.remove(name)));

        // The bisection steps over the constants that spell out an op's arguments.
        let writer = |input: &OutputDiff| self.flow.last_writer(&input.name).filter(|it| steps[*it].is_fill());
        let wrong_fill = inputs.iter().filter(|input| !input.is_equal()).find_map(|it| Some((writer(it)?, it.clone())));
        let is_shown = |it: &&OutputDiff| !it.is_equal() || steps[at].writes.contains(&it.name);
        let (named_step, inputs, outputs) = match wrong_fill.filter(|_| probe.outcome.is_ok()) {
            Some((fill, diff)) => (fill, Vec::new(), vec![diff]),
            None => (at, inputs, probe.diffs().iter().filter(is_shown).cloned().collect()),
        };
        let place = steps[named_step].place.clone();
        let is_its_repair = |finding: &&Finding| {
            let is_here =
                finding.place.as_ref().is_some_and(|it| (it.block, it.op_index) == (place.block, place.op_index));
            is_here && finding.severity != Severity::Info
        };
        let repairs = self.pair.migration.iter().flat_map(|it| &it.findings).filter(is_its_repair).cloned().collect();
        let fed = steps[named_step].reads.iter().filter(|name| self.flow.inputs.contains(name)).cloned().collect();
        let location = Location { place, inputs, fed, outputs, failure: probe.outcome.err(), repairs };
        Ok(Found { step: at, cut, location, unchecked })
    }
}

fn named(diff: &OutputDiff) -> (String, OutputDiff) {
    (diff.name.clone(), diff.clone())
}
