//! Finds the smallest piece that ends at a faulty op and still fails.

use std::collections::{BTreeSet, HashSet};

use super::{
    error::Error,
    locate::{Found, Locator},
    pair::Pair,
    probe::Probe,
};
use crate::{
    edits::Edits,
    weights::{Weights, catalog::Catalog},
};

/// Two stripped programs, and the run in which they failed.
pub(super) struct Piece {
    pub pair: Pair,
    pub inputs: Weights,
    pub probe: Probe,
}

impl Locator<'_> {
    /// The op alone is tried first. A fusion needs its neighbours, so the piece then doubles, and is bisected.
    pub fn shrink(&self, found: &Found) -> Result<Option<Piece>, Error> {
        let differing = found.location.outputs.iter().filter(|it| !it.is_equal()).map(|it| &it.name);
        let ends = self.results(found.step).chain(differing).filter(|name| found.cut.contains(name));
        let ends = Vec::from_iter(BTreeSet::from_iter(ends.cloned()));
        let (mut too_small, mut size) = (0, 1);
        let mut smallest = loop {
            let starts = self.starts(&ends, size);
            match self.failing_piece(&starts, &ends, size)? {
                Some(piece) => break piece,
                // Only an op that the ends do not depend on can be missing now.
                None if starts.is_empty() => return self.failing_piece(&[], &found.cut, found.step + 1),
                None => (too_small, size) = (size, size * 2),
            }
        };
        while size - too_small > 1 {
            let middle = too_small.midpoint(size);
            match self.failing_piece(&self.starts(&ends, middle), &ends, middle)? {
                Some(piece) => (smallest, size) = (piece, middle),
                None => too_small = middle,
            }
        }
        Ok(Some(smallest))
    }

    /// Where the last `size` ops before `ends` start. The ops that make constants stay, and are not counted.
    fn starts(&self, ends: &[String], size: usize) -> Vec<String> {
        let flow = &self.flow;
        let varying = flow.downstream_of(|step| step.reads.iter().any(|name| flow.inputs.contains(name)));
        let can_start = |name: &&String| {
            let is_once = [flow].into_iter().chain(&self.other).all(|flow| flow.is_written_once(name));
            is_once && varying.contains(name.as_str()) && !ends.contains(name)
        };
        let (mut needed, mut starts, mut taken) = (HashSet::<&String>::from_iter(ends), Vec::new(), 0);
        for step in flow.steps.iter().rev() {
            let results = Vec::from_iter(step.writes.iter().filter(|name| needed.contains(name)));
            if taken >= size && results.iter().all(can_start) {
                starts.extend(results.into_iter().cloned());
            } else if let Some(first) = results.first() {
                needed.extend(&step.reads);
                taken += usize::from(varying.contains(first.as_str()));
            }
        }
        starts
    }

    fn failing_piece(&self, starts: &[String], ends: &[String], size: usize) -> Result<Option<Piece>, Error> {
        let cuts = Edits { start_at: starts.to_vec(), stop_at: ends.to_vec(), ..Edits::default() };
        let pair = self.pair.cut(&cuts).and_then(|pair| pair.stripped());
        let Some((pair, inputs)) = pair.zip(self.values_at(starts)?) else { return Ok(None) };
        let probe = self.prober.run(&pair, &inputs)?;
        let ops = if size == 1 { "the op alone".to_owned() } else { format!("a piece of up to {size} ops") };
        (self.progress)(&format!("{ops}: {}", Probe::verdict(probe.as_ref())));
        Ok(probe.filter(|probe| probe.shows_fault).map(|probe| Piece { pair, inputs, probe }))
    }

    /// The inputs of the model, and what the reference computes for `tensors`.
    fn values_at(&self, tensors: &[String]) -> Result<Option<Weights>, Error> {
        let reference = &self.pair.reference;
        let mut values = Weights::new("inputs", Catalog::of(reference.feeds(self.inputs)?));
        if tensors.is_empty() {
            return Ok(Some(values));
        }
        let head =
            reference.program().map(|it| it.clone().edit(&Edits { stop_at: tensors.to_vec(), ..Edits::default() }));
        let Some(Ok(head)) = head.map(|head| head.map(|head| reference.with_program(head))) else { return Ok(None) };
        let runtime = self.prober.reference.unwrap_or(self.prober.tested);
        let Ok(computed) = runtime.run_once(&head, head.feeds(self.inputs)?)? else { return Ok(None) };
        values.catalog.arrays.extend(computed.named()?.arrays);
        values.backing = Some(Box::new(computed));
        Ok(Some(values))
    }
}
