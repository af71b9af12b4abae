//! Reading one tensor of an opened file.

use std::{
    fmt,
    io::{self, BufReader, Read},
    ops::Range,
    path::PathBuf,
};

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{
    array::{Array, Data, Filled, Stream},
    dtype::{DType, Value, hex},
    error::{Error, ensure},
};

/// Large enough to make system calls cheap, small enough that two of them stay in a core's cache.
pub(crate) const CHUNK_BYTES: usize = 128 << 10;

/// What the tensors of one file share.
pub(super) struct Home {
    pub path: PathBuf,
    pub progress: Option<Box<dyn Fn(u64) + Send + Sync>>,
}

/// One tensor of a [`Weights`](super::Weights) file. Its elements are read when asked for, in C order.
#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    pub(super) home: &'a Home,
    pub(super) name: &'a str,
    pub(crate) array: &'a Array,
}

/// What identifies a tensor's contents, whatever format holds it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TensorSummary {
    /// The element type.
    pub dtype: DType,
    /// The dimensions; none for a scalar.
    pub shape: Vec<u64>,
    /// The SHA-256, in hex, of what [`Tensor::reader`] yields.
    pub sha256: String,
    /// Up to four leading elements.
    pub first: Vec<Value>,
}

impl<'a> Tensor<'a> {
    /// The tensor's name in its file.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.array.dtype
    }

    /// The dimensions; none for a scalar.
    pub fn shape(&self) -> &'a [u64] {
        &self.array.shape
    }

    /// The number of elements.
    pub fn element_count(&self) -> u64 {
        self.array.len
    }

    /// Streams the elements: little-endian, 4-bit values one to a byte, each string as a `u64` length and its bytes.
    ///
    /// A checksum that does not match fails the read that reaches the end.
    pub fn reader(&self) -> Result<impl Read + use<'a>, Error> {
        self.open()
    }

    /// Streams the elements as values. The first error ends it.
    pub fn iter(&self) -> impl Iterator<Item = Result<Value, Error>> + use<'a> {
        let (tensor, mut reader, mut remaining) = (*self, self.open().map(BufReader::new), self.array.len);
        std::iter::from_fn(move || {
            remaining = remaining.checked_sub(1)?;
            let reader = reader.as_mut().map_err(|error| error.clone());
            let value =
                reader.and_then(|reader| read_value(tensor.dtype(), reader).map_err(|cause| tensor.error(cause)));
            Some(value.inspect_err(|_| remaining = 0))
        })
    }

    /// The element at a flat index.
    pub fn value(&self, index: u64) -> Result<Value, Error> {
        let mut values = self.values(index..index.saturating_add(1))?;
        values.pop().ok_or_else(|| self.out_of_range(index))
    }

    /// The elements in a range of flat indices. If the tensor has a checksum, all of it is read to check that.
    pub fn values(&self, range: Range<u64>) -> Result<Vec<Value>, Error> {
        if range.end > self.array.len {
            return Err(self.out_of_range(range.start.max(self.array.len)));
        }
        let range = range.start.min(range.end)..range.end;
        match &self.array.data {
            Data::Filled(filled) => range.map(|index| filled_value(self.dtype(), filled, index)).collect(),
            Data::Plain(span) if self.dtype() != DType::String => span
                .skip(range.start * self.dtype().width() as u64)
                .and_then(|rest| read_range(self.dtype(), rest.reader()?, 0..range.end - range.start)),
            _ => {
                let mut reader = self.open()?;
                let values = read_range(self.dtype(), &mut reader, range);
                let mut rest = BufReader::with_capacity(CHUNK_BYTES, reader);
                values.and_then(|values| io::copy(&mut rest, &mut io::sink()).map(|_| values))
            }
        }
        .map_err(|cause| self.error(cause))
    }

    /// Reads the whole tensor once, for its hash and first elements.
    pub fn summary(&self) -> Result<TensorSummary, Error> {
        let (mut reader, mut hash) = (self.open()?, Sha256::new());
        let mut head = Vec::new();
        let mut chunk = vec![0; self.array.byte_len().clamp(64, CHUNK_BYTES as u64) as usize];
        while let count @ 1.. = reader.read(&mut chunk).map_err(|cause| self.error(cause))? {
            hash.update(&chunk[..count]);
            head.extend(chunk[..count].iter().take(64 - head.len()));
        }
        let leading = 0..self.array.len.min(4);
        let first = match self.dtype() {
            DType::String => self.values(leading)?,
            dtype => head.chunks_exact(dtype.width()).take(4).map(|bytes| dtype.value(bytes)).collect(),
        };
        Ok(TensorSummary { dtype: self.dtype(), shape: self.shape().to_vec(), sha256: hex(&hash.finalize()), first })
    }

    pub(crate) fn open(&self) -> Result<TensorReader<'a>, Error> {
        Ok(TensorReader { tensor: *self, stream: self.array.stream().map_err(|cause| self.error(cause))? })
    }

    pub(crate) fn error(&self, cause: impl ToString) -> Error {
        Error::new(&self.home.path, Some(self.name), cause)
    }

    fn out_of_range(&self, index: u64) -> Error {
        self.error(format!("index {index} is out of range: its size is {} (shape {:?})", self.array.len, self.shape()))
    }
}

