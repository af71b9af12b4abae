//! What must hold for every frozen case on every Paddle release.

use std::{collections::BTreeSet, fs};

use serde_json::Value as Json;

use super::{case, decode, findings_text, migrate, snapshot};
use crate::{Model, Report, Severity, Verdict, program::Program};

pub(super) const RELEASES: [&str; 9] = ["2.2", "2.3", "2.4", "2.5", "2.6", "3.0", "3.1", "3.2", "3.3"];

pub(super) fn names(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(format!("tests/cases/{folder}")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())).collect();
    names.sort();
    assert!(!names.is_empty());
    names
}

fn is_listed(facts: &Json, key: &str, release: &str) -> bool {
    facts[key].as_array().is_some_and(|listed| listed.iter().any(|item| item == release))
}

/// Loaders take the weights in the order of these names, so the weights file stays valid while they do not change.
fn weights(program: &Program) -> BTreeSet<String> {
    let vars = program.blocks.iter().flat_map(|block| block.vars());
    // A 0-D weight loads whether or not it is declared as `[1]`.
    vars.filter(|var| var.is_persistable()).map(|var| var.to_string().replace("[] ", "[1] ")).collect()
}

fn assert_is_sound(input: &[u8], output: &[u8], release: &str, label: &str) {
    let (again, repeated) = migrate(output, release);
    assert!(
        again.findings.iter().all(|finding| finding.severity == Severity::Info),
        "{label}: {}",
        findings_text(&again)
    );
    assert!(repeated.as_deref() == Some(output), "{label}: a second migration changed it");

    let [before, after] = [input, output].map(|bytes| Model::from_bytes(bytes).unwrap().summary());
    assert_eq!(before.inputs, after.inputs, "{label}");
    let names = |ports: &[crate::Port]| ports.iter().map(|port| port.name.clone()).collect::<Vec<_>>();
    assert_eq!(names(&before.outputs), names(&after.outputs), "{label}");

    let (original, program) = (decode(input), decode(output));
    assert_eq!(weights(&original), weights(&program), "{label}");
    for (block, ops) in program.blocks.iter().map(|block| &block.ops).enumerate() {
        let mut used = ops.iter().flat_map(|op| op.reads().chain(op.writes()));
        assert!(used.all(|name| !name.starts_with(b"progmig_") || program.var(block, name).is_some()), "{label}");
    }
}

fn rules_of(report: &Report) -> String {
    let worst = report.findings.iter().map(|finding| finding.severity).max();
    let shown = report.findings.iter().filter(|it| worst != Some(Severity::Blocking) || Some(it.severity) == worst);
    let ids: BTreeSet<_> = shown.map(|finding| finding.rule.id()).filter(|id| *id != "pdmodel-loaders").collect();
    format!("{} {}", report.verdict(), Vec::from_iter(ids).join(" ")).trim_end().to_owned()
}

/// Checks each case of a folder, and records which rules it meets on which releases.
fn check_folder(folder: &str) {
    let mut table = String::new();
    for name in names(folder) {
        let input = case(&name);
        assert!(decode(&input).encode() == input, "{name}: the codec changed it");
        let facts: Json = serde_json::from_slice(&fs::read(format!("tests/cases/{name}/case.json")).unwrap()).unwrap();
        let mut outcomes = Vec::new();
        for release in RELEASES {
            let (label, (report, output)) = (format!("{name} on {release}"), migrate(&input, release));
            assert_eq!(report.verdict() == Verdict::Blocked, output.is_none(), "{label}");
            match output {
                None => {
                    let said = findings_text(&report);
                    assert!(!is_listed(&facts, "proven", release), "{label}: {said}");
                    let mut words = facts["refusal_names"][release].as_array().into_iter().flatten();
                    assert!(words.all(|word| said.contains(word.as_str().unwrap())), "{label}: {said}");
                }
                Some(_) if is_listed(&facts, "must_refuse", release) => panic!("{label} must be refused"),
                Some(output) if report.findings.is_empty() => assert!(output == input, "{label}"),
                Some(output) => assert_is_sound(&input, &output, release, &label),
            }
            outcomes.push((release, rules_of(&report)));
        }
        table += &format!("{name}\n");
        for same in outcomes.chunk_by(|a, b| a.1 == b.1) {
            table += &format!("  {} to {}: {}\n", same[0].0, same[same.len() - 1].0, same[0].1);
        }
    }
    snapshot(&format!("verdicts_{folder}"), &table);
}

#[test]
fn values() {
    check_folder("values");
}

#[test]
fn downgrades() {
    check_folder("downgrade");
}

#[test]
fn upgrades() {
    check_folder("upgrade");
}

#[test]
fn differences_that_the_sweep_found() {
    check_folder("sweep");
}
