//! `progmig check MODEL... --target TARGET...`.

mod job_summary;
pub mod run;
pub mod tally;

pub use self::run::{Args, run};
