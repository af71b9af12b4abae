//! Ops that a later check would misread, going by the stamp of the file alone.

use super::device_attribute::RULE;
use crate::{
    engine::{On, Pattern, Route, Site, Step, UNREPORTED, UNTOUCHED, is_settled, marked_for, written_for},
    program::Op,
    rules::meaning::adopted,
    target::Behaviour,
};

pub(super) const ROWS: &[Pattern] = &[Pattern::check(&RULE, On::Where(may_differ), &[], mark)];

fn may_differ(_: Route, kind: &str) -> bool {
    adopted().any(|change| change.ops.contains(&kind))
}

/// By now the op means what the target makes of it, which neither the stamp nor an earlier mark need say.
fn mark(site: &mut Site, op: &Op) -> Step {
    let mut behaviours = adopted().filter_map(|change| change.behaviour_of(site, op));
    let is_misread = |behaviour: Behaviour| {
        let marked = marked_for(op).map(|target| target.has(behaviour));
        marked.unwrap_or(site.release() >= behaviour.since) != site.target.has(behaviour)
    };
    if (site.target.tool().is_none() && marked_for(op).is_none()) || is_settled(op) || !behaviours.any(is_misread) {
        return UNTOUCHED;
    }
    site.emit(written_for(site.target, op.clone()));
    UNREPORTED
}
