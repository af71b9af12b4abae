//! `progmig run`

use std::{path::PathBuf, slice};

use progmig::{
    verify::{Outputs, Runnable},
    weights::Weights,
};
use serde_json::json;

use super::{
    options::Running,
    output::{self, Result, shown},
    tensors, verify,
};
use crate::cli::{format::PlainFormat, status::Status};

#[derive(clap::Args)]
pub struct Args {
    /// A .pdmodel, .json or __model__ file, its prefix, its folder or its archive
    model: PathBuf,
    /// The Python that has Paddle installed
    #[arg(long, value_name = "PY", default_value = "python3")]
    python: PathBuf,
    /// The weights, if they do not lie beside the program
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Save the outputs, as 0, 1... in fetch order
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
    let outputs = output::waiting(format!("running {}", model.path().display()), || runtime.run(&model, &inputs));
    let outputs = verify::report_failure(outputs, args.running.format)?;
    let comparison = expected.map(|expected| outputs.check(&expected, args.running.tolerance())).transpose()?;
    if let Some(path) = &args.output {
        outputs.tensors().save_npz(path)?;
    }
    match comparison {
        Some(comparison) => verify::report(&comparison, &args.running),
        None => print_outputs(&outputs, args.running.format).map(|()| Status::Done),
    }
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
            return out.json(&json!({"runtimes": [outputs.runtime()], "outputs": entries.collect::<Vec<_>>()}));
        }
        out.line(format_args!("ran on {}", outputs.runtime()))?;
        named.enumerate().try_for_each(|(position, (name, summary))| {
            let (kind, first) = tensors::describe(summary);
            out.line(format_args!("output {position} ({}): {kind}: {first}", shown(name)))
        })
    })
}
