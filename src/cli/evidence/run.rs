//! `progmig run`

use std::{path::PathBuf, slice};

use progmig::{
    verify::{Error, Outputs, Runnable},
    weights::Weights,
};
use serde_json::json;

use super::{
    options::Running,
    output::{self, Result, Waiting, shown},
    tensors, trial,
};
use crate::cli::{format::PlainFormat, status::Status};

#[derive(clap::Args)]
pub struct Args {
    /// A .pdmodel, .json or __model__ file, its prefix, its folder or its archive; or an .onnx, .nb or .xml
    model: PathBuf,
    /// The Python, or its environment's folder, that has Paddle or the tool installed
    #[arg(long, value_name = "PY", default_value = "python3")]
    python: PathBuf,
    /// The weights, if they do not lie beside the program
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Save the outputs, as 0, 1... in fetch order. Without --expect they are a reference, and come from the executor
    #[arg(short, long, value_name = "Y.npz")]
    output: Option<PathBuf>,
    /// Check every element against this file, which has each output under its position or name
    #[arg(long, value_name = "Y.npz")]
    expect: Option<PathBuf>,
    #[command(flatten)]
    running: Running,
}

pub fn run(args: &Args) -> Result<Status> {
    let model = args.weights.iter().fold(Runnable::open(&args.model)?, Runnable::with_weights);
    let expected = args.expect.as_ref().map(Weights::open).transpose()?;
    let also_read = [expected.as_ref().map_or(&[][..], Weights::files), slice::from_ref(&args.python)].concat();
    let inputs = args.running.inputs(&model, &also_read, args.output.as_deref())?;
    let runtime = args.running.runtime(&args.python);
    let is_reference = args.output.is_some() && expected.is_none();
    let runtime = if is_reference { runtime.as_reference_for(&model) } else { runtime };
    let waiting = Waiting::new(&format!("running {}", model.path().display()));
    let outputs = runtime.run(&model, &inputs);
    drop(waiting);
    let (format, tolerance) = (args.running.format, args.running.testing.tolerance());
    let outputs = report_failure(outputs, format)?;
    let comparison = expected.map(|expected| outputs.check(&expected, tolerance)).transpose()?;
    if let Some(path) = &args.output {
        outputs.tensors().save_npz(path)?;
    }
    let Some(comparison) = comparison else { return print_outputs(&outputs, format).map(|()| Status::Done) };
    output::print(|out| match format {
        PlainFormat::Text => trial::comparison(&comparison).iter().try_for_each(|line| out.line(line)),
        PlainFormat::Json => out.json(&comparison),
    })?;
    Ok(Status::of(comparison.is_equal()))
}

/// A model that fails on its runtime is a result, so it gets a JSON document as well as the message.
fn report_failure(result: std::result::Result<Outputs, Error>, format: PlainFormat) -> Result<Outputs> {
    if let (Err(Error::Failed { model, paddle, runtime, cause, .. }), PlainFormat::Json) = (&result, format) {
        let failure = json!({"model": model.to_string_lossy(), "paddle": paddle, "runtime": runtime, "cause": cause});
        output::print(|out| out.json(&json!({"equal": false, "failure": failure})))?;
    }
    Ok(result?)
}

fn print_outputs(outputs: &Outputs, format: PlainFormat) -> Result<()> {
    let summary = |position: usize| outputs.tensors().tensor(&position.to_string())?.summary();
    let summaries = (0..outputs.names().len()).map(summary).collect::<std::result::Result<Vec<_>, _>>()?;
    let named = outputs.names().iter().zip(&summaries);
    output::print(|out| {
        if format == PlainFormat::Json {
            let entries = named.map(|(name, summary)| {
                let mut entry = json!(summary);
                entry["name"] = json!(name);
                entry
            });
            let entries = Vec::from_iter(entries);
            return out.json(&json!({"runtimes": [outputs.runtime()], "outputs": entries, "notes": outputs.notes()}));
        }
        out.line(format_args!("ran on {}", outputs.runtime()))?;
        outputs.notes().iter().try_for_each(|note| out.line(format_args!("note: {note}")))?;
        named.enumerate().try_for_each(|(position, (name, summary))| {
            let (kind, first) = tensors::describe(summary);
            out.line(format_args!("output {position} ({}): {kind}: {first}", shown(name)))
        })
    })
}
