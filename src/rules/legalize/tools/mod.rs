//! The faults of Paddle Lite, OpenVINO and Paddle2ONNX.

mod arithmetic;
mod arrays;
mod assignment;
mod attention;
pub mod branches;
mod broadcasting;
mod convolutions;
mod detection;
pub(super) mod dtypes;
mod fault;
mod fusions;
mod images;
mod indexing;
mod integers;
mod loops;
pub mod names;
pub(in crate::rules) mod onnx_2;
mod operands;
mod options;
mod pooling;
mod proposals;
mod resizing;
mod results;
pub mod rounding;
mod slicing;
mod strictness;
mod structure;
mod suppression;
mod versions;
pub mod weights;

pub(super) use self::dtypes::gives_float64;
use crate::engine::Pattern;

/// An op that is written another way needs no barrier against a fusion, so those come last.
pub const ROWS: &[&[Pattern]] = &[
    operands::ROWS,
    options::ROWS,
    assignment::ROWS,
    images::ROWS,
    convolutions::ROWS,
    pooling::ROWS,
    resizing::ROWS,
    detection::ROWS,
    proposals::ROWS,
    integers::ROWS,
    arithmetic::ROWS,
    broadcasting::ROWS,
    slicing::ROWS,
    indexing::ROWS,
    arrays::ROWS,
    loops::ROWS,
    strictness::ROWS,
    structure::ROWS,
    results::ROWS,
    suppression::ROWS,
    attention::ROWS,
    versions::ROWS,
    onnx_2::mappers::ROWS,
    onnx_2::scalars::ROWS,
    onnx_2::translation::ROWS,
    dtypes::ROWS,
    fusions::ROWS,
];
