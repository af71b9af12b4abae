//! `progmig check MODEL... --target TARGET...`.

use std::path::{Path, PathBuf};

use progmig::{Bundle, Report, Target, Verdict, report::Occasion};

use super::{
    exclusions::Exclusion,
    format::Format,
    input::{self, Choices},
    job_summary,
    status::{Failure, Status},
    suggestion, terminal,
    text::{self, Detail},
    walk::{self, Found},
};

#[derive(clap::Args)]
pub struct Args {
    /// Program files, prefixes, archives or folder trees, or - for standard input
    #[arg(value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Where they are to run, or `all`. Several targets give a matrix
    #[arg(short, long = "target", visible_alias = "to", value_name = "TARGET", required = true, num_args = 1..)]
    targets: Vec<PathBuf>,
    /// The mildest verdict that is exit 1
    #[arg(long, value_enum, value_name = "VERDICT", default_value_t)]
    fail_on: FailOn,
    /// Leave out the files and folders that match, at any depth, such as `drafts` or `*.tar`. Repeat it for each
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<Exclusion>,
    #[command(flatten)]
    choices: Choices,
    /// How to report the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show the place of every finding
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum FailOn {
    /// Every model must work as it is
    #[default]
    NeedsMigration,
    /// Every model must work once it is migrated
    Blocked,
}

impl FailOn {
    fn status(self, reports: Result<&[Report], &str>) -> Status {
        let failing = match self {
            Self::NeedsMigration => Verdict::NeedsMigration,
            Self::Blocked => Verdict::Blocked,
        };
        reports.map_or(Status::Failed, |reports| Status::of(reports.iter().all(|report| report.verdict() < failing)))
    }

    fn occasion(self) -> Occasion {
        match self {
            Self::NeedsMigration => Occasion::Check,
            Self::Blocked => Occasion::BeforeMigration,
        }
    }
}

fn parse_targets(word: &Path) -> Result<Vec<Target>, Failure> {
    match &*word.to_string_lossy() {
        "all" => Ok(Target::all().filter(|target| target.is_verified()).collect()),
        list => {
            list.split(',').map(|name| name.parse().map_err(|known| format!("no target `{name}`; {known}"))).collect()
        }
    }
}

fn names_model(word: &Path) -> bool {
    input::is_stream(word) || word.exists() || Bundle::open(word).is_ok()
}

pub fn run(mut args: Args) -> Result<Status, Failure> {
    let mut targets = Vec::new();
    for word in args.targets {
        match parse_targets(&word) {
            Ok(named) => named.into_iter().for_each(|target| {
                if !targets.contains(&target) {
                    targets.push(target);
                }
            }),
            // `--target` takes all the words after it, and the model may be one of them.
            Err(_) if !targets.is_empty() && names_model(&word) => args.models.push(word),
            Err(failure) if targets.is_empty() => return Err(failure),
            Err(failure) => return Err(format!("{failure}; nor is there such a file")),
        }
    }
    if args.models.is_empty() {
        return Err("name a model to check".to_owned());
    }
    let options = args.choices.options();
    let check = |Found { label, model, origin }| {
        let is_json = model.as_ref().is_ok_and(|model| model.format() != progmig::Format::ProgramDesc);
        let reports = model.and_then(|model| targets.iter().map(|it| model.check(*it, &options)).collect());
        (label, reports.map_err(|error| error.to_string()), origin, is_json)
    };
    let detail = if args.verbose { Detail::Every } else { Detail::Few };
    let (mut document, mut rows, mut worst) = (args.format.document(args.fail_on.occasion()), Vec::new(), Status::Done);
    if let Some(document) = &document {
        terminal::print(&document.opening())?;
    }
    let tell = |(label, reports, origin, is_json): (String, Result<Vec<_>, _>, Option<_>, _)| {
        let reports = reports.as_deref().map_err(String::as_str);
        worst = worst.max(args.fail_on.status(reports));
        match (&mut document, reports) {
            (Some(document), _) => terminal::print(&document.add(&label, reports))?,
            (None, Ok(reports)) => {
                let (words, origin) = (args.choices.words(), origin.as_ref());
                let is_json = is_json || args.choices.wants_json();
                let commands = |it: &Report| {
                    (suggestion::command(it, &words, origin, is_json), suggestion::for_json(it, &words, origin))
                };
                terminal::print(&text::check(&label, reports, detail, commands))?;
            }
            (None, Err(cause)) => terminal::say(&text::failure(&format!("{label}: {cause}"))),
        }
        rows.push((label, reports.ok().map(|reports| reports.iter().map(Report::verdict).collect())));
        Ok(())
    };
    walk::each_model(&args.models, &args.exclude, check, tell)?;
    match document {
        Some(document) => terminal::print(&document.closing())?,
        None if rows.len() * targets.len() > 1 => terminal::print(&text::matrix(&rows, &targets))?,
        None => {}
    }
    if rows.is_empty() {
        return Err("--exclude leaves no model to check".to_owned());
    }
    if args.format == Format::Github {
        job_summary::append(&rows, &targets);
    }
    Ok(worst)
}
