//! `progmig numerics`

use std::{io, path::PathBuf};

use progmig::compare::{self, Numerics, UpdateError};
use serde::{Serialize, Serializer};

use super::{
    options::non_negative,
    output::{self, Reading, Result, Stdout, shown},
};
use crate::cli::{format::PlainFormat, status::Status, text::count};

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
    /// Fail if a weight's relative error is NaN, or above this when its 1e-8 is left out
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
    let past = report.tensors.iter().filter(|(_, it)| args.max_error.is_some_and(|limit| it.exceeds(limit))).count();
    let passed = past == 0 && report.mismatches.is_empty();
    let Numerics { tensors, skipped, mismatches, .. } = &report;
    output::print(|out| match args.format {
        PlainFormat::Json => out.json(&Document { passed, tensors, skipped, mismatches }),
        PlainFormat::Text if mismatches.is_empty() => {
            print_text(out, &report, args.max_error.map(|limit| (limit, past)))
        }
        PlainFormat::Text => Ok(()),
    })?;
    note_weights(&report, "the two runs start from different values of", |update| !update.same_start);
    note_weights(&report, "the 1e-8 hides most of the error in the small updates of", |update| {
        update.strict_error > 2.0 * update.relative_error
    });
    mismatches.iter().for_each(output::error);
    Ok(Status::of(passed))
}

fn note_weights(report: &Numerics, lead: &str, applies: impl Fn(&UpdateError) -> bool) {
    const SHOWN: usize = 5;
    let names: Vec<_> = report.tensors.iter().filter(|(_, it)| applies(it)).map(|(name, _)| shown(name)).collect();
    if !names.is_empty() {
        let (first, rest) =
            (names[..names.len().min(SHOWN)].join(", "), if names.len() > SHOWN { ", ..." } else { "" });
        output::note(format_args!("{lead} {}: {first}{rest}", count(names.len(), "weight")));
    }
}

fn print_text(out: &mut Stdout, report: &Numerics, limit: Option<(f64, usize)>) -> io::Result<()> {
    out.line(format_args!("{:>14}  {:>12}  {:>12}  {:>12}  weight", "relative error", "without 1e-8", "|dA|", "|dB|"))?;
    for (name, UpdateError { relative_error, strict_error, norm_a, norm_b, .. }) in &report.tensors {
        let errors = format!("{relative_error:>14.6e}  {strict_error:>12.6e}");
        out.line(format_args!("{errors}  {norm_a:>12.6e}  {norm_b:>12.6e}  {}", shown(name)))?;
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