impl fmt::Debug for Tensor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tensor({:?}, {} {:?})", self.name, self.dtype(), self.shape())
    }
}

/// A tensor's stream, which reports progress and names the tensor in its errors.
pub(crate) struct TensorReader<'a> {
    tensor: Tensor<'a>,
    stream: Stream,
}

impl TensorReader<'_> {
    /// Replaces `chunk` with the next `count` elements, which are not strings.
    pub fn fill(&mut self, chunk: &mut Vec<u8>, count: usize) -> Result<(), Error> {
        chunk.resize(count * self.tensor.dtype().width(), 0);
        self.read_exact(chunk).map_err(|cause| self.tensor.error(cause))
    }

    pub fn next_value(&mut self) -> Result<Value, Error> {
        read_value(self.tensor.dtype(), self).map_err(|cause| self.tensor.error(cause))
    }
}

impl Read for TensorReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.tensor.home.progress.iter().for_each(|progress| progress(count as u64));
        Ok(count)
    }
}

fn filled_value(dtype: DType, filled: &Filled, index: u64) -> io::Result<Value> {
    let next = filled.runs.partition_point(|run| run.start + run.len <= index);
    match filled.runs.get(next).filter(|run| run.start <= index) {
        Some(run) => read_value(dtype, &mut skip(dtype, &run.bytes[..], index - run.start)?),
        None => read_value(dtype, &mut &filled.fill[..]),
    }
}

fn read_range(dtype: DType, reader: impl Read, range: Range<u64>) -> io::Result<Vec<Value>> {
    let mut reader = skip(dtype, BufReader::new(reader), range.start)?;
    range.map(|_| read_value(dtype, &mut reader)).collect()
}

fn skip<R: Read>(dtype: DType, mut reader: R, count: u64) -> io::Result<R> {
    if dtype == DType::String {
        (0..count).try_for_each(|_| read_value(dtype, &mut reader).map(drop))?;
    } else {
        io::copy(&mut reader.by_ref().take(count * dtype.width() as u64), &mut io::sink())?;
    }
    Ok(reader)
}

fn read_value(dtype: DType, reader: &mut impl Read) -> io::Result<Value> {
    let mut bytes = [0; 16];
    reader.read_exact(&mut bytes[..dtype.width()])?;
    if dtype != DType::String {
        return Ok(dtype.value(&bytes[..dtype.width()]));
    }
    let len = u128::from_le_bytes(bytes) as u64;
    let mut string = Vec::new();
    ensure!(reader.take(len).read_to_end(&mut string)? as u64 == len, "a string is cut short");
    Ok(Value::String(string))
}
