//! Reads a `.zip`.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
};

use encoding_rs::{GB18030, UTF_8};
use zip::{CompressionMethod as Method, ZipArchive};

use super::{
    budget::Budget,
    entry::{Body, Entry, Visitor, damaged},
};
use crate::disk::failure::invalid;

const MAX_LINK_TEXT: u64 = 4096;

fn open(path: &Path) -> io::Result<ZipArchive<BufReader<File>>> {
    ZipArchive::new(BufReader::new(File::open(path)?)).map_err(damaged)
}

/// macOS writes UTF-8 and Chinese Windows GBK, and neither says so. Windows may also write `\` for `/`.
fn names_in(archive: &ZipArchive<BufReader<File>>) -> Vec<String> {
    let is_utf8 = archive.file_names_raw().all(|name| str::from_utf8(name).is_ok());
    let name = |(raw, read): (&[u8], Result<_, _>)| {
        // Three bytes of UTF-8 to a character are no accident, while two are often GBK as well.
        let is_wide = str::from_utf8(raw).is_ok_and(|name| name.chars().any(|it| it.len_utf8() > 2));
        let text =
            if is_utf8 || is_wide { UTF_8 } else { GB18030 }.decode_without_bom_handling_and_without_replacement(raw);
        text.or(read.ok()).unwrap_or_default().replace('\\', "/")
    };
    archive.file_names_raw().zip(archive.file_names()).map(name).collect()
}

pub(super) fn names(path: &Path) -> io::Result<Vec<String>> {
    open(path).map(|archive| names_in(&archive))
}

/// Whether the file is what numpy saves.
pub(crate) fn holds_only_arrays(path: &Path) -> bool {
    names(path).is_ok_and(|names| names.iter().all(|name| name.ends_with(".npy")))
}

pub(super) fn visit(path: &Path, budget: &Budget, visitor: Visitor) -> io::Result<()> {
    let mut archive = open(path)?;
    for (index, name) in names_in(&archive).into_iter().enumerate() {
        let listed = archive.by_index_raw(index).map_err(damaged)?;
        if listed.encrypted() || ![Method::STORE, Method::DEFLATE, Method::DEFLATE64].contains(&listed.compression()) {
            return Err(invalid(format!(
                "{name} is encrypted, or not compressed with deflate; unpack the archive first"
            )));
        }
        drop(listed);
        let mut member = archive.by_index(index).map_err(damaged)?;
        let (is_folder, name) = (name.ends_with('/'), PathBuf::from(name));
        let (size, mode) = (member.size(), member.unix_mode().filter(|mode| mode & 0o777 != 0));
        budget.spend(size)?;
        let body = if is_folder {
            Body::Folder
        } else if member.is_symlink() {
            let target = io::read_to_string(member.by_ref().take(MAX_LINK_TEXT)).map_err(damaged)?;
            Body::Link(name.with_file_name("").join(target))
        } else {
            Body::File { size, data: &mut member }
        };
        if visitor(Entry { name, mode, body })?.is_break() {
            break;
        }
    }
    Ok(())
}
