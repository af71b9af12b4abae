//! The Paddle releases that progmig has measured.

use std::{fmt, sync::OnceLock};

use super::{Table, names::minor_version, tsv};

/// A minor release. Its last patch is the one that was measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Release {
    /// Everything before 2.0, which is read with the table of 2.0.
    V1,
    V2_0,
    V2_1,
    V2_2,
    V2_3,
    V2_4,
    V2_5,
    V2_6,
    V3_0,
    V3_1,
    V3_2,
    V3_3,
}

struct Facts {
    release: Release,
    name: &'static str,
    stamp: i64,
    ops: &'static str,
    op_versions: &'static str,
}

macro_rules! facts {
    ($release:ident, $name:literal, $stamp:literal, $table:literal) => {
        Facts {
            release: Release::$release,
            name: $name,
            stamp: $stamp,
            ops: include_str!(concat!("../../tables/paddle/", $table, ".ops.tsv")),
            op_versions: include_str!(concat!("../../tables/paddle/", $table, ".versions.tsv")),
        }
    };
}

/// In the order of `Release`.
static FACTS: [Facts; 12] = [
    facts!(V1, "1.x", 1_008_005, "2.0"),
    facts!(V2_0, "2.0", 2_000_002, "2.0"),
    facts!(V2_1, "2.1", 2_001_003, "2.1"),
    facts!(V2_2, "2.2", 2_002_002, "2.2"),
    facts!(V2_3, "2.3", 2_003_002, "2.3"),
    facts!(V2_4, "2.4", 2_004_002, "2.4"),
    facts!(V2_5, "2.5", 2_005_002, "2.5"),
    facts!(V2_6, "2.6", 2_006_002, "2.6"),
    facts!(V3_0, "3.0", 3_000_000, "3.0"),
    facts!(V3_1, "3.1", 3_001_001, "3.1"),
    facts!(V3_2, "3.2", 3_002_002, "3.2"),
    facts!(V3_3, "3.3", 3_003_001, "3.3"),
];

impl Release {
    pub const NEWEST: Self = Self::V3_3;

    /// Oldest first.
    pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
        FACTS.iter().map(|facts| facts.release)
    }

    fn facts(self) -> &'static Facts {
        &FACTS[self as usize]
    }

    /// Takes `2.4`, and also `2.4.2` or any other patch.
    pub fn named(name: &str) -> Option<Self> {
        let (major, minor) = minor_version(name)?;
        Self::stamped(i64::from(major) * 1_000_000 + i64::from(minor.min(999)) * 1_000)
    }

    /// The release that writes this `version` into its files.
    pub fn stamped(version: i64) -> Option<Self> {
        match version {
            1_000_000..2_000_000 => Some(Self::V1),
            _ => Self::all().find(|release| release.stamp() / 1_000 == version / 1_000),
        }
    }

    pub fn name(self) -> &'static str {
        self.facts().name
    }

    /// The `version` that the measured patch writes.
    pub fn stamp(self) -> i64 {
        self.facts().stamp
    }

    pub fn op_versions(self) -> impl Iterator<Item = (&'static str, i32)> {
        tsv::rows(self.facts().op_versions).filter_map(|(op, version)| Some((op, version.parse().ok()?)))
    }

    pub fn table(self) -> &'static Table {
        static TABLES: [OnceLock<Table>; FACTS.len()] = [const { OnceLock::new() }; FACTS.len()];
        TABLES[self as usize].get_or_init(|| Table::index(self.facts().ops))
    }

    pub fn has_op(self, op: &str) -> bool {
        let table = self.table();
        // The tables list a gradient op by its kernels, and those of control flow have none.
        let has_no_kernel = |forward| table.schema(forward).is_some_and(|schema| schema.cpu_kernels.is_empty());
        table.has(op) || op.strip_suffix("_grad").is_some_and(has_no_kernel)
    }

    /// Later tables come from CPU builds, so they say nothing of GPU kernels.
    pub fn lists_gpu_kernels(self) -> bool {
        self <= Self::V2_5
    }

    /// Every release, the nearest to this one first.
    pub fn by_distance(self) -> impl Iterator<Item = Self> {
        let mut all: Vec<_> = Self::all().collect();
        all.sort_by_key(|other| (*other as usize).abs_diff(self as usize));
        all.into_iter()
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
