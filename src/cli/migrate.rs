//! `progmig --to TARGET MODEL`.

use std::{
    io::{self, ErrorKind, IsTerminal, Write},
    path::{Path, PathBuf},
    slice,
};

use progmig::{
    Bundle, BundleMigration, Error, Guard, Migration, Options, Report, Rule, Target, Verdict,
    report::{Occasion, printable},
};

use super::{
    format::Format,
    input::{self, Choices, is_stream},
    status::{Failure, Status},
    streams::{self, STDERR, STDIN, STDOUT},
    terminal,
    text::{self, Detail, Written},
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
    /// Where to write: a program file, - for standard output, or a folder, .zip or .tar for the whole model
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Replace MODEL with the result
    #[arg(long, conflicts_with = "output")]
    in_place: bool,
    /// Also replace weights and side files in OUT that have other contents, and remove a program of the other format
    #[arg(long, conflicts_with = "in_place")]
    force: bool,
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

#[derive(Clone, Copy, PartialEq)]
enum Destination<'a> {
    Nowhere,
    InPlace,
    Stdout,
    Path(&'a Path),
}

/// What became of one program, by its label.
type Outcome<'a> = (String, Result<&'a Report, String>);

pub fn run(args: &Args) -> Result<Status, Failure> {
    let path = args.model.as_deref().ok_or("name the model to migrate")?;
    let target = args.to.unwrap_or(if args.to_unified { Target::UNIFIED } else { Target::LEGACY });
    let run = Run { args, label: input::label(path), destination: args.destination(path)? };
    if is_stream(path) {
        return match input::read_stream().and_then(|model| model.migrate(target, &args.choices.options())) {
            Ok(migration) => {
                run.finish(vec![(run.label.clone(), Ok(migration.report()))], || run.of_stream(&migration))
            }
            Err(error) => run.fail(error),
        };
    }
    let bundle = match Bundle::open(path) {
        Ok(bundle) => bundle,
        Err(error) => return run.fail(error),
    };
    let is_whole = args.wants_whole(&bundle, run.destination);
    if !is_whole && let Err(error) = bundle.only() {
        return run.fail(error);
    }
    // A program is written without its weights, which can still be fetched afterwards.
    let pointer = Rule::named("weights-pointer").filter(|_| !is_whole);
    let migration = bundle.migrate(target, &pointer.into_iter().fold(args.choices.options(), Options::allow));
    let migration = migration.force(args.force);
    let outcomes = migration.programs().map(|(member, result)| {
        (input::label(&member.path()), result.map(Migration::report).map_err(Error::to_string))
    });
    run.finish(outcomes.collect(), || run.of_bundle(&migration, is_whole))
}

impl Args {
    fn destination<'a>(&'a self, model: &Path) -> Result<Destination<'a>, Failure> {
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
    fn wants_whole(&self, bundle: &Bundle, destination: Destination) -> bool {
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

/// Why the output did not arrive.
enum Undelivered {
    /// Whoever closed the pipe needs no telling.
    ClosedPipe,
    Cause(String),
}

impl From<Error> for Undelivered {
    fn from(error: Error) -> Self {
        Self::Cause(error.to_string())
    }
}

/// The notes on what was written.
type Delivery = Result<Vec<String>, Undelivered>;

struct Run<'a> {
    args: &'a Args,
    label: String,
    destination: Destination<'a>,
}

