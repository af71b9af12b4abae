//! The model and the options that several commands take.

use std::{io, path::Path};

use progmig::{Bundle, Error, Model, Options, Producer, Rule};

use super::{
    edits::{self, EditFlags},
    status::Failure,
};

pub fn is_stream(path: &Path) -> bool {
    path == "-"
}

/// What to call the input in a message.
pub fn label(path: &Path) -> String {
    if is_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

pub fn read_stream() -> Result<Model, Error> {
    Model::from_reader(io::stdin().lock())
}

/// The only model that `path` stands for, with its label.
pub fn read_one(path: &Path) -> Result<(String, Model), Failure> {
    let failure = |error| format!("{}: {error}", label(path));
    if is_stream(path) {
        return Ok((label(path), read_stream().map_err(failure)?));
    }
    let bundle = Bundle::open(path).map_err(failure)?;
    let member = bundle.only().map_err(failure)?;
    let label = label(&member.path());
    let model = member.read().map_err(|error| format!("{label}: {error}"))?;
    Ok((label, model))
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum StoredAs {
    Json,
}

#[derive(clap::Args)]
pub struct Choices {
    /// Accept what this rule blocks, such as `unknown-op` for a custom op. It is still reported
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = allowable_rule)]
    pub allow: Vec<&'static Rule>,
    /// The Paddle release that exported the model, when the file does not tell
    #[arg(long, value_name = "RELEASE")]
    pub from: Option<Producer>,
    /// The deployment has oneDNN off, so leave out the detours around its faults
    #[arg(long)]
    pub no_onednn: bool,

    /// Write a .pdmodel as JSON, for `jit.load` on Paddle 3. An output named NAME.json says the same
    #[arg(long = "as", value_enum, value_name = "FORMAT")]
    pub stored_as: Option<StoredAs>,

    #[command(flatten)]
    pub edits: EditFlags,
}

impl Choices {
    pub fn options(&self) -> Options {
        let options = self.allow.iter().fold(Options::default().edits(self.edits.edits()), |it, rule| it.allow(rule));
        let options = if self.no_onednn { options.without_onednn() } else { options };
        let options = if self.wants_json() { options.as_json() } else { options };
        self.from.into_iter().fold(options, Options::producer)
    }

    pub fn wants_json(&self) -> bool {
        self.stored_as.is_some()
    }

    /// The same choices as words of a command line.
    pub fn words(&self) -> String {
        let allowed = self.allow.iter().map(|rule| format!(" --allow {}", rule.id()));
        let from = self.from.map(|producer| format!(" --from {producer}"));
        let switches = [(self.no_onednn, " --no-onednn"), (self.wants_json(), " --as json")];
        let switches = switches.into_iter().filter(|(is_set, _)| *is_set).map(|(_, words)| words.to_owned());
        allowed.chain(from).chain(switches).chain([edits::words(&self.edits.edits())]).collect()
    }
}

pub fn rule(id: &str) -> Result<&'static Rule, &'static str> {
    Rule::named(id).ok_or("there is no such rule; `progmig explain` lists them")
}

pub fn allowable_rule(id: &str) -> Result<&'static Rule, &'static str> {
    let found = rule(id)?;
    if found.is_allowable() { Ok(found) } else { Err("what this rule blocks cannot be allowed") }
}
