//! Compares two programs variable by variable and op by op.

use std::{
    collections::BTreeSet,
    fmt,
    time::{Duration, Instant},
};

use serde::Serialize;
use similar::{Algorithm, DiffTag};

use super::{
    elements::{Buffers, Tolerance},
    items::{self, Item},
};
use crate::weights::{Error, Weights, catalog::Catalog, paddle::program::Program};

/// Lining up unrelated programs takes quadratic time. Past this the list of changes is longer, but still complete.
const ALIGNMENT_TIME: Duration = Duration::from_secs(2);
/// How much of a long value is shown.
const SHOWN_CHARS: usize = 80;

/// What changed from one program to another.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ProgramDiff {
    /// How many ops each has.
    pub ops: [usize; 2],
    /// Each variable and op that differs, in program order.
    pub changes: Vec<Change>,
    /// What else a reader should know, such as different version stamps.
    pub notes: Vec<String>,
}

/// Whether a variable or op is in one program or in both.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeKind {
    /// Only in the first.
    Removed,
    /// Only in the second.
    Added,
    /// In both, with differences.
    Changed,
}

/// One variable or op that differs.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// On which side it is.
    pub kind: ChangeKind,
    /// Its block: in the second program if it was added, else in the first.
    pub block: usize,
    /// The op's position in that block; `None` for a variable.
    pub op: Option<usize>,
    /// The op's type, or the variable's name.
    pub name: String,
    /// One line for each operand, attribute or constant that differs, or the operands of an op on one side.
    pub details: Vec<String>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            ChangeKind::Removed => "removed",
            ChangeKind::Added => "added",
            ChangeKind::Changed => "changed",
        };
        match self.op {
            Some(index) => write!(f, "{kind}: block {}, op {index} ({})", self.block, self.name.escape_debug()),
            None => write!(f, "{kind}: block {}, variable `{}`", self.block, self.name.escape_debug()),
        }
    }
}

pub(super) fn diff(a: &Program, b: &Program, tolerance: Tolerance) -> Result<ProgramDiff, Error> {
    let items = |own: &Program, other: &Program| {
        items::of(&own.model, &other.model).map_err(|cause| Error::new(&own.path, None, cause))
    };
    let (items_a, items_b) = (items(a, b)?, items(b, a)?);
    let mut comparer = Comparer {
        programs: [a, b],
        tolerance,
        buffers: Buffers::default(),
        changes: Vec::new(),
        defaults: BTreeSet::new(),
    };
    comparer.align(&items_a, &items_b, Instant::now() + ALIGNMENT_TIME, true)?;
    let ops = [&items_a, &items_b].map(|items| items.iter().filter(|item| item.index.is_some()).count());
    let (stamp_a, stamp_b) = (items::stamp(&a.model), items::stamp(&b.model));
    let stamps = (stamp_a != stamp_b).then(|| format!("the stamps differ: {stamp_a} against {stamp_b}"));
    let defaults = Vec::from_iter(comparer.defaults).join(", ");
    let defaults =
        (!defaults.is_empty()).then(|| format!("absent on one side and the default on the other: {defaults}"));
    Ok(ProgramDiff { ops, changes: comparer.changes, notes: stamps.into_iter().chain(defaults).collect() })
}

struct Comparer<'a> {
    programs: [&'a Program; 2],
    tolerance: Tolerance,
    buffers: Buffers,
    changes: Vec<Change>,
    /// The attributes that one side spells out and the other leaves at their default.
    defaults: BTreeSet<String>,
}

