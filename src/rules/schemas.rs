//! Questions to the tables of several releases, which rules of more than one phase ask.

use crate::target::{Release, Schema};

/// The slots and attributes of an op. A gradient op declares none, and has the attributes of its forward op.
pub(super) fn attributes_of(release: Release, kind: &str) -> Option<&'static Schema> {
    let declared = |kind| release.table().schema(kind).filter(|schema| schema.is_declared);
    declared(kind).or_else(|| declared(kind.strip_suffix("_grad")?))
}

/// `a`, `b` and `c`.
pub(super) fn listed(names: &[String]) -> String {
    match names {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => names.concat(),
    }
}

/// Whether the producer lets a variable stand in for some attribute of the op.
pub(super) fn takes_variables(producer: Release, kind: &str) -> bool {
    let takes_tensor = attributes_of(producer, kind).is_some_and(|it| it.attrs.iter().any(|attr| attr.takes_tensor));
    takes_tensor || kind.starts_with("reduce_") || kind == "scale"
}
