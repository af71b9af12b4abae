//! What a check or a migration found, as values.

pub(crate) mod shared;

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{
    edits::Edits,
    program::Op,
    target::{Producer, Target},
};

/// One kind of difference between where a model comes from and where it is to run.
#[derive(Debug)]
pub struct Rule {
    pub(crate) id: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) explanation: &'static str,
    pub(crate) advice: &'static str,
    pub(crate) allowable: bool,
}

impl Rule {
    /// A name that never changes, such as `unknown-op`.
    pub fn id(&self) -> &'static str {
        self.id
    }

    /// One line on what the rule finds.
    pub fn summary(&self) -> &'static str {
        self.summary
    }

    /// What differs, and what progmig does about it.
    pub fn explanation(&self) -> &'static str {
        self.explanation
    }

    /// What to do when the rule blocks a model.
    pub fn advice(&self) -> &'static str {
        self.advice
    }

    /// Whether [`Options::allow`](crate::Options::allow) can accept what the rule blocks.
    pub fn is_allowable(&self) -> bool {
        self.allowable
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Rule {}

/// A rule serializes as its id.
impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id)
    }
}

/// How much a finding matters. The least serious sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Worth knowing, such as that there are no weights to check. Nothing is changed for it.
    Info,
    /// The target copes with the model as it is. A migration tidies it all the same.
    Note,
    /// It would block the model, but the caller accepted it.
    Allowed,
    /// The target needs a repair, which a migration makes.
    Repaired,
    /// No repair is known.
    Blocking,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Info => "info",
            Self::Note => "note",
            Self::Allowed => "allowed",
            Self::Repaired => "repaired",
            Self::Blocking => "blocking",
        })
    }
}

/// An op in the file that was read. Its names come from the model: escape them for wherever they are written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The index of the block. The main block is 0.
    pub block: usize,
    /// The op's position in its block, from 0.
    pub op_index: usize,
    /// Such as `set_value`.
    pub op_type: String,
    /// A variable that the op writes.
    pub writes: Option<String>,
}

impl Place {
    pub(crate) fn of(op: &Op) -> Option<Self> {
        let origin = op.origin.as_ref()?;
        let main_output = ["Out", "Y", "Output"].into_iter().find_map(|slot| op.output(slot));
        let writes = main_output.or_else(|| op.writes().next().map(Into::into));
        Some(Self {
            block: origin.block as usize,
            op_index: origin.index as usize,
            op_type: origin.kind.to_string(),
            writes: writes.map(|name| name.to_string()),
        })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {}, op {} ({})", self.block, self.op_index, self.op_type)?;
        self.writes.iter().try_for_each(|name| write!(f, ", writes `{name}`"))
    }
}

/// One difference, at one place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// One sentence, which may hold names from the model.
    pub message: String,
    /// `None` for a finding about the whole file.
    pub place: Option<Place>,
    /// The kind of difference.
    pub rule: &'static Rule,
    /// Whether it was repaired, blocks the model, or neither.
    pub severity: Severity,
}

impl Finding {
    pub(crate) fn new(rule: &'static Rule, severity: Severity, message: String, place: Option<Place>) -> Self {
        Self { rule, severity, message, place }
    }
}

/// Whether a model runs on a target and gives the same outputs there. The best sorts first.
///
/// There will be no fourth verdict, so a `match` needs no other arm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It does, as it is.
    Compatible,
    /// It does once it is migrated.
    NeedsMigration,
    /// progmig cannot make it so.
    Blocked,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Compatible => "works as it is",
            Self::NeedsMigration => "needs migration",
            Self::Blocked => "blocked",
        })
    }
}

/// Everything that was found in one model for one target.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// Where the model is to run.
    pub target: Target,
    /// Where it was taken to come from.
    pub producer: Producer,
    /// The most serious first, then by rule, then by place.
    pub findings: Vec<Finding>,
    /// For a blocked model, the closest Paddle release that would take it.
    pub nearest_target: Option<Target>,
    /// For a blocked model, edits with which this target would take it: fixed sizes, or a cut before the obstacles.
    /// Each includes the edits that were given.
    pub lifted_by: Vec<Edits>,
    /// For a migration that was run, what its JSON report says of that.
    pub(crate) verification: Option<serde_json::Value>,
}

impl Report {
    /// What the findings add up to.
    pub fn verdict(&self) -> Verdict {
        match self.findings.iter().map(|finding| finding.severity).max() {
            Some(Severity::Blocking) => Verdict::Blocked,
            Some(Severity::Repaired) => Verdict::NeedsMigration,
            Some(Severity::Allowed | Severity::Note | Severity::Info) | None => Verdict::Compatible,
        }
    }
}
