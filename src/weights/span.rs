//! Byte ranges that are read only when asked for. Every length from a file is held against one before it is used.

use std::{
    io::{self, BufReader, Read, Seek, SeekFrom},
    sync::Arc,
};

use bytes::Bytes;

use super::error::{bail, ensure, invalid};
use crate::sniff;

/// The bytes of one file, in memory or not.
pub(crate) trait Store: Send + Sync {
    /// Fills `buffer`. The range lies inside the file.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// The same bytes, ready for many reads.
    fn opened(self: Arc<Self>) -> io::Result<Arc<dyn Store>>;
}

impl Store for Bytes {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        buffer.copy_from_slice(&self[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn opened(self: Arc<Self>) -> io::Result<Arc<dyn Store>> {
        Ok(self)
    }
}

/// A range of a store that is known to exist.
#[derive(Clone)]
pub(crate) struct Span {
    store: Arc<dyn Store>,
    offset: u64,
    len: u64,
}

impl Span {
    /// The whole of a store of `len` bytes.
    pub fn new(store: Arc<dyn Store>, len: u64) -> Self {
        Self { store, offset: 0, len }
    }

    /// Keeps the file open, for all the spans that are cut from this one.
    pub fn opened(self) -> io::Result<Self> {
        Ok(Self { store: self.store.opened()?, ..self })
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn slice(&self, offset: u64, len: u64) -> io::Result<Self> {
        let available = self.len.saturating_sub(offset);
        if offset > self.len || len > available {
            let at = self.offset.saturating_add(offset);
            bail!("truncated or damaged: {len} bytes are needed at byte {at}, but {available} are left");
        }
        Ok(Self { store: self.store.clone(), offset: self.offset + offset, len })
    }

    pub fn skip(&self, count: u64) -> io::Result<Self> {
        self.slice(count, self.len.saturating_sub(count))
    }

    pub fn reader(&self) -> io::Result<SpanReader> {
        Ok(SpanReader { span: self.clone().opened()?, position: 0 })
    }

    pub fn cursor(&self) -> io::Result<Cursor> {
        let reader = BufReader::with_capacity(self.len.min(4096) as usize, self.reader()?);
        Ok(Cursor { span: self.clone(), reader, position: 0 })
    }

    pub fn bytes(&self) -> io::Result<Bytes> {
        let mut bytes = Vec::new();
        let len = usize::try_from(self.len).map_err(io::Error::other)?;
        bytes.try_reserve_exact(len)?;
        bytes.resize(len, 0);
        self.reader()?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }

    /// The first bytes, up to `count`.
    pub fn head(&self, count: u64) -> io::Result<Bytes> {
        self.slice(0, count.min(self.len))?.bytes()
    }

    pub fn is_lfs_pointer(&self) -> io::Result<bool> {
        Ok(sniff::is_lfs_pointer(&self.head(32)?))
    }

    pub fn refuse_lfs_pointer(&self) -> io::Result<()> {
        ensure!(!self.is_lfs_pointer()?, "a Git LFS pointer, not the file itself; fetch it with `git lfs pull`");
        Ok(())
    }
}

impl From<Bytes> for Span {
    fn from(bytes: Bytes) -> Self {
        Self { len: bytes.len() as u64, store: Arc::new(bytes), offset: 0 }
    }
}

impl From<Vec<u8>> for Span {
    fn from(bytes: Vec<u8>) -> Self {
        Bytes::from(bytes).into()
    }
}

pub(crate) struct SpanReader {
    span: Span,
    position: u64,
}

impl Read for SpanReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.span.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if count == 0 {
            return Ok(0);
        }
        self.span.store.read_at(self.span.offset + self.position, &mut buffer[..count])?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for SpanReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.span.len.checked_add_signed(step),
        };
        self.position = position.ok_or_else(|| invalid!("an offset lies outside the file"))?;
        Ok(self.position)
    }
}

/// Parses a span from front to back. Numbers are little-endian.
pub(crate) struct Cursor {
    span: Span,
    reader: BufReader<SpanReader>,
    position: u64,
}

impl Cursor {
    pub fn remaining(&self) -> u64 {
        self.span.len - self.position
    }

    /// Where the next byte lies in the file.
    pub fn offset(&self) -> u64 {
        self.span.offset + self.position
    }

    /// Steps over `len` bytes without reading them.
    pub fn span(&mut self, len: u64) -> io::Result<Span> {
        let span = self.span.slice(self.position, len)?;
        self.reader.seek_relative(len as i64)?;
        self.position += len;
        Ok(span)
    }

    pub fn bytes(&mut self, len: u64) -> io::Result<Vec<u8>> {
        self.span.slice(self.position, len)?;
        let mut bytes = Vec::new();
        self.position += self.reader.by_ref().take(len).read_to_end(&mut bytes)? as u64;
        Ok(bytes)
    }

    pub fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        if self.remaining() < N as u64 {
            self.span.slice(self.position, N as u64)?;
        }
        let mut bytes = [0; N];
        self.reader.read_exact(&mut bytes)?;
        self.position += N as u64;
        Ok(bytes)
    }

    pub fn u8(&mut self) -> io::Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> io::Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> io::Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> io::Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn varint(&mut self) -> io::Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        bail!("the number that ends at byte {} is too long", self.offset())
    }
}
