//! Tells archives from other files.

use std::{
    fs::File,
    io::{self, Read},
    ops::ControlFlow,
    path::Path,
};

use super::{
    budget::Budget,
    entry::{Body, Visitor},
    tar, zip,
};
use crate::{naming, sniff};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Tar,
    GzipTar,
    Zip,
}

impl Kind {
    /// Goes by the content, so that an error page saved as `.tar` is called what it is.
    pub fn of(path: &Path) -> Option<Self> {
        let mut head = Vec::with_capacity(512);
        path.is_file().then(|| File::open(path)?.take(512).read_to_end(&mut head))?.ok()?;
        Self::starting(path, &head)
    }

    fn starting(path: &Path, head: &[u8]) -> Option<Self> {
        match head {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            _ if head.starts_with(tar::GZIP) => tar::is_compressed_tar(path).then_some(Self::GzipTar),
            _ => tar::is_header(head).then_some(Self::Tar),
        }
    }

    /// The kind to write under this name.
    pub fn named(path: &Path) -> Option<Self> {
        match naming::archive_ending(path)? {
            ".tar" => Some(Self::Tar),
            ".tar.gz" | ".tgz" => Some(Self::GzipTar),
            ".zip" => Some(Self::Zip),
            _ => None,
        }
    }

    pub(super) fn visit(self, path: &Path, budget: &Budget, visitor: Visitor) -> io::Result<()> {
        match self {
            Self::Tar | Self::GzipTar => tar::visit(path, budget, visitor),
            Self::Zip => zip::visit(path, budget, visitor),
        }
    }
}

/// numpy and PyTorch save zip files too.
pub(crate) fn is_tensor_file(path: &Path) -> bool {
    let is_tensors = |names: Vec<String>| {
        names.iter().any(|name| name.ends_with("/data.pkl")) && !names.iter().any(|name| is_of_model(name.as_ref()))
            || !names.is_empty() && names.iter().all(|name| name.ends_with(".npy"))
    };
    naming::suffix(path) == "npz" || zip::names(path).is_ok_and(is_tensors)
}

/// Whether a file is an archive whatever its name, such as a download that is not complete.
pub(crate) fn starts_as_archive(path: &Path, head: &[u8]) -> bool {
    naming::suffix(path) != "npz" && Kind::starting(path, head).is_some()
}

fn is_of_model(member: &Path) -> bool {
    naming::suggests_model(member) && !member.ancestors().any(naming::is_hidden)
}

/// Looks through an archive without unpacking it, so that one of images costs no room and meets no limit on members.
pub(crate) fn may_hold_model(path: &Path, kind: Kind, budget: &Budget) -> io::Result<bool> {
    if kind == Kind::Zip {
        return Ok(zip::names(path)?.iter().any(|name| is_of_model(name.as_ref())));
    }
    let mut is_found = false;
    kind.visit(path, budget, &mut |entry| {
        let mut head = Vec::new();
        if let Body::File { data, .. } = entry.body {
            // A fault shows again when the rest is read.
            data.take(512).read_to_end(&mut head).ok();
        }
        is_found = is_of_model(&entry.name) || sniff::starts_as_program(&head);
        Ok(if is_found { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(is_found)
}
