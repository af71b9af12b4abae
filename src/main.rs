//! The `progmig` command.

mod cli;

use std::{env, process::ExitCode};

fn main() -> ExitCode {
    ExitCode::from(cli::run(&Vec::from_iter(env::args_os())) as u8)
}
