//! `progmig verify`

use std::path::PathBuf;

use progmig::verify::{Runnable, Trial};

use super::{
    options::{Comparing, Running},
    output::{self, Result, Waiting},
    trial,
};
use crate::cli::{format::PlainFormat, status::Status};

#[derive(clap::Args)]
pub struct Args {
    /// The reference model: a program file, its prefix, its folder or its archive
    a: PathBuf,
    /// The model to hold against it, or an .onnx, .nb or .xml. Without weights of its own, it uses those of A
    b: PathBuf,
    #[command(flatten)]
    comparing: Comparing,
    #[command(flatten)]
    running: Running,
}

/// `may_tell` lets a search log its steps.
pub fn trial_of(Args { a, b, comparing, running }: &Args, may_tell: bool, note: impl FnOnce(String)) -> Result<Trial> {
    let (a, mut b) = (Runnable::open(a)?, Runnable::open(b)?);
    // Migrating a program file writes no weights, since they do not change.
    if let Some(weights) = a.weights_path().filter(|_| b.lacks_weights()) {
        note(format!("no weights lie beside {}; using {}", b.path().display(), weights.display()));
        b = b.with_weights(weights);
    }
    let pythons = vec![comparing.python_a.clone(), comparing.python_b.clone()];
    let inputs = running.inputs(&a, &[b.files(), pythons].concat(), None)?;
    let waiting = Waiting::new("verifying");
    let verifier = comparing.verifier(&running.testing, running.runtime(&comparing.python_b));
    Ok(waiting.follow(verifier, may_tell).models(&a, &b, &inputs)?)
}

pub fn lines(found: &Trial) -> impl Iterator<Item = String> {
    found.outcome.iter().flat_map(trial::comparison).chain(found.search.iter().flat_map(trial::search))
}

pub fn run(args: &Args) -> Result<Status> {
    let found = trial_of(args, true, output::note)?;
    found.outcome.as_ref().err().into_iter().for_each(output::error);
    output::print(|out| match args.running.format {
        PlainFormat::Json => out.json(&found),
        PlainFormat::Text => lines(&found).try_for_each(|line| out.line(line)),
    })?;
    Ok(Status::of(found.is_equal()))
}
