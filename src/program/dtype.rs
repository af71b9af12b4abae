//! Element types of tensors.

use std::fmt;

/// An element type, by its number in a ProgramDesc. Numbers from later releases are carried as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct DType(pub i32);

impl DType {
    pub const BOOL: Self = Self(0);
    pub const INT16: Self = Self(1);
    pub const INT32: Self = Self(2);
    pub const INT64: Self = Self(3);
    pub const FLOAT16: Self = Self(4);
    pub const FLOAT32: Self = Self(5);
    pub const FLOAT64: Self = Self(6);
    pub const UINT8: Self = Self(20);
    pub const INT8: Self = Self(21);
    pub const BFLOAT16: Self = Self(22);
    pub const COMPLEX64: Self = Self(23);
    pub const COMPLEX128: Self = Self(24);

    const NAMES: [(Self, &str); 17] = [
        (Self::BOOL, "bool"),
        (Self::INT16, "int16"),
        (Self::INT32, "int32"),
        (Self::INT64, "int64"),
        (Self::FLOAT16, "float16"),
        (Self::FLOAT32, "float32"),
        (Self::FLOAT64, "float64"),
        (Self::UINT8, "uint8"),
        (Self::INT8, "int8"),
        (Self::BFLOAT16, "bfloat16"),
        (Self::COMPLEX64, "complex64"),
        (Self::COMPLEX128, "complex128"),
        (Self(32), "float8_e4m3fn"),
        (Self(33), "float8_e5m2"),
        (Self(36), "uint16"),
        (Self(37), "uint32"),
        (Self(38), "uint64"),
    ];

    /// Takes numpy's spelling, such as `float32`.
    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(_, known)| *known == name).map(|(dtype, _)| *dtype)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::INT8 | Self::UINT8 | Self::INT16 | Self::INT32 | Self::INT64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::FLOAT16 | Self::BFLOAT16 | Self::FLOAT32 | Self::FLOAT64)
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::COMPLEX64 | Self::COMPLEX128)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::NAMES.iter().find(|(dtype, _)| dtype == self) {
            Some((_, name)) => f.write_str(name),
            None => write!(f, "dtype {}", self.0),
        }
    }
}
