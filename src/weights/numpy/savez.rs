//! Writes an `.npz`.

use std::{
    fmt::Display,
    io::{self, Seek, Write},
};

use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::npy;
use crate::weights::tensor::{CHUNK_BYTES, Tensor};

/// Writes tensors, each under the given name, as `numpy.savez` does. The same tensors give the same bytes.
pub(crate) fn write<'a>(
    out: impl Write + Seek,
    tensors: impl IntoIterator<Item = (impl Display, Tensor<'a>)>,
) -> io::Result<()> {
    let mut archive = ZipWriter::new(out);
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::STORE).large_file(true);
    for (name, tensor) in tensors {
        let header =
            npy::header(tensor.dtype(), tensor.shape()).map_err(|cause| io::Error::other(tensor.error(cause)))?;
        archive.start_file(format!("{name}.npy"), options)?;
        archive.write_all(&header)?;
        let (mut reader, mut chunk) = (tensor.open().map_err(io::Error::other)?, Vec::new());
        let per_chunk = CHUNK_BYTES / tensor.dtype().width();
        for start in (0..tensor.element_count()).step_by(per_chunk) {
            let count = (tensor.element_count() - start).min(per_chunk as u64);
            reader.fill(&mut chunk, count as usize).map_err(io::Error::other)?;
            archive.write_all(&chunk)?;
        }
    }
    archive.finish()?.flush()
}
