//! The elements of a constant in the unified form.

use std::fmt;

use num_complex::Complex64;

use super::{DType, fields::SCALARS, proto, wire};

/// One number. Its kind says nothing of the tensor it fills: float16 data is `Real`, and so is `0.5` put into bools.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scalar {
    Bool(bool),
    Int(i64),
    Real(f64),
    Complex(Complex64),
}

/// A real in a list of scalars, with the key and the length of its field.
pub(super) type EncodedReal = [u8; 14];

#[inline]
fn is_real(field: &EncodedReal) -> bool {
    field.first_chunk() == Some(&[0xaa, 0x01, 11, 0x08, 3, 0x21])
}

/// Each cast is the one that Paddle's kernels make: a single C++ conversion from the stored kind.
impl Scalar {
    #[inline]
    pub fn to_bool(self) -> bool {
        match self {
            Self::Bool(value) => value,
            Self::Int(value) => value != 0,
            Self::Real(value) => value != 0.0,
            Self::Complex(value) => value != Complex64::ZERO,
        }
    }

    /// `None` when a real number has no `i64`, for which C++ defines no result.
    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        match self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::Real(value) | Self::Complex(Complex64 { re: value, .. }) => {
                (i64::MIN as f64..i64::MAX as f64).contains(&value).then_some(value as i64)
            }
        }
    }

    /// An integer wraps. `None` when a real number has no `i32`.
    #[inline]
    pub fn to_i32(self) -> Option<i32> {
        match self {
            Self::Int(value) => Some(value as i32),
            _ => self.to_i64()?.try_into().ok(),
        }
    }

    #[inline]
    pub fn to_f32(self) -> f32 {
        match self {
            // Going through f64 would round twice.
            Self::Int(value) => value as f32,
            _ => self.to_f64() as f32,
        }
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Int(value) => value as f64,
            Self::Real(value) | Self::Complex(Complex64 { re: value, .. }) => value,
        }
    }

    /// Whether a kernel on `dtype` cannot tell it from the nearest float32.
    pub fn survives_float32(self, dtype: DType) -> bool {
        let rounded = Self::Real(self.to_f32().into());
        match dtype {
            DType::FLOAT64 | DType::COMPLEX128 => self.to_f64().is_nan() || rounded.to_f64() == self.to_f64(),
            _ if dtype.is_integer() => rounded.to_i64() == self.to_i64(),
            _ => true,
        }
    }

    pub fn to_complex(self) -> Complex64 {
        match self {
            Self::Complex(value) => value,
            _ => self.to_f64().into(),
        }
    }

    pub(super) fn from_message(message: &proto::Scalar) -> Option<Self> {
        Some(match message.r#type? {
            1 => Self::Bool(message.b()),
            2 => Self::Int(message.i()),
            3 => Self::Real(message.r()),
            4 => Self::Complex(message.c.map_or(Complex64::ZERO, |c| Complex64::new(c.r(), c.i()))),
            _ => return None,
        })
    }

    #[inline]
    pub(super) fn decode(encoded: &[u8]) -> Option<Self> {
        if let [0x08, 3, 0x21, real @ ..] = encoded
            && let Ok(real) = real.try_into()
        {
            return Some(Self::Real(f64::from_le_bytes(real)));
        }
        Self::from_message(&prost::Message::decode(encoded).ok()?)
    }

    /// Splits an attribute before the reals that it ends in. Large constants are nearly all reals, which Paddle writes
    /// in one size, so that they need no walk from field to field.
    pub(super) fn split_reals(attr: &[u8]) -> (&[u8], &[EncodedReal]) {
        let head = wire::fields(attr).take_while(|field| field.number < SCALARS).map(|field| field.raw.len()).sum();
        match attr[head..].as_chunks() {
            (reals, []) if reals.iter().all(is_real) => (&attr[..head], reals),
            _ => (attr, &[]),
        }
    }

    /// Takes the next scalar off the fields of an attribute.
    #[inline(always)]
    pub(super) fn take(rest: &mut &[u8]) -> Option<Self> {
        let (scalar, after) = match rest.split_first_chunk::<14>() {
            Some((field @ &[_, _, _, _, _, _, ref bits @ ..], after)) if is_real(field) => {
                (Self::Real(f64::from_le_bytes(*bits)), after)
            }
            _ => Self::split_first(rest)?,
        };
        *rest = after;
        Some(scalar)
    }

    fn split_first(fields: &[u8]) -> Option<(Self, &[u8])> {
        let mut scalars = wire::children(fields, SCALARS);
        Some((scalars.find_map(Self::decode)?, scalars.rest))
    }

    #[inline]
    pub(super) fn put(self, out: &mut Vec<u8>) {
        let real = |out: &mut _, field, value: f64| wire::put_number(out, field, wire::Width::Fixed64, value.to_bits());
        let kind = match self {
            Self::Bool(_) => 1,
            Self::Int(_) => 2,
            Self::Real(_) => 3,
            Self::Complex(_) => 4,
        };
        wire::put_int(out, 1, kind);
        match self {
            Self::Bool(value) => wire::put_int(out, 2, value),
            Self::Int(value) => wire::put_int(out, 3, value),
            Self::Real(value) => real(out, 4, value),
            Self::Complex(value) => wire::put_message(out, 5, |out| {
                real(out, 1, value.re);
                real(out, 2, value.im);
            }),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Real(value) => write!(f, "{value:?}"),
            Self::Complex(value) => write!(f, "{value}"),
        }
    }
}
