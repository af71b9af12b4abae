//! `.npy`: a header that is a Python dict literal, then the elements.

use std::io::{self, Read};

use super::layout::{self, Element};
use crate::weights::{
    DType,
    array::{Array, Data},
    catalog::Catalog,
    error::{bail, ensure, invalid},
    span::Span,
};

pub(crate) const MAGIC: &[u8; 6] = b"\x93NUMPY";
const MAX_HEADER: u32 = 64 << 10;

/// A lone array has no name, so it is listed under the empty one.
pub(crate) fn read(file: &Span) -> io::Result<Catalog> {
    let header = Header::read(file.reader()?)?;
    let data = file.skip(header.len)?;
    let mut catalog = Catalog::default();
    catalog.add("", header.array(data.len(), Data::Plain(data)))?;
    Ok(catalog)
}

pub(super) struct Header {
    /// Bytes from the start of the file to its elements.
    pub len: u64,
    dict: String,
}

impl Header {
    pub fn read(mut reader: impl Read) -> io::Result<Self> {
        let mut fill = |buffer: &mut [u8]| {
            reader.read_exact(buffer).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => invalid!("truncated: it ends inside the npy header"),
                _ => error,
            })
        };
        let (mut start, mut size) = ([0; 8], [0; 4]);
        fill(&mut start)?;
        ensure!(start.starts_with(MAGIC), "not an npy array: its first bytes are wrong");
        let size_width = match start[6] {
            1 => 2,
            2 | 3 => 4,
            version => bail!("npy version {version} is not supported"),
        };
        fill(&mut size[..size_width])?;
        let size = u32::from_le_bytes(size);
        ensure!(size <= MAX_HEADER, "an npy header of {size} bytes is past the limit of {MAX_HEADER}");
        let mut dict = vec![0; size as usize];
        fill(&mut dict)?;
        let dict = String::from_utf8_lossy(&dict).replace('"', "'").split_whitespace().collect();
        Ok(Self { len: 8 + size_width as u64 + u64::from(size), dict })
    }

    /// The array that this header describes, given the `size` bytes that follow it.
    pub fn array(&self, size: u64, data: Data) -> io::Result<Array> {
        ensure!(!self.after("descr")?.starts_with('['), "structured arrays are not supported");
        let element = Element::parse(self.enclosed("descr", '\'', '\'')?)?;
        let fortran = self.after("fortran_order")?;
        ensure!(
            fortran.starts_with("True") || fortran.starts_with("False"),
            "the npy header has a bad `fortran_order`"
        );
        let dims = self.enclosed("shape", '(', ')')?.split_terminator(',');
        // Python 2 wrote long integers with a suffix.
        let shape = dims.map(|dim| dim.trim_end_matches('L').parse()).collect::<Result<_, _>>();
        let shape = shape.map_err(|_| invalid!("the npy header has a bad `shape`"))?;
        element.array(shape, fortran.starts_with("True"), data, Some(size))
    }

    fn after(&self, key: &str) -> io::Result<&str> {
        let found = self.dict.split_once(&format!("'{key}':"));
        found.map(|(_, rest)| rest).ok_or_else(|| invalid!("the npy header has no `{key}`"))
    }

    fn enclosed(&self, key: &str, open: char, close: char) -> io::Result<&str> {
        let found = self.after(key)?.strip_prefix(open).and_then(|rest| rest.split_once(close));
        found.map(|(value, _)| value).ok_or_else(|| invalid!("the npy header has a bad `{key}`"))
    }
}

/// The version 1 header for elements in C order.
pub(super) fn header(dtype: DType, shape: &[u64]) -> io::Result<Vec<u8>> {
    // numpy has no bfloat16, and Paddle passes its bits as uint16.
    let stored = if dtype == DType::BFloat16 { DType::UInt16 } else { dtype };
    let code = layout::code(stored).ok_or_else(|| invalid!("{dtype} cannot be passed to numpy"))?;
    let dims: String = shape.iter().map(|dim| format!("{dim},")).collect();
    let dict = format!("{{'descr': '<{code}', 'fortran_order': False, 'shape': ({dims}), }}");
    let size = (10 + dict.len() + 1).next_multiple_of(64) - 10;
    let padded = format!("{dict:0$}\n", size - 1);
    Ok([MAGIC.as_slice(), &[1, 0], &(size as u16).to_le_bytes(), padded.as_bytes()].concat())
}
