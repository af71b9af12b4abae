//! `progmig diff`

use std::{io, path::PathBuf};

use progmig::compare::{self, Diff, Tolerance};
use serde_json::json;

use super::{
    options::non_negative,
    output::{self, Reading, Result, Stdout, shown},
};
use crate::cli::{format::PlainFormat, status::Status, text::count};

#[derive(clap::Args)]
pub struct Args {
    /// A weights file, checkpoint, model folder, archive or program
    a: PathBuf,
    /// The reference, in any of those formats
    b: PathBuf,
    /// Floats are equal when |a - b| <= atol + rtol * |b|
    #[arg(long, default_value = "1e-10", value_parser = non_negative)]
    rtol: f64,
    /// The absolute part of that tolerance
    #[arg(long, default_value = "0", value_parser = non_negative)]
    atol: f64,
    /// Pass over tensors that only one side has, such as the constants that a converter adds
    #[arg(long)]
    common: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: PlainFormat,
}

pub fn run(args: &Args) -> Result<Status> {
    let reading = Reading::new();
    let (a, b) = (reading.open(&args.a)?, reading.open(&args.b)?);
    let mut diff = compare::diff(&a, &b, Tolerance::new(args.rtol, args.atol))?;
    drop(reading);
    // With no name in common nothing was compared, which must not pass.
    if args.common && !diff.tensors.is_empty() {
        let passed_over = diff.only_in_a.drain(..).chain(diff.only_in_b.drain(..)).count();
        output::note(format_args!("passed over {} on one side only", count(passed_over, "tensor")));
    }
    output::print(|out| match args.format {
        PlainFormat::Text => print_text(out, &diff),
        PlainFormat::Json => out.json(&document(&diff)),
    })?;
    diff.errors.iter().for_each(output::error);
    Ok(if diff.errors.is_empty() { Status::of(diff.is_equal()) } else { Status::Failed })
}

fn document(diff: &Diff) -> serde_json::Value {
    let errors = diff
        .errors
        .iter()
        .map(|error| json!({"file": error.path().to_string_lossy(), "tensor": error.tensor(), "error": error.cause()}));
    let mut document = json!({
        "equal": diff.is_equal(),
        "only_in_a": diff.only_in_a,
        "only_in_b": diff.only_in_b,
        "tensors": diff.tensors,
        "errors": errors.collect::<Vec<_>>(),
        "program": diff.program,
    });
    for (name, tensor) in &diff.tensors {
        document["tensors"][name]["equal"] = tensor.is_equal().into();
    }
    document
}

fn print_text(out: &mut Stdout, diff: &Diff) -> io::Result<()> {
    let mut counts = Vec::new();
    if let Some(program) = &diff.program {
        for change in &program.changes {
            out.line(change)?;
            change.details.iter().try_for_each(|detail| out.line(format_args!("    {detail}")))?;
        }
        program.notes.iter().try_for_each(|note| out.line(format_args!("note: {note}")))?;
        let [before, after] = program.ops;
        counts.push(format!("{} from {before} ops to {after}", count(program.changes.len(), "change")));
    }
    for (side, names) in [("A", &diff.only_in_a), ("B", &diff.only_in_b)] {
        names.iter().try_for_each(|name| out.line(format_args!("only in {side}: {}", shown(name))))?;
    }
    for (name, tensor) in &diff.tensors {
        if !tensor.is_equal() {
            out.line(format_args!("differs: {}: {tensor}", shown(name)))?;
        } else if tensor.dtype[0] != tensor.dtype[1] {
            out.line(format_args!("note: {}: another dtype, {tensor}", shown(name)))?;
        }
    }
    if diff.program.is_none() || !diff.tensors.is_empty() {
        counts.push(format!("{} compared", count(diff.tensors.len(), "tensor")));
    }
    let differing = diff.tensors.values().filter(|tensor| !tensor.is_equal()).count();
    let one_sided = diff.only_in_a.len() + diff.only_in_b.len();
    let faults = [(differing, "differing"), (one_sided, "on one side only"), (diff.errors.len(), "unreadable")];
    counts.extend(faults.iter().filter(|fault| fault.0 > 0).map(|(count, what)| format!("{count} {what}")));
    let verdict = match diff.is_equal() {
        true => "equal",
        false if !diff.errors.is_empty() => "incomplete",
        false if diff.program.is_none() && diff.tensors.is_empty() && one_sided == 0 => "nothing to compare",
        false => "different",
    };
    out.line(format_args!("{verdict}: {}", counts.join(", ")))
}
