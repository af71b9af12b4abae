//! Whose meaning an op carries, where releases compute different things for the same op.
//!
//! An op that a repair emits means what the target makes of it. Any other means what its producer did, unless it is
//! marked: a file for a tool bears the stamp of the release whose form the tool reads, which does not say what the
//! tool does otherwise.

use super::{
    site::{Route, Site},
    step::{Obstacle, Term, blocked_as},
};
use crate::{
    program::Op,
    report::Rule,
    target::{Behaviour, Release, Target},
};

pub(crate) static UNKNOWN_PRODUCER: Rule = Rule {
    id: "unknown-producer",
    summary: "An op means different things in the releases that may have exported the model",
    explanation: "A build from source writes no version, and Paddle's own converter overwrites it. progmig then narrows \
        the producer down by the op version map and by the forms of the ops. When that leaves releases on both sides \
        of a change that matters to the model, it does not guess.",
    advice: "name the release that exported the model with `--from`, such as `--from 2.6`",
    allowable: false,
};

/// Every exporter writes this attribute, and no runtime reads it.
pub(crate) const MARK: &str = "op_namescope";
const PREFIX: &str = "/progmig/";
const SETTLED: &str = "/progmig/settled/";

/// Whether progmig wrote this name of a scope.
pub(crate) fn is_mark(scope: &str) -> bool {
    scope.starts_with(PREFIX)
}

/// Marks an op as meaning what `target` makes of it.
pub(crate) fn written_for(target: Target, op: Op) -> Op {
    op.with_attr(MARK, format!("{PREFIX}{target}/").as_str())
}

pub(crate) fn marked_for(op: &Op) -> Option<Target> {
    op.text(MARK)?.strip_prefix(PREFIX)?.strip_suffix('/')?.parse().ok()
}

/// Marks an op whose operands were prepared, so that every target gives the same for it.
pub(crate) fn settled(op: Op) -> Op {
    op.with_attr(MARK, SETTLED)
}

pub(crate) fn is_settled(op: &Op) -> bool {
    op.text(MARK).is_some_and(|mark| mark == SETTLED)
}

/// How to get the result of one side of a change from a kernel of the other.
#[derive(Clone, Copy)]
pub(crate) enum Remedy {
    /// Gives the op's main result.
    Formula(fn(&mut Site, &Op) -> Term),
    /// The earlier result is not defined, or the later kernel gives it too.
    Nothing,
    Refuse,
}

impl Route {
    /// Whether the producer and the target may lie on two sides of `since`.
    pub fn crosses(self, since: Release) -> bool {
        self.producer.is_since(since) != Some(self.target.release() >= since)
    }

    /// A tool that reads the form of Paddle 3.0 still converts an op as it was before.
    pub fn ignores_options_of_3_0(self, kind: &str) -> bool {
        let release = self.target.release();
        (release < Release::V3_0 || self.target.tool().is_some()) && release.has_op(kind)
    }
}

impl Site<'_> {
    /// Whether `op` is meant to have the behaviour. `None` when the producer is in doubt.
    pub fn means(&self, op: &Op, behaviour: Behaviour) -> Option<bool> {
        match marked_for(op) {
            _ if op.is_stand_in || is_settled(op) => Some(self.target.has(behaviour)),
            Some(target) => Some(target.has(behaviour)),
            None => self.producer.is_since(behaviour.since),
        }
    }

    /// Whether the model was exported by `release` or later, in which `what` changed.
    pub fn is_from(&self, release: Release, what: &str) -> Result<bool, Obstacle> {
        self.producer.is_since(release).map_or_else(|| self.doubt(release, what), Ok)
    }

    pub(super) fn doubt<T>(&self, release: Release, what: &str) -> Result<T, Obstacle> {
        let producer = self.producer;
        let message = format!("{what} changed in Paddle {release}, and the model may be from any of {producer}");
        blocked_as(&UNKNOWN_PRODUCER, message)
    }
}
