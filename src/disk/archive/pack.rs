//! Writes an archive.

use std::{
    fs::File,
    io::{self, BufWriter, Read, Write},
    path::Path,
    time::SystemTime,
};

use flate2::{Compression, write::GzEncoder};
use tar::{Builder, EntryType, Header};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::kind::Kind;
use crate::disk::{access::Access, failure::invalid};

pub(crate) enum Packer<'a> {
    Tar(Builder<BufWriter<&'a mut File>>),
    GzipTar(Builder<GzEncoder<&'a mut File>>),
    Zip(Box<ZipWriter<BufWriter<&'a mut File>>>),
}

impl<'a> Packer<'a> {
    /// Weights barely compress, so more effort would only take time.
    pub fn new(kind: Kind, file: &'a mut File) -> Self {
        match kind {
            Kind::Tar => Self::Tar(Builder::new(BufWriter::new(file))),
            Kind::GzipTar => Self::GzipTar(Builder::new(GzEncoder::new(file, Compression::fast()))),
            Kind::Zip => Self::Zip(Box::new(ZipWriter::new(BufWriter::new(file)))),
        }
    }

    pub fn file(&mut self, name: &Path, access: Access, size: u64, data: impl Read) -> io::Result<()> {
        let (mut data, mode) = (data.take(size), access.mode & 0o755);
        match self {
            Self::Tar(tar) => tar.append_data(&mut header(EntryType::Regular, mode, size), name, &mut data)?,
            Self::GzipTar(tar) => tar.append_data(&mut header(EntryType::Regular, mode, size), name, &mut data)?,
            Self::Zip(zip) => {
                let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::DEFLATE);
                let options = options.compression_level(Some(1)).unix_permissions(mode).large_file(size >= 1 << 31);
                zip.start_file(zip_name(name)?, options)?;
                io::copy(&mut data, zip)?;
            }
        }
        match data.limit() {
            0 => Ok(()),
            _ => Err(invalid(format!("{} became shorter while it was read", name.display()))),
        }
    }

    pub fn link(&mut self, name: &Path, target: &Path) -> io::Result<()> {
        match self {
            Self::Tar(tar) => tar.append_link(&mut header(EntryType::Symlink, 0o777, 0), name, target),
            Self::GzipTar(tar) => tar.append_link(&mut header(EntryType::Symlink, 0o777, 0), name, target),
            Self::Zip(zip) => Ok(zip.add_symlink(zip_name(name)?, zip_name(target)?, SimpleFileOptions::DEFAULT)?),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Tar(tar) => tar.into_inner()?.flush(),
            Self::GzipTar(tar) => tar.into_inner()?.finish().map(drop),
            Self::Zip(zip) => zip.finish()?.flush(),
        }
    }
}

fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs()));
    header
}

fn zip_name(path: &Path) -> io::Result<String> {
    let name = path.to_str().map(|name| name.replace(std::path::MAIN_SEPARATOR, "/"));
    name.ok_or_else(|| invalid(format!("a zip cannot hold {}, whose name is not UTF-8; write a .tar", path.display())))
}
