//! Printing and progress. Names come from files, so no control character reaches a terminal as it is.

use std::{
    fmt::Display,
    io::{self, BufWriter, StdoutLock, Write},
    path::Path,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};
use progmig::{
    report::printable,
    verify::{Progress, Verifier},
    weights::Weights,
};
use serde::Serialize;

use crate::cli::{terminal::say, text};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Stdout(BufWriter<StdoutLock<'static>>);

impl Stdout {
    pub fn line(&mut self, text: impl Display) -> io::Result<()> {
        writeln!(self.0, "{}", printable(text))
    }

    pub fn json(&mut self, value: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut self.0, value)?;
        writeln!(self.0)
    }
}

/// Streams, since a tensor's values can be more than memory holds. A closed pipe changes no verdict.
pub fn print(write: impl FnOnce(&mut Stdout) -> io::Result<()>) -> Result<()> {
    let mut out = Stdout(BufWriter::new(io::stdout().lock()));
    match write(&mut out).and_then(|()| out.0.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {error}").into())
        }
        _ => Ok(()),
    }
}

pub fn error(message: impl Display) {
    say(&text::failure(&message.to_string()));
}

pub fn note(message: impl Display) {
    say(&text::note(&message.to_string()));
}

/// A lone array has the empty name.
pub fn shown(name: &str) -> String {
    if name.is_empty() { "\"\"".into() } else { printable(name) }
}

/// A bar on stderr, if that is a terminal, for one pass over the files that are opened through it.
pub struct Reading(ProgressBar);

impl Reading {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left");
        Self(ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    pub fn open(&self, path: &Path) -> Result<Weights> {
        let (weights, bar) = (Weights::open(path)?, self.0.clone());
        if weights.lacks_weights() {
            bar.suspend(|| note(format_args!("no weights lie beside {}", weights.path().display())));
        }
        bar.inc_length(weights.byte_len());
        Ok(weights.with_progress(move |bytes| bar.inc(bytes)))
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// A spinner on stderr, if that is a terminal, for as long as this lives.
pub struct Waiting(ProgressBar);

impl Waiting {
    pub fn new(message: &str) -> Self {
        let style = ProgressStyle::with_template("{spinner} {wide_msg} ({elapsed})");
        let spinner = ProgressBar::new_spinner().with_message(printable(message));
        spinner.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        spinner.enable_steady_tick(Duration::from_millis(120));
        Self(spinner)
    }

    /// Has it show what `verifier` does. A search takes minutes, so its steps also go to a log, if there `may_be_lines`.
    pub fn follow(&self, verifier: Verifier, may_be_lines: bool) -> Verifier {
        let spinner = self.0.clone();
        verifier.with_progress(move |progress| match progress {
            Progress::Started(work) => spinner.set_message(printable(work)),
            Progress::Narrowed(news) if may_be_lines => {
                spinner.suspend(|| say(&format!("locating: {}\n", printable(news))))
            }
            _ => {}
        })
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
