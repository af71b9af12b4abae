//! Element types, and single elements.

use std::fmt;

use half::{bf16, f16};
use num_complex::Complex64;
use serde::{Serialize, Serializer};

/// What a type's bits mean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
    String,
}

macro_rules! dtypes {
    ($($variant:ident $name:literal $kind:ident $width:literal,)+) => {
        /// The type of a tensor's elements. It prints as `float32`, `int64` and so on.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", $name, "`")] $variant,)+
        }

        impl DType {
            fn traits(self) -> (&'static str, Kind, usize) {
                match self {
                    $(Self::$variant => ($name, Kind::$kind, $width),)+
                }
            }

            pub(crate) fn from_name(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }
    };
}

dtypes! {
    Bool "bool" Bool 1,
    Int4 "int4" Signed 1,
    Int8 "int8" Signed 1,
    Int16 "int16" Signed 2,
    Int32 "int32" Signed 4,
    Int64 "int64" Signed 8,
    UInt4 "uint4" Unsigned 1,
    UInt8 "uint8" Unsigned 1,
    UInt16 "uint16" Unsigned 2,
    UInt32 "uint32" Unsigned 4,
    UInt64 "uint64" Unsigned 8,
    QInt8 "qint8" Signed 1,
    QInt16 "qint16" Signed 2,
    QInt32 "qint32" Signed 4,
    QUInt8 "quint8" Unsigned 1,
    QUInt16 "quint16" Unsigned 2,
    Float8E4M3Fn "float8_e4m3fn" Float 1,
    Float8E4M3FnUz "float8_e4m3fnuz" Float 1,
    Float8E5M2 "float8_e5m2" Float 1,
    Float8E5M2FnUz "float8_e5m2fnuz" Float 1,
    Float16 "float16" Float 2,
    BFloat16 "bfloat16" Float 2,
    Float32 "float32" Float 4,
    Float64 "float64" Float 8,
    Complex64 "complex64" Complex 8,
    Complex128 "complex128" Complex 16,
    String "string" String 8,
}

impl DType {
    pub(crate) fn kind(self) -> Kind {
        self.traits().1
    }

    /// Bytes per element in a tensor's stream. For a string, those of the length that precedes it.
    pub(crate) fn width(self) -> usize {
        self.traits().2
    }

    /// The type of each half of a complex number; any other type is its own.
    pub(crate) fn part(self) -> Self {
        match self {
            Self::Complex64 => Self::Float32,
            Self::Complex128 => Self::Float64,
            other => other,
        }
    }

    /// Decodes one element from its bytes, which for a string exclude the length.
    pub(crate) fn value(self, bytes: &[u8]) -> Value {
        let bits = || bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i128::from(byte));
        let floats = || {
            let mut parts = Vec::new();
            self.widen(bytes, &mut parts);
            parts
        };
        match self.kind() {
            Kind::Bool => Value::Bool(bits() != 0),
            Kind::Unsigned => Value::Int(bits()),
            Kind::Signed => {
                let unused = 128 - 8 * self.width();
                Value::Int(bits() << unused >> unused)
            }
            Kind::Float => Value::Float(floats()[0]),
            Kind::Complex => {
                let parts = floats();
                Value::Complex(Complex64::new(parts[0], parts[1]))
            }
            Kind::String => Value::String(bytes.to_vec()),
        }
    }

    /// Replaces `out` with the numbers in `bytes`, two for each complex one. Integers past 2^53 are rounded.
    pub(crate) fn widen(self, bytes: &[u8], out: &mut Vec<f64>) {
        fn each<const N: usize>(bytes: &[u8], out: &mut Vec<f64>, decode: impl Fn([u8; N]) -> f64) {
            out.extend(bytes.as_chunks().0.iter().map(|&element| decode(element)));
        }
        out.clear();
        match self.part() {
            Self::Float64 => each(bytes, out, f64::from_le_bytes),
            Self::Float32 => each(bytes, out, |element| f32::from_le_bytes(element).into()),
            Self::Float16 => each(bytes, out, |element| f16::from_le_bytes(element).to_f32_const().into()),
            Self::BFloat16 => each(bytes, out, |element| bf16::from_le_bytes(element).to_f32().into()),
            Self::Float8E5M2 => each(bytes, out, |[byte]| f16::from_le_bytes([0, byte]).into()),
            Self::Float8E4M3Fn => each(bytes, out, |[byte]| float8(byte, 3, 7, byte & 0x7f == 0x7f)),
            Self::Float8E4M3FnUz => each(bytes, out, |[byte]| float8(byte, 3, 8, byte == 0x80)),
            Self::Float8E5M2FnUz => each(bytes, out, |[byte]| float8(byte, 2, 16, byte == 0x80)),
            Self::Bool => each(bytes, out, |[byte]| (byte != 0).into()),
            Self::Int4 | Self::Int8 | Self::QInt8 => each(bytes, out, |element| i8::from_le_bytes(element).into()),
            Self::UInt4 | Self::UInt8 | Self::QUInt8 => each(bytes, out, |[byte]| byte.into()),
            Self::Int16 | Self::QInt16 => each(bytes, out, |element| i16::from_le_bytes(element).into()),
            Self::UInt16 | Self::QUInt16 => each(bytes, out, |element| u16::from_le_bytes(element).into()),
            Self::Int32 | Self::QInt32 => each(bytes, out, |element| i32::from_le_bytes(element).into()),
            Self::UInt32 => each(bytes, out, |element| u32::from_le_bytes(element).into()),
            Self::Int64 => each(bytes, out, |element| i64::from_le_bytes(element) as f64),
            Self::UInt64 => each(bytes, out, |element| u64::from_le_bytes(element) as f64),
            Self::String | Self::Complex64 | Self::Complex128 => {}
        }
    }
}

