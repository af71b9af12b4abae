//! Moves PaddlePaddle models between format versions and checks them before deployment.
//!
//! A migration either gives a program that computes the same outputs on its target, or gives none and names every
//! obstacle. Weights never change, so a [`Model`] is the program alone. A [`Bundle`] is a whole folder or archive.
//!
//! ```
//! use progmig::{Model, Options, Target, Verdict};
//!
//! let model = Model::read("tests/cases/values/sv_float32_262/model.pdmodel")?;
//! let options = Options::default();
//! assert_eq!(model.check(Target::LEGACY, &options)?.verdict(), Verdict::NeedsMigration);
//!
//! let migration = model.migrate(Target::LEGACY, &options)?;
//! for finding in &migration.report().findings {
//!     println!("{}[{}]: {}", finding.severity, finding.rule.id(), finding.message);
//! }
//! let legacy = Model::from_bytes(migration.output().ok_or("refused")?)?;
//! assert_eq!(legacy.check(Target::LEGACY, &options)?.verdict(), Verdict::Compatible);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bundle;
pub mod compare;
mod disk;
mod engine;
mod error;
mod graph;
mod listing;
mod migrate;
mod model;
mod ops;
mod pir;
mod program;
mod recipes;
mod report;
mod rules;
mod sniff;
mod summary;
mod target;
pub mod verify;
pub mod weights;

use self::report::finding;
pub use self::{
    bundle::{Bundle, BundleMigration, Member},
    error::Error,
    finding::{Finding, Place, Report, Rule, Severity, Verdict},
    migrate::Options,
    model::{Migration, Model},
    summary::{Format, Port, Summary},
    target::{Producer, Target, UnknownName},
};
