//! Detours are taken where a predictor needs them, and nowhere else.

use super::{
    cases::names,
    decode, findings_text, migrate, migrated,
    patterns::{kinds, program},
    target, with_op,
};
use crate::{
    Model, Options, Producer, Report, Severity, Target, Verdict,
    engine::is_scaled,
    graph::Facts,
    program::{DType, Name, Op, Program},
};

/// An output with seven axes has no detour on 2.6.
fn home(name: &str) -> &'static str {
    if name.ends_with("json") || name.ends_with("seven_axes_262") { "3.3" } else { "2.6" }
}

fn check(program: Vec<u8>, to: Target, options: &Options) -> Report {
    Model::from_bytes(program).unwrap().check(to, options).unwrap()
}

fn has(report: &Report, rule: &str, severity: Severity) -> bool {
    report.findings.iter().any(|finding| finding.rule.id() == rule && finding.severity == severity)
}

/// The cases that need a detour around oneDNN on their own release.
fn detoured() -> Vec<String> {
    let needs_one = |name: &String| has(&migrate(&program(name), home(name)).0, "onednn-fault", Severity::Repaired);
    let found = Vec::from_iter(names("predictors").into_iter().filter(needs_one));
    assert!(found.len() > 40, "{found:?}");
    found
}

#[test]
fn no_detour_is_taken_where_onednn_is_off() {
    for name in detoured() {
        let report = check(program(&name), target(home(&name)), &Options::default().without_onednn());
        assert!(report.findings.iter().all(|finding| finding.rule.id() != "onednn-fault"), "{name}");
    }
}

#[test]
fn a_detour_is_taken_once() {
    for name in names("predictors").into_iter().filter(|name| !name.contains("retired")) {
        let elsewhere = ["2.2", "2.4", "3.3"].into_iter().filter_map(|to| Some((to, migrate(&program(&name), to).1?)));
        for (to, output) in elsewhere.chain([(home(&name), migrated(&program(&name), home(&name)))]) {
            let (again, _) = migrate(&output, to);
            assert_eq!(again.verdict(), Verdict::Compatible, "{name} on {to}: {}", findings_text(&again));
        }
    }
}

#[test]
fn jit_load_meets_the_outputs_in_their_order() {
    for (name, to) in [("predictors/truths_first_262", "2.6"), ("predictors/scalar_first_262", "2.4")] {
        let written = decode(&migrated(&program(name), to));
        let returned = written.ops().filter_map(|op| match op.kind() {
            "scale" => op.output("Out").filter(is_scaled),
            "fetch" => op.input("X").filter(|name| !is_scaled(name)),
            _ => None,
        });
        assert_eq!(Vec::from_iter(returned), decode(&program(name)).fetches(), "{name}");
    }
}

/// It takes each such `scale` out, and declares its result no more. Older releases have none for some other dtypes.
#[test]
fn jit_load_finds_each_output_behind_a_scale_that_only_a_fetch_reads() {
    let is_sound = |program: &Program| {
        let facts = Facts::of(program, Producer::of(program));
        let is_usual = |name: &Name| {
            let dtype = facts.get(0, name.as_bytes()).unwrap().dtype;
            matches!(dtype, Some(DType::FLOAT32 | DType::FLOAT64 | DType::INT32 | DType::INT64))
        };
        program.fetches().iter().filter(|name| is_scaled(name) && is_usual(name)).all(|name| {
            let touches = |op: &&Op| op.reads().chain(op.writes()).any(|it| it == name.as_bytes());
            program.ops().filter(touches).map(Op::kind).eq(["scale", "fetch"])
        })
    };
    let cases = ["downgrade", "patterns", "predictors", "sweep", "upgrade"].map(names).concat();
    let cases = cases.into_iter().filter(|name| Program::decode(&program(name).into()).is_ok_and(|it| is_sound(&it)));
    let routes = Vec::from_iter(cases.flat_map(|name| ["2.2", "2.4", "2.6"].map(|to| (name.clone(), to))));
    assert!(routes.len() > 500, "{}", routes.len());
    let is_broken =
        |(name, to): &&(String, &str)| migrate(&program(name), to).1.is_some_and(|it| !is_sound(&decode(&it)));
    assert_eq!(Vec::from_iter(routes.iter().filter(is_broken)), [] as [&(String, &str); 0]);
}

