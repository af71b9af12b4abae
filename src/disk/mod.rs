//! Files and folders: where a model's parts lie, how an archive is unpacked, and how an output is written.

mod access;
pub(crate) mod archive;
mod failure;
mod guard;
pub(crate) mod layout;
mod links;
pub(crate) mod scratch;
mod source;
mod transaction;
pub(crate) mod tree;

pub(crate) use self::{
    access::Access,
    failure::invalid,
    links::resolved,
    source::Source,
    transaction::{Transaction, write_file},
};
pub use self::{guard::Guard, scratch::abandon_work};
