//! `progmig numerics`

use std::{io, path::PathBuf};

use progmig::compare::{self, Numerics, UpdateError};
use serde::{Serialize, Serializer};

use super::{
    Result, Status,
    options::non_negative,
    output::{self, Reading, Stdout, shown},
    status,
};
use crate::cli::render::{PlainFormat, text::count};

#[derive(clap::Args)]
pub struct Args {
    /// The weights of run A before training, in any tensor format
    a_start: PathBuf,
    /// The weights of run A after training
    a_end: PathBuf,
    /// The weights of run B before training
    b_start: PathBuf,
    /// The weights of run B after training
    b_end: PathBuf,
    /// Fail if a weight's relative error is above this, or is NaN
    #[arg(long, value_name = "ERROR", value_parser = non_negative)]
    max_error: Option<f64>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

#[derive(Serialize)]
struct Document<'a> {
    passed: bool,
    #[serde(serialize_with = "in_order")]
    tensors: &'a [(String, UpdateError)],
    skipped: &'a [String],
    mismatches: &'a [String],
}

fn in_order<S: Serializer>(tensors: &[(String, UpdateError)], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_map(tensors.iter().map(|(name, error)| (name, error)))
}

pub fn run(args: &Args) -> Result<Status> {
    let reading = Reading::new();
    let [a, b, c, d] = [&args.a_start, &args.a_end, &args.b_start, &args.b_end].map(|path| reading.open(path));
    let report = compare::numerics(&a?, &b?, &c?, &d?)?;
    drop(reading);
    let is_past = |error: f64| args.max_error.is_some_and(|limit| error > limit || error.is_nan());
    let past = report.tensors.iter().filter(|(_, update)| is_past(update.relative_error)).count();
    let passed = past == 0 && report.mismatches.is_empty();
    let Numerics { tensors, skipped, mismatches, .. } = &report;
    output::print(|out| match args.format {
        PlainFormat::Json => out.json(&Document { passed, tensors, skipped, mismatches }),
        PlainFormat::Text if mismatches.is_empty() => {
            print_text(out, &report, args.max_error.map(|limit| (limit, past)))
        }
        PlainFormat::Text => Ok(()),
    })?;
    mismatches.iter().for_each(output::error);
    Ok(status(passed))
}

fn print_text(out: &mut Stdout, report: &Numerics, limit: Option<(f64, usize)>) -> io::Result<()> {
    out.line(format_args!("{:>14}  {:>12}  {:>12}  weight", "relative error", "|dA|", "|dB|"))?;
    for (name, UpdateError { relative_error, norm_a, norm_b, .. }) in &report.tensors {
        out.line(format_args!("{relative_error:>14.6e}  {norm_a:>12.6e}  {norm_b:>12.6e}  {}", shown(name)))?;
    }
    if !report.skipped.is_empty() {
        out.line(format_args!("skipped, as they hold no floats: {}", report.skipped.join(", ")))?;
    }
    let weights = count(report.tensors.len(), "weight");
    match limit {
        Some((limit, 0)) => out.line(format_args!("passed: {weights} within {limit:e}")),
        Some((limit, past)) => out.line(format_args!("failed: the first {past} of {weights} past {limit:e}")),
        None => Ok(()),
    }
}
