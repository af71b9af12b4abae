//! Findings for people to read, grouped by rule.

use std::path::Path;

use anstyle::{AnsiColor, Style};
use foldhash::HashMap;
use progmig::{Edits, Finding, Report, Severity, Target, Verdict, report::printable};
use unicode_width::UnicodeWidthStr;

use super::{edits, shared_findings};

const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
const GREEN: Style = AnsiColor::Green.on_default().bold();
const BLUE: Style = AnsiColor::Blue.on_default().bold();

/// Which places are shown. The others are counted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// That of every obstacle, and of no repair.
    Obstacles,
    Few,
    Every,
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn table(rows: impl Iterator<Item = Vec<String>>, indent: &str) -> String {
    // A column is not widened for a freak name.
    const WIDEST: usize = 100;
    let rows: Vec<_> = rows.collect();
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.width()).max();
    let widths: Vec<_> = (0..).map_while(width).map(|width| width.min(WIDEST)).collect();
    let padded = |(cell, width): (&String, &usize)| cell.clone() + &" ".repeat(width.saturating_sub(cell.width()));
    let line = |row: &Vec<String>| {
        let cells: Vec<_> = row.iter().zip(&widths).map(padded).collect();
        format!("{indent}{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn failure(message: &str) -> String {
    format!("{RED}error{RED:#}: {}\n", printable(message))
}

pub fn note(message: &str) -> String {
    format!("{BLUE}note{BLUE:#}: {}\n", printable(message))
}

/// Findings with one message stand together, in the order in which the messages first appear.
fn by_message(findings: &[Finding]) -> Vec<Vec<&Finding>> {
    let (mut groups, mut positions) = (Vec::new(), HashMap::default());
    for finding in findings {
        let position = *positions.entry(&finding.message).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(finding);
    }
    groups
}

/// `scope` follows each message. `is_migrated` says whether the repairs were made, or are still needed.
fn findings(label: &str, all: &[Finding], scope: &str, detail: Detail, is_migrated: bool) -> String {
    let mut text = String::new();
    for of_rule in all.chunk_by(|a, b| a.rule == b.rule && a.severity == b.severity) {
        let (rule, severity) = (of_rule[0].rule, of_rule[0].severity);
        let is_obstacle = matches!(severity, Severity::Blocking | Severity::Allowed);
        let (style, word) = match severity {
            Severity::Blocking => (RED, "error"),
            Severity::Allowed => (YELLOW, "allowed"),
            Severity::Info => (BLUE, "info"),
            _ if is_migrated => (GREEN, "repaired"),
            Severity::Repaired => (YELLOW, "repairable"),
            _ => (BLUE, "note"),
        };
        let shown = match detail {
            Detail::Obstacles if !is_obstacle => 0,
            Detail::Few => 3,
            Detail::Obstacles | Detail::Every => usize::MAX,
        };
        for group in by_message(of_rule) {
            let places: Vec<_> = group.iter().filter_map(|finding| finding.place.as_ref()).collect();
            let tally = if shown == 0 && !places.is_empty() {
                format!(" ({})", count(places.len(), "op"))
            } else {
                String::new()
            };
            text += &format!("{style}{word}[{}]{style:#}: {}{tally}{scope}\n", rule.id(), printable(&group[0].message));
            for place in places.iter().take(shown) {
                text += &format!("  {BLUE}-->{BLUE:#} {}: {}\n", printable(label), printable(place));
            }
            if shown > 0 && places.len() > shown {
                text += &format!("      and {} more\n", places.len() - shown);
            }
        }
        if severity == Severity::Blocking {
            text += &help(rule.advice());
        }
    }
    text
}

fn help(advice: &str) -> String {
    format!("   {BLUE}={BLUE:#} help: {advice}\n")
}

fn next_step(step: &str) -> String {
    format!("   {BLUE}={BLUE:#} next: {step}\n")
}

fn blocked(label: &str, report: &Report, consequence: &str) -> String {
    let obstacles = report.findings.iter().filter(|finding| finding.severity == Severity::Blocking).count();
    let is_of_weights = |it: &Finding| it.severity == Severity::Blocking && it.rule.id().starts_with("weights-");
    let nearest = match report.nearest_target {
        None if report.findings.iter().any(is_of_weights) => "no target can use these weights".to_owned(),
        Some(nearest) => format!("{nearest} is the nearest target that accepts this model"),
        None if report.target.next_step().is_some() => "no other version of the tool accepts it either".to_owned(),
        None => "no other Paddle release accepts this model either".to_owned(),
    };
    let (label, target, obstacles) = (printable(label), report.target, count(obstacles, "obstacle"));
    // No other target has been tried for a model that was blocked only once it had run.
    let nearest = Some(nearest).filter(|_| report.findings.iter().all(|it| it.rule.id() != "verify-failed"));
    let helps: String = report.lifted_by.iter().map(lifted).chain(nearest).map(|advice| help(&advice)).collect();
    format!("{label} on {target}: {RED}blocked{RED:#} by {obstacles}{consequence}\n{helps}")
}

fn lifted(edits: &Edits) -> String {
    let remark = if edits.stop_at.is_empty() { "; put in your own sizes" } else { ", which leaves the rest to you" };
    format!("the target accepts this model with `{}`{remark}", edits::words(edits).trim_start())
}

/// The repairs of one program of a folder that is not written, because of another program.
pub fn withheld(label: &str, report: &Report) -> String {
    format!("{} can be migrated to {}, but nothing was written\n", printable(label), report.target)
}

/// What became of a migrated program.
#[derive(Clone, Copy, PartialEq)]
pub enum Written<'a> {
    To(&'a Path),
    InPlace,
    Nowhere,
}

pub fn migration(label: &str, report: &Report, detail: Detail, written: Written) -> String {
    let is_blocked = report.verdict() == Verdict::Blocked;
    let changes =
        report.findings.iter().filter(|it| matches!(it.severity, Severity::Repaired | Severity::Note)).count();
    let is_untouched = changes == 0 && written == Written::InPlace;
    let changes = if changes == 0 { "nothing to change".to_owned() } else { count(changes, "repair") };
    let ending = match written {
        _ if is_blocked => blocked(label, report, "; nothing was written"),
        _ if is_untouched => format!("left {} as it is for {}: {changes}\n", printable(label), report.target),
        Written::InPlace => format!("wrote {} for {}: {changes}\n", printable(label), report.target),
        Written::To(path) => format!("wrote {} for {}: {changes}\n", printable(path.display()), report.target),
        Written::Nowhere => {
            format!("{} can be migrated to {}: {changes}; nothing was written\n", printable(label), report.target)
        }
    };
    let is_migrated = written != Written::Nowhere && !is_blocked;
    let next = report.target.next_step().filter(|_| is_migrated).map(next_step).unwrap_or_default();
    findings(label, &report.findings, "", detail, is_migrated) + &ending + &next
}

pub fn json_help(command: Option<String>) -> String {
    command.map(|command| help(&format!("for JSON, run `{command}`"))).unwrap_or_default()
}

/// `commands` gives the one that would migrate the model, and the one that would write it as JSON.
pub fn check(
    label: &str,
    reports: &[Report],
    detail: Detail,
    commands: impl Fn(&Report) -> (String, Option<String>),
) -> String {
    let ending = |report: &Report| {
        let (name, target, verdict) = (printable(label), report.target, report.verdict());
        let (command, for_json) = commands(report);
        let ending = match verdict {
            Verdict::Compatible => {
                let next = target.next_step().map(next_step).unwrap_or_default();
                format!("{name} on {target}: {GREEN}{verdict}{GREEN:#}\n{next}")
            }
            Verdict::Blocked => blocked(label, report, ""),
            Verdict::NeedsMigration => {
                format!("{name} on {target}: {YELLOW}{verdict}{YELLOW:#}\n{}", help(&format!("run `{command}`")))
            }
        };
        ending + &json_help(for_json)
    };
    let of_targets = |(targets, shared): &(Vec<Target>, Vec<Finding>)| {
        let names = Vec::from_iter(targets.iter().map(Target::to_string));
        let scope = if reports.len() > 1 { format!(" (on {})", names.join(", ")) } else { String::new() };
        findings(label, shared, &scope, detail, false)
    };
    shared_findings::by_targets(reports).iter().map(of_targets).chain(reports.iter().map(ending)).collect()
}

/// A model's label, and its verdict on each target unless it is unreadable.
pub type Row = (String, Option<Vec<Verdict>>);

/// `None` if the model is unreadable.
pub fn verdict_in((_, verdicts): &Row, column: usize) -> Option<Verdict> {
    verdicts.as_ref().map(|verdicts| verdicts[column])
}

pub fn word(verdict: Option<Verdict>) -> String {
    verdict.map_or("unreadable".to_owned(), |verdict| verdict.to_string())
}

/// A row for each verdict, with the number of models that have it in each column.
pub fn totals(models: &[Row], columns: usize) -> impl Iterator<Item = Vec<String>> {
    let verdicts = [Some(Verdict::Compatible), Some(Verdict::NeedsMigration), Some(Verdict::Blocked), None];
    verdicts.into_iter().map(move |verdict| {
        let total = |column| models.iter().filter(|model| verdict_in(model, column) == verdict).count().to_string();
        [word(verdict)].into_iter().chain((0..columns).map(total)).collect()
    })
}

/// A row for each model and a column for each target. Several models are also counted by verdict.
pub fn matrix(models: &[Row], targets: &[Target]) -> String {
    let header = std::iter::once("model".to_owned()).chain(targets.iter().map(Target::to_string)).collect();
    let row = |model: &Row| {
        let cells = (0..targets.len()).map(|column| word(verdict_in(model, column)));
        [printable(&model.0)].into_iter().chain(cells).collect()
    };
    let mut rows = vec![header];
    rows.extend(models.iter().map(row));
    if models.len() > 1 {
        rows.push(Vec::new());
        rows.extend(totals(models, targets.len()));
    }
    format!("\n{}", table(rows.into_iter(), ""))
}
