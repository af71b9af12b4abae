//! A member of an archive of any kind.

use std::{
    fmt::Display,
    io::{self, Read},
    ops::ControlFlow,
    path::PathBuf,
};

use crate::disk::failure::invalid;

pub(super) struct Entry<'a> {
    pub name: PathBuf,
    pub mode: Option<u32>,
    pub body: Body<'a>,
}

pub(super) enum Body<'a> {
    Folder,
    File {
        size: u64,
        data: &'a mut dyn Read,
    },
    /// To a path from the root of the archive, which may leave it.
    Link(PathBuf),
    /// What is wrong with it.
    Unusable(&'static str),
}

/// Takes each member in turn, until it has seen enough.
pub(super) type Visitor<'v> = &'v mut dyn FnMut(Entry<'_>) -> io::Result<ControlFlow<()>>;

pub(super) fn damaged(cause: impl Display) -> io::Error {
    invalid(format!("the archive is cut short or damaged; download it again ({cause})"))
}
