//! Writes out what the producer meant, where the target computes something else for the same op.

mod cross_entropy;
mod edge_values;
mod empty_slice;
mod fill_text;
mod floor_division;
mod half_rounding;
mod negative_index;
mod op_results;
mod operand_order;
mod patch_release;
mod precision;
mod quantisation;
mod resize;
mod result_dtype;
mod result_shape;
mod reverse_slice;
mod rounding;
mod sampling;
mod single_row;
pub(super) mod stale_array;

pub(crate) use self::{precision::has_widened, quantisation::declare_as_stored};
use super::legalize::SINGLE_ELEMENT;
use crate::engine::Pattern;

pub(crate) const ROWS: &[&[Pattern]] = &[
    op_results::ROWS,
    precision::ROWS,
    quantisation::ROWS,
    patch_release::ROWS,
    edge_values::ROWS,
    empty_slice::ROWS,
    reverse_slice::ROWS,
    negative_index::ROWS,
    half_rounding::ROWS,
    fill_text::ROWS,
    floor_division::ROWS,
    rounding::ROWS,
    operand_order::ROWS,
    result_dtype::ROWS,
    cross_entropy::ROWS,
    result_shape::ROWS,
    single_row::ROWS,
    &[SINGLE_ELEMENT],
];

/// The changes on which some tool departs from the release whose form it reads.
pub(super) fn adopted() -> impl Iterator<Item = &'static Pattern> {
    ROWS.iter().copied().flatten().filter(|pattern| pattern.is_adopted())
}
