//! The values of `--format`.

use progmig::report::{self, Document, Occasion};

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
    /// Annotations for GitHub Actions, and for `check` a job summary
    Github,
}

impl Format {
    /// `None` for text, which each command words in its own way.
    pub fn document(self, occasion: Occasion) -> Option<Document> {
        let format = match self {
            Self::Text => return None,
            Self::Json => report::Format::Json,
            Self::Junit => report::Format::Junit,
            Self::Sarif => report::Format::Sarif,
            Self::Github => report::Format::Github,
        };
        Some(Document::new(format, occasion))
    }
}

/// The formats of everything else.
#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum PlainFormat {
    #[default]
    Text,
    Json,
}

pub fn pretty(value: &serde_json::Value) -> String {
    format!("{value:#}\n")
}
