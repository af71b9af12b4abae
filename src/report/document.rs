//! A report for a program to read.

use std::mem;

use super::{
    finding::Report,
    github, json, junit, sarif,
    wording::{Checked, Occasion},
};

/// The formats of a [`Document`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// progmig's own JSON.
    Json,
    /// JUnit XML, with a test for each model and target.
    Junit,
    /// SARIF 2.1.0, for code scanning.
    Sarif,
    /// Annotations for GitHub Actions, one for each model and rule. All are in the last piece, the worst first.
    Github,
}

/// The reports on any number of models. It is given out in pieces, so that no list of findings has to be kept.
#[derive(Debug)]
pub struct Document {
    format: Format,
    occasion: Occasion,
    is_empty: bool,
    annotations: Vec<github::Annotation>,
}

impl Document {
    /// A document that holds no model yet.
    pub fn new(format: Format, occasion: Occasion) -> Self {
        Self { format, occasion, is_empty: true, annotations: Vec::new() }
    }

    /// The first piece.
    pub fn opening(&self) -> String {
        match self.format {
            Format::Json => json::OPENING.to_owned(),
            Format::Junit => junit::OPENING.to_owned(),
            Format::Sarif => sarif::opening(),
            Format::Github => String::new(),
        }
    }

    /// The piece for the model called `label`: its report for each target, or why it could not be read.
    pub fn add(&mut self, label: &str, reports: Result<&[Report], &str>) -> String {
        let model = Checked { label, reports };
        match self.format {
            Format::Json => json::element(&json::Model::of(model), 2, mem::take(&mut self.is_empty)),
            Format::Junit => junit::suite(model, self.occasion),
            Format::Sarif => {
                let results = sarif::results(model, self.occasion);
                results.iter().map(|result| json::element(result, 3, mem::take(&mut self.is_empty))).collect()
            }
            Format::Github => {
                self.annotations.extend(github::annotations(model, self.occasion));
                String::new()
            }
        }
    }

    /// The last piece.
    pub fn closing(self) -> String {
        match self.format {
            Format::Json => json::CLOSING.to_owned(),
            Format::Junit => junit::CLOSING.to_owned(),
            Format::Sarif => sarif::CLOSING.to_owned(),
            Format::Github => github::worst_first(self.annotations),
        }
    }
}
