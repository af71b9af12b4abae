//! A reader that holds what passes through it against a length and a checksum.

use std::io::{self, Read};

use super::error::ensure;

pub(crate) enum Checksum {
    /// CRC-32, as in zip files.
    Zip(flate2::Crc),
    /// CRC-32C, which TensorFlow stores masked.
    TensorFlow(u32),
}

impl Checksum {
    fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Zip(crc) => crc.update(bytes),
            Self::TensorFlow(crc) => *crc = crc32c::crc32c_append(*crc, bytes),
        }
    }

    fn stored_form(&self) -> u32 {
        match self {
            Self::Zip(crc) => crc.sum(),
            Self::TensorFlow(crc) => masked(*crc),
        }
    }
}

pub(crate) fn masked(crc32c: u32) -> u32 {
    crc32c.rotate_right(15).wrapping_add(0xa282_ead8)
}

/// Checks as it hands out the last byte, so a caller that knows the length need not read past it.
pub(crate) struct Checked<R> {
    pub inner: R,
    pub remaining: u64,
    pub checksum: Checksum,
    pub expected: u32,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.remaining == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let count = self.inner.by_ref().take(self.remaining).read(buffer)?;
        ensure!(count > 0, "the data ends {} bytes before its declared size", self.remaining);
        self.checksum.update(&buffer[..count]);
        self.remaining -= count as u64;
        ensure!(
            self.remaining > 0 || self.checksum.stored_form() == self.expected,
            "the checksum does not match: the data is damaged"
        );
        Ok(count)
    }
}
