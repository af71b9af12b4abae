//! `--verify`: runs the original and the result before anything is written.

use progmig::{
    BundleMigration,
    report::printable,
    verify::{Error, Input, Inputs, Verification},
    weights::Weights,
};

use crate::cli::{
    edits,
    evidence::{
        options::{Comparing, Testing},
        output::Waiting,
        trial,
    },
};

/// The flags that mean nothing without `--verify`.
const FLAGS: [&str; 12] = [
    "python_a",
    "python_b",
    "locate",
    "save_case",
    "test_shape",
    "inputs",
    "range",
    "seed",
    "engine",
    "timeout",
    "rtol",
    "atol",
];

#[derive(clap::Args)]
#[command(next_help_heading = "Verification")]
#[command(group = clap::ArgGroup::new("verification").args(FLAGS).multiple(true).requires("is_asked"))]
pub struct Verifying {
    /// Run the original and the result on the same inputs, and write only if they agree
    #[arg(long = "verify")]
    pub is_asked: bool,
    #[command(flatten)]
    comparing: Comparing,
    /// The shape of a random input. -1 leaves a size to progmig, which tries two
    #[arg(long, value_name = "NAME=SIZES", value_parser = edits::shape, conflicts_with = "inputs")]
    test_shape: Vec<(String, Vec<i64>)>,
    #[command(flatten)]
    testing: Testing,
}

impl Verifying {
    /// Blocks the programs that do not agree with their originals, and returns what to tell of the runs.
    pub fn run(&self, migration: &mut BundleMigration, may_tell: bool) -> Result<String, Error> {
        let Self { comparing, testing, .. } = self;
        let (given, recipe) =
            (testing.inputs.as_ref().map(Weights::open).transpose()?, testing.recipe(&self.test_shape));
        let waiting = Waiting::new("verifying");
        let verifier = waiting.follow(comparing.verifier(testing, testing.runtime(&comparing.python_b)), may_tell);
        let verifications =
            verifier.migration(migration, given.as_ref().map_or(Inputs::Random(&recipe), Inputs::Given))?;
        Ok(verifications.iter().flat_map(lines).map(|line| printable(line) + "\n").collect())
    }
}

/// A set of inputs on which the two agree takes one line.
fn lines(verification: &Verification) -> Vec<String> {
    let mut lines = vec![format!("verifying {}: A is the original, and B the result", verification.path.display())];
    let comparisons = || verification.trials.iter().flat_map(|trial| &trial.outcome);
    lines.extend(comparisons().take(1).flat_map(trial::runtimes).map(indented));
    for each in &verification.trials {
        let fed = Input::listed(&each.inputs);
        match &each.outcome {
            Err(failure) => {
                lines.push(indented(format!("on {fed}: B fails on {} {}", failure.runtime, failure.step())))
            }
            Ok(comparison) => {
                lines.push(indented(format!("on {fed}: {}", trial::verdict(comparison))));
                let is_plain = comparison.outputs.iter().all(|it| it.swapped_rows == 0 && it.diff.is_equal());
                let outputs = trial::outputs(comparison).into_iter().filter(|_| comparison.differs() || !is_plain);
                lines.extend(outputs.map(indented).map(indented));
            }
        }
        lines.extend(each.search.iter().flat_map(trial::search).map(indented));
    }
    for note in comparisons().flat_map(trial::notes).map(indented) {
        if !lines.contains(&note) {
            lines.push(note);
        }
    }
    lines
}

fn indented(line: String) -> String {
    format!("  {line}")
}
