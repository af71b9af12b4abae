//! Findings, and the formats in which programs read them.
//!
//! ```
//! use progmig::{Model, Options, Target, report::{Document, Format, Occasion}};
//!
//! let model = Model::from_bytes(std::fs::read("examples/complex.pdmodel")?)?;
//! let reports = [model.check(Target::LEGACY, &Options::default())?];
//! let mut document = Document::new(Format::Junit, Occasion::Check);
//! let xml = document.opening() + &document.add("complex.pdmodel", Ok(&reports)) + &document.closing();
//! assert!(xml.contains(r#"<failure type="blocked""#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod document;
pub(crate) mod finding;
mod github;
mod json;
mod junit;
mod sarif;
mod wording;

pub(crate) use self::finding::{
    Finding, Place, Rule, Severity,
    shared::{UNKNOWN_OP, VERIFY_FAILED},
};
pub use self::{
    document::{Document, Format},
    wording::{Occasion, printable},
};
