//! The arguments of a migration, and what they ask to be written where.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use progmig::{Bundle, Guard, Options, Target};

use super::{
    output::{names_folder, options_for, wants_whole},
    verification::Verifying,
};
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
    #[command(flatten)]
    pub(super) verifying: Verifying,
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
        options_for(self.output.as_deref(), self.target(), self.choices.options())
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

    pub(super) fn wants_whole(&self, bundle: &Bundle, destination: Destination) -> bool {
        destination != Destination::Stdout && wants_whole(bundle, self.output.as_deref())
    }
}
