//! Reads a `.tar` or `.tar.gz`.

use std::{
    cell::Cell,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use flate2::bufread::GzDecoder;
use tar::{Archive, EntryType};

use super::{
    budget::Budget,
    entry::{Body, Entry, Visitor, damaged},
};
use crate::disk::failure::invalid;

const BLOCK: u64 = 512;
/// The records that describe one member are held in memory.
const MAX_DESCRIPTION: u64 = 1 << 20;
pub(super) const GZIP: &[u8] = b"\x1f\x8b";

fn contents(path: &Path, buffer: usize) -> io::Result<Box<dyn Read>> {
    let mut file = BufReader::with_capacity(buffer, File::open(path)?);
    Ok(if file.fill_buf()?.starts_with(GZIP) { Box::new(Gunzip(Some(GzDecoder::new(file)))) } else { Box::new(file) })
}

pub(super) fn is_header(block: &[u8]) -> bool {
    matches!(block.get(257..263), Some(b"ustar\0" | b"ustar "))
}

pub(super) fn is_compressed_tar(path: &Path) -> bool {
    let mut header = [0; BLOCK as usize];
    contents(path, 4096).and_then(|mut stream| stream.read_exact(&mut header)).is_ok() && is_header(&header)
}

/// Reads gzip members for as long as they follow each other. macOS pads the last with zeros.
struct Gunzip(Option<GzDecoder<BufReader<File>>>);

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.0.as_mut().filter(|_| !buffer.is_empty()) {
            if let count @ 1.. = member.read(buffer)? {
                return Ok(count);
            }
            let is_followed = member.get_mut().fill_buf()?.starts_with(&GZIP[..1]);
            self.0 = self.0.take().filter(|_| is_followed).map(|member| GzDecoder::new(member.into_inner()));
        }
        Ok(0)
    }
}

/// Gives no more than `allowance`, which is set anew for each member.
struct Metered<'a, R> {
    inner: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.by_ref().take(self.allowance.get()).read(buffer)?;
        self.allowance.update(|left| left - count as u64);
        Ok(count)
    }
}

pub(super) fn visit(path: &Path, budget: &Budget, visitor: Visitor) -> io::Result<()> {
    let allowance = Cell::new(MAX_DESCRIPTION);
    // The bound on the stream covers what belongs to no member.
    let inner = contents(path, 1 << 16)?.take(budget.limit);
    let mut archive = Archive::new(Metered { inner, allowance: &allowance });
    for entry in archive.entries()? {
        if allowance.replace(u64::MAX) == 0 {
            return Err(invalid(
                "the name and attributes of one of its members take more than 1 MiB, which is the limit",
            ));
        }
        let mut entry = entry.map_err(damaged)?;
        let (kind, size, mode) = (entry.header().entry_type(), entry.size(), entry.header().mode().ok());
        budget.spend(size)?;
        // A global header describes the archive, and its name may be any path.
        if kind != EntryType::XGlobalHeader {
            let mut keys = entry.pax_extensions().map_err(damaged)?.into_iter().flatten().flatten();
            let has_holes = keys.any(|key| key.key_bytes().starts_with(b"GNU.sparse."));
            let (name, target) = (entry.path()?.into_owned(), entry.link_name()?.unwrap_or_default().into_owned());
            let body = match kind {
                _ if has_holes => Body::Unusable("is stored in PAX's sparse form; unpack the archive with `tar` first"),
                EntryType::Directory => Body::Folder,
                EntryType::Link => Body::Link(target),
                EntryType::Symlink => Body::Link(name.with_file_name("").join(target)),
                EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                    Body::File { size, data: &mut entry }
                }
                _ => Body::Unusable("is no file, folder or link"),
            };
            if visitor(Entry { name, mode, body })?.is_break() {
                return Ok(());
            }
        }
        io::copy(&mut entry, &mut io::sink()).map_err(damaged)?;
        allowance.set(MAX_DESCRIPTION);
    }
    allowance.set(u64::MAX);
    // The second of the two empty blocks that end an archive. Reading on also checks the gzip checksum.
    match io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)? {
        BLOCK.. => Ok(()),
        _ => Err(damaged("its end is missing")),
    }
}
