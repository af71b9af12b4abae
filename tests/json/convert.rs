//! What holds for every conversion.

use std::{fs, process::Command};

use progmig::{Format, Model, Options, Target, Verdict};
use serde_json::Value;

use crate::support::{case, cases, findings, folder, migrate};

#[test]
fn proven_cases_keep_their_interface_and_then_work_as_they_are() {
    for case in cases() {
        let before = Model::from_bytes(case.text.clone()).unwrap().summary();
        assert!(case.proven.contains(&"2.6".to_owned()), "{} proves nothing", case.name);
        for name in &case.proven {
            let (migration, target) = (migrate(&case.text, name), name.parse::<Target>().unwrap());
            let output =
                migration.output().unwrap_or_else(|| panic!("{}, {name}: {}", case.name, findings(&migration)));
            let converted = Model::from_bytes(output).unwrap();
            let after = converted.summary();
            assert_eq!(after.format == Format::ProgramDesc, !target.reads_json());
            assert_eq!(after.inputs, before.inputs, "{}, {name}", case.name);
            let names =
                |summary: &progmig::Summary| summary.outputs.iter().map(|port| port.name.clone()).collect::<Vec<_>>();
            assert_eq!(names(&after), names(&before), "{}, {name}", case.name);

            let again = converted.migrate(target, &Options::default()).unwrap();
            assert_eq!(again.report().verdict(), Verdict::Compatible, "{}, {name}: {}", case.name, findings(&again));
            assert!(again.output() == Some(output), "{}, {name}: a second migration changed it", case.name);
        }
    }
}

#[test]
fn json_never_works_as_it_is_on_paddle_2() {
    let case = case("net_classifier");
    for target in ["2.2", "2.3", "2.4", "2.5", "2.6"] {
        assert_eq!(migrate(&case.text, target).report().verdict(), Verdict::NeedsMigration);
    }
}

#[test]
fn a_program_for_its_own_release_is_copied_unless_a_predictor_fails_on_it() {
    for case in cases() {
        let model = Model::from_bytes(case.text.clone()).unwrap();
        let release = model.summary().producer.to_string().parse().unwrap();
        let migration = model.migrate(release, &Options::default().without_onednn()).unwrap();
        let rules = Vec::from_iter(migration.report().findings.iter().map(|finding| finding.rule.id()));
        assert!(
            rules.iter().all(|id| ["predictor-fault", "json-shared-name"].contains(id)),
            "{}: {rules:?}",
            case.name
        );
        assert_eq!(migration.output() == Some(case.text.as_bytes()), rules.is_empty(), "{}", case.name);
    }
}

#[test]
fn an_older_3x_gets_narrow_strides_and_every_other_op_untouched() {
    let text = case("net_classifier").text;
    let migration = migrate(&text, "3.0");
    let older = str::from_utf8(migration.output().unwrap()).unwrap();
    let (before, after): (Value, Value) = (text.parse().unwrap(), older.parse().unwrap());
    assert_eq!(after["base_code"]["version"], 1);
    let ops = |program: &Value| program["program"]["regions"][0]["blocks"][0]["ops"].as_array().unwrap().clone();
    assert_eq!(ops(&before).len(), ops(&after).len());
    let changed: Vec<_> = ops(&before).into_iter().zip(ops(&after)).filter(|(before, after)| before != after).collect();
    assert_eq!(changed.len(), 4);
    for (before, after) in changed {
        assert_eq!(before["#"], "1.pool2d");
        assert_eq!(after.to_string(), before.to_string().replace("0.a_i64", "0.a_i32"));
    }
}

#[test]
fn a_network_holds_only_the_ops_that_an_export_would() {
    let migration = migrate(case("net_classifier").text, "2.6");
    let counts = Model::from_bytes(migration.output().unwrap()).unwrap().summary().op_counts;
    assert_eq!((counts["conv2d"], counts["batch_norm"]), (5, 5));
    for needless in ["assign", "assign_value", "cast", "dropout", "fill_constant", "reshape2", "scale"] {
        assert!(!counts.contains_key(needless), "{counts:?}");
    }
}

#[test]
fn json_is_not_replaced_in_place_by_a_pdmodel() {
    let scratch = tempfile::tempdir().unwrap();
    let model = scratch.path().join("inference.json");
    fs::copy(folder("net_classifier").join("model.json"), &model).unwrap();
    let run =
        |target| Command::new(env!("CARGO_BIN_EXE_progmig")).args(["--in-place", "--to", target]).arg(&model).output();
    let refused = run("2.4").unwrap();
    assert_eq!(refused.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&refused.stderr).contains("must end in .pdmodel"));
    assert_eq!(fs::read_to_string(&model).unwrap(), case("net_classifier").text);
    assert!(run("3.0").unwrap().status.success());
    assert!(matches!(Model::read(&model).unwrap().format(), Format::Json { version: 1, .. }));
}
