//! The table of verdicts as Markdown, for the summary page of a job on GitHub Actions.

use std::{cmp::Reverse, env, fs::File, io::Write, iter};

use progmig::{Target, Verdict, report::printable};

use crate::cli::{
    terminal,
    text::{self, Row},
};

/// GitHub drops a summary of more than 1 MiB, and a step may hold several checks.
const BYTES_OF_ROWS: usize = 256 << 10;

/// A summary that cannot be written changes no exit code, as no format does.
pub fn append(models: &[Row], targets: &[Target]) {
    let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return };
    let file = File::options().append(true).create(true).open(&path);
    if let Err(cause) = file.and_then(|mut file| file.write_all(markdown(models, targets).as_bytes())) {
        terminal::say(&text::note(&format!("cannot write the job summary {}: {cause}", path.display())));
    }
}

fn markdown(models: &[Row], targets: &[Target]) -> String {
    let header = |corner: &str| {
        line(iter::once(corner.to_owned()).chain(targets.iter().map(Target::to_string)))
            + &line(iter::repeat_n("---".to_owned(), targets.len() + 1))
    };
    let totals = String::from_iter(text::totals(models, targets.len()).map(line));
    let mut worst_first = Vec::from_iter(models);
    worst_first.sort_by_key(|(_, verdicts)| verdicts.as_ref().map(|verdicts| Reverse(verdicts.iter().max())));
    let mut size = 0;
    let rows = worst_first.iter().map(|model| row(model, targets.len())).take_while(|row| {
        size += row.len();
        size <= BYTES_OF_ROWS
    });
    let rows = Vec::from_iter(rows);
    let rest = match models.len() - rows.len() {
        0 => String::new(),
        rest => format!("\nAnd {}, none of them worse.\n", text::count(rest, "more model")),
    };
    format!("\n### progmig check\n\n{}{totals}\n{}{}{rest}", header("Verdict"), header("Model"), rows.concat())
}

fn row(model: &Row, columns: usize) -> String {
    let cell = |column| match text::verdict_in(model, column) {
        grave @ (None | Some(Verdict::Blocked)) => format!("**{}**", text::word(grave)),
        verdict => text::word(verdict),
    };
    line(iter::once(code(&model.0)).chain((0..columns).map(cell)))
}

fn line(cells: impl IntoIterator<Item = String>) -> String {
    format!("| {} |\n", Vec::from_iter(cells).join(" | "))
}

/// A code span holds no markup, link or mention. Only a longer run of backticks fences one that holds backticks.
fn code(name: &str) -> String {
    let longest_run = name.split(|it| it != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run + 1);
    format!("{fence} {} {fence}", printable(name).replace('|', "\\|"))
}