/// An 8-bit float of a format without infinities.
fn float8(byte: u8, fraction_bits: u8, bias: i32, is_nan: bool) -> f64 {
    if is_nan {
        return f64::NAN;
    }
    let exponent = (byte & 0x7f) >> fraction_bits;
    let significand = byte & ((1 << fraction_bits) - 1) | u8::from(exponent != 0) << fraction_bits;
    let magnitude = f64::from(significand) * 2f64.powi(i32::from(exponent.max(1)) - bias - i32::from(fraction_bits));
    if byte < 0x80 { magnitude } else { -magnitude }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.traits().0)
    }
}

impl Serialize for DType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// One element, widened without loss.
///
/// It serializes as JSON allows: `"nan"`, `"inf"` and `"-inf"` as text, a complex number as `[re, im]`, and a string
/// as the hex of its first 32 bytes.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A `bool`.
    Bool(bool),
    /// An integer of any width, signed or not.
    Int(i128),
    /// A float of any width.
    Float(f64),
    /// A complex number of either width.
    Complex(Complex64),
    /// A string, which need not be UTF-8.
    String(Vec<u8>),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Complex(value) => write!(f, "{:?}{:+?}j", value.re, value.im),
            Self::String(bytes) => match str::from_utf8(bytes) {
                Ok(text) => write!(f, "{text:?}"),
                Err(_) => write!(f, "\"{}\"", bytes.escape_ascii()),
            },
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i128(*value),
            Self::Float(value) if value.is_nan() => serializer.serialize_str("nan"),
            Self::Float(value) if value.is_infinite() => serializer.collect_str(value),
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::Complex(value) => [Self::Float(value.re), Self::Float(value.im)].serialize(serializer),
            Self::String(bytes) => serializer.serialize_str(&hex(bytes.get(..32).unwrap_or(bytes))),
        }
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn float8_formats_have_their_published_extremes() {
        for (dtype, largest, max, smallest, nan) in [
            (DType::Float8E4M3Fn, 0x7e, 448.0, 2f64.powi(-9), 0xff),
            (DType::Float8E4M3FnUz, 0x7f, 240.0, 2f64.powi(-10), 0x80),
            (DType::Float8E5M2, 0x7b, 57344.0, 2f64.powi(-16), 0x7f),
            (DType::Float8E5M2FnUz, 0x7f, 57344.0, 2f64.powi(-17), 0x80),
        ] {
            assert_eq!(dtype.value(&[largest]), Value::Float(max), "{dtype}");
            assert_eq!(dtype.value(&[0x81]), Value::Float(-smallest), "{dtype}");
            assert!(matches!(dtype.value(&[nan]), Value::Float(value) if value.is_nan()), "{dtype}");
        }
    }
}
