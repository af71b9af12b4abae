//! `check` as the gate of a repository: what fails it, what is left out, and the summary of the job.

mod common;

use std::{fs, process::Command};

use common::{Ran, Scratch, outcome, read};

/// One model of each verdict on 2.4.
fn repository() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("models/a/model.pdmodel", read("paddle_combined/2.4.2/model.pdmodel"));
    scratch.write("models/b/inference.json", fs::read("examples/resnet/inference.json").unwrap());
    scratch.write("models/drafts/new/complex.pdmodel", fs::read("examples/complex.pdmodel").unwrap());
    scratch
}

fn checked(scratch: &Scratch, words: &str) -> Vec<String> {
    let document = scratch.run(&format!("check {words} --target 2.4 --format json")).json();
    let name = |model: &serde_json::Value| model["path"].as_str().unwrap().replace('\\', "/");
    document["models"].as_array().unwrap().iter().map(name).collect()
}

fn on_github(scratch: &Scratch, summary: &str, words: &str) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_progmig"));
    command.args(["check", "--format", "github"]).args(words.split(' '));
    outcome(command.env("GITHUB_STEP_SUMMARY", summary).current_dir(scratch.path("")))
}

#[test]
fn a_model_that_needs_migration_passes_when_only_blocked_ones_fail() {
    let scratch = repository();
    scratch.run("check models/b --target 2.4").assert(1, "needs migration");
    scratch.run("check models/b --target 2.4 --fail-on needs-migration").assert(1, "needs migration");
    scratch.run("check models/b --target 2.4 --fail-on blocked").assert(0, "needs migration");
    scratch.run("check models --target 2.4 --fail-on blocked").assert(1, "blocked by 1 obstacle");
    scratch.write("models/b/cut.pdmodel", "");
    scratch.run("check models/b --target 2.4 --fail-on blocked").assert(2, "the file is empty");
}

#[test]
fn no_format_shows_a_failure_in_a_check_that_passes() {
    let scratch = repository();
    for (format, shown, failure) in [
        ("github", "::warning ", "::error"),
        ("sarif", r#""level": "warning""#, r#""level": "error""#),
        ("junit", "<system-out>repairable[json-format]", "<failure"),
    ] {
        let ran = scratch.run(&format!("check models/b --target 2.4 --fail-on blocked --format {format}"));
        ran.assert(0, shown);
        assert!(!ran.stdout.contains(failure), "{ran:?}");
        scratch.run(&format!("check models --target 2.4 --fail-on blocked --format {format}")).assert(1, failure);
    }
}

#[test]
fn a_glob_leaves_out_files_and_folders_at_any_depth() {
    let scratch = repository();
    let kept = ["models/a/model.pdmodel", "models/b/inference.json"];
    for glob in ["drafts", "drafts/", "./models/drafts", "drafts/*", "drafts/**", "**/new/*.pdmodel", "comp*", "[n]e?"]
    {
        assert_eq!(checked(&scratch, &format!("models --exclude {glob}")), kept, "{glob}");
    }
    for glob in ["draft", "models/new", "models/*.pdmodel", "/drafts"] {
        assert_eq!(checked(&scratch, &format!("models --exclude {glob}")).len(), 3, "{glob}");
    }
    assert_eq!(checked(&scratch, "models --exclude drafts --exclude *.json"), kept[..1]);
    assert_eq!(checked(&scratch, "models/a models/drafts/new/complex.pdmodel --exclude drafts"), kept[..1]);
    scratch.run("check . --target 2.4 --fail-on blocked --exclude models/drafts").assert(0, "needs migration");
}

#[test]
fn what_is_excluded_is_not_read_in_an_archive_or_beside_one() {
    let scratch = repository();
    scratch.write("packed/half.tar.gz", b"\x1f\x8b\x08");
    scratch.run("--to 2.6 models --allow weights-missing -o packed/all.tar").assert(0, "wrote");
    scratch.run("check packed --target 2.4 --exclude drafts --fail-on blocked").assert(2, "half.tar.gz");
    let kept = checked(&scratch, "packed --exclude drafts --exclude half.*");
    assert!(kept.len() == 2 && kept.iter().all(|path| path.starts_with("packed/all.tar/")), "{kept:?}");
}

#[test]
fn a_gate_does_not_pass_for_having_checked_nothing() {
    let scratch = repository();
    scratch.run("check models --target 2.4,2.6 --exclude models").assert(2, "--exclude leaves no model to check");
    scratch.run("check models --target 2.4 --exclude a[").assert(2, "invalid value 'a[' for '--exclude <GLOB>'");
}

#[test]
fn many_findings_of_a_rule_are_one_annotation() {
    let scratch = repository();
    scratch.write("loop.pdmodel", fs::read("tests/cases/values/sv_float32_262/model.pdmodel").unwrap());
    let words = "check ./models/b ./loop.pdmodel --target 2.2,2.4,lite-2.13";
    let findings = scratch.run(&format!("{words} --format sarif")).json()["runs"][0]["results"].take();
    let mut pairs = Vec::from_iter(findings.as_array().unwrap().iter().map(|result| {
        (result["locations"][0]["physicalLocation"]["artifactLocation"].to_string(), result["ruleId"].to_string())
    }));
    let count = pairs.len();
    pairs.sort();
    pairs.dedup();
    let annotations = scratch.run(&format!("{words} --format github")).stdout;
    assert!(annotations.lines().count() == pairs.len() && pairs.len() < count, "{annotations}");
    assert!(annotations.contains("file=models/b/inference.json,"), "{annotations}");
}

#[test]
#[cfg(unix)]
fn the_summary_gets_the_verdicts_after_what_it_holds() {
    let scratch = repository();
    scratch.write("models/``a|b`` <img>\n[@x](y).pdmodel", "");
    let summary = scratch.write("summary.md", "An earlier command");
    on_github(&scratch, "summary.md", "models --target 2.4,2.6").assert(2, "::error ");
    common::snapshot("report_job_summary", &fs::read_to_string(summary).unwrap());
}

#[test]
fn a_summary_that_cannot_be_written_changes_no_exit_code() {
    on_github(&repository(), "absent/summary.md", "models/a --target 2.4").assert(0, "cannot write the job summary");
}

#[test]
fn the_summary_of_a_large_tree_stays_within_what_github_takes() {
    let scratch = repository();
    (0..5000).for_each(|index| drop(scratch.write(&format!("models/{index:0>200}.pdmodel"), "")));
    assert_eq!(on_github(&scratch, "summary.md", "models --target 2.4").code, 2);
    let summary = fs::read_to_string(scratch.path("summary.md")).unwrap();
    let rest = 5003 - summary.matches("**unreadable**").count();
    assert!(summary.len() < 1 << 20 && summary.contains("| unreadable | 5000 |"));
    assert!(summary.ends_with(&format!("And {rest} more models, none of them worse.\n")));
}
