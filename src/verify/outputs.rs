//! What a run gave.

use std::collections::BTreeSet;

use super::{
    comparison::{Compared, Comparison, Standard},
    engine::RuntimeInfo,
    runnable::Runnable,
};
use crate::{
    compare::Tolerance,
    model::Model,
    target::Target,
    weights::{self, DType, Weights, array::Array, catalog::Catalog, paddle::declared::Declared},
};

/// The outputs of one run.
#[derive(Debug)]
pub struct Outputs {
    tensors: Weights,
    names: Vec<String>,
    /// For a converted file, all the names that each output answers to.
    aliases: Option<Vec<Vec<String>>>,
    program: Option<Model>,
    runtime: RuntimeInfo,
    notes: Vec<String>,
}

/// For each of `names`, its position among `others`: by name, or else by position among those that are left.
fn pairing(names: &[String], others: &[Vec<String>]) -> Vec<Option<usize>> {
    let mut left = BTreeSet::from_iter(0..others.len());
    let mut by_name = |name| {
        let found = left.iter().copied().find(|&at| others[at].contains(name));
        found.inspect(|at| _ = left.remove(at)).or_else(|| others.iter().position(|it| it.contains(name)))
    };
    let named = Vec::from_iter(names.iter().map(&mut by_name));
    named.into_iter().map(|found| found.or_else(|| left.pop_first())).collect()
}