#[test]
fn an_output_for_training_is_listed_once_and_declared_after_its_operand() {
    let with_empty_slot = with_op("sweep/unsqueeze_262", "unsqueeze2", |op| op.with_outputs("XShape", [] as [Name; 0]));
    for input in [program("sweep/unsqueeze_262"), with_empty_slot] {
        let written = decode(&migrated(&input, "2.4"));
        let op = written.ops().find(|op| op.kind() == "unsqueeze2").unwrap();
        assert_eq!(Vec::from_iter(op.output_slots().map(|slot| slot.name)), [&b"Out"[..], b"XShape"]);
        assert_eq!(written.var(0, op.output("XShape").unwrap()).unwrap().dims(), [0, -1, 3]);
    }
}

#[test]
fn a_tool_judges_a_model_alike_before_and_after_its_detours() {
    let is_only_detoured =
        |name: &String| !has(&migrate(&program(name), home(name)).0, "predictor-fault", Severity::Repaired);
    for name in detoured().into_iter().filter(is_only_detoured) {
        let through_paddle = migrated(&program(&name), home(&name));
        for tool in ["lite-2.13", "openvino-2026.4", "paddle2onnx-1.3"] {
            let is_blocked = |program: &[u8]| migrate(program, tool).0.verdict() == Verdict::Blocked;
            assert_eq!(is_blocked(&through_paddle), is_blocked(&program(&name)), "{name} on {tool}");
        }
    }
}

#[test]
fn a_legacy_file_has_no_detour_but_the_barrier() {
    let added = |name: &str| {
        let (before, after) = (kinds(&program(name)), kinds(&migrated(&program(name), "2.4")));
        let count = |kinds: &[String], kind: &String| kinds.iter().filter(|it| *it == kind).count();
        Vec::from_iter(after.iter().filter(|kind| count(&after, kind) > count(&before, kind)).cloned())
    };
    for name in ["pad_262", "nearest_uneven_262", "non_local_262", "smaller_dividend_262"] {
        assert_eq!(added(&format!("predictors/{name}")), [""; 0], "{name}");
    }
    for name in ["tied_weight_262", "shared_filter_262", "buffer_262"] {
        let added = added(&format!("predictors/{name}"));
        assert!(!added.is_empty() && added.iter().all(|kind| kind == "assign"), "{name}: {added:?}");
    }
}

#[test]
fn a_deep_quantised_network_and_an_output_with_seven_axes_need_onednn_off() {
    for name in ["quantised/deep_net_262", "predictors/seven_axes_262"] {
        let verdict = |options| check(program(name), target("2.6"), &options).verdict();
        assert_eq!(verdict(Options::default()), Verdict::Blocked, "{name}");
        assert_eq!(verdict(Options::default().without_onednn()), Verdict::Compatible, "{name}");
    }
}

#[test]
fn a_weight_that_jit_load_cannot_take_is_named() {
    let is_told = |(name, to)| has(&migrate(&program(name), to).0, "jit-load", Severity::Info);
    let lstm = "predictors/lstm_with_lengths_331_json";
    assert_eq!([(lstm, "2.6"), (lstm, "3.3"), ("json/detection", "2.6")].map(is_told), [true, false, false]);
}

#[test]
fn a_weight_without_axes_is_declared_with_one_for_jit_load() {
    let dims = |to| {
        let migrated = decode(&migrated(&program("sweep/weight_0d_262"), to));
        migrated.var(0, "create_parameter_0.w_0").unwrap().dims()
    };
    assert_eq!(["2.4", "2.5"].map(dims), [vec![1], vec![]]);
}

#[test]
fn a_detector_is_told_how_an_old_release_returns_no_boxes() {
    let is_told = |to| has(&migrate(&program("json/detection"), to).0, "empty-output", Severity::Info);
    assert_eq!(["2.4", "2.5"].map(is_told), [true, false]);
}
