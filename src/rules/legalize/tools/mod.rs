//! The faults of Paddle Lite, OpenVINO and Paddle2ONNX.

mod arithmetic;
mod assignment;
mod attention;
pub(super) mod dtypes;
mod fault;
mod images;
mod indexing;
pub mod names;
mod operands;
mod structure;
mod suppression;

pub(super) use self::dtypes::gives_float64;
use crate::engine::Pattern;

pub const ROWS: &[&[Pattern]] = &[
    operands::ROWS,
    assignment::ROWS,
    images::ROWS,
    arithmetic::ROWS,
    indexing::ROWS,
    structure::ROWS,
    suppression::ROWS,
    attention::ROWS,
    dtypes::ROWS,
];
