//! A reference and the model under test, and how to cut both alike.

use super::{
    flow::Flow,
    runnable::{Feeds, Runnable},
};
use crate::{
    edits::Edits,
    finding::Finding,
    migrate::Options,
    model::Model,
    target::Target,
    weights::{Error, Weights},
};

pub(super) struct Pair {
    pub reference: Runnable,
    pub tested: Runnable,
    /// `None` for two separate files.
    pub migration: Option<Derivation>,
}

/// How the model under test came from the reference.
pub(super) struct Derivation {
    pub target: Target,
    /// Of the edits, only the shapes are left: the reference has the cuts, and new names have no bearing on a fault.
    pub options: Options,
    pub findings: Vec<Finding>,
}

impl Derivation {
    /// JSON and a ProgramDesc share no inner names. If one is just what a migration makes of the other, none are needed.
    pub fn between(original: &Model, other: &Model) -> Option<Self> {
        let plain = [Options::default(), Options::default().without_onednn()];
        let choices = plain.map(|options| if other.is_json() { options.as_json() } else { options });
        let targets =
            Target::all().filter(|it| original.is_json() != other.is_json() && it.reads_json() == other.is_json());
        targets.flat_map(|target| choices.clone().map(|options| (target, options))).find_map(|(target, options)| {
            let migration = original.clone().migrate(target, &options).ok()?;
            let is_same = migration.output() == Some(other.as_bytes());
            is_same.then(|| Self { target, options, findings: migration.into_report().findings })
        })
    }
}

impl Pair {
    /// The reference's feeds, and those of the model under test. A converted file goes by the reference's order.
    pub fn feeds(&self, inputs: &Weights) -> Result<[Feeds; 2], Error> {
        let tested = if self.tested.program().is_some() { &self.tested } else { &self.reference };
        Ok([self.reference.feeds(inputs)?, tested.feeds(inputs)?])
    }

    /// The tensors of the model under test, if they are not simply those of the reference.
    pub fn separate_flow(&self) -> Option<Flow> {
        self.tested.program().filter(|_| self.migration.is_none()).map(Flow::of)
    }

    /// `None` if either model cannot be cut so, or the target refuses the piece.
    ///
    /// A piece of a migration is migrated anew, since lowering and repairs do not keep every tensor's name.
    pub fn cut(&self, cuts: &Edits) -> Option<Self> {
        let original = self.reference.program()?;
        let tested = match &self.migration {
            None => self.tested.program()?.clone().edit(cuts).ok()?,
            Some(Derivation { target, options, .. }) => {
                let edits = Edits { shapes: options.edits.shapes.clone(), ..cuts.clone() };
                let migration = original.clone().migrate(*target, &options.clone().edits(edits)).ok()?;
                Model::from_bytes(migration.output()?).ok()?
            }
        };
        let reference = self.reference.with_program(original.clone().edit(cuts).ok()?);
        Some(Self { reference, tested: self.tested.with_program(tested), migration: None })
    }

    pub fn stripped(&self) -> Option<Self> {
        Some(Self { reference: self.reference.stripped()?, tested: self.tested.stripped()?, migration: None })
    }
}
