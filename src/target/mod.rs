//! Where a model comes from and where it is to run.

mod producer;
mod release;
mod table;
mod tool;

use std::{fmt, str::FromStr};

pub use self::producer::Producer;
pub(crate) use self::{
    release::Release,
    table::{Schema, SlotSchema, Table},
    tool::Tool,
};

/// A runtime that a model is to run on.
///
/// ```
/// use progmig::Target;
///
/// assert_eq!("2.4.2".parse(), Ok(Target::LEGACY));
/// assert!("lite-2.13".parse::<Target>().is_ok());
/// assert!("1.8".parse::<Target>().is_err());
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    release: Release,
    tool: Option<Tool>,
}

impl Target {
    /// Paddle 2.4, the last release whose constants are typed arrays.
    pub const LEGACY: Self = Self::paddle(Release::V2_4);
    /// Paddle 2.6, whose `set_value` constants are one list of scalars.
    pub const UNIFIED: Self = Self::paddle(Release::V2_6);

    const fn paddle(release: Release) -> Self {
        Self { release, tool: None }
    }

    /// Every target: the Paddle releases, oldest first, and then the deployment tools.
    pub fn all() -> impl Iterator<Item = Self> {
        // Each tool gets more models right in the form of 2.4 than in a later one.
        let tools = Tool::ALL.map(|tool| Self { tool: Some(tool), ..Self::LEGACY });
        Release::all().filter(|release| *release >= Release::V2_2).map(Self::paddle).chain(tools)
    }

    /// What the target is, and which build of it was measured, such as `Paddle 2.4.2`.
    pub fn description(self) -> String {
        let stamp = self.release.stamp();
        self.tool.map_or_else(|| format!("Paddle {}.{}", self.release, stamp % 1_000), |tool| tool.description().into())
    }

    /// The types of the ops that the target has, in alphabetical order. Gradient ops are left out.
    pub fn ops(self) -> Vec<&'static str> {
        let table = self.release.table();
        let mut ops: Vec<_> = match self.tool {
            Some(tool) => tool.ops().collect(),
            None => table.ops().filter(|op| table.schema(op).is_some_and(|op| op.is_declared)).collect(),
        };
        ops.sort_unstable();
        ops
    }

    /// Whether a JSON program stays JSON for this target. For any other it becomes a ProgramDesc.
    pub fn reads_json(self) -> bool {
        self.release >= Release::V3_0
    }

    pub(crate) fn tool(self) -> Option<Tool> {
        self.tool
    }

    /// The Paddle release whose programs the target reads.
    pub(crate) fn release(self) -> Release {
        self.release
    }

    /// The other Paddle releases that are targets, the nearest first.
    pub(crate) fn neighbours(self) -> impl Iterator<Item = Self> {
        let releases = self.release.by_distance().filter(|release| *release >= Release::V2_2);
        releases.map(Self::paddle).filter(move |other| *other != self)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tool {
            Some(tool) => f.pad(tool.id()),
            None => self.release.fmt(f),
        }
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
        let found = Self::all().find(|target| match target.tool {
            Some(tool) => tool.id() == name,
            None => Release::named(name) == Some(target.release),
        });
        found.ok_or_else(|| UnknownName { what: "target", known: Self::all().map(|known| known.to_string()).collect() })
    }
}
