//! What a reader finds: an array's type and shape, and a way to stream its elements.
//!
//! Every stream is in one form, whatever the file's: little-endian, C order, 4-bit values one to a byte, and each
//! string as a `u64` length followed by its bytes.

use std::{
    io::{self, Read},
    sync::Arc,
};

use bytes::Bytes;

use super::{
    dtype::DType,
    error::{bail, ensure, invalid},
    span::Span,
};

pub(crate) const MAX_RANK: usize = 64;
pub(crate) const MAX_NAME: usize = 16 << 10;
/// A few bytes can declare a filled array of any size, and reading it through takes time that nothing else bounds.
const MAX_FILL: u64 = 2 << 30;

pub(crate) type Stream = Box<dyn Read>;

/// Where an array's elements come from.
#[derive(Clone)]
pub(crate) enum Data {
    /// Already in the streams' form, with no checksum: any part can be read alone.
    Plain(Span),
    /// Must be decoded or checked from start to end.
    Encoded(Arc<dyn Fn() -> io::Result<Stream> + Send + Sync>),
    Filled(Arc<Filled>),
}

impl Data {
    pub fn encoded<R: Read + 'static>(open: impl Fn() -> io::Result<R> + Send + Sync + 'static) -> Self {
        Self::Encoded(Arc::new(move || Ok(Box::new(open()?))))
    }
}

/// An array that stores some elements and has one value everywhere else.
pub(crate) struct Filled {
    /// In order, and not overlapping.
    pub runs: Vec<Run>,
    pub fill: Bytes,
}

#[derive(Clone)]
pub(crate) struct Run {
    pub start: u64,
    pub len: u64,
    pub bytes: Bytes,
}

#[derive(Clone)]
pub(crate) struct Array {
    pub dtype: DType,
    pub shape: Vec<u64>,
    /// The number of elements. Times any element's width, it still fits a `u64`.
    pub len: u64,
    pub data: Data,
}

impl Array {
    /// Fails if plain data is not as long as the shape says.
    pub fn new(dtype: DType, shape: Vec<u64>, data: Data) -> io::Result<Self> {
        if let (Data::Plain(span), false) = (&data, dtype == DType::String) {
            check_size(dtype, &shape, span.len())?;
        }
        Ok(Self { dtype, len: element_count(&shape)?, shape, data })
    }

    pub fn plain(dtype: DType, shape: Vec<u64>, bytes: impl Into<Span>) -> io::Result<Self> {
        Self::new(dtype, shape, Data::Plain(bytes.into()))
    }

    pub fn byte_len(&self) -> u64 {
        self.len * self.dtype.width() as u64
    }

    pub fn bytes(&self) -> io::Result<Bytes> {
        let mut bytes = Vec::new();
        self.stream()?.read_to_end(&mut bytes)?;
        Ok(bytes.into())
    }

    pub fn stream(&self) -> io::Result<Stream> {
        match &self.data {
            Data::Plain(span) => Ok(Box::new(span.reader()?)),
            Data::Encoded(open) => open(),
            Data::Filled(filled) => {
                let stored: u64 = filled.runs.iter().map(|run| run.len).sum();
                let implied = self.len - stored;
                ensure!(
                    implied.saturating_mul(filled.fill.len() as u64) <= MAX_FILL,
                    "it declares {implied} elements that are not stored, past the limit of {} GiB for reading a \
                     whole tensor; single elements can still be read",
                    MAX_FILL >> 30
                );
                Ok(Box::new(expand(Arc::clone(filled), self.len)))
            }
        }
    }
}

fn expand(filled: Arc<Filled>, len: u64) -> impl Read {
    let per_block = (64 << 10) / filled.fill.len() + 1;
    let block = Bytes::from(filled.fill.repeat(per_block.min(len.try_into().unwrap_or(usize::MAX))));
    let (mut position, mut next_run) = (0, 0);
    Pieces::new(move || {
        let run = filled.runs.get(next_run);
        if let Some(run) = run.filter(|run| run.start == position) {
            (position, next_run) = (position + run.len, next_run + 1);
            return Ok(Some(run.bytes.clone()));
        }
        let count = (run.map_or(len, |run| run.start) - position).min(per_block as u64);
        position += count;
        Ok((count > 0).then(|| block.slice(..count as usize * filled.fill.len())))
    })
}

/// Reads the pieces that a function makes, until it makes none.
pub(crate) struct Pieces<F> {
    next: F,
    current: Bytes,
}

impl<F: FnMut() -> io::Result<Option<Bytes>>> Pieces<F> {
    pub fn new(next: F) -> Self {
        Self { next, current: Bytes::new() }
    }
}

impl<F: FnMut() -> io::Result<Option<Bytes>>> Read for Pieces<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.current.is_empty() {
            match (self.next)()? {
                Some(piece) => self.current = piece,
                None => return Ok(0),
            }
        }
        let piece = self.current.split_to(buffer.len().min(self.current.len()));
        buffer[..piece.len()].copy_from_slice(&piece);
        Ok(piece.len())
    }
}

/// Converts declared dimensions, refusing negative ones.
pub(crate) fn shape(dims: impl IntoIterator<Item = i64>) -> io::Result<Vec<u64>> {
    let size = |dim: i64| u64::try_from(dim).map_err(|_| invalid!("the shape has a negative dimension, {dim}"));
    dims.into_iter().map(size).collect()
}

pub(crate) fn element_count(shape: &[u64]) -> io::Result<u64> {
    ensure!(shape.len() <= MAX_RANK, "the shape has {} dimensions; the limit is {MAX_RANK}", shape.len());
    // Zeros are left out, so that the product of any of the dimensions is known to fit.
    match shape.iter().try_fold(1u64, |product, &dim| product.checked_mul(dim.max(1))) {
        Some(product) if product < 1 << 60 => Ok(if shape.contains(&0) { 0 } else { product }),
        _ => bail!("the shape {shape:?} is impossibly large"),
    }
}

pub(crate) fn byte_len(dtype: DType, shape: &[u64]) -> io::Result<u64> {
    Ok(element_count(shape)? * dtype.width() as u64)
}

pub(crate) fn check_size(dtype: DType, shape: &[u64], stored: u64) -> io::Result<()> {
    let needed = byte_len(dtype, shape)?;
    ensure!(stored == needed, "{dtype} {shape:?} takes {needed} bytes, but {stored} are stored");
    Ok(())
}

/// Appends a string in the streams' form.
pub(crate) fn push_string(out: &mut Vec<u8>, string: &[u8]) {
    out.extend((string.len() as u64).to_le_bytes());
    out.extend(string);
}

pub(crate) fn strings<'a>(strings: impl IntoIterator<Item = &'a Bytes>) -> Vec<u8> {
    let mut out = Vec::new();
    strings.into_iter().for_each(|string| push_string(&mut out, string));
    out
}

/// The low `width` bytes of each value: protobuf stores narrow types in wider fields.
pub(crate) fn pack<T: Copy, const N: usize>(values: &[T], width: usize, to_bytes: impl Fn(T) -> [u8; N]) -> Vec<u8> {
    values.iter().flat_map(|&value| to_bytes(value).into_iter().take(width)).collect()
}

pub(crate) fn check_name(len: usize) -> io::Result<()> {
    ensure!(len <= MAX_NAME, "a name of {len} bytes is past the limit of {MAX_NAME}");
    Ok(())
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
