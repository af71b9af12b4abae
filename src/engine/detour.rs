//! The mark on the casts and copies that only steer an op around oneDNN, by which a later migration takes them out.

use super::meaning::MARK;
use crate::program::Op;

/// Which end of a detour an op is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detour {
    /// Its result stands for its operand.
    In,
    /// Its operand stands for its result.
    Out,
}

impl Detour {
    pub fn text(self) -> &'static str {
        match self {
            Self::In => "/progmig/detour/in/",
            Self::Out => "/progmig/detour/out/",
        }
    }

    pub fn named(text: &str) -> Option<Self> {
        [Self::In, Self::Out].into_iter().find(|end| end.text() == text)
    }

    pub fn of(op: &Op) -> Option<Self> {
        matches!(op.kind(), "assign" | "cast" | "tile").then(|| Self::named(&op.text(MARK)?)).flatten()
    }

    pub fn mark(self, op: Op) -> Op {
        op.with_attr(MARK, self.text())
    }
}
