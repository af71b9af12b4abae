//! Picks the cause of a failure out of what a runtime printed.

use std::{io, path::Path};

use crate::weights::{files::Files, on_disk::OnDisk};

const MAX_CHARACTERS: usize = 800;

/// The end of a log.
pub(super) fn tail(log: &Path) -> io::Result<String> {
    let log = OnDisk::default().get(log)?;
    Ok(String::from_utf8_lossy(&log.skip(log.len().saturating_sub(64 << 10))?.bytes()?).into_owned())
}

fn lines(message: &str) -> Vec<String> {
    // Paddle2ONNX colours its messages, even in a file.
    let plain = |line: &str| {
        let mut pieces = line.split("\x1b[");
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |line, piece| line + piece.split_once('m').map_or(piece, |(_, text)| text))
    };
    let lines = message.lines().map(|line| Vec::from_iter(plain(line).split_whitespace()).join(" "));
    lines
        .filter(|line| !line.is_empty() && !line.starts_with("[TimeInfo") && !line.starts_with("[SignalInfo"))
        .collect()
}

fn joined<'a>(lines: impl Iterator<Item = &'a String>) -> String {
    Vec::from_iter(lines.map(String::as_str)).join(" ").chars().take(MAX_CHARACTERS).collect()
}

/// Paddle buries the cause, a line such as `(NotFound) ...` or `FatalError: ...`, under Python and C++ stack traces.
pub(super) fn of_paddle(message: &str) -> String {
    let is_cause = |line: &String| {
        let word = line.split(' ').next().unwrap_or_default();
        let is_tag = word.strip_prefix('(').and_then(|word| word.strip_suffix(')'));
        is_tag.is_some_and(|tag| tag.chars().all(char::is_alphabetic)) || word.ends_with("Error:")
    };
    let lines = lines(message);
    let start = lines.iter().rposition(is_cause).unwrap_or(lines.len().saturating_sub(3));
    joined(lines[start..].iter().take(4))
}

/// What a tool's exception says, without the places in its source through which it passed.
pub(super) fn of_exception(message: &str) -> String {
    let is_passage = |line: &&String| line.contains("Exception from ") && line.ends_with(':');
    joined(lines(message).iter().filter(|line| !is_passage(line)))
}

/// The lines of a tool's log that tell of a fault. Lite marks them `[F`, and Paddle2ONNX `[ERROR]`.
pub(super) fn complaints(log: &str) -> Option<String> {
    let is_complaint =
        |line: &String| ["[F ", "[ERROR]", "Oops, ", "terminate called"].iter().any(|mark| line.contains(mark));
    let lines = lines(log);
    let start = lines.iter().position(is_complaint)?;
    let end = lines.iter().position(|line| line.starts_with("-----") || line.starts_with("Traceback"));
    Some(joined(lines[start..end.filter(|end| *end > start).unwrap_or(lines.len())].iter().take(6)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tools_complaint_is_found_between_its_progress_and_its_traceback() {
        let log =
            "[Paddle2ONNX] Start\n\x1b[31m[ERROR] no `i0`\x1b[0m\nat all\n\n------\nC++ Traceback\nFatalError: abort\n";
        assert_eq!(complaints(log).unwrap(), "[ERROR] no `i0` at all");
        assert_eq!(complaints("[I 1/2] loading\n"), None);
        assert_eq!(of_exception("RuntimeError: Exception from core.cpp:9:\nNo creator found"), "No creator found");
    }
}
