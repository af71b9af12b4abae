//! The tensor that a kernel makes of an op's literal.

use std::io;

use half::{bf16, f16};

use crate::{
    program::{self, Scalar},
    target::{
        Release,
        narrowing::{narrow, rounds_since},
    },
    weights::{
        DType,
        array::{self, Array},
        dtype::Kind,
        error::{bail, invalid},
    },
};

/// Casts each value to `dtype` as `release` does. Values past the end of the shape are never read by a kernel.
pub(crate) fn array(
    dtype: DType,
    dims: Vec<i64>,
    values: impl Iterator<Item = Scalar>,
    release: Release,
) -> io::Result<Array> {
    let narrowed =
        |value: Scalar, to| narrow(value.to_f32(), to, rounds_since(to).is_some_and(|since| release >= since));
    let shape = array::shape(dims)?;
    let mut bytes = Vec::new();
    for value in values.take(array::element_count(&shape)?.try_into().unwrap_or(usize::MAX)) {
        let imaginary = if let Scalar::Complex(value) = value { value.im } else { 0.0 };
        match dtype {
            DType::Bool => bytes.push(value.to_bool().into()),
            DType::Float16 => bytes.extend(f16::from_f32(narrowed(value, program::DType::FLOAT16)).to_le_bytes()),
            DType::BFloat16 => bytes.extend(bf16::from_f32(narrowed(value, program::DType::BFLOAT16)).to_le_bytes()),
            DType::Float32 => bytes.extend(value.to_f32().to_le_bytes()),
            DType::Float64 => bytes.extend(value.to_f64().to_le_bytes()),
            DType::Complex64 => bytes.extend([value.to_f32(), imaginary as f32].map(f32::to_le_bytes).as_flattened()),
            DType::Complex128 => bytes.extend([value.to_f64(), imaginary].map(f64::to_le_bytes).as_flattened()),
            _ if matches!(dtype.kind(), Kind::Signed | Kind::Unsigned) => {
                let integer = value.to_i64().ok_or_else(|| invalid!("it holds {value}, which is no {dtype}"))?;
                bytes.extend(&integer.to_le_bytes()[..dtype.width()]);
            }
            _ => bail!("{dtype} constants are not supported"),
        }
    }
    Array::plain(dtype, shape, bytes)
}
