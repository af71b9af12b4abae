//! Axes that count from the end.

use crate::{
    engine::{Done, Site, ints, list},
    program::Op,
};

/// For a `transpose2`, which lists every axis.
pub(crate) fn axes_from_the_front(site: &mut Site, op: &Op) -> Done {
    let axes = list(op, "axis");
    let from_front = Vec::from_iter(axes.iter().map(|axis| axis.rem_euclid(axes.len() as i64)));
    site.replace_with(op.clone().with_attr("axis", ints(&from_front)))
}
