//! `.npz`: a zip file of `NAME.npy` members.

use std::io::{self, BufReader, Read};

use zip::{CompressionMethod, ZipArchive};

use super::npy::Header;
use crate::weights::{
    array::{Array, Data, Stream},
    catalog::Catalog,
    checksum::{Checked, Checksum},
    error::{bail, ensure, invalid},
    span::Span,
};

/// No deflate stream expands further than this.
const MAX_DEFLATE_RATIO: u64 = 1032;

pub(crate) fn read(file: &Span) -> io::Result<Catalog> {
    let damaged = |error| invalid!("a truncated or damaged zip file: {error}");
    let mut archive = ZipArchive::new(BufReader::new(file.reader()?)).map_err(damaged)?;
    let (mut catalog, mut packed_total) = (Catalog::default(), 0u64);
    for index in 0..archive.len() {
        let entry = archive.by_index_raw(index).map_err(damaged)?;
        let name = crate::weights::array::text(entry.name_raw());
        if name.ends_with('/') {
            continue;
        }
        ensure!(!name.ends_with("/data.pkl"), "a PyTorch checkpoint, which is not supported; save it as safetensors");
        packed_total = packed_total.saturating_add(entry.compressed_size());
        ensure!(packed_total <= file.len(), "a damaged zip file: its members overlap");
        let member = || {
            ensure!(!entry.encrypted(), "it is encrypted");
            let deflated = match entry.compression() {
                CompressionMethod::STORE => false,
                CompressionMethod::DEFLATE => true,
                method => bail!("zip compression {method} is not supported"),
            };
            let start = entry.data_start().ok_or_else(|| invalid!("its zip header is damaged"))?;
            let packed = file.slice(start, entry.compressed_size())?;
            let most = packed.len().saturating_mul(if deflated { MAX_DEFLATE_RATIO } else { 1 });
            ensure!(entry.size() <= most, "it declares {} bytes, more than its data can hold", entry.size());
            Member { packed, deflated, size: entry.size(), crc: entry.crc32() }.array()
        };
        catalog.add(name.strip_suffix(".npy").unwrap_or(&name), member())?;
    }
    Ok(catalog)
}

struct Member {
    packed: Span,
    deflated: bool,
    size: u64,
    crc: u32,
}

impl Member {
    fn open(&self) -> io::Result<impl Read + use<>> {
        let packed = self.packed.reader()?;
        let inner: Stream =
            if self.deflated { Box::new(flate2::read::DeflateDecoder::new(packed)) } else { Box::new(packed) };
        Ok(Checked { inner, remaining: self.size, checksum: Checksum::Zip(flate2::Crc::new()), expected: self.crc })
    }

    fn array(self) -> io::Result<Array> {
        let header = Header::read(self.open()?)?;
        let size = self.size - header.len;
        let data = Data::encoded(move || {
            let mut stream = self.open()?;
            Header::read(&mut stream)?;
            Ok(stream)
        });
        header.array(size, data)
    }
}
