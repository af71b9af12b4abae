//! Which release exported a program. Some ops compute differently between releases while looking the same.

use std::{fmt, str::FromStr};

use foldhash::HashSet;

use super::{Release, UnknownName};
use crate::program::{AttrType, Name, Op, Program, constant::Constant};

/// The Paddle release that exported a model, or the range of releases that may have.
///
/// ```
/// let producer: progmig::Producer = "2.6.1".parse()?;
/// assert_eq!(producer.to_string(), "2.6");
/// # Ok::<(), progmig::UnknownName>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Producer {
    pub(crate) oldest: Release,
    pub(crate) newest: Release,
    /// The stamp of a release later than any that was measured.
    pub(crate) future_stamp: Option<i64>,
    pub(crate) patch: Patch,
}

/// Which patch of 3.1 it is, the one release whose patches are known to compute differently. Any other is its last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Patch {
    First,
    Last,
    Unknown,
}

impl Producer {
    pub(crate) fn between(oldest: Release, newest: Release) -> Self {
        Self { oldest, newest, future_stamp: None, patch: Patch::Last }
    }

    pub(crate) fn exactly(release: Release) -> Self {
        Self::between(release, release)
    }

    fn patched(release: Release, is_first: bool) -> Self {
        let patch = if is_first && release == Release::V3_1 { Patch::First } else { Patch::Last };
        Self { patch, ..Self::exactly(release) }
    }

    pub(crate) fn is_exactly(self, release: Release) -> bool {
        (self.oldest, self.newest, self.future_stamp) == (release, release, None)
    }

    /// Goes by the stamp, unless it is missing or the program holds what the stamped release could not write.
    /// Builds from source stamp 0, and Paddle's converter stamps 2.4.2 on whatever it is given.
    pub(crate) fn of(program: &Program) -> Self {
        let version = program.version().unwrap_or(0);
        let claimed = match Release::stamped(version) {
            Some(release) if release > Release::V2_4 => return Self::patched(release, version % 1_000 == 0),
            None if version > Release::NEWEST.stamp() => {
                return Self { future_stamp: Some(version), ..Self::exactly(Release::NEWEST) };
            }
            Some(Release::V2_4) => Self::before_conversion(program).unwrap_or(Self::exactly(Release::V2_4)),
            Some(release) => Self::exactly(release),
            None => Self::by_op_versions(program),
        };
        // Every release from 3.0 gives `assign_value` a version, and the converter keeps the entry.
        let is_from_3 = program.op_version("assign_value").is_some();
        let oldest = program.ops().map(oldest_writer).chain(is_from_3.then_some(Release::V3_0)).max();
        match oldest.unwrap_or(Release::V1) {
            oldest if oldest <= claimed.newest => Self::between(oldest.max(claimed.oldest), claimed.newest),
            oldest if is_from_3 || program.op_versions().is_empty() => Self::between(oldest, Release::NEWEST),
            oldest => Self::between(oldest, oldest.max(Release::V2_6)),
        }
    }

    /// Whether the stamp of `program` proves this producer. That of 2.4 never does, since the converter writes it too.
    pub(crate) fn is_stamped_on(self, program: &Program) -> bool {
        let stamped = program.version().and_then(Release::stamped).filter(|release| *release != Release::V2_4);
        self.future_stamp.is_some() || stamped.is_some_and(|release| self.is_exactly(release))
    }

    /// Paddle's converter appends the entries of the 2.4 op version map that the exporting release had dropped. In a map
    /// that 2.4 wrote they lie anywhere.
    fn before_conversion(program: &Program) -> Option<Self> {
        // Entries that only some builds of a release have.
        const UNSURE: usize = 4;
        let is_sure = |op: &str| !op.starts_with("fus") && !op.starts_with("cudnn");
        let appended = |release: Release| {
            let kept: HashSet<_> = release.op_versions().map(|(op, _)| op).collect();
            let dropped: Vec<_> =
                Release::V2_4.op_versions().filter(|(op, _)| is_sure(op) && !kept.contains(op)).collect();
            let map = program.op_versions();
            let (own, tail) = map.split_at(map.len().saturating_sub(dropped.len() + UNSURE));
            let is_dropped = |(entry, _): &(String, i32)| dropped.iter().any(|(op, _)| op == entry);
            (tail.iter().any(is_dropped) && !own.iter().any(is_dropped) && own.len() > tail.len())
                .then_some(dropped.len())
        };
        let fits: Vec<_> =
            Release::all().filter(|it| *it > Release::V2_4).filter_map(|it| Some((appended(it)?, it))).collect();
        let (most, newest) = *fits.iter().max()?;
        Some(Self::between(fits.iter().find(|(count, _)| *count == most)?.1, newest))
    }

