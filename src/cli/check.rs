//! `progmig check MODEL... --target TARGET...`.

use std::path::{Path, PathBuf};

use progmig::{Target, Verdict};

use super::{
    Failure, Status,
    input::{self, Choices},
    render::{self, Checked, Format, text::Detail},
    terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// The programs to check, or - for standard input
    #[arg(value_name = "MODEL")]
    models: Vec<PathBuf>,
    /// Where they are to run, or `all`. Several targets give a matrix
    #[arg(short, long = "target", value_name = "TARGET", required = true, num_args = 1..)]
    targets: Vec<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    /// How to report the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Show the place of every finding
    #[arg(short, long)]
    verbose: bool,
}

fn parse_targets(word: &Path) -> Result<Vec<Target>, Failure> {
    match &*word.to_string_lossy() {
        "all" => Ok(Target::all().collect()),
        list => {
            list.split(',').map(|name| name.parse().map_err(|known| format!("no target `{name}`; {known}"))).collect()
        }
    }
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
            Err(_) if !targets.is_empty() && (word.exists() || input::is_stream(&word)) => args.models.push(word),
            Err(failure) if targets.is_empty() => return Err(failure),
            Err(failure) => return Err(format!("{failure}; nor is there such a file")),
        }
    }
    if args.models.is_empty() {
        return Err("name a model to check".to_owned());
    }
    let options = args.choices.options();
    let check = |path: &PathBuf| {
        let reports = input::read(path).and_then(|model| targets.iter().map(|it| model.check(*it, &options)).collect());
        Checked { label: input::label(path), reports: reports.map_err(|error| error.to_string()) }
    };
    let checked: Vec<_> = args.models.iter().map(check).collect();
    if args.format == Format::Text {
        let detail = if args.verbose { Detail::Every } else { Detail::Few };
        for model in &checked {
            match &model.reports {
                Ok(reports) => {
                    terminal::print(&render::text::check(&model.label, reports, detail, &args.choices.words()))?
                }
                Err(cause) => terminal::say(&render::text::failure(&format!("{}: {cause}", model.label))),
            }
        }
        if checked.len() > 1 || targets.len() > 1 {
            terminal::print(&render::text::matrix(&checked, &targets))?;
        }
    } else {
        terminal::print(&render::document(args.format, &checked))?;
    }
    Ok(checked.iter().map(status).max().unwrap_or(Status::Done))
}

fn status(model: &Checked) -> Status {
    match &model.reports {
        Ok(reports) if reports.iter().all(|report| report.verdict() == Verdict::Compatible) => Status::Done,
        Ok(_) => Status::Refused,
        Err(_) => Status::Failed,
    }
}
