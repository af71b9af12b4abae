//! Moves PaddlePaddle models between format versions and checks them before deployment.
//!
//! A migration either gives a program that computes the same outputs on its target, or gives none and names every
//! obstacle. Weights never change, so a [`Model`] is the program alone. A `Bundle` is a whole folder or archive.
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
//!
//! # Features
//!
//! Without any, the crate takes bytes and gives bytes, findings and reports. All three are on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `fs` | Reading and writing by path: `Model::read`, `Migration::write`, `Weights::open` and `Bundle` |
//! | `verify` | Running models on a real Paddle |
//! | `cli` | The `progmig` command |

#![cfg_attr(not(feature = "verify"), allow(dead_code, reason = "parts of the core serve only the features"))]

// The Python module and the command that its wheel holds use the public API by its public name.
#[cfg(feature = "python")]
extern crate self as progmig;

#[cfg(feature = "fs")]
mod bundle;
#[cfg(feature = "python")]
mod cli;
pub mod compare;
#[cfg(feature = "fs")]
mod disk;
mod edit;
mod edits;
mod engine;
mod error;
mod graph;
mod lifting;
mod listing;
mod migrate;
mod model;
mod naming;
mod operations;
mod ops;
mod pir;
mod program;
#[cfg(feature = "python")]
mod python;
mod recipes;
pub mod report;
mod rules;
mod sniff;
mod summary;
mod target;
#[cfg(feature = "verify")]
pub mod verify;
pub mod weights;

use self::report::finding;
#[cfg(feature = "fs")]
pub use self::{
    bundle::{Bundle, BundleMigration, Member},
    disk::{Guard, abandon_work},
};
pub use self::{
    edits::Edits,
    error::Error,
    finding::{Finding, Place, Report, Rule, Severity, Verdict},
    migrate::Options,
    model::{Migration, Model},
    operations::Operation,
    summary::{Format, Port, Summary},
    target::{Producer, Target, UnknownName},
};
