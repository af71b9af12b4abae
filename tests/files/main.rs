//! Whole models as people have them, and what happens to the files around them.

#[path = "../common/mod.rs"]
mod common;

mod archives;
mod dictionary;
mod layouts;
mod limits;
#[cfg(unix)]
mod links;
mod outputs;
mod oversights;
#[cfg(unix)]
mod permissions;
#[cfg(unix)]
mod signals;
mod support;
mod weights;
