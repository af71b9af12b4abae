//! The model and the options that several commands take.

use std::{io, path::Path};

use progmig::{Error, Model, Options, Producer, Rule};

pub fn is_stream(path: &Path) -> bool {
    path == "-"
}

/// What to call the input in a message.
pub fn label(path: &Path) -> String {
    if is_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

pub fn read(path: &Path) -> Result<Model, Error> {
    if is_stream(path) { Model::from_reader(io::stdin().lock()) } else { Model::read(path) }
}

#[derive(clap::Args)]
pub struct Choices {
    /// Accept what this rule blocks, such as `unknown-op` for a custom op. It is still reported
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = allowable_rule)]
    allow: Vec<&'static Rule>,
    /// The Paddle release that exported the model, when the file does not tell
    #[arg(long, value_name = "RELEASE")]
    from: Option<Producer>,
}

impl Choices {
    pub fn options(&self) -> Options {
        let options = self.allow.iter().fold(Options::default(), |options, rule| options.allow(rule));
        self.from.into_iter().fold(options, Options::producer)
    }

    /// The same choices as words of a command line.
    pub fn words(&self) -> String {
        let allowed = self.allow.iter().map(|rule| format!(" --allow {}", rule.id()));
        allowed.chain(self.from.map(|producer| format!(" --from {producer}"))).collect()
    }
}

pub fn rule(id: &str) -> Result<&'static Rule, &'static str> {
    Rule::named(id).ok_or("there is no such rule; `progmig explain` lists them")
}

fn allowable_rule(id: &str) -> Result<&'static Rule, &'static str> {
    let found = rule(id)?;
    if found.is_allowable() { Ok(found) } else { Err("what this rule blocks cannot be allowed") }
}
