//! A `TensorProto`, read as TensorFlow's runtime reads it.

use std::{io, sync::Arc};

use bytes::Bytes;

use super::proto::Tensor;
use crate::weights::{
    DType,
    array::{self, Array, Data, Filled, Run, pack},
    error::ensure,
    skim::Skimmed,
    span::Span,
};

const TENSOR_CONTENT: u64 = 4;

/// Content wins over typed values. Of those, extra ones are dropped, and too few repeat the last, or zero.
pub(super) fn read(span: &Span) -> io::Result<Array> {
    let skimmed = Skimmed::<Tensor>::new(span, &[TENSOR_CONTENT])?;
    let tensor = &skimmed.message;
    let (dtype, shape) = (super::dtype(tensor.dtype)?, super::shape(tensor.shape.as_ref())?);
    let len = array::element_count(&shape)?;
    match skimmed.one(TENSOR_CONTENT).filter(|content| content.len() > 0) {
        Some(content) if dtype == DType::String => return Array::plain(dtype, shape, strings(content, len)?),
        Some(content) => return Array::plain(dtype, shape, content.clone()),
        None => {}
    }

    let (count, bytes) = typed_values(dtype, tensor, len);
    if count == len {
        return Array::plain(dtype, shape, bytes);
    }
    let bytes = Bytes::from(bytes);
    let fill = match dtype {
        _ if count == 0 => vec![0; dtype.width()].into(),
        DType::String => array::strings(tensor.string_val.last()).into(),
        _ => bytes.slice(bytes.len() - dtype.width()..),
    };
    Array::new(dtype, shape, Data::Filled(Arc::new(Filled { runs: vec![Run { start: 0, len: count, bytes }], fill })))
}

/// The count and bytes of up to `limit` values in the dtype's own field. Other fields are ignored.
pub(super) fn typed_values(dtype: DType, tensor: &Tensor, limit: u64) -> (u64, Vec<u8>) {
    let width = dtype.width();
    let mut bytes = match dtype {
        DType::String => {
            let count = limit.min(tensor.string_val.len() as u64);
            return (count, array::strings(tensor.string_val.iter().take(count as usize)));
        }
        DType::Float32 => pack(&tensor.float_val, width, f32::to_le_bytes),
        DType::Float64 => pack(&tensor.double_val, width, f64::to_le_bytes),
        DType::Complex64 => pack(&tensor.scomplex_val, width, f32::to_le_bytes),
        DType::Complex128 => pack(&tensor.dcomplex_val, width, f64::to_le_bytes),
        DType::Int64 => pack(&tensor.int64_val, width, i64::to_le_bytes),
        DType::UInt32 => pack(&tensor.uint32_val, width, u32::to_le_bytes),
        DType::UInt64 => pack(&tensor.uint64_val, width, u64::to_le_bytes),
        DType::Bool => pack(&tensor.bool_val, width, |value| [value.into()]),
        DType::Float16 | DType::BFloat16 => pack(&tensor.half_val, width, i32::to_le_bytes),
        DType::Float8E5M2 | DType::Float8E4M3Fn => tensor.float8_val.to_vec(),
        _ => pack(&tensor.int_val, width, i32::to_le_bytes),
    };
    let count = limit.min((bytes.len() / width) as u64);
    bytes.truncate(count as usize * width);
    (count, bytes)
}

/// Every length as a varint, then the bytes.
fn strings(content: &Span, count: u64) -> io::Result<Vec<u8>> {
    let (mut cursor, mut out) = (content.cursor()?, Vec::new());
    for len in (0..count).map(|_| cursor.varint()).collect::<io::Result<Vec<_>>>()? {
        array::push_string(&mut out, &cursor.bytes(len)?);
    }
    ensure!(cursor.remaining() == 0, "{} bytes follow its last string", cursor.remaining());
    Ok(out)
}
