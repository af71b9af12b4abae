//! Migrates, delivers the output, and tells how it went.

use std::{
    io::{self, ErrorKind, Write},
    path::Path,
    slice,
};

use progmig::{
    Bundle, BundleMigration, Error, Migration, Report, Verdict,
    report::{Occasion, printable},
};

use super::{
    args::{Args, Destination},
    output::{beside_json, for_program_alone},
};
use crate::cli::{
    format::Format,
    input::{self, is_stream},
    signals,
    status::{Failure, Status},
    suggestion::{self, Origin},
    terminal,
    text::{self, Detail, Written},
};

/// What became of one program, by its label.
type Outcome<'a> = (String, Result<&'a Report, String>);

pub fn run(args: &Args) -> Result<Status, Failure> {
    let path = args.model.as_deref().ok_or("name the model to migrate")?;
    let target = args.target();
    let mut run =
        Run { args, label: input::label(path), destination: args.destination(path)?, evidence: String::new() };
    if is_stream(path) && args.verifying.is_asked {
        return Err("--verify needs the weights, so name the model instead of standard input".to_owned());
    }
    if is_stream(path) {
        return match input::read_stream().and_then(|model| model.migrate(target, &args.options())) {
            Ok(migration) => {
                run.finish(vec![(run.label.clone(), Ok(migration.report()))], || run.of_stream(&migration))
            }
            Err(error) => run.fail(error),
        };
    }
    // Watching for signals takes a thread, which the few milliseconds from one program file to another can do without.
    if !(path.is_file() && path.extension().is_some_and(|suffix| suffix == "pdmodel" || suffix == "json")) {
        signals::tidy_up_when_stopped();
    }
    let bundle = match Bundle::open(path) {
        // SAFETY: this process replaces files and writes into none, and ends with the migration.
        Ok(bundle) => unsafe { bundle.mapped() },
        Err(error) => return run.fail(error),
    };
    let is_whole = args.wants_whole(&bundle, run.destination);
    if is_whole || !bundle.is_file() || args.in_place || args.verifying.is_asked {
        signals::tidy_up_when_stopped();
    }
    if !is_whole && let Err(error) = bundle.only() {
        return run.fail(error);
    }
    let migration = bundle.migrate(target, &if is_whole { args.options() } else { for_program_alone(args.options()) });
    let mut migration = migration.force(args.force);
    if args.verifying.is_asked {
        // A document on standard error must stay alone there.
        let may_tell = args.format == Format::Text || run.destination != Destination::Stdout;
        match args.verifying.run(&mut migration, may_tell) {
            Ok(text) if args.format == Format::Text => run.evidence = text,
            Ok(_) => {}
            Err(error) => return run.fail(error),
        }
    }
    let outcomes = migration.programs().map(|(member, result)| {
        (input::label(&member.path()), result.map(Migration::report).map_err(Error::to_string))
    });
    let status = run.finish(outcomes.collect(), || run.of_bundle(&migration, is_whole));
    // It holds only memory, which the exit frees sooner than a walk over every op would.
    std::mem::forget(migration);
    status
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
    /// What `--verify` has shown, as text.
    evidence: String,
}

impl Run<'_> {
    fn of_stream(&self, migration: &Migration) -> Delivery {
        match self.destination {
            Destination::Path(file) => write_alone(file, || migration.write(file)),
            Destination::Stdout => to_stdout(migration),
            Destination::Nowhere | Destination::InPlace => Ok(Vec::new()),
        }
    }

    fn of_bundle(&self, migration: &BundleMigration, is_whole: bool) -> Delivery {
        match self.destination {
            Destination::Stdout => return to_stdout(migration.only()?),
            Destination::Path(file) if !is_whole => return write_alone(file, || migration.write_program(file)),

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
                (document.opening() + &models + &document.closing(), self.destination != Destination::Stdout)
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
        let mut reports =
            outcomes.iter().filter_map(|(_, report)| report.as_ref().ok()).filter(|_| status == Status::Done);
        let model = self.args.model.clone().filter(|model| !is_stream(model));
        let origin = model.map(|model| Origin { program: model.clone(), whole: model });
        let for_json = reports.find_map(|it| suggestion::for_json(it, &self.args.choices.words(), origin.as_ref()));
        let of_models: String = outcomes.iter().map(of_model).collect();
        format!("{}{of_models}{}", self.evidence, text::json_help(for_json))
    }
}

fn write_alone(file: &Path, write: impl FnOnce() -> Result<(), Error>) -> Delivery {
    // A pipe may block for ever, and needs no temporary file.
    if file.exists() && !file.is_file() { write() } else { signals::held_back(write) }?;
    Ok(beside_json(file))
}

fn to_stdout(migration: &Migration) -> Delivery {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(migration.output().unwrap_or_default()).and_then(|()| stdout.flush()) {
        Ok(()) => Ok(Vec::new()),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Undelivered::ClosedPipe),
        Err(error) => Err(Undelivered::Cause(format!("cannot write to standard output: {error}"))),
    }
}
