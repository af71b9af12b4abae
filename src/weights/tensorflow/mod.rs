//! TensorFlow checkpoints and graphs.

pub(super) mod checkpoint;
mod constant;
pub(super) mod graph;
mod single_file;
mod slices;
pub(super) mod table;

use std::io;

use super::{
    DType, array,
    error::{bail, ensure},
};

mod proto {
    include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
}

fn dtype(code: i32) -> io::Result<DType> {
    Ok(match code {
        1 => DType::Float32,
        2 => DType::Float64,
        3 => DType::Int32,
        4 => DType::UInt8,
        5 => DType::Int16,
        6 => DType::Int8,
        7 => DType::String,
        8 => DType::Complex64,
        9 => DType::Int64,
        10 => DType::Bool,
        11 => DType::QInt8,
        12 => DType::QUInt8,
        13 => DType::QInt32,
        14 => DType::BFloat16,
        15 => DType::QInt16,
        16 => DType::QUInt16,
        17 => DType::UInt16,
        18 => DType::Complex128,
        19 => DType::Float16,
        20 => bail!("it is a resource handle, not an array"),
        21 => bail!("it is a variant, not an array"),
        22 => DType::UInt32,
        23 => DType::UInt64,
        24 => DType::Float8E5M2,
        25 => DType::Float8E4M3Fn,
        _ => bail!("TensorFlow data type {code} is not supported"),
    })
}

/// No shape means a scalar.
fn shape(shape: Option<&proto::Shape>) -> io::Result<Vec<u64>> {
    ensure!(!shape.is_some_and(|shape| shape.unknown_rank), "its rank is unknown");
    array::shape(shape.iter().flat_map(|shape| &shape.dim).map(|dim| dim.size))
}
