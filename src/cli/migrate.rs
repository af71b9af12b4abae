//! `progmig --to TARGET MODEL`.

use std::{
    fs,
    io::{self, ErrorKind, IsTerminal, Write},
    path::{Path, PathBuf},
};

use progmig::{Migration, Target, Verdict};

use super::{
    Failure, Status,
    input::{self, Choices, is_stream},
    render::{self, Checked, Format, text::Detail},
    terminal,
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub struct Args {
    /// The program to migrate, or - for standard input
    #[arg(required = true)]
    model: Option<PathBuf>,
    /// Migrate for this target; `progmig targets` lists them
    #[arg(long, value_name = "TARGET", group = "target")]
    to: Option<Target>,
    /// The same as --to 2.4
    #[arg(long, group = "target")]
    to_legacy: bool,
    /// The same as --to 2.6
    #[arg(long, group = "target")]
    to_unified: bool,
    /// Where to write the result, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Replace MODEL with the result
    #[arg(long, conflicts_with = "output")]
    in_place: bool,
    /// Say what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    choices: Choices,
    /// How to report the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show the place of every repair
    #[arg(short, long)]
    verbose: bool,
}

impl Args {
    /// `None` for a dry run.
    fn destination<'a>(&'a self, model: &'a Path) -> Result<Option<&'a Path>, Failure> {
        let destination = match &self.output {
            _ if self.dry_run => return Ok(None),
            Some(output) if is_same_file(output, model) => {
                return Err("the output is the input; pass --in-place to replace it".to_owned());
            }
            Some(output) => output,
            None if self.in_place && is_stream(model) => {
                return Err("standard input has no place to replace".to_owned());
            }
            None if self.in_place || is_stream(model) => model,
            None => return Err("say where to write: -o OUT, --in-place, or --dry-run to write nothing".to_owned()),
        };
        if is_stream(destination) && io::stdout().is_terminal() {
            return Err("standard output is a terminal, and a model is binary; redirect it or use -o OUT".to_owned());
        }
        Ok(Some(destination))
    }
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    !is_stream(a) && matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b)
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let model = args.model.as_deref().ok_or("name the model to migrate")?;
    let target = args.to.unwrap_or(if args.to_unified { Target::UNIFIED } else { Target::LEGACY });
    let destination = args.destination(model)?;
    let read = input::read(model);
    let is_json = read.as_ref().is_ok_and(|model| model.format() != progmig::Format::ProgramDesc);
    if args.in_place && !args.dry_run && is_json && !target.reads_json() {
        return Err(format!("a JSON program becomes a .pdmodel for {target}, so it cannot stay in place; use -o OUT"));
    }
    let migration = read.and_then(|model| model.migrate(target, &args.choices.options()));
    let mut status = Status::Failed;
    let reports = migration.map_err(|error| error.to_string()).and_then(|migration| {
        status = match destination {
            _ if migration.report().verdict() == Verdict::Blocked => Status::Refused,
            Some(destination) => deliver(&migration, destination)?,
            None => Status::Done,
        };
        Ok(vec![migration.into_report()])
    });
    let checked = Checked { label: input::label(model), reports };
    // Standard output may be carrying the model.
    let stdout_is_free = !destination.is_some_and(is_stream);
    match (args.format, &checked.reports) {
        (Format::Text, Err(cause)) => return Err(format!("{}: {cause}", checked.label)),
        (Format::Text, Ok(_)) if status == Status::Failed => {}
        (Format::Text, Ok(reports)) => {
            let detail = if args.verbose { Detail::Every } else { Detail::Obstacles };
            let written = destination.map(|path| if is_stream(path) { "<stdout>".as_ref() } else { path });
            let text: String =
                reports.iter().map(|it| render::text::migration(&checked.label, it, detail, written)).collect();
            if args.dry_run && status == Status::Done { terminal::print(&text)? } else { terminal::say(&text) }
        }
        (format, _) if stdout_is_free => terminal::print(&render::document(format, &[checked]))?,
        (format, _) => terminal::say(&render::document(format, &[checked])),
    }
    Ok(status)
}

fn deliver(migration: &Migration, destination: &Path) -> Result<Status, Failure> {
    if !is_stream(destination) {
        return migration.write(destination).map(|()| Status::Done).map_err(|error| error.to_string());
    }
    let mut stdout = io::stdout().lock();
    match stdout.write_all(migration.output().unwrap_or_default()).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(Status::Done),
        // The model did not arrive, but whoever closed the pipe needs no telling.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(Status::Failed),
        Err(error) => Err(format!("cannot write to standard output: {error}")),
    }
}
