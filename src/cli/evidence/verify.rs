//! `progmig verify`, and the report that `run --expect` shares with it.

use std::{io, path::PathBuf};

use progmig::{
    compare::{Tolerance, ValueDiff},
    verify::{self, Comparison, Error, OutputDiff, Runnable},
};
use serde_json::json;

use super::{
    options::Running,
    output::{self, Result, Stdout, shown},
};
use crate::cli::{format::PlainFormat, status::Status, text::count};

#[derive(clap::Args)]
pub struct Args {
    /// The reference model: a program file, its prefix, its folder or its archive
    a: PathBuf,
    /// The model to hold against it. Without weights of its own, it uses those of A
    b: PathBuf,
    /// The Python whose Paddle runs A
    #[arg(long, value_name = "PY", default_value = "python3")]
    python_a: PathBuf,
    /// The Python whose Paddle runs B
    #[arg(long, value_name = "PY", default_value = "python3")]
    python_b: PathBuf,
    #[command(flatten)]
    running: Running,
}

pub fn run(args: &Args) -> Result<Status> {
    let (a, mut b) = (Runnable::open(&args.a)?, Runnable::open(&args.b)?);
    // Migrating a program file writes no weights, since they do not change.
    if let Some(weights) = a.weights_path().filter(|_| b.lacks_weights()) {
        output::note(format_args!("no weights lie beside {}; using {}", b.path().display(), weights.display()));
        b = b.with_weights(weights);
    }
    let running = &args.running;
    let inputs = running.inputs(&a, &[b.files(), vec![args.python_a.clone(), args.python_b.clone()]].concat(), None)?;
    let comparison = output::waiting(format!("running {} and {}", a.path().display(), b.path().display()), || {
        let runtimes = [&args.python_a, &args.python_b].map(|python| running.runtime(python));
        verify::verify((&a, &runtimes[0]), (&b, &runtimes[1]), &inputs, running.tolerance())
    });
    report(&report_failure(comparison, running.format)?, running)
}

/// A model that fails on its runtime is a result, so it gets a JSON document as well as the message.
pub fn report_failure<T>(result: std::result::Result<T, Error>, format: PlainFormat) -> Result<T> {
    if let (Err(Error::Failed { model, paddle, cause, .. }), PlainFormat::Json) = (&result, format) {
        let failure = json!({"model": model.to_string_lossy(), "paddle": paddle, "cause": cause});
        output::print(|out| out.json(&json!({"equal": false, "failure": failure})))?;
    }
    Ok(result?)
}

pub fn report(comparison: &Comparison, running: &Running) -> Result<Status> {
    output::print(|out| {
        if running.format == PlainFormat::Text {
            return print_text(out, comparison, running.tolerance());
        }
        let mut document = json!(comparison);
        document["equal"] = comparison.is_equal().into();
        document["tolerance"] = json!(running.tolerance());
        for (position, output) in comparison.outputs.iter().enumerate() {
            document["outputs"][position]["equal"] = output.is_equal().into();
        }
        out.json(&document)
    })?;
    Ok(Status::of(comparison.is_equal()))
}

fn print_text(out: &mut Stdout, comparison: &Comparison, Tolerance { rtol, atol, .. }: Tolerance) -> io::Result<()> {
    match &comparison.runtimes[..] {
        [only] => out.line(format_args!("ran on {only}"))?,
        all => ('A'..).zip(all).try_for_each(|(side, runtime)| out.line(format_args!("{side} ran on {runtime}")))?,
    }
    for (position, output) in comparison.outputs.iter().enumerate() {
        out.line(format_args!("output {position} ({}): {}", shown(&output.name), output.diff))?;
        advice(output).iter().try_for_each(|advice| out.line(format_args!("    {advice}")))?;
    }
    comparison.unmatched.iter().try_for_each(|line| out.line(line))?;
    comparison.notes.iter().try_for_each(|note| out.line(format_args!("note: {note}")))?;
    let total = count(comparison.outputs.len() + comparison.unmatched.len(), "output");
    match comparison.outputs.iter().filter(|output| !output.is_equal()).count() + comparison.unmatched.len() {
        0 => out.line(format_args!("equal: {total} within rtol {rtol:e}, atol {atol:e}")),
        differing => out.line(format_args!("different: {differing} of {total}, at rtol {rtol:e}, atol {atol:e}")),
    }
}

fn advice(output: &OutputDiff) -> Option<String> {
    let ValueDiff { passing_atol, passing_rtol, .. } = output.diff.values.as_ref()?;
    Some(match (passing_atol, passing_rtol) {
        _ if output.diff.dtype[0] != output.diff.dtype[1] => "no tolerance would pass: the dtypes differ".into(),
        (None, _) => "no tolerance would pass: integers, NaN and infinities must match exactly".into(),
        (Some(0.0), _) => "largest error 0; passes with any tolerance".into(),
        (Some(atol), None) => format!("passes with --atol {atol:e}"),
        (Some(atol), Some(rtol)) => format!("passes with --atol {atol:e} or --rtol {rtol:e}"),
    })
}