impl Run<'_> {
    fn of_stream(&self, migration: &Migration) -> Delivery {
        match self.destination {
            Destination::Path(file) => Ok(migration.write(file).map(|()| beside_json(file))?),
            Destination::Stdout => to_stdout(migration),
            Destination::Nowhere | Destination::InPlace => Ok(Vec::new()),
        }
    }

    fn of_bundle(&self, migration: &BundleMigration, is_whole: bool) -> Delivery {
        match self.destination {
            Destination::Stdout => return to_stdout(migration.only()?),
            Destination::Path(file) if !is_whole => {
                return Ok(migration.write_program(file).map(|()| beside_json(file))?);
            }
            Destination::Path(folder) => migration.write(folder)?,
            Destination::InPlace => migration.write_in_place()?,
            Destination::Nowhere if !is_whole => drop(migration.only()?),
            Destination::Nowhere if self.args.in_place => {}
            Destination::Nowhere => migration.rehearse()?,
        }
        Ok(migration.notes().to_vec())
    }

    /// Delivers the output if every program has one, and tells how it went.
    fn finish(&self, outcomes: Vec<Outcome>, deliver: impl FnOnce() -> Delivery) -> Result<Status, Failure> {
        let status = |(_, report): &Outcome| {
            report.as_ref().map_or(Status::Failed, |report| Status::of(report.verdict() != Verdict::Blocked))
        };
        let status = outcomes.iter().map(status).max().unwrap_or(Status::Done);
        match (status == Status::Done).then(deliver) {
            None => self.tell(&outcomes, status),
            Some(Ok(notes)) => {
                self.tell(&outcomes, status)?;
                notes.iter().for_each(|note| terminal::say(&text::note(note)));
                Ok(status)
            }
            Some(Err(Undelivered::ClosedPipe)) if self.args.format == Format::Text => Ok(Status::Failed),
            Some(Err(Undelivered::ClosedPipe)) => self.tell(&outcomes, Status::Failed),
            Some(Err(Undelivered::Cause(cause))) => self.fail(cause),
        }
    }

    fn fail(&self, cause: impl ToString) -> Result<Status, Failure> {
        self.tell(&[(self.label.clone(), Err(cause.to_string()))], Status::Failed)
    }

    fn tell(&self, outcomes: &[Outcome], status: Status) -> Result<Status, Failure> {
        let (text, is_result) = match self.args.format.document(Occasion::Migration) {
            Some(mut document) => {
                let models = outcomes.iter().map(|(label, report)| {
                    document.add(label, report.as_ref().map(|it| slice::from_ref(*it)).map_err(String::as_str))
                });
                let models: String = models.collect();
                (document.opening() + &models + document.closing(), self.destination != Destination::Stdout)
            }
            None => (self.text(outcomes, status), self.args.dry_run && status == Status::Done),
        };
        if is_result {
            return terminal::print(&text).map(|()| status);
        }
        terminal::say(&text);
        Ok(status)
    }

    fn text(&self, outcomes: &[Outcome], status: Status) -> String {
        let detail = if self.args.verbose { Detail::Every } else { Detail::Obstacles };
        let written = match self.destination {
            Destination::Nowhere => Written::Nowhere,
            Destination::InPlace => Written::InPlace,
            Destination::Stdout => Written::To("<stdout>".as_ref()),
            Destination::Path(path) => Written::To(path),
        };
        let of_model = |(label, report): &Outcome| match report {
            Err(cause) => text::failure(&format!("{label}: {cause}")),
            Ok(report) if status != Status::Done && report.verdict() != Verdict::Blocked => {
                text::withheld(label, report)
            }
            Ok(report) => {
                let heading = if outcomes.len() > 1 { format!("{}\n", printable(label)) } else { String::new() };
                heading + &text::migration(label, report, detail, written)
            }
        };
        outcomes.iter().map(of_model).collect()
    }
}

/// A note, if a `.pdmodel` now lies beside a JSON program of its stem.
fn beside_json(written: &Path) -> Vec<String> {
    let json = written.with_extension("json");
    let note = || {
        format!(
            "{} lies beside it, and PaddleOCR 2.10 loads that instead and crashes; deploy without the JSON, or write a \
             folder with -o FOLDER/",
            json.display()
        )
    };
    Vec::from_iter((written.extension().is_some_and(|suffix| suffix == "pdmodel") && json.is_file()).then(note))
}

fn to_stdout(migration: &Migration) -> Delivery {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(migration.output().unwrap_or_default()).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(Vec::new()),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Undelivered::ClosedPipe),
        Err(error) => Err(Undelivered::Cause(format!("cannot write to standard output: {error}"))),
    }
}
