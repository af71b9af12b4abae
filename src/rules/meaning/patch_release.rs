//! `hardshrink`, which changed within a release: 3.1.1 keeps a value on the threshold, and 3.1.0 does not.

use super::edge_values::{RULE, shrunk};
use crate::{
    engine::{On, Pattern, Route, Site, Step, UNKNOWN_PRODUCER, blocked_as, repaired},
    program::Op,
    target::{Patch, Release},
};

pub(super) const ROWS: &[Pattern] = &[Pattern::check(&RULE, On::Where(depends_on_patch), &["hard_shrink"], write_out)
    .proof("patterns/hardshrink_331_json")];

fn depends_on_patch(Route { producer, target, .. }: Route, _: &str) -> bool {
    match producer.patch {
        Patch::First => true,
        Patch::Unknown => target.release() != Release::V3_1,
        // The target may be either.
        Patch::Last => target.release() == Release::V3_1 && producer.oldest > Release::V3_1,
    }
}

fn write_out(site: &mut Site, op: &Op) -> Step {
    let what = "how `hardshrink` treats a value on the threshold changed in Paddle 3.1.1";
    let comparison = match site.producer.patch {
        Patch::First => "greater_than",
        Patch::Last => "greater_equal",
        Patch::Unknown => {
            return blocked_as(&UNKNOWN_PRODUCER, format!("{what}, and the model may be from 3.1.0 or from 3.1.1"));
        }
    };
    let term = shrunk(site, op, comparison)?;
    site.conclude(op, &term)?;
    repaired(what)
}
