//! Tar and zip archives.

mod budget;
mod entry;
mod kind;
mod pack;
mod tar;
mod unpack;
mod zip;

pub(crate) use self::{
    budget::Budget,
    kind::{Kind, is_tensor_file, may_hold_model, starts_as_archive},
    pack::Packer,
    unpack::{Unpacked, unpack},
    zip::holds_only_arrays,
};
