//! Results go to standard output and messages to standard error. Colour reaches only a terminal.

use std::io::{ErrorKind, Write};

use super::status::Failure;

/// A reader that has closed the pipe has all it wants, so that is no failure.
pub fn print(result: &str) -> Result<(), Failure> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(result.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(format!("cannot write to standard output: {error}")),
        _ => Ok(()),
    }
}

pub fn say(message: &str) {
    // There is nowhere left to report a failure to.
    anstream::stderr().write_all(message.as_bytes()).ok();
}
