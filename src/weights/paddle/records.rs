//! Paddle's tensor records: a header and the elements, with no name, length or checksum.

use std::io;

use prost::Message;

use super::declared::{Declared, dtype};
use crate::{
    program::{self, proto::TensorDesc},
    weights::{
        array::{self, Array},
        catalog::Catalog,
        error::{bail, ensure, invalid},
        span::{Cursor, Span},
    },
};

/// Reads a header and steps over the elements.
fn record(cursor: &mut Cursor) -> io::Result<Array> {
    let start = cursor.offset();
    let version = |cursor: &mut Cursor| {
        ensure!(cursor.u32()? == 0, "no tensor record starts at byte {start}");
        Ok::<_, io::Error>(())
    };
    version(cursor)?;
    for _lod_level in 0..cursor.u64()? {
        let len = cursor.u64()?;
        cursor.span(len)?;
    }
    version(cursor)?;
    let len = cursor.u32()?;
    let Ok(TensorDesc { data_type: Some(code), dims }) = TensorDesc::decode(&cursor.bytes(len.into())?[..]) else {
        bail!("the header of the record at byte {start} is damaged");
    };
    let (dtype, shape) = (dtype(program::DType(code))?, array::shape(dims)?);
    let data = cursor.span(array::byte_len(dtype, &shape)?)?;
    Array::plain(dtype, shape, data)
}

/// A file that holds exactly one record.
pub(super) fn single(file: &Span) -> io::Result<Array> {
    let mut cursor = file.cursor()?;
    let array = record(&mut cursor)?;
    ensure!(cursor.remaining() == 0, "{} bytes follow the tensor", cursor.remaining());
    Ok(array)
}

/// The first `count` records of a combined file, each with its header.
pub(super) fn split(file: &Span, count: usize) -> io::Result<Vec<Span>> {
    let mut cursor = file.cursor()?;
    let next = |_| {
        let start = file.len() - cursor.remaining();
        record(&mut cursor)?;
        file.slice(start, file.len() - cursor.remaining() - start)
    };
    (0..count).map(next).collect()
}

/// Holds the headers of a combined file against the weights that a program declares, sorted by name.
///
/// A wrong count fails the whole file, since no name could be trusted. Any other fault is that of one tensor.
pub(super) fn combined(file: &Span, declared: &[Declared]) -> io::Result<Catalog> {
    file.refuse_lfs_pointer()?;
    let (mut cursor, mut catalog, count) = (file.cursor()?, Catalog::default(), declared.len());
    for (index, weight) in declared.iter().enumerate() {
        ensure!(
            cursor.remaining() > 0,
            "it holds {index} tensors, but the program has {count} weights: it is truncated, or another model's"
        );
        match record(&mut cursor) {
            Ok(array) => catalog.add(&weight.name, weight.admit(array))?,
            Err(error) if index == 0 => bail!("tensor {:?}: {error}", weight.name),
            Err(error) => {
                catalog.add(&weight.name, Err(error))?;
                for lost in &declared[index + 1..] {
                    catalog.add(&lost.name, Err(invalid!("it lies behind {:?}, which is damaged", weight.name)))?;
                }
                return Ok(catalog);
            }
        }
    }
    let extra = cursor.remaining();
    ensure!(extra == 0, "{extra} bytes follow the {count} weights of the program: it is damaged, or another model's");
    Ok(catalog)
}
