//! The tensor that a kernel makes of an op's literal.

use std::io;

use half::{bf16, f16};

use crate::{
    program::Scalar,
    target::Release,
    weights::{
        DType,
        array::{self, Array},
        dtype::Kind,
        error::{bail, invalid},
    },
};

/// How a release's CPU kernels narrow a float to float16.
#[derive(Clone, Copy)]
pub(crate) enum Narrowing {
    Truncate,
    Round,
}

impl Narrowing {
    pub fn of(release: Release) -> Self {
        if release >= Release::V3_2 { Self::Round } else { Self::Truncate }
    }
}

/// Casts each value to `dtype`. Values past the end of the shape are never read by a kernel.
pub(crate) fn array(
    dtype: DType,
    dims: Vec<i64>,
    values: impl Iterator<Item = Scalar>,
    narrowing: Narrowing,
) -> io::Result<Array> {
    let shape = array::shape(dims)?;
    let mut bytes = Vec::new();
    for value in values.take(array::element_count(&shape)?.try_into().unwrap_or(usize::MAX)) {
        let imaginary = if let Scalar::Complex(value) = value { value.im } else { 0.0 };
        match dtype {
            DType::Bool => bytes.push(value.to_bool().into()),
            DType::Float16 => bytes.extend(to_f16(value.to_f32(), narrowing).to_le_bytes()),
            DType::BFloat16 => bytes.extend(bf16::from_f32(value.to_f32()).to_le_bytes()),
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

fn to_f16(value: f32, narrowing: Narrowing) -> f16 {
    let nearest = f16::from_f32(value);
    if let Narrowing::Round = narrowing {
        nearest
    } else if value.abs() > f16::MAX.to_f32() {
        f16::INFINITY.copysign(nearest)
    } else if nearest.to_f32().abs() > value.abs() {
        f16::from_bits(nearest.to_bits() - 1)
    } else {
        nearest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What `set_value` gave on Paddle 2.6.2 and on 3.3.1.
    #[test]
    fn float16_is_narrowed_as_each_release_does() {
        for (value, old, new) in [
            (1.0007, 1.0, 1.0009765625),
            (-1.0077, -1.0068359375, -1.0078125),
            (65510.0, f64::INFINITY, 65504.0),
            (1e-7, 5.960464477539063e-8, 1.1920928955078125e-7),
        ] {
            assert_eq!(to_f16(value, Narrowing::Truncate).to_f64(), old);
            assert_eq!(to_f16(value, Narrowing::Round).to_f64(), new);
        }
    }
}
