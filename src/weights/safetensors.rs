//! safetensors: a JSON header, then the tensors' bytes.

use std::{collections::BTreeMap, io};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    DType,
    array::Array,
    catalog::Catalog,
    error::{bail, ensure, invalid},
    span::Span,
};

/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;

#[derive(Deserialize)]
struct Entry {
    dtype: String,
    shape: Vec<u64>,
    data_offsets: (u64, u64),
}

pub(super) fn read(file: &Span) -> io::Result<Catalog> {
    let mut cursor = file.cursor()?;
    let header_len = cursor.u64()?;
    ensure!(header_len <= MAX_HEADER, "a header of {header_len} bytes is past the format's limit of {MAX_HEADER}");
    let json = cursor.bytes(header_len)?;
    let mut header: BTreeMap<String, &RawValue> =
        serde_json::from_slice(&json).map_err(|error| invalid!("bad header: {error}"))?;
    header.remove("__metadata__");
    let data = cursor.span(cursor.remaining())?;

    let (mut catalog, mut ranges) = (Catalog::default(), Vec::new());
    for (name, entry) in header {
        let entry: Entry =
            serde_json::from_str(entry.get()).map_err(|error| invalid!("bad header entry {name:?}: {error}"))?;
        let (start, end) = entry.data_offsets;
        ensure!(start <= end, "the data of {name:?} ends before it starts");
        ranges.push((start, end));
        let array =
            dtype(&entry.dtype).and_then(|dtype| Array::plain(dtype, entry.shape, data.slice(start, end - start)?));
        catalog.add(name, array)?;
    }
    // The format has no gaps and no overlaps, which is also what exposes a name that the header gives twice.
    ranges.sort_unstable();
    let mut position = 0;
    for (start, end) in ranges {
        ensure!(start == position, "the tensors' data overlaps or has a gap at offset {position}");
        position = end;
    }
    ensure!(position >= data.len(), "{} bytes follow the last tensor", data.len() - position);
    Ok(catalog)
}

fn dtype(name: &str) -> io::Result<DType> {
    Ok(match name {
        "BOOL" => DType::Bool,
        "I8" => DType::Int8,
        "I16" => DType::Int16,
        "I32" => DType::Int32,
        "I64" => DType::Int64,
        "U8" => DType::UInt8,
        "U16" => DType::UInt16,
        "U32" => DType::UInt32,
        "U64" => DType::UInt64,
        "F8_E4M3" => DType::Float8E4M3Fn,
        "F8_E5M2" => DType::Float8E5M2,
        "F16" => DType::Float16,
        "BF16" => DType::BFloat16,
        "F32" => DType::Float32,
        "F64" => DType::Float64,
        "C64" => DType::Complex64,
        _ => bail!("dtype {name:?} is not supported"),
    })
}
