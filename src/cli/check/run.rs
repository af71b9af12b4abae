//! The arguments of `check`, and where its report goes.

use std::path::{Path, PathBuf};

use progmig::{Bundle, Target};

use super::{
    job_summary,
    tally::{Checked, FailOn, Tally},
};
use crate::cli::{
    exclusion::Exclusion,
    format::Format,
    input::{self, Choices},
    status::{Failure, Status},
    terminal, text,
    walk::Walk,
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

/// Adds those that `word` names, unless they are there.
pub fn add_targets(word: &Path, targets: &mut Vec<Target>) -> Result<(), Failure> {
    let parse = |name: &str| name.parse().map_err(|known| format!("no target `{name}`; {known}"));
    let named: Vec<_> = match &*word.to_string_lossy() {
        "all" => Target::all().filter(|target| target.is_verified()).collect(),
        list => list.split(',').map(parse).collect::<Result<_, _>>()?,
    };
    for target in named {
        if !targets.contains(&target) {
            targets.push(target);
        }
    }
    Ok(())
}

fn names_model(word: &Path) -> bool {
    input::is_stream(word) || word.exists() || Bundle::open(word).is_ok()
}

pub fn run(mut args: Args) -> Result<Status, Failure> {
    let mut targets = Vec::new();
    for word in args.targets {
        match add_targets(&word, &mut targets) {
            Ok(()) => {}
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
    let mut tally = Tally::new(&args.choices, args.fail_on, args.format, args.verbose);
    terminal::print(&tally.opening())?;
    let tell = |model: Checked| {
        if let (Err(cause), Format::Text) = (&model.reports, args.format) {
            terminal::say(&text::failure(&format!("{}: {cause}", model.label)));
        }
        terminal::print(&tally.add(&model))
    };
    let walk = Walk { exclusions: &args.exclude, is_parallel: true };
    walk.each_model(&args.models, |found| Checked::of(found, &targets, &options), tell)?;
    terminal::print(&tally.closing(&targets))?;
    let status = tally.status().ok_or("--exclude leaves no model to check")?;
    if args.format == Format::Github {
        job_summary::append(&tally.rows, &targets);
    }
    Ok(status)
}
