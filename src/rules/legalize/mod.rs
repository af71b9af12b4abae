//! Replaces what the target cannot run.

pub(crate) mod context;
pub(crate) mod missing_op;
mod paddle;
pub(crate) mod predictor;
pub(super) mod tools;

pub(super) use self::{
    paddle::{kernel::GPU_ONLY, limit::RULE as OP_LIMIT, slice_assignment::SINGLE_ELEMENT},
    tools::dtypes::RULE as DEVICE_DTYPE,
};
use crate::engine::Pattern;

/// An op that the target lacks has none of its limits.
pub(super) fn patterns() -> impl Iterator<Item = Pattern> {
    let rows = |rows: &'static [&'static [Pattern]]| rows.iter().copied().flatten().copied();
    missing_op::patterns()
        .chain(rows(paddle::ROWS))
        .chain(predictor::translation::patterns())
        .chain(rows(predictor::ROWS))
}
