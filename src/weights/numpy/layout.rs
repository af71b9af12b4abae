//! numpy's element types and memory orders.

use std::io::{self, Read};

use crate::weights::{
    DType,
    array::{self, Array, Data, Pieces, Stream},
    dtype::Kind,
    error::{bail, ensure, invalid},
    tensor::CHUNK_BYTES,
};

const CODES: [(&str, DType); 14] = [
    ("b1", DType::Bool),
    ("i1", DType::Int8),
    ("i2", DType::Int16),
    ("i4", DType::Int32),
    ("i8", DType::Int64),
    ("u1", DType::UInt8),
    ("u2", DType::UInt16),
    ("u4", DType::UInt32),
    ("u8", DType::UInt64),
    ("f2", DType::Float16),
    ("f4", DType::Float32),
    ("f8", DType::Float64),
    ("c8", DType::Complex64),
    ("c16", DType::Complex128),
];

/// numpy's code for a dtype, without the byte order.
pub(crate) fn code(dtype: DType) -> Option<&'static str> {
    CODES.iter().find(|entry| entry.1 == dtype).map(|entry| entry.0)
}

/// How numpy stores one element.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    pub dtype: DType,
    width: usize,
    big_endian: bool,
    /// For strings: UTF-32 rather than bytes.
    unicode: bool,
}

impl Element {
    /// Parses a type such as `<f4` or `|S2`.
    pub fn parse(descr: &str) -> io::Result<Self> {
        let (big_endian, code) = (descr.starts_with('>'), descr.trim_start_matches(['<', '>', '|', '=']));
        if let Some(&(_, dtype)) = CODES.iter().find(|entry| entry.0 == code) {
            return Ok(Self { dtype, width: dtype.width(), big_endian, unicode: false });
        }
        ensure!(!code.starts_with('O'), "it holds Python objects, which are never loaded");
        let unicode = code.starts_with('U');
        let length = code.strip_prefix(['S', 'U']).and_then(|length| length.parse::<u32>().ok());
        match length.and_then(|length| length.checked_mul(if unicode { 4 } else { 1 })) {
            Some(width @ 1..) => Ok(Self { dtype: DType::String, width: width as usize, big_endian, unicode }),
            _ => bail!("numpy type {descr:?} is not supported"),
        }
    }

    pub fn byte_len(self, shape: &[u64]) -> io::Result<u64> {
        let size = array::element_count(shape)?.checked_mul(self.width as u64);
        size.ok_or_else(|| invalid!("the shape {shape:?} is impossibly large"))
    }

    /// An array of these elements. `stored` is the size of `data`, if that is known without reading it.
    pub fn array(self, shape: Vec<u64>, fortran: bool, data: Data, stored: Option<u64>) -> io::Result<Array> {
        let len = array::element_count(&shape)?;
        let size = self.byte_len(&shape)?;
        let stored = stored.unwrap_or(size);
        ensure!(stored == size, "{} {shape:?} takes {size} bytes, but {stored} are stored", self.dtype);

        let transposed = fortran && len > 0 && shape.iter().filter(|&&dim| dim > 1).count() > 1;
        let recoded = self.big_endian || self.dtype.kind() == Kind::String;
        if !transposed && !recoded {
            return Array::new(self.dtype, shape, data);
        }
        let raw = Array { dtype: self.dtype, shape: shape.clone(), len, data };
        let data = Data::encoded(move || {
            let mut stream = raw.stream()?;
            if transposed {
                stream = Box::new(transpose(read_exactly(stream, size)?, raw.shape.clone(), self.width));
            }
            Ok(if recoded { Box::new(self.recode(stream, len)) } else { stream })
        });
        Array::new(self.dtype, shape, data)
    }

    fn recode(self, mut stream: Stream, mut remaining: u64) -> impl Read {
        Pieces::new(move || {
            let count = remaining.min((CHUNK_BYTES / self.width).max(1) as u64);
            remaining -= count;
            let mut bytes = read_exactly(&mut stream, count * self.width as u64)?;
            if self.big_endian && (self.unicode || self.dtype != DType::String) {
                let word = if self.unicode { 4 } else { self.dtype.part().width() };
                bytes.chunks_exact_mut(word).for_each(<[u8]>::reverse);
            }
            if self.dtype == DType::String {
                bytes = self.unpad(&bytes)?;
            }
            Ok((count > 0).then(|| bytes.into()))
        })
    }

    fn unpad(self, elements: &[u8]) -> io::Result<Vec<u8>> {
        let mut strings = Vec::new();
        for element in elements.chunks_exact(self.width) {
            let mut string = element.to_vec();
            if self.unicode {
                let characters = element.as_chunks().0.iter().map(|&unit| char::from_u32(u32::from_le_bytes(unit)));
                let text: Option<String> = characters.collect();
                string = text.ok_or_else(|| invalid!("a string is not valid Unicode"))?.into_bytes();
            }
            string.truncate(string.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
            array::push_string(&mut strings, &string);
        }
        Ok(strings)
    }
}

/// Grows with what arrives, since `size` may be only a claim.
fn read_exactly(stream: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ensure!(stream.take(size).read_to_end(&mut bytes)? as u64 == size, "the data ends before its declared size");
    Ok(bytes)
}

/// Streams, in C order, an array that is held in Fortran order.
fn transpose(fortran: Vec<u8>, shape: Vec<u64>, width: usize) -> impl Read {
    let strides: Vec<usize> =
        shape.iter().scan(width, |stride, &dim| Some(std::mem::replace(stride, *stride * dim as usize))).collect();
    let (mut index, mut offset, mut remaining) = (vec![0; shape.len()], 0, fortran.len());
    Pieces::new(move || {
        let mut piece = Vec::new();
        while remaining > 0 && piece.len() < CHUNK_BYTES {
            piece.extend_from_slice(&fortran[offset..offset + width]);
            remaining -= width;
            for axis in (0..shape.len()).rev() {
                index[axis] += 1;
                offset += strides[axis];
                if index[axis] < shape[axis] {
                    break;
                }
                offset -= strides[axis] * shape[axis] as usize;
                index[axis] = 0;
            }
        }
        Ok((!piece.is_empty()).then(|| piece.into()))
    })
}
