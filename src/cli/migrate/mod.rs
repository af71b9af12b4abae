//! `progmig --to TARGET MODEL`.

mod args;
mod run;

pub use self::{args::Args, run::run};
