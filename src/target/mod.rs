//! Where a model comes from and where it is to run.

pub(crate) mod narrowing;
mod producer;
mod profile;
mod release;
mod support;
mod table;
pub(crate) mod tsv;

use std::{fmt, str::FromStr, sync::OnceLock};

pub use self::producer::Producer;
use self::profile::{PROFILES, Profile};
pub(crate) use self::{
    producer::Patch,
    profile::{Behaviour, Tool},
    release::Release,
    support::{Float64, Support},
    table::{Schema, SlotSchema, Table},
};

/// A runtime that a model is to run on.
///
/// ```
/// use progmig::Target;
///
/// assert_eq!("2.4.2".parse(), Ok(Target::LEGACY));
/// assert_eq!("2.6".parse(), Ok(Target::UNIFIED));
/// assert!("lite-2.13".parse::<Target>().is_ok());
/// assert!("1.8".parse::<Target>().is_err());
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target(usize);

impl Target {
    /// Paddle 2.4, the last release whose constants are typed arrays.
    pub const LEGACY: Self = Self(2);
    /// Paddle 2.6, whose `set_value` constants are one list of scalars.
    pub const UNIFIED: Self = Self(4);

    fn profile(self) -> &'static Profile {
        &PROFILES[self.0]
    }

    /// Every target: the Paddle releases, oldest first, and then the deployment tools.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..PROFILES.len()).map(Self)
    }

    /// What the target is, and which build of it was measured, such as `Paddle 2.4.2`.
    pub fn description(self) -> String {
        self.profile().description.to_owned()
    }

    /// The types of the ops that the target has, in alphabetical order. Gradient ops are left out.
    pub fn ops(self) -> Vec<&'static str> {
        let table = self.release().table();
        let mut ops: Vec<_> = match self.tool() {
            Some(_) => self.supports().keys().filter(|op| self.runs(op)).collect(),
            None => table.ops().filter(|op| table.schema(op).is_some_and(|op| op.is_declared)).collect(),
        };
        ops.sort_unstable();
        ops
    }

    /// Whether a JSON program stays JSON for this target. For any other it becomes a ProgramDesc.
    pub fn reads_json(self) -> bool {
        self.release() >= Release::V3_0
    }

    pub(crate) fn tool(self) -> Option<Tool> {
        self.profile().tool
    }

    /// The Paddle release whose form of program the target reads.
    pub(crate) fn release(self) -> Release {
        self.profile().form
    }

    /// What a message calls it.
    pub(crate) fn name(self) -> String {
        self.tool().map_or_else(|| format!("Paddle {self}"), |tool| tool.to_string())
    }

    pub(crate) fn has(self, behaviour: Behaviour) -> bool {
        self.release() >= behaviour.since || self.profile().adopts.contains(&behaviour)
    }

    fn supports(self) -> &'static tsv::Index<Support> {
        static TABLES: [OnceLock<tsv::Index<Support>>; PROFILES.len()] = [const { OnceLock::new() }; PROFILES.len()];
        let parse = |rows: &mut dyn Iterator<Item = _>| Support::parse(rows.next().unwrap_or_default());
        TABLES[self.0].get_or_init(|| tsv::Index::new(self.profile().ops, parse))
    }

    /// `None` for an op that the tool lacks, and for Paddle itself.
    pub(crate) fn support(self, op: &str) -> Option<&'static Support> {
        self.supports().get(op)
    }

    pub(crate) fn runs(self, op: &str) -> bool {
        if self.tool().is_some() { self.support(op).is_some_and(Support::is_on_x86) } else { self.release().has_op(op) }
    }

    /// The other Paddle releases that are targets, the nearest first.
    pub(crate) fn neighbours(self) -> impl Iterator<Item = Self> {
        let paddle = |release| Self::all().find(|target| target.release() == release);
        self.release().by_distance().filter_map(paddle).filter(move |other| *other != self)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.profile().id)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.profile().id).finish()
    }
}

/// A name that is none of those that progmig knows. The message lists them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the {what}s are {}", known.join(", "))]
pub struct UnknownName {
    what: &'static str,
    known: Vec<String>,
}

impl FromStr for Target {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let found = Self::all().find(|target| match target.tool() {
            Some(_) => target.profile().id == name,
            None => Release::named(name) == Some(target.release()),
        });
        found.ok_or_else(|| UnknownName { what: "target", known: Self::all().map(|known| known.to_string()).collect() })
    }
}
