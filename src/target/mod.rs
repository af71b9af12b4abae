//! Where a model comes from and where it is to run.

mod names;
pub(crate) mod narrowing;
mod producer;
mod profile;
mod release;
mod support;
mod table;
pub(crate) mod tsv;

use std::{fmt, sync::OnceLock};

use self::profile::{PROFILES, Processor, Profile};
pub use self::{names::UnknownName, producer::Producer};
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
/// assert_eq!("openvino".parse::<Target>(), "openvino-2026.4.1".parse());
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

    /// False for Paddle Lite on ARM, for which models were converted and none was run.
    pub fn is_verified(self) -> bool {
        !self.is_arm()
    }

    /// For a deployment tool, the command or setting under which it gives the same outputs.
    pub fn next_step(self) -> Option<&'static str> {
        self.profile().next_step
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

    pub(crate) fn is_arm(self) -> bool {
        self.profile().processor == Processor::Arm
    }

    /// Whether it is this tool, in a version before the major and minor number of `version`.
    pub(crate) fn is_before(self, tool: Tool, version: (u32, u32)) -> bool {
        self.tool() == Some(tool) && self.version() < version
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
        match self.tool() {
            Some(_) => self.support(op).is_some_and(|support| support.is_built_for(self.profile().processor)),
            None => self.release().has_op(op),
        }
    }

    /// The other Paddle releases that are targets, or the other versions of the tool, the nearest first.
    pub(crate) fn neighbours(self) -> impl Iterator<Item = Self> {
        let is_alike = |other: &Self| (other.tool(), other.is_arm()) == (self.tool(), self.is_arm());
        let mut others = Vec::from_iter(Self::all().filter(is_alike).filter(|other| *other != self));
        others.sort_by_key(|other| other.0.abs_diff(self.0));
        others.into_iter()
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