    /// The releases whose op version map differs least from the program's.
    fn by_op_versions(program: &Program) -> Self {
        let map = program.op_versions();
        if map.is_empty() {
            // Releases that write `op_device` end the file with a stamp, so without one it was cut short.
            let is_cut = program.version().is_none() && program.ops().any(|op| op.attr("op_device").is_some());
            return Self::between(Release::V1, if is_cut { Release::NEWEST } else { Release::V2_4 });
        }
        let distance = |release: Release| {
            let (mut size, mut shared) = (0, 0);
            for (op, version) in release.op_versions() {
                size += 1;
                shared += usize::from(program.op_version(op) == Some(version));
            }
            size + map.len() - 2 * shared
        };
        let distances: Vec<_> = Release::all().skip(1).map(|release| (distance(release), release)).collect();
        let least = distances.iter().map(|(distance, _)| *distance).min();
        let mut nearest = distances.iter().filter(|(distance, _)| Some(*distance) == least).map(|(_, found)| *found);
        let oldest = nearest.next().unwrap_or(Release::V1);
        Self::between(oldest, nearest.next_back().unwrap_or(oldest))
    }

    /// Whether the producer is `release` or later. `None` when it may or may not be.
    pub(crate) fn is_since(self, release: Release) -> Option<bool> {
        (self.oldest >= release || self.newest < release).then_some(self.oldest >= release)
    }
}

/// The first release that could have written `op`, as far as its form tells.
fn oldest_writer(op: &Op) -> Release {
    let is_empty_list = |name| op.ints(name).is_some_and(|list| list.is_empty());
    let is_new = match op.kind() {
        "assign_value" if Constant::of(op).is_some_and(Constant::has_unified_form) => return Release::V3_0,
        "set_value" | "set_value_grad" => op.attrs().any(|attr| attr.attr_type() == AttrType::SCALARS),
        // A migration keeps a 0-D placeholder as it is, on any target.
        "fill_constant" if op.writes().any(|name| name.starts_with(Name::ADDED.as_bytes())) => false,
        "fill_constant" => is_empty_list("shape") && op.reads().next().is_none(),
        "reduce_all" | "reduce_any" | "reduce_amax" | "reduce_amin"
            if op.attr("dim").is_some_and(|dim| dim.attr_type() == AttrType::LONGS) =>
        {
            return Release::V2_6;
        }
        "index_put" => true,
        kind if kind.starts_with("reduce_") => is_empty_list("dim") && op.flag("reduce_all") == Some(false),
        _ => false,
    };
    if is_new { Release::V2_5 } else { Release::V1 }
}

impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.future_stamp {
            Some(stamp) => write!(f, "{}.{}", stamp / 1_000_000, stamp / 1_000 % 1_000),
            None if self.patch == Patch::First => write!(f, "{}.0", self.oldest),
            None if self.oldest == self.newest => write!(f, "{}", self.oldest),
            None => write!(f, "{} to {}", self.oldest, self.newest),
        }
    }
}

impl FromStr for Producer {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        let known = || Release::all().map(|release| release.to_string()).collect();
        let release = Release::named(name).or((name == "1.x").then_some(Release::V1));
        let is_first = name.split('.').nth(2) == Some("0");
        release.map(|it| Self::patched(it, is_first)).ok_or_else(|| UnknownName {
            what: "release",
            known: known(),
            nearest: None,
        })
    }
}
