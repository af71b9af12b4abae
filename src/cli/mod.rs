//! Arguments, printing and exit codes. Each command has a file, and all use the library's public API alone.

pub mod check;
pub mod edits;
pub mod evidence;
pub mod exclusion;
mod explain;
pub mod format;
mod heap;
pub mod input;
pub mod inspect;
mod manual;
pub mod migrate;
mod shared_findings;
mod signals;
pub mod status;
mod streams;
mod suggestion;
mod targets;
mod terminal;
pub mod text;
pub mod walk;

use std::{ffi::OsString, path::Path};

use clap::{CommandFactory, Parser, Subcommand};

use self::status::Status;

const EXAMPLES: &str = "\
Examples:
  progmig --to-legacy inference/ -o legacy/
  progmig --to lite-2.13 PP-OCRv5_mobile_rec_infer.tar -o out/
  progmig --to paddle2onnx-1.3 picodet/ -o static/ --shape image=1,3,416,416
  progmig --to 2.4 inference/ -o legacy/ --verify --python-a paddle3/ --python-b paddle2/
  progmig check models/ --target 2.2,2.4
  progmig inspect inference.pdmodel

Exit status:
  0  done, compatible or equal
  1  refused, incompatible or different; nothing was written
  2  could not read, write or run, or bad usage";

/// Move PaddlePaddle models between format versions, and check them before deployment
#[derive(Parser)]
#[command(
    name = "progmig",
    bin_name = "progmig",
    version,
    after_help = EXAMPLES,
    arg_required_else_help = true,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    migration: migrate::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Say whether models would work on targets as they are
    Check(check::Args),
    /// Say what a model is, and where it runs
    Inspect(inspect::Args),
    /// List the targets, or the ops of one
    Targets(targets::Args),
    /// List the rules, or explain one
    Explain(explain::Args),
    #[command(flatten)]
    Evidence(evidence::Command),
    /// Print the completion script of a shell
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
    /// Print the manual page, or write the pages of all commands
    Man(manual::Args),
}

/// A mistyped command reads as the model of a migration, so clap would complain of something else.
fn unknown_command(words: &[OsString]) -> Option<clap::Error> {
    let first = words.get(1).filter(|word| !Path::new(word).exists())?.clone();
    let is_migration = words.iter().any(|word| word.as_encoded_bytes().starts_with(b"--to"));
    let error =
        Command::augment_subcommands(clap::Command::new("progmig")).try_get_matches_from(["".into(), first]).err();
    error.filter(|error| !is_migration && error.kind() == clap::error::ErrorKind::InvalidSubcommand)
}

/// `words` are the command line, with the name of the program.
pub fn run(words: &[OsString]) -> Status {
    let cli = Cli::try_parse_from(words).unwrap_or_else(|error| unknown_command(words).unwrap_or(error).exit());
    match cli.command {
        Some(_) => signals::tidy_up_when_stopped(),
        None if cli.migration.reads_a_pdmodel() => {}
        None => heap::use_huge_pages(),
    }
    let result = match cli.command {
        None => migrate::run(&cli.migration),
        Some(Command::Check(args)) => check::run(args),
        Some(Command::Inspect(args)) => inspect::run(&args),
        Some(Command::Targets(args)) => targets::run(&args),
        Some(Command::Explain(args)) => explain::run(&args),
        Some(Command::Completions { shell }) => manual::completions(shell, Cli::command()),
        Some(Command::Man(args)) => manual::pages(&args, Cli::command()),
        Some(Command::Evidence(command)) => Ok(evidence::run(command)),
    };
    result.unwrap_or_else(|failure| {
        terminal::say(&text::failure(&failure));
        Status::Failed
    })
}
