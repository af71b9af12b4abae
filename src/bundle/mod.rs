//! Models as they lie on disk: programs with their weights and side files, in a folder or an archive.

mod alone;
mod configuration;
mod dictionary;
mod encoding;
mod folder;
mod in_place;
mod input;
mod member;
mod migration;
mod neighbours;
mod packed;
mod plan;

pub use self::{input::Bundle, member::Member, migration::BundleMigration};
