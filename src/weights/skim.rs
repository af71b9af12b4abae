//! Decodes a protobuf message from a file while leaving its large fields there.

use std::io;

use prost::Message;

use super::{
    error::{bail, ensure, invalid},
    span::Span,
};
use crate::program::put_varint;

/// A message without some of its length-delimited fields, and where those lie.
pub(crate) struct Skimmed<M> {
    pub message: M,
    skipped: Vec<(u64, Span)>,
}

impl<M: Message + Default> Skimmed<M> {
    /// Hands prost every field except the length-delimited ones with a number in `skip`.
    pub fn new(span: &Span, skip: &[u64]) -> io::Result<Self> {
        let (mut cursor, mut kept, mut skipped) = (span.cursor()?, Vec::new(), Vec::new());
        let start = cursor.offset();
        while cursor.remaining() > 0 {
            let offset = cursor.offset();
            let key = cursor.varint()?;
            ensure!(key >> 3 != 0, "byte {offset} does not start a protobuf field");
            let (number, len) = match key & 7 {
                0 => (Some(cursor.varint()?), 0),
                1 => (None, 8),
                5 => (None, 4),
                2 => cursor.varint().map(|len| (Some(len), len))?,
                _ => bail!("byte {offset} does not start a protobuf field"),
            };
            if key & 7 == 2 && skip.contains(&(key >> 3)) {
                skipped.push((key >> 3, cursor.span(len)?));
                continue;
            }
            [Some(key), number].into_iter().flatten().for_each(|value| put_varint(&mut kept, value));
            kept.append(&mut cursor.bytes(len)?);
        }
        let message = M::decode(bytes::Bytes::from(kept)).map_err(|error| invalid!("at byte {start}: {error}"))?;
        Ok(Self { message, skipped })
    }
}

impl<M> Skimmed<M> {
    /// Each occurrence of a skipped field.
    pub fn all(&self, number: u64) -> impl Iterator<Item = &Span> {
        self.skipped.iter().filter(move |field| field.0 == number).map(|field| &field.1)
    }

    /// A skipped field that is not repeated: the last occurrence counts.
    pub fn one(&self, number: u64) -> Option<&Span> {
        self.all(number).last()
    }
}

/// The occurrences of one field, for a message of which nothing else is needed.
pub(crate) fn children(span: &Span, number: u64) -> io::Result<Vec<Span>> {
    Ok(Skimmed::<()>::new(span, &[number])?.all(number).cloned().collect())
}

pub(crate) fn decode<M: Message + Default>(span: &Span) -> io::Result<M> {
    M::decode(span.bytes()?).map_err(|error| invalid!("{error}"))
}