impl Outputs {
    /// `aliases` are the names that a tool has for `tensors`. The error says how they do not fit the program.
    pub(super) fn new(
        mut tensors: Weights,
        mut aliases: Option<Vec<Vec<String>>>,
        model: &Runnable,
        runtime: RuntimeInfo,
        notes: Vec<String>,
    ) -> Result<Self, String> {
        let (program, count) = (model.program().cloned(), tensors.names().len());
        let mut names = Vec::from_iter(aliases.iter().flatten().map(|it| it.first().cloned().unwrap_or_default()));
        if let Some(declared) = program.as_ref().map(Model::outputs) {
            names = declared.iter().map(|output| output.name.clone()).collect();
            let positions = pairing(&names, &aliases.take().unwrap_or_else(|| vec![Vec::new(); count]));
            let array = |(at, output): (&Option<usize>, &Declared)| {
                let array = tensors.catalog.arrays.get(&at.as_ref()?.to_string())?.clone();
                Some(array.map(|array| restore_bfloat16(array, output.dtype)))
            };
            let arrays: Option<Vec<_>> = positions.iter().zip(&declared).map(array).collect();
            let arrays = arrays.filter(|_| count <= names.len());
            let arrays = arrays.ok_or_else(|| format!("it gave {count} of its {} outputs", names.len()))?;
            tensors.catalog.arrays = arrays.into_iter().enumerate().map(|(at, it)| (at.to_string(), it)).collect();
        }
        Ok(Self { tensors, names, aliases, program, runtime, notes })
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

    /// What weakens the run as evidence, such as another version than the target's.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Checks every element against `expected`, which has each output under its position or its name.
    pub fn check(&self, expected: &Weights, tolerance: Tolerance) -> Result<Comparison, weights::Error> {
        let (mut compared, mut unmatched) = (Vec::new(), Vec::new());
        let mut unused: BTreeSet<_> = expected.names().collect();
        for (position, name) in self.names.iter().enumerate() {
            let lone = (self.names.len() == 1).then(String::new);
            let keys = [position.to_string(), name.clone(), format!("arr_{position}")];
            let Some(key) = keys.into_iter().chain(lone).find(|key| expected.catalog.arrays.contains_key(key)) else {
                unmatched.push(format!("output {position} ({name:?}) is not in {:?}", expected.path()));
                continue;
            };
            unused.remove(&*key);
            let tested = self.at(position)?;
            let reference = restore_bfloat16(expected.tensor(&key)?.array.clone(), Some(tested.dtype));
            compared.push(Compared { name: name.clone(), reference, tested });
        }
        unmatched.extend(unused.iter().map(|name| format!("{name:?} is expected, but is not an output")));
        let mut comparison = Comparison::of(compared, unmatched, self.program.as_ref(), Standard::of(tolerance))?;
        comparison.runtimes.push(self.runtime.clone());
        comparison.notes.extend(self.notes.iter().cloned());
        Ok(comparison)
    }

    /// Paddle's outputs pair by position, since two exports of one network name them differently.
    fn positions_in(&self, tested: &Self) -> Vec<Option<usize>> {
        pairing(&self.names, &tested.aliases.clone().unwrap_or_else(|| vec![Vec::new(); tested.names.len()]))
    }

    /// A note on each output that `tested` calls otherwise.
    pub(super) fn other_names(&self, tested: &Self) -> Vec<String> {
        let note = |(position, (name, other)): (usize, (&String, Option<usize>))| {
            let (other, is_alias) =
                other.map(|at| (&tested.names[at], tested.aliases.iter().any(|it| it[at].contains(name))))?;
            (name != other && !is_alias)
                .then(|| format!("output {position} is called {name:?} in A and {other:?} in B"))
        };
        self.names.iter().zip(self.positions_in(tested)).enumerate().filter_map(note).collect()
    }

    pub(super) fn compare(&self, tested: &Self, standard: Standard) -> Result<Comparison, weights::Error> {
        let (positions, mut compared, mut unmatched) = (self.positions_in(tested), Vec::new(), Vec::new());
        for (position, (name, other)) in self.names.iter().zip(&positions).enumerate() {
            let Some(other) = *other else {
                unmatched.push(format!("output {position} ({name:?}) is only in A"));
                continue;
            };
            compared.push(Compared { name: name.clone(), reference: self.at(position)?, tested: tested.at(other)? });
        }
        let extra = tested.names.iter().enumerate().filter(|(position, _)| !positions.contains(&Some(*position)));
        unmatched.extend(extra.map(|(position, name)| format!("output {position} ({name:?}) is only in B")));
        let mut comparison = Comparison::of(compared, unmatched, self.program.as_ref(), standard)?;
        comparison.outputs.iter_mut().for_each(|output| output.diff = output.diff.clone().reversed());
        comparison.runtimes = vec![self.runtime.clone(), tested.runtime.clone()];
        let of_runs = [("A", self), ("B", tested)].into_iter();
        comparison
            .notes
            .extend(of_runs.flat_map(|(side, run)| run.notes.iter().map(move |it| format!("{side}: {it}"))));
        comparison.notes.extend(self.foreign_release());
        Ok(comparison)
    }

    /// An op may mean something else on another release than the one that exported it.
    fn foreign_release(&self) -> Option<String> {
        let producer = self.program.as_ref()?.summary().producer;
        let release = self.runtime.paddle.parse::<Target>().ok()?.release();
        let is_own = (producer.oldest..=producer.newest).contains(&release);
        (!is_own).then(|| format!("A: it ran on {}, and was exported by {producer}", self.runtime.product()))
    }

    pub(super) fn at(&self, position: usize) -> Result<Array, weights::Error> {
        self.tensors.tensor(&position.to_string()).map(|tensor| tensor.array.clone())
    }

    /// The outputs under their own names.
    pub(super) fn named(&self) -> Result<Catalog, weights::Error> {
        let arrays = self.names.iter().enumerate().map(|(position, name)| Ok((name.clone(), self.at(position)?)));
        arrays.collect::<Result<Vec<_>, _>>().map(Catalog::of)
    }
}

/// numpy has no bfloat16, and Paddle passes its bits as uint16.
fn restore_bfloat16(array: Array, meant: Option<DType>) -> Array {
    if (array.dtype, meant) == (DType::UInt16, Some(DType::BFloat16)) {
        return Array { dtype: DType::BFloat16, ..array };
    }
    array
}
