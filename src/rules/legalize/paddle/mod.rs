//! What a Paddle release cannot run. A tool shares the limits of the release whose form it reads.

mod constant_dtype;
mod einsum;
mod empty_operand;
mod full_reduction;
pub(super) mod kernel;
pub(super) mod limit;
mod numbers;
mod options;
mod shapes;
pub(super) mod slice_assignment;
mod tensor_attribute;

use crate::engine::Pattern;

/// Widening comes last, since any other repair may leave no op that needs it.
pub(super) const ROWS: &[&[Pattern]] = &[
    shapes::ROWS,
    einsum::ROWS,
    empty_operand::ROWS,
    numbers::ROWS,
    tensor_attribute::ROWS,
    options::ROWS,
    full_reduction::ROWS,
    slice_assignment::ROWS,
    constant_dtype::ROWS,
    kernel::ROWS,
];
