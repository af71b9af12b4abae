//! `progmig --to TARGET MODEL`.

mod args;
pub mod output;
mod run;
mod verification;

pub use self::{args::Args, run::run};
