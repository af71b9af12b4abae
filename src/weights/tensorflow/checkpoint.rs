//! Checkpoints: `PREFIX.index` says where each tensor lies in the `PREFIX.data-*` shards.

use std::{io, path::Path};

use bytes::Bytes;
use prost::Message;

use super::{
    proto::{BundleEntry, BundleHeader, SavedSlices, Slice},
    single_file,
    slices::{self, Part},
    table::{self, Table},
};
use crate::weights::{
    DType,
    array::{self, Array, Data},
    catalog::Catalog,
    checksum::{Checked, Checksum, masked},
    error::{ensure, invalid},
    files::Files,
    span::Span,
};

const OBJECT_GRAPH: &str = "_CHECKPOINTABLE_OBJECT_GRAPH";
const VARIABLE_SUFFIX: &str = "/.ATTRIBUTES/VARIABLE_VALUE";

pub(crate) fn read(file: &Span, path: &Path, files: &dyn Files) -> io::Result<Catalog> {
    let mut table = table::read(file)?;
    let header = table.remove(b"".as_slice()).ok_or_else(|| invalid!("the checkpoint has no header"))?;
    if let Ok(SavedSlices { meta: Some(meta), .. }) = SavedSlices::decode(header.clone()) {
        return single_file::read(meta, table);
    }
    let header = BundleHeader::decode(header)?;
    ensure!(header.endianness == 0, "big-endian checkpoints are not supported");

    let bundle = Bundle { files, index: path, shards: header.num_shards, table };
    let mut catalog = Catalog { bookkeeping: Some(OBJECT_GRAPH), ..Catalog::default() };
    // Keys that start with a zero byte are those of slices.
    for (key, value) in bundle.table.iter().filter(|(key, _)| !key.starts_with(&[0])) {
        let name = array::text(key);
        if let Some(variable) = name.strip_suffix(VARIABLE_SUFFIX) {
            catalog.aliases.insert(name.clone(), variable.to_owned());
        }
        catalog.add(name, bundle.variable(key, value))?;
    }
    Ok(catalog)
}

struct Bundle<'a> {
    files: &'a dyn Files,
    index: &'a Path,
    shards: i32,
    table: Table,
}

impl Bundle<'_> {
    fn variable(&self, name: &[u8], entry: &Bytes) -> io::Result<Array> {
        let entry = BundleEntry::decode(entry.clone())?;
        if entry.slices.is_empty() {
            return self.stored(&entry);
        }
        let part = |slice: &Slice| {
            let entry =
                self.table.get(&slice_key(name, slice)).ok_or_else(|| invalid!("one of its slices is missing"))?;
            Ok(Part { slice: slice.clone(), array: self.stored(&BundleEntry::decode(entry.clone())?)? })
        };
        let parts = entry.slices.iter().map(part).collect::<io::Result<_>>()?;
        slices::join(super::dtype(entry.dtype)?, super::shape(entry.shape.as_ref())?, parts)
    }

    fn stored(&self, entry: &BundleEntry) -> io::Result<Array> {
        let (dtype, shape) = (super::dtype(entry.dtype)?, super::shape(entry.shape.as_ref())?);
        ensure!((0..self.shards).contains(&entry.shard_id), "it lies in shard {} of {}", entry.shard_id, self.shards);
        let path = self.index.with_extension(format!("data-{:05}-of-{:05}", entry.shard_id, self.shards));
        let span = self
            .files
            .get(&path)
            .and_then(|shard| {
                let span = shard.slice(entry.offset, entry.size);
                if span.is_err() {
                    shard.refuse_lfs_pointer()?;
                }
                span
            })
            .map_err(|error| invalid!("{}: {error}", path.file_name().unwrap_or_default().display()))?;

        let (len, expected) = (array::element_count(&shape)?, entry.crc32c);
        if dtype == DType::String {
            ensure!(len <= span.len(), "{len} strings cannot fit in {} bytes", span.len());
            return Array::new(dtype, shape, Data::encoded(move || strings(&span, len, expected).map(io::Cursor::new)));
        }
        array::check_size(dtype, &shape, span.len())?;
        let checked = move || {
            Ok(Checked { inner: span.reader()?, remaining: span.len(), checksum: Checksum::TensorFlow(0), expected })
        };
        Array::new(dtype, shape, Data::encoded(checked))
    }
}

/// Every length as a varint, a checksum of the lengths, then the bytes. Both checksums take the lengths as `u32`.
fn strings(span: &Span, count: u64, expected: u32) -> io::Result<Vec<u8>> {
    let mut cursor = span.cursor()?;
    let lengths = (0..count).map(|_| cursor.varint()).collect::<io::Result<Vec<_>>>()?;
    let mut crc = crc32c::crc32c(&array::pack(&lengths, 4, u64::to_le_bytes));
    let lengths_checksum = cursor.u32()?;
    ensure!(masked(crc) == lengths_checksum, "the checksum of the strings' lengths does not match");
    crc = crc32c::crc32c_append(crc, &lengths_checksum.to_le_bytes());
    let mut out = Vec::new();
    for len in lengths {
        let string = cursor.bytes(len)?;
        crc = crc32c::crc32c_append(crc, &string);
        array::push_string(&mut out, &string);
    }
    ensure!(masked(crc) == expected && cursor.remaining() == 0, "the checksum does not match: the data is damaged");
    Ok(out)
}

/// The key of a slice's entry, in an encoding whose byte order is that of the values.
fn slice_key(name: &[u8], slice: &Slice) -> Vec<u8> {
    let mut key = vec![0];
    for &byte in name {
        key.push(byte);
        if matches!(byte, 0 | 0xff) {
            key.push(!byte);
        }
    }
    key.extend([0, 1, 1, slice.extent.len() as u8]);
    for extent in &slice.extent {
        push_ordered(&mut key, extent.start);
        push_ordered(&mut key, extent.length.unwrap_or(-1));
    }
    key
}

/// The fewest bytes `n` that hold the value in `7n` signed bits, big-endian, with the top `n` bits flipped.
fn push_ordered(key: &mut Vec<u8>, value: i64) {
    let bits = 65 - (value ^ (value >> 63)).leading_zeros();
    let len = bits.div_ceil(7) as usize;
    let flipped = i128::from(value) ^ (((1 << len) - 1) << (7 * len));
    key.extend(&flipped.to_be_bytes()[16 - len..]);
}

#[cfg(test)]
mod tests {
    #[test]
    fn ordered_numbers_match_the_keys_that_tensorflow_writes() {
        for (value, bytes) in [(0, &[0x80][..]), (3, &[0x83]), (63, &[0xbf]), (100, &[0xc0, 0x64]), (-1, &[0x7f])] {
            let mut key = Vec::new();
            super::push_ordered(&mut key, value);
            assert_eq!(key, bytes, "{value}");
        }
    }
}
