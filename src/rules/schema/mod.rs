//! The rules that hold every op against the target's table, and need no code for any one op.

pub(super) mod attribute_type;
mod hints;
pub(super) mod kernel;
pub(super) mod repeated_attribute;
pub(super) mod slots;
pub(super) mod tensor_attribute;
pub(super) mod unknown_attribute;
pub(super) mod unknown_op;
pub(super) mod variable_type;
pub(super) mod widen;

use crate::target::{Producer, Release, Schema};

/// The slots and attributes of an op. A gradient op declares none, and has the attributes of its forward op.
fn attributes_of(release: Release, kind: &str) -> Option<&'static Schema> {
    let declared = |kind| release.table().schema(kind).filter(|schema| schema.is_declared);
    declared(kind).or_else(|| declared(kind.strip_suffix("_grad")?))
}

/// What the producer, or else the release nearest to it, says through `ask`.
fn ask_producer<T>(producer: Producer, ask: impl Fn(Release) -> Option<T>) -> Option<T> {
    ask(producer.newest).or_else(|| producer.newest.by_distance().find_map(ask))
}

/// `a`, `b` and `c`.
fn listed(names: &[String]) -> String {
    match names {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => names.concat(),
    }
}
