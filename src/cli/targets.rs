//! `progmig targets [TARGET]`.

use progmig::Target;
use serde_json::json;

use super::{
    format::{self, PlainFormat},
    status::{Failure, Status},
    terminal, text,
};

#[derive(clap::Args)]
pub struct Args {
    /// List the ops of this target
    target: Option<Target>,
    /// How to print the list
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

pub fn run(args: &Args) -> Result<Status, Failure> {
    terminal::print(&match (args.format, args.target) {
        (PlainFormat::Text, None) => text::table(Target::all().map(row), ""),
        (PlainFormat::Text, Some(target)) => {
            format!("{}\n{}\n", row(target).join("  ").trim_end(), target.ops().join("\n"))
        }
        (PlainFormat::Json, chosen) => {
            let targets = Target::all().filter(|target| chosen.is_none_or(|chosen| chosen == *target));
            let entry =
                |it: Target| json!({"target": it.to_string(), "description": it.description(), "ops": it.ops()});
            format::pretty(&json!({"targets": targets.map(entry).collect::<Vec<_>>()}))
        }
    })?;
    Ok(Status::Done)
}

fn row(target: Target) -> Vec<String> {
    let flag = match target {
        Target::LEGACY => "--to-legacy",
        Target::UNIFIED => "--to-unified",
        _ => "",
    };
    vec![target.to_string(), target.description(), text::count(target.ops().len(), "op"), flag.to_owned()]
}
