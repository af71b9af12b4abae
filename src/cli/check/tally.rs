//! Checks models one by one, and adds them up to a report and a status.

use progmig::{
    Error, Options, Report, Target, Verdict,
    report::{Document, Occasion},
};

use crate::cli::{
    format::Format,
    input::Choices,
    status::Status,
    suggestion::{self, Origin},
    text::{self, Detail, Row},
    walk::Found,
};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum FailOn {
    /// Every model must work as it is
    #[default]
    NeedsMigration,
    /// Every model must work once it is migrated
    Blocked,
}

pub struct Checked {
    pub label: String,
    /// One for each target.
    pub reports: Result<Vec<Report>, Error>,
    origin: Option<Origin>,
    is_json: bool,
}

impl Checked {
    pub fn of(Found { label, model, origin }: Found, targets: &[Target], options: &Options) -> Self {
        let is_json = model.as_ref().is_ok_and(|model| model.format() != progmig::Format::ProgramDesc);
        let reports = model.and_then(|model| targets.iter().map(|it| model.check(*it, options)).collect());
        Self { label, reports, origin, is_json }
    }
}

/// Gives out the report in pieces, and keeps only the verdicts.
pub struct Tally<'a> {
    /// `None` for text.
    document: Option<Document>,
    choices: &'a Choices,
    detail: Detail,
    failing: Verdict,
    pub rows: Vec<Row>,
}

impl<'a> Tally<'a> {
    pub fn new(choices: &'a Choices, fail_on: FailOn, format: Format, is_verbose: bool) -> Self {
        let (failing, occasion) = match fail_on {
            FailOn::NeedsMigration => (Verdict::NeedsMigration, Occasion::Check),
            FailOn::Blocked => (Verdict::Blocked, Occasion::BeforeMigration),
        };
        let detail = if is_verbose { Detail::Every } else { Detail::Few };
        Self { document: format.document(occasion), choices, detail, failing, rows: Vec::new() }
    }

    pub fn opening(&self) -> String {
        self.document.as_ref().map(Document::opening).unwrap_or_default()
    }

    /// The model's piece. In text an unreadable model has none, since its cause is a message and no result.
    pub fn add(&mut self, model: &Checked) -> String {
        let reports = model.reports.as_deref().map_err(Error::to_string);
        let reports = reports.as_deref().map_err(String::as_str);
        self.rows.push((model.label.clone(), reports.ok().map(|it| it.iter().map(Report::verdict).collect())));
        if let Some(document) = &mut self.document {
            return document.add(&model.label, reports);
        }
        let (words, origin) = (self.choices.words(), model.origin.as_ref());
        let is_json = model.is_json || self.choices.wants_json();
        let commands =
            |it: &Report| (suggestion::command(it, &words, origin, is_json), suggestion::for_json(it, &words, origin));
        reports.map(|reports| text::check(&model.label, reports, self.detail, commands)).unwrap_or_default()
    }

    pub fn closing(&mut self, targets: &[Target]) -> String {
        match self.document.take() {
            Some(document) => document.closing(),
            None if self.rows.len() * targets.len() > 1 => text::matrix(&self.rows, targets),
            None => String::new(),
        }
    }

    /// That of the worst model. `None` if there was none.
    pub fn status(&self) -> Option<Status> {
        let passes = |verdicts: &Vec<Verdict>| Status::of(verdicts.iter().all(|verdict| *verdict < self.failing));
        self.rows.iter().map(|(_, verdicts)| verdicts.as_ref().map_or(Status::Failed, passes)).max()
    }
}
