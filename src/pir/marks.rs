//! What an earlier migration noted on an op, in the name of its scope.

use super::document::{Data, Op, SCOPE};
use crate::engine::{Detour, is_mark};

pub(super) fn of(op: &Op) -> Option<&str> {
    match op.attr(SCOPE)? {
        Data::Text(scope) if is_mark(scope) => Some(scope),
        _ => None,
    }
}

pub(super) fn detour(op: &Op) -> Option<Detour> {
    matches!(&*op.kind, "assign" | "cast" | "tile").then(|| Detour::named(of(op)?))?
}
