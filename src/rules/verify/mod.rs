//! Holds every op that is left, emitted or not, against the target's table.

mod slots;
mod unknown_op;

pub(super) use self::unknown_op::ARM_ONLY;
use crate::engine::Pattern;

pub(super) const ROWS: &[&[Pattern]] = &[unknown_op::ROWS, slots::ROWS];
