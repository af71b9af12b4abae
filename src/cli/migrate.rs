//! `progmig --to TARGET MODEL`.

use std::{
    fs,
    io::{self, ErrorKind, IsTerminal, Write},
    path::{Path, PathBuf},
};

use progmig::{Bundle, BundleMigration, Error, Migration, Model, Rule, Target, Verdict};

use super::{
    Failure, Status,
    input::{self, Choices, is_stream},
    render::{self, Checked, Document, Format, Occasion, text::Detail},
    terminal::{self, printable},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true))]
pub struct Args {
    /// A program file, prefix, folder or archive, or - for standard input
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
    /// Where to write: a program file, - for standard output, or a folder for the whole model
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

const OUTPUT_IS_INPUT: &str = "the output is the input; pass --in-place to replace it";

impl Args {
    /// `None` for a dry run.
    fn destination<'a>(&'a self, model: &'a Path) -> Result<Option<&'a Path>, Failure> {
        let destination = match &self.output {
            _ if self.dry_run => return Ok(None),
            Some(output) if is_same_file(output, model) => {
                return Err(OUTPUT_IS_INPUT.to_owned());
            }
            Some(output) if is_stream(model) && names_folder(output) => {
                return Err("standard input is a program alone, so name a file to write".to_owned());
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

/// Hard links are two files here: replacing one leaves the other as it was.
fn is_same_file(a: &Path, b: &Path) -> bool {
    !is_stream(a) && matches!((fs::canonicalize(a), fs::canonicalize(b)), (Ok(a), Ok(b)) if a == b)
}

fn names_folder(path: &Path) -> bool {
    !is_stream(path) && (path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator))
}

/// How a migration ended, and what there is to tell of each program.
struct Outcome {
    status: Status,
    models: Vec<Checked>,
}

impl Outcome {
    fn failed(label: String, cause: impl ToString) -> Self {
        Self { status: Status::Failed, models: vec![Checked { label, reports: Err(cause.to_string()) }] }
    }
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    let path = args.model.as_deref().ok_or("name the model to migrate")?;
    let target = args.to.unwrap_or(if args.to_unified { Target::UNIFIED } else { Target::LEGACY });
    let (destination, label) = (args.destination(path)?, input::label(path));
    let outcome = match (!is_stream(path)).then(|| Bundle::open(path)) {
        None => args.program(label, input::read_stream(), target, destination),
        Some(Err(error)) => Outcome::failed(label, error),
        Some(Ok(bundle)) if args.wants_whole(&bundle) => {
            args.whole(label, &bundle.migrate(target, &args.choices.options()), destination)
        }
        Some(Ok(bundle)) => match bundle.only() {
            Ok(member) if args.output.as_ref().is_some_and(|output| is_same_file(output, &member.path())) => {
                return Err(OUTPUT_IS_INPUT.to_owned());
            }
            Ok(member) => args.program(input::label(&member.path()), member.read(), target, destination),
            Err(error) => Outcome::failed(label, error),
        },
    };
    args.tell(&outcome, destination)?;
    Ok(outcome.status)
}

impl Args {
    /// A program file gives a program file, and anything else a folder, unless the output's name says otherwise.
    fn wants_whole(&self, bundle: &Bundle) -> bool {
        match &self.output {
            Some(output) if names_folder(output) => true,
            Some(output) if is_stream(output) => false,
            Some(output) if output.extension().is_some_and(|suffix| suffix == "pdmodel" || suffix == "json") => false,
            _ => !bundle.is_file(),
        }
    }

    fn program(
        &self,
        label: String,
        read: Result<Model, Error>,
        target: Target,
        destination: Option<&Path>,
    ) -> Outcome {
        let is_json = read.as_ref().is_ok_and(|model| model.format() != progmig::Format::ProgramDesc);
        if self.in_place && is_json && !target.reads_json() {
            let cause =
                format!("a JSON program becomes a .pdmodel for {target}, so it cannot stay in place; use -o OUT");
            return Outcome::failed(label, cause);
        }
        // The program is written without its weights, which can still be fetched afterwards.
        let options = Rule::named("weights-pointer").into_iter().fold(self.choices.options(), progmig::Options::allow);
        let migration = match read.and_then(|model| model.migrate(target, &options)) {
            Ok(migration) => migration,
            Err(error) => return Outcome::failed(label, error),
        };
        let status = match destination {
            _ if migration.report().verdict() == Verdict::Blocked => Ok(Status::Refused),
            Some(destination) => deliver(&migration, destination),
            None => Ok(Status::Done),
        };
        match status {
            Ok(Status::Failed) if self.format == Format::Text => Outcome { status: Status::Failed, models: Vec::new() },
            Ok(status) => {
                Outcome { status, models: vec![Checked { label, reports: Ok(vec![migration.into_report()]) }] }
            }
            Err(cause) => Outcome::failed(label, cause),
        }
    }

    fn whole(&self, label: String, migration: &BundleMigration, destination: Option<&Path>) -> Outcome {
        let mut outcome = Outcome { status: Status::Done, models: Vec::new() };
        for (member, result) in migration.programs() {
            outcome.status = outcome.status.max(match result {
                Ok(migration) if migration.report().verdict() != Verdict::Blocked => Status::Done,
                Ok(_) => Status::Refused,
                Err(_) => Status::Failed,
            });
            let reports = result.map(|migration| vec![migration.report().clone()]).map_err(Error::to_string);
            outcome.models.push(Checked { label: input::label(&member.path()), reports });
        }
        let written = match destination {
            _ if outcome.status != Status::Done => Ok(()),
            Some(_) if self.in_place => migration.write_in_place(),
            Some(folder) => migration.write(folder),
            None => migration.rehearse(),
        };
        written.map_or_else(|error| Outcome::failed(label, error), |()| outcome)
    }

    fn tell(&self, outcome: &Outcome, destination: Option<&Path>) -> Result<(), Failure> {
        let (text, is_result) = match Document::new(self.format, Occasion::Migration) {
            Some(mut document) => {
                let models: String = outcome.models.iter().map(|model| document.add(model)).collect();
                // Standard output may be carrying the model.
                (document.opening() + &models + document.closing(), !destination.is_some_and(is_stream))
            }
            None => (self.text(outcome, destination), self.dry_run && outcome.status == Status::Done),
        };
        if is_result {
            return terminal::print(&text);
        }
        terminal::say(&text);
        Ok(())
    }

    fn text(&self, outcome: &Outcome, destination: Option<&Path>) -> String {
        let detail = if self.verbose { Detail::Every } else { Detail::Obstacles };
        let written = destination.map(|path| if is_stream(path) { "<stdout>".as_ref() } else { path });
        let of_model = |Checked { label, reports }: &Checked| match reports.as_deref() {
            Err(cause) => render::text::failure(&format!("{label}: {cause}")),
            Ok([report]) if outcome.status != Status::Done && report.verdict() != Verdict::Blocked => {
                render::text::withheld(label, report)
            }
            Ok(reports) => {
                let heading = if outcome.models.len() > 1 { format!("{}\n", printable(label)) } else { String::new() };
                reports.iter().fold(heading, |text, it| text + &render::text::migration(label, it, detail, written))
            }
        };
        outcome.models.iter().map(of_model).collect()
    }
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
