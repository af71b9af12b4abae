//! What is known of one element of a small tensor.

use half::{bf16, f16};

use super::Dim;
use crate::program::{DType, Scalar};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Element {
    Number(Scalar),
    /// The size that a `Dim::Symbol` stands for.
    Size(u32),
    Unknown,
}

impl Element {
    pub fn number(self) -> Option<Scalar> {
        match self {
            Self::Number(number) => Some(number),
            _ => None,
        }
    }

    pub(super) fn int(self) -> Option<i64> {
        self.number()?.to_i64()
    }

    pub(super) fn dim(self) -> Dim {
        match self {
            Self::Size(symbol) => Dim::Symbol(symbol),
            _ => self.int().map_or(Dim::Unknown, Dim::from),
        }
    }

    /// `None` when it may be negative.
    pub(super) fn magnitude(self) -> Option<f32> {
        match self {
            Self::Number(number) => Some(number.to_f32()).filter(|_| number.to_f64() >= 0.0),
            Self::Size(_) => Some(1.0),
            Self::Unknown => None,
        }
    }

    /// Unknown where C++ leaves the result open, or releases round differently.
    pub(super) fn cast(self, dtype: DType) -> Self {
        let number = match self {
            Self::Number(number) => number,
            _ if matches!(dtype, DType::INT32 | DType::INT64) => return self,
            _ => return Self::Unknown,
        };
        let within = |low: i64, high: i64| number.to_i64().filter(|it| (low..=high).contains(it)).map(Scalar::Int);
        let real = number.to_f64();
        let cast = match dtype {
            DType::BOOL => Some(Scalar::Bool(number.to_bool())),
            DType::UINT8 => within(0, u8::MAX.into()),
            DType::INT8 => within(i8::MIN.into(), i8::MAX.into()),
            DType::INT16 => within(i16::MIN.into(), i16::MAX.into()),
            DType::INT32 => within(i32::MIN.into(), i32::MAX.into()),
            DType::INT64 => number.to_i64().map(Scalar::Int),
            DType::FLOAT16 => (f16::from_f64(real).to_f64() == real).then_some(Scalar::Real(real)),
            DType::BFLOAT16 => (bf16::from_f64(real).to_f64() == real).then_some(Scalar::Real(real)),
            DType::FLOAT32 => Some(Scalar::Real(number.to_f32().into())),
            DType::FLOAT64 => Some(Scalar::Real(real)),
            _ => None,
        };
        cast.into()
    }
}

/// Reals are compared by their bits, so that a NaN is itself and the two zeros differ.
impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(Scalar::Real(a)), Self::Number(Scalar::Real(b))) => a.to_bits() == b.to_bits(),
            (Self::Number(a), Self::Number(b)) => a == b,
            (Self::Size(a), Self::Size(b)) => a == b,
            (a, b) => matches!((a, b), (Self::Unknown, Self::Unknown)),
        }
    }
}

impl From<Option<Scalar>> for Element {
    fn from(number: Option<Scalar>) -> Self {
        number.map_or(Self::Unknown, Self::Number)
    }
}

impl From<i64> for Element {
    fn from(number: i64) -> Self {
        Self::Number(Scalar::Int(number))
    }
}

impl From<Dim> for Element {
    fn from(dim: Dim) -> Self {
        match dim {
            Dim::Fixed(size) => size.into(),
            Dim::Symbol(symbol) => Self::Size(symbol),
            Dim::Unknown => Self::Unknown,
        }
    }
}
