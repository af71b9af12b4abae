//! `progmig --to TARGET MODEL`.

mod args;
pub mod output;
mod run;
pub mod verification;

pub use self::{args::Args, run::run};
