//! How each release's CPU kernels convert to float16 and bfloat16.

use half::{bf16, f16};

use super::release::Release;
use crate::program::DType;

/// The first release that rounds to `dtype`.
pub(crate) fn rounds_since(dtype: DType) -> Option<Release> {
    match dtype {
        DType::FLOAT16 => Some(Release::V3_2),
        DType::BFLOAT16 => Some(Release::V3_0),
        _ => None,
    }
}

/// The value of `dtype` that a kernel makes of `value`.
pub(crate) fn narrow(value: f32, dtype: DType, rounds: bool) -> f32 {
    let nearest = f16::from_f32(value);
    match (dtype, rounds) {
        _ if value.is_nan() => value,
        (DType::BFLOAT16, true) => bf16::from_f32(value).to_f32(),
        (DType::BFLOAT16, false) => f32::from_bits(value.to_bits() & 0xffff_0000),
        (_, false) if value.abs() > f16::MAX.to_f32() => f32::INFINITY.copysign(value),
        (_, false) if nearest.to_f32().abs() > value.abs() => f16::from_bits(nearest.to_bits() - 1).to_f32(),
        _ => nearest.to_f32(),
    }
}

#[cfg(test)]
mod tests {
    use super::{DType, narrow};

    /// What `cast` gave on Paddle 2.6.2 and on 3.3.1.
    #[test]
    fn narrowing_matches_the_kernels() {
        let inputs = [1.0007, 1.006, 65519.0, 1e-7, 4.5e-8];
        let narrowed = |dtype, rounds| inputs.map(|value| narrow(value, dtype, rounds));
        assert_eq!(narrowed(DType::FLOAT16, false), [1.0, 1.005_859_4, f32::INFINITY, 5.960_464_5e-8, 0.0]);
        assert_eq!(narrowed(DType::FLOAT16, true), [1.000_976_6, 1.005_859_4, 65504.0, 1.192_092_9e-7, 5.960_464_5e-8]);
        assert_eq!(narrowed(DType::BFLOAT16, false)[..3], [1.0, 1.0, 65280.0]);
        assert_eq!(narrowed(DType::BFLOAT16, true)[..3], [1.0, 1.007_812_5, 65536.0]);
    }
}
