//! The arguments of a migration, and what they ask to be written where.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use progmig::{Bundle, Guard, Options, Target};

use crate::cli::{
    format::Format,
    input::{Choices, is_stream},
    status::Failure,
    streams::{self, STDERR, STDIN, STDOUT},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub struct Args {
    /// A program file, prefix, folder or archive, or - for standard input
    #[arg(required = true)]
    pub(super) model: Option<PathBuf>,
    /// Migrate for this target; `progmig targets` lists them
    #[arg(long, value_name = "TARGET", group = "target")]
    to: Option<Target>,
    /// The same as --to 2.4
    #[arg(long, group = "target")]
    to_legacy: bool,
    /// The same as --to 2.6
    #[arg(long, group = "target")]
    to_unified: bool,
    /// Where to write: a program file, - for standard output, or a folder, .zip or .tar for the whole model
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Replace MODEL with the result
    #[arg(long, conflicts_with = "output")]
    pub(super) in_place: bool,
    /// Also replace weights and side files in OUT that have other contents, and remove a program of the other format
    #[arg(long, conflicts_with = "in_place")]
    pub(super) force: bool,
    /// Say what would change, and write nothing
    #[arg(long)]
    pub(super) dry_run: bool,
    #[command(flatten)]
    pub(super) choices: Choices,
    /// How to report the findings
    #[arg(long, value_enum, default_value_t)]
    pub(super) format: Format,
    /// Show the place of every repair
    #[arg(short, long)]
    pub(super) verbose: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Destination<'a> {
    Nowhere,
    InPlace,
    Stdout,
    Path(&'a Path),
}

impl Args {
    pub fn reads_a_pdmodel(&self) -> bool {
        self.model.as_deref().and_then(Path::extension).is_some_and(|extension| extension == "pdmodel")
    }

    pub(super) fn target(&self) -> Target {
        self.to.unwrap_or(if self.to_unified { Target::UNIFIED } else { Target::LEGACY })
    }

    pub(super) fn options(&self) -> Options {
        let is_json = |output: &Path| output.extension().is_some_and(|it| it.eq_ignore_ascii_case("json"));
        let names_json = self.output.as_deref().is_some_and(|output| is_json(output) && !names_folder(output));
        if names_json && self.target().reads_json() { self.choices.options().as_json() } else { self.choices.options() }
    }

    pub(super) fn destination<'a>(&'a self, model: &Path) -> Result<Destination<'a>, Failure> {
        let input = if is_stream(model) { STDIN.as_ref() } else { model };
        let refusal = match self.output.as_deref() {
            _ if self.dry_run => return Ok(Destination::Nowhere),
            None if self.in_place && is_stream(model) => "standard input has no place to replace",
            None if self.in_place => return Ok(Destination::InPlace),
            None if !is_stream(model) => "say where to write: -o OUT, --in-place, or --dry-run to write nothing",
            Some(output) if !is_stream(output) && !streams::leads_to(output, STDOUT) => {
                if Guard::of([input]).admit(output).is_err() {
                    "the output is the input; pass --in-place to replace it"
                } else if is_stream(model) && names_folder(output) {
                    "standard input is a program alone, so name a file to write"
                } else if streams::leads_to(output, STDERR) {
                    "the output is standard error, which carries the report; write to another file"
                } else {
                    return Ok(Destination::Path(output));
                }
            }
            _ if io::stdout().is_terminal() => {
                "standard output is a terminal, and a model is binary; redirect it or use -o OUT"
            }
            _ if streams::leads_to(STDOUT.as_ref(), STDERR) => {
                "standard error goes where standard output does, so the report would mix with the model; part them"
            }
            _ => return Ok(Destination::Stdout),
        };
        Err(refusal.to_owned())
    }

    /// A program file gives a program file, and anything else a folder, unless the output's name says otherwise.
    pub(super) fn wants_whole(&self, bundle: &Bundle, destination: Destination) -> bool {
        let name = self.output.as_deref().and_then(Path::file_name).unwrap_or_default();
        let name = name.to_string_lossy().to_ascii_lowercase();
        match &self.output {
            _ if destination == Destination::Stdout => false,
            Some(output) if names_folder(output) => true,
            Some(_) if [".zip", ".tar", ".tar.gz", ".tgz"].iter().any(|it| name.ends_with(it)) => true,
            Some(_) if [".pdmodel", ".json", "__model__"].iter().any(|it| name.ends_with(it)) || name == "-" => false,
            _ => !bundle.is_file(),
        }
    }
}

fn names_folder(path: &Path) -> bool {
    !is_stream(path) && (path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator))
}
