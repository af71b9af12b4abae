//! The sorted key-value table that indexes a checkpoint.

use std::{collections::BTreeMap, io};

use bytes::Bytes;

use crate::weights::{
    array,
    checksum::masked,
    error::{ensure, invalid},
    span::{Cursor, Span},
};

const MAGIC: u64 = 0xdb47_7524_8b80_fb57;
const FOOTER_LEN: u64 = 48;

pub(super) type Table = BTreeMap<Vec<u8>, Bytes>;

pub(crate) fn is_table(file: &Span) -> io::Result<bool> {
    Ok(file.len() >= FOOTER_LEN && file.skip(file.len() - 8)?.cursor()?.u64()? == MAGIC)
}

pub(super) fn read(file: &Span) -> io::Result<Table> {
    ensure!(is_table(file)?, "truncated, or not a TensorFlow checkpoint: its last bytes are wrong");
    let mut footer = file.skip(file.len() - FOOTER_LEN)?.cursor()?;
    let (_meta, index) = (handle(&mut footer)?, handle(&mut footer)?);
    let (mut table, mut end_of_previous) = (Table::new(), 0);
    for (_, location) in block(file, index)? {
        let (offset, len) = handle(&mut Span::from(location).cursor()?)?;
        ensure!(offset >= end_of_previous, "the index's blocks overlap at byte {offset}");
        for (key, value) in block(file, (offset, len))? {
            ensure!(table.insert(key, value).is_none(), "the block at byte {offset} repeats a key");
        }
        end_of_previous = offset + len;
    }
    Ok(table)
}

fn handle(cursor: &mut Cursor) -> io::Result<(u64, u64)> {
    Ok((cursor.varint()?, cursor.varint()?))
}

fn block(file: &Span, (offset, len): (u64, u64)) -> io::Result<Vec<(Vec<u8>, Bytes)>> {
    let bytes = file.slice(offset, len)?.bytes()?;
    let mut trailer = file.skip(offset + len)?.cursor()?;
    let (compression, checksum) = (trailer.u8()?, trailer.u32()?);
    let actual = masked(crc32c::crc32c_append(crc32c::crc32c(&bytes), &[compression]));
    // A fuzzer cannot get past a checksum to the parser behind it.
    ensure!(
        actual == checksum || cfg!(fuzzing),
        "the checksum of the block at byte {offset} does not match: the index is damaged"
    );
    ensure!(compression == 0, "the block at byte {offset} is compressed, which is not supported");
    entries(&bytes.into()).map_err(|error| invalid!("in the block at byte {offset}: {error}"))
}

/// Each key is stored as a count of bytes shared with the one before, and the rest.
fn entries(block: &Span) -> io::Result<Vec<(Vec<u8>, Bytes)>> {
    let restarts = block.skip(block.len().saturating_sub(4))?.cursor()?.u32()?;
    let len =
        block.len().checked_sub(4 + 4 * u64::from(restarts)).ok_or_else(|| invalid!("too many restart points"))?;
    let mut cursor = block.slice(0, len)?.cursor()?;
    let (mut key, mut entries) = (Vec::new(), Vec::new());
    while cursor.remaining() > 0 {
        let (shared, rest, value_len) = (cursor.varint()?, cursor.varint()?, cursor.varint()?);
        ensure!(shared <= key.len() as u64, "a key shares more bytes than the one before it has");
        key.truncate(shared as usize);
        key.append(&mut cursor.bytes(rest)?);
        array::check_name(key.len())?;
        entries.push((key.clone(), cursor.bytes(value_len)?.into()));
    }
    Ok(entries)
}
