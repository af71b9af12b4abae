//! One list of findings, in each format that people and programs read.

mod github;
pub mod json;
mod junit;
mod sarif;
pub mod text;

use progmig::{Finding, Report, Severity};

/// The formats of a report of findings.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// JUnit XML, with a test for each model and target
    Junit,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

/// The formats of everything else.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum PlainFormat {
    #[default]
    Text,
    Json,
}

/// One model, with a report for each target or the reason why it could not be read.
pub struct Checked {
    pub label: String,
    pub reports: Result<Vec<Report>, String>,
}

/// What the reports tell of. A repair that is still needed fails a check, and one that was made fails nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    Check,
    Migration,
}

/// How a CI system should weigh a finding. There is an `Error` exactly when the command exits with 1.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Note,
    Warning,
    Error,
}

impl Occasion {
    fn level(self, finding: &Finding) -> Level {
        match finding.severity {
            Severity::Blocking => Level::Error,
            Severity::Repaired if self == Self::Check => Level::Error,
            Severity::Allowed => Level::Warning,
            _ => Level::Note,
        }
    }
}

/// The id under which a model that cannot be read is reported.
const UNREADABLE: &str = "unreadable";

/// A finding with its place, for formats that have one field for both.
fn sentence(finding: &Finding) -> String {
    finding.place.as_ref().map_or_else(|| finding.message.clone(), |place| format!("{place}: {}", finding.message))
}

/// A report for a program to read. It is given out model by model, so that no list of findings has to be kept.
pub struct Document {
    format: Format,
    occasion: Occasion,
    is_empty: bool,
}

impl Document {
    /// `None` for text, which each command words in its own way.
    pub fn new(format: Format, occasion: Occasion) -> Option<Self> {
        (format != Format::Text).then_some(Self { format, occasion, is_empty: true })
    }

    pub fn opening(&self) -> String {
        match self.format {
            Format::Json => json::OPENING.to_owned(),
            Format::Junit => junit::OPENING.to_owned(),
            Format::Sarif => sarif::opening(),
            Format::Text | Format::Github => String::new(),
        }
    }

    pub fn add(&mut self, model: &Checked) -> String {
        let mut element = |value, depth| json::element(&value, depth, std::mem::take(&mut self.is_empty));
        match self.format {
            Format::Json => element(json::model(model), 2),
            Format::Junit => junit::suite(model, self.occasion),
            Format::Sarif => sarif::results(model, self.occasion).into_iter().map(|it| element(it, 3)).collect(),
            Format::Text | Format::Github => github::annotations(model, self.occasion),
        }
    }

    pub fn closing(&self) -> &'static str {
        match self.format {
            Format::Json => json::CLOSING,
            Format::Junit => junit::CLOSING,
            Format::Sarif => sarif::CLOSING,
            Format::Text | Format::Github => "",
        }
    }
}