impl Comparer<'_> {
    /// Lines up the items that are alike in every field, then those between them that are alike in name.
    fn align(&mut self, a: &[Item], b: &[Item], deadline: Instant, by_fields: bool) -> Result<(), Error> {
        let [keys_a, keys_b] = [a, b].map(|items| {
            let keys = items
                .iter()
                .map(|item| (item.block, item.index.is_some(), &item.label, by_fields.then_some(&item.fields)));
            keys.collect::<Vec<_>>()
        });
        for step in similar::capture_diff_slices_deadline(Algorithm::Patience, &keys_a, &keys_b, Some(deadline)) {
            let (tag, range_a, range_b) = step.as_tag_tuple();
            let (a, b) = (&a[range_a], &b[range_b]);
            match tag {
                DiffTag::Equal => a.iter().zip(b).try_for_each(|(a, b)| self.compare(a, b))?,
                DiffTag::Replace if by_fields => self.align(a, b, deadline, false)?,
                _ => {
                    self.changes.extend(a.iter().map(|item| one_sided(ChangeKind::Removed, item)));
                    self.changes.extend(b.iter().map(|item| one_sided(ChangeKind::Added, item)));
                }
            }
        }
        Ok(())
    }

    fn compare(&mut self, a: &Item, b: &Item) -> Result<(), Error> {
        let mut details = Vec::new();
        for name in a.fields.keys().chain(b.fields.keys()).collect::<BTreeSet<_>>() {
            let [old, new] = [a, b].map(|item| item.fields.get(name).map_or("absent", String::as_str));
            let is_implied =
                |item: &Item, other: &Item| item.defaults.contains(name) && !other.fields.contains_key(name);
            if is_implied(a, b) || is_implied(b, a) {
                self.defaults.insert(name.trim_start_matches("attribute ").to_owned());
            } else if a.fields.get(name) != b.fields.get(name) {
                let common = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
                details.push(format!("{name}: {} -> {}", excerpt(old, common), excerpt(new, common)));
            }
        }
        match (literal(self.programs[0], a), literal(self.programs[1], b)) {
            (Some(a), Some(b)) => {
                let (a, b) = (a?, b?);
                let diff = self.buffers.compare(a.tensor("")?, b.tensor("")?, self.tolerance)?;
                details.extend((!diff.is_equal()).then(|| format!("constant: {diff}")));
            }
            (Some(_), None) => details.push("constant: present -> absent".into()),
            (None, Some(_)) => details.push("constant: absent -> present".into()),
            (None, None) => {}
        }
        if !details.is_empty() {
            self.changes.push(change(ChangeKind::Changed, a, details));
        }
        Ok(())
    }
}

fn literal(program: &Program, item: &Item) -> Option<Result<Weights, Error>> {
    let array = item.literal.as_ref()?.as_ref().map_err(|cause| {
        let place = format!("block {}, op {}", item.block, item.index.unwrap_or_default());
        Error::new(&program.path, None, format!("the constant of {place}: {cause}"))
    });
    Some(array.cloned().map(|mut array| {
        // `set_value` broadcasts, and the legacy form cannot say `[]`.
        if array.shape.is_empty() && item.label.starts_with("set_value") {
            array.shape.push(1);
        }
        Weights::new(&program.path, Catalog::of([(String::new(), array)]))
    }))
}

fn change(kind: ChangeKind, item: &Item, details: Vec<String>) -> Change {
    Change { kind, block: item.block, op: item.index, name: item.label.clone(), details }
}

fn one_sided(kind: ChangeKind, item: &Item) -> Change {
    let is_shown = |name: &str| ["input", "output", "type"].iter().any(|prefix| name.starts_with(prefix));
    let operands = item.fields.iter().filter(|(name, _)| is_shown(name));
    change(kind, item, operands.map(|(name, value)| format!("{name}: {}", excerpt(value, 0))).collect())
}

/// The part of a long value around its character number `at`.
fn excerpt(value: &str, at: usize) -> String {
    let skipped = if at < SHOWN_CHARS * 3 / 4 { 0 } else { at - SHOWN_CHARS / 4 };
    let mut rest = value.chars().skip(skipped);
    let shown: String = rest.by_ref().take(SHOWN_CHARS).collect();
    let dots = |is_cut| if is_cut { "..." } else { "" };
    format!("{}{shown}{}", dots(skipped > 0), dots(rest.next().is_some()))
}
