//! A weight, input or output as a program declares it.

use std::{fmt, io};

use crate::{
    program,
    weights::{
        array::Array,
        dtype::DType,
        error::{ensure, invalid},
    },
};

/// What a weight is to a quantisation op. Paddle's tools then store it otherwise than they declare it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Quantised {
    /// Declared as floats, and stored as 8-bit numbers.
    Values,
    /// A scale or zero point, of which only the number of elements counts.
    Parameter,
}

impl Quantised {
    /// The inputs of `op` that may be such weights, by slot name and in the order of JSON's operands.
    pub fn inputs_of(op: &str) -> &'static [(&'static str, Option<Self>)] {
        const PARAMETER: Option<Quantised> = Some(Quantised::Parameter);
        match op {
            "dequantize_linear" => &[("X", Some(Self::Values)), ("Scale", PARAMETER), ("ZeroPoint", PARAMETER)],
            "quantize_linear" => &[("X", None), ("Scale", PARAMETER), ("ZeroPoint", PARAMETER)],
            "dequantize_abs_max" => &[("X", Some(Self::Values)), ("Scale", PARAMETER)],
            _ => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Declared {
    pub name: String,
    /// `None` for anything but a dense tensor of a known type.
    pub dtype: Option<DType>,
    /// Negative for a size that is known only at run time.
    pub dims: Vec<i64>,
    pub quantised: Option<Quantised>,
}

impl Declared {
    /// Releases before 2.5 have no 0-D tensors, and write `[1]` for one.
    pub fn allows(&self, shape: &[u64]) -> bool {
        let fits = |(&dim, &size): (&i64, &u64)| dim < 0 || dim as u64 == size;
        matches!((&self.dims[..], shape), ([], [1]) | ([1], []))
            || self.dims.len() == shape.len() && self.dims.iter().zip(shape).all(fits)
    }

    /// Passes on an array that has this dtype and shape.
    pub fn admit(&self, array: Array) -> io::Result<Array> {
        let (dtype, shape) = (array.dtype, &array.shape);
        let is_narrow = matches!(dtype, DType::Int8 | DType::UInt8 | DType::Float8E4M3Fn | DType::Float8E5M2);
        let elements = || self.dims.iter().try_fold(1u64, |count, &dim| count.checked_mul(dim.try_into().ok()?));
        let dtype_fits = self.dtype == Some(dtype) || self.quantised == Some(Quantised::Values) && is_narrow;
        let shape_fits =
            self.allows(shape) || self.quantised == Some(Quantised::Parameter) && elements() == Some(array.len);
        ensure!(dtype_fits && shape_fits, "it is {dtype} {shape:?}, but the program says {self}");
        Ok(array)
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dtype {
            Some(dtype) => write!(f, "{dtype} {:?}", self.dims),
            None => f.write_str("something other than a dense tensor of a known dtype"),
        }
    }
}

pub(super) fn dtype(dtype: program::DType) -> io::Result<DType> {
    DType::from_name(&dtype.to_string()).ok_or_else(|| invalid!("{dtype} is not supported"))
}
