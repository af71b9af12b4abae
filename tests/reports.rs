//! Every report format tells the same findings, and keeps hostile names as text.

mod common;

use common::{Scratch, read, replaced, snapshot};
use serde_json::Value;

const VARIABLE: &[u8; 30] = b"save_infer_model/scale_0.tmp_0";
const HOSTILE_VARIABLE: &[u8; 30] = b"]]></x>\r\n::error::[a](b){0}\xff\0\"";
const HOSTILE_OP: &str = "<\n\x1b%&";

/// One model of each verdict, and one that is unreadable.
fn models() -> Scratch {
    let (scratch, sound) = (Scratch::new(), read("../cases/values/sv_float32_262/model.pdmodel"));
    let mut hostile = replaced(&sound, b"\x1a\x05scale", &[b"\x1a\x05", HOSTILE_OP.as_bytes()].concat());
    while hostile.windows(VARIABLE.len()).any(|window| window == VARIABLE) {
        hostile = replaced(&hostile, VARIABLE, HOSTILE_VARIABLE);
    }
    scratch.write("m/a,b%#&模.pdmodel", hostile);
    scratch.write("m/empty.pdmodel", "");
    scratch.write("m/new.pdmodel", sound);
    scratch.write("m/weightless.pdmodel", read("paddle_combined/2.4.2/model.pdmodel"));
    scratch
}

fn report(scratch: &Scratch, format: &str) -> String {
    let ran = scratch.run(&format!("check m --target 2.4,2.6 --format {format}"));
    assert_eq!(ran.code, 2, "the format changed the exit code");
    assert!(!ran.stdout.contains(|it: char| it.is_control() && it != '\n'), "{format} holds a control character");
    ran.stdout
}

fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

/// The target and rule of each finding, in order, as the JSON report gives them.
fn expected(scratch: &Scratch) -> Vec<String> {
    let (document, mut found) = (serde_json::from_str::<Value>(&report(scratch, "json")).unwrap(), Vec::new());
    for model in items(&document["models"]) {
        found.extend(model["error"].as_str().map(|_| "unreadable".to_owned()));
        for target in items(&model["targets"]) {
            let name = |finding: &Value| format!("{} on {}", finding["rule"], target["target"]).replace('"', "");
            found.extend(items(&target["findings"]).iter().map(name));
        }
    }
    let first = &document["models"][0]["targets"][0]["findings"][0]["place"];
    assert_eq!(first["op_type"], HOSTILE_OP);
    assert_eq!(first["writes"], *String::from_utf8_lossy(HOSTILE_VARIABLE));
    assert_eq!(found.len(), 7, "{found:?}");
    found
}

#[test]
fn junit_has_a_test_for_each_model_and_target() {
    let scratch = models();
    let text = report(&scratch, "junit");
    let (document, mut found) = (roxmltree::Document::parse(&text).unwrap(), Vec::new());
    for outcome in document.descendants().filter(|it| it.parent().is_some_and(|case| case.has_tag_name("testcase"))) {
        found.extend(outcome.attribute("type").filter(|_| outcome.has_tag_name("error")).map(str::to_owned));
        let target = outcome.parent().unwrap().attribute("name").unwrap();
        let rules = outcome.text().unwrap_or_default().lines().map(|line| line.split(['[', ']']).nth(1).unwrap());
        found.extend(rules.map(|rule| format!("{rule} on {target}")));
    }
    assert_eq!(found, expected(&scratch));
    snapshot("report_junit", &text);
}

#[test]
fn sarif_has_a_result_for_each_finding() {
    let scratch = models();
    let document: Value = serde_json::from_str(&report(&scratch, "sarif")).unwrap();
    assert!(document["$schema"].as_str().unwrap().ends_with("/sarif-schema-2.1.0.json"));
    let (results, rules) =
        (items(&document["runs"][0]["results"]), items(&document["runs"][0]["tool"]["driver"]["rules"]));
    assert!(results.iter().all(|result| rules.iter().any(|rule| rule["id"] == result["ruleId"])));
    let name = |result: &Value| match result["properties"]["target"].as_str() {
        Some(target) => format!("{} on {target}", result["ruleId"].as_str().unwrap()),
        None => result["ruleId"].as_str().unwrap().to_owned(),
    };
    assert_eq!(results.iter().map(name).collect::<Vec<_>>(), expected(&scratch));
    snapshot("report_sarif", &format!("{:#}", results[0]));
    let quiet = scratch.run("check m/new.pdmodel --target 2.6 --format sarif");
    assert_eq!((quiet.code, items(&quiet.json()["runs"][0]["results"]).len()), (0, 0));
}

#[test]
fn github_gets_one_command_for_each_model_and_rule_and_the_worst_first() {
    let scratch = models();
    let text = report(&scratch, "github");
    let titles = text.lines().map(|line| line.split_once(",title=").unwrap().1.split_once("::").unwrap().0);
    let (unknown, form, missing) =
        ("unknown-op on 2.4%2C 2.6", "constant-form on 2.4", "weights-missing on 2.4%2C 2.6");
    assert_eq!(titles.collect::<Vec<_>>(), ["unreadable", unknown, form, form, missing]);
    snapshot("report_github", &text);
    assert!(!report(&scratch, "text").contains("\n::"));
}

#[test]
fn a_repair_fails_a_check_but_not_a_migration() {
    let scratch = models();
    scratch.run("check m/new.pdmodel --target 2.4 --format github").assert(1, "::error ");
    scratch.run("--to 2.4 m/new.pdmodel -o out.pdmodel --format github").assert(0, "::notice ");
    scratch.run("--to 2.4 m/new.pdmodel -o out.pdmodel --format junit").assert(0, "failures=\"0\"");
}

#[test]
fn completions_and_manual_pages_cover_the_commands() {
    let scratch = Scratch::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let ran = scratch.run(&format!("completions {shell}"));
        ["to-legacy", "numerics", "allow"].iter().for_each(|word| ran.assert(0, word));
    }
    scratch.run("man").assert(0, ".TH progmig 1");
    assert_eq!(scratch.run("man -o man1").code, 0);
    assert!(String::from_utf8_lossy(&scratch.tree("man1")["progmig-check.1"]).contains("sarif"));
}
