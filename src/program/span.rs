//! The bytes of an op, a variable or a name, which stay where they were read.

use std::{
    ops::{Deref, Range},
    sync::Arc,
};

use bytes::Bytes;

/// A stretch of a shared buffer, in half the size of `Bytes`. A large program has millions, and each walk over it is
/// bound by memory.
#[derive(Clone)]
pub(super) struct Span {
    buffer: Arc<Bytes>,
    start: u32,
    end: u32,
}

impl Span {
    /// The end of a span that is all of a buffer too long for these offsets.
    const WHOLE: u32 = u32::MAX;

    /// Shares the buffer with `bytes` if they lie in it, and copies them otherwise.
    #[inline]
    pub fn part(&self, bytes: &[u8]) -> Self {
        let start = bytes.as_ptr().addr().wrapping_sub(self.buffer.as_ptr().addr());
        match start.checked_add(bytes.len()) {
            Some(end) if end <= self.buffer.len() && end < Self::WHOLE as usize => {
                Self { buffer: self.buffer.clone(), start: start as u32, end: end as u32 }
            }
            _ => bytes.to_vec().into(),
        }
    }

    /// The buffer, and where in it the span lies.
    #[inline]
    pub fn place(&self) -> (&Bytes, Range<usize>) {
        (&self.buffer, self.start as usize..if self.end == Self::WHOLE { self.buffer.len() } else { self.end as usize })
    }
}

impl Deref for Span {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let (buffer, range) = self.place();
        &buffer[range]
    }
}

impl<T: Into<Bytes>> From<T> for Span {
    fn from(bytes: T) -> Self {
        let bytes = bytes.into();
        Self { start: 0, end: bytes.len().try_into().unwrap_or(Self::WHOLE), buffer: Arc::new(bytes) }
    }
}
