//! One list of findings, in each format that people and programs read.

pub mod json;
pub mod text;

use progmig::Report;

/// The formats of a report of findings.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// The formats of everything else.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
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

/// The reports as one document for a program to read. Text is printed piece by piece instead.
pub fn document(format: Format, models: &[Checked]) -> String {
    match format {
        Format::Text | Format::Json => json::document(models),
    }
}
