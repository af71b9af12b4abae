//! The commands that show whether numbers survived: `tensors`, `diff`, `numerics`, `run` and `verify`.

mod diff;
mod numerics;
pub(super) mod options;
pub(super) mod output;
mod run;
mod tensors;
pub(super) mod trial;
pub mod verify;

use super::status::Status;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the tensors of a weights file or the constants of a program, or print one
    Tensors(tensors::Args),
    /// Compare two tensor files of any formats, or two programs op by op
    Diff(diff::Args),
    /// Measure how far the weight updates of two training runs differ
    Numerics(numerics::Args),
    /// Run a model on your Paddle or tool, and print, save or check its outputs
    Run(run::Args),
    /// Run two models on the same inputs, each on its own runtime, and compare the outputs
    Verify(verify::Args),
}

pub(super) fn run(command: Command) -> Status {
    let result = match command {
        Command::Tensors(args) => tensors::run(&args),
        Command::Diff(args) => diff::run(&args),
        Command::Numerics(args) => numerics::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Verify(args) => verify::run(&args),
    };
    result.unwrap_or_else(|error| {
        output::error(&error);
        match error.downcast_ref() {
            Some(progmig::verify::Error::Failed { .. }) => Status::Refused,
            _ => Status::Failed,
        }
    })
}
