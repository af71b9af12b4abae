//! The rules for the deployment tools. `tools/conformance.py` runs the same cases on the tools themselves.

mod common;

use std::{fmt::Write, process::Command};

use common::{Scratch, fixture, snapshot};
use progmig::{Model, Options, Report, Rule, Severity, Target, Verdict};

const LITE: &str = "lite-2.13";
const OPENVINO: &str = "openvino-2026.4";
const TOOLS: [&str; 3] = [LITE, OPENVINO, "paddle2onnx-1.3"];

/// Each rule, a tool, a case that fires the rule there, and one that must not.
const RULES: [(&str, &str, &str, &str); 7] = [
    ("device-arm-only", LITE, "sweep/viterbi_decode_262", "devices/relu"),
    ("device-attribute", LITE, "consumers/swish_262", "devices/relu"),
    ("device-dtype", LITE, "devices/abs_float64", "devices/hypot"),
    ("device-equivalent", LITE, "devices/bmm", "devices/relu"),
    ("device-fault", LITE, "devices/resized_conv_3_by_2_padded_1_groups_1", "devices/static_nearest_halved"),
    ("device-rounding", OPENVINO, "devices/many_quantised", "quantised/qat_net_242"),
    ("device-training", LITE, "values/sv_grad_scalar_262", "consumers/sv_scalar_262"),
];

fn model(case: &str) -> Model {
    let bundle = progmig::Bundle::open(fixture("../cases").join(case)).unwrap();
    bundle.only().unwrap().read().unwrap()
}

fn target(name: &str) -> Target {
    name.parse().unwrap()
}

fn check(case: &str, name: &str) -> Report {
    model(case).check(target(name), &Options::default()).unwrap()
}

fn migrated(case: &str, name: &str) -> Option<Vec<u8>> {
    model(case).migrate(target(name), &Options::default()).unwrap().output().map(<[u8]>::to_vec)
}

fn cases() -> Vec<String> {
    let of_group = |group| {
        let folders = std::fs::read_dir(fixture("../cases").join(group)).unwrap();
        folders.map(move |folder| format!("{group}/{}", folder.unwrap().file_name().display()))
    };
    let mut cases: Vec<_> = of_group("consumers").chain(of_group("devices")).collect();
    cases.sort();
    cases
}

#[test]
fn each_rule_has_a_case_that_fires_it_and_one_that_does_not() {
    let listed: Vec<_> = Rule::all().map(Rule::id).filter(|id| id.starts_with("device-")).collect();
    assert_eq!(listed, RULES.map(|(id, ..)| id));
    for (id, tool, firing, quiet) in RULES {
        let fires = |case| check(case, tool).findings.iter().any(|finding| finding.rule.id() == id);
        assert!(fires(firing) && !fires(quiet), "{id}");
    }
}

#[test]
fn what_each_tool_gets() {
    let mut text = String::new();
    for case in
        cases().into_iter().filter(|case| case.starts_with("devices/")).chain([RULES[1].2.into(), RULES[6].2.into()])
    {
        for tool in TOOLS {
            let report = check(&case, tool);
            writeln!(text, "{case} on {tool}: {}", report.verdict()).unwrap();
            for finding in report.findings.iter().filter(|finding| finding.rule.id().starts_with("device-")) {
                writeln!(text, "  {}[{}]: {}", finding.severity, finding.rule.id(), finding.message).unwrap();
            }
            if let Some(bytes) = migrated(&case, tool).filter(|_| report.verdict() == Verdict::NeedsMigration) {
                let ops = Model::from_bytes(bytes).unwrap().summary().op_counts;
                writeln!(text, "  ops: {ops:?}").unwrap();
            }
        }
    }
    snapshot("devices", &text);
}

#[test]
fn what_is_written_for_a_tool_needs_nothing_more_and_keeps_its_interface() {
    let mut written = 0;
    let tools = Vec::from_iter(Target::all().filter(|it| it.next_step().is_some()).map(|it| it.to_string()));
    for (case, tool) in cases().iter().flat_map(|case| tools.iter().map(move |tool| (case, tool))) {
        let Some(bytes) = migrated(case, tool) else { continue };
        let result = Model::from_bytes(bytes.clone()).unwrap();
        let (mut before, after) = (model(case).summary(), result.summary());
        // These declare float32, and give another dtype on Paddle too.
        match &**case {
            "devices/any_float" => before.outputs[0].dtype = Some("bool".into()),
            "devices/orderings" => before.outputs[2].dtype = Some("int64".into()),
            "devices/unique_pir" => before.outputs[0].dtype = Some("int64".into()),
            "devices/promote_add_floats" => before.outputs[0].dtype = Some("float64".into()),
            _ => {}
        }
        assert_eq!((before.inputs, before.outputs), (after.inputs, after.outputs), "{case} on {tool}");
        // A tool's table names the ops of a ProgramDesc.
        let has_its_ops = after.op_counts.keys().all(|op| target(tool).ops().contains(&&**op));
        assert!(has_its_ops || bytes.starts_with(b"{"), "{case} on {tool}");
        let again = result.migrate(target(tool), &Options::default()).unwrap();
        assert!(
            again.output() == Some(&bytes),
            "{case} on {tool}: {:?}",
            again.report().findings.first().map(|it| &it.message)
        );
        written += 1;
    }
    assert!(written > 60, "{written}");
}

#[test]
fn a_legacy_file_gets_the_attributes_that_lite_needs() {
    // The name, the type FLOAT, and the number.
    let attribute = |name: &str, value: f32| [name.as_bytes(), b"\x10\x01\x25", &value.to_le_bytes()].concat();
    let needs = [
        ("swish_262", "beta", 1.0),
        ("swish_pir", "beta", 1.0),
        ("relu6_262", "threshold", 6.0),
        ("relu6_pir", "threshold", 6.0),
    ];
    for (case, name, value) in needs {
        let (case, wanted) = (format!("consumers/{case}"), attribute(name, value));
        for goal in ["2.4", LITE] {
            assert!(migrated(&case, goal).unwrap().windows(wanted.len()).any(|bytes| bytes == wanted), "{case} {goal}");
        }
    }
    // Paddle itself does without them.
    let on_paddle = check("consumers/swish_262", "2.4");
    assert_eq!((on_paddle.verdict(), on_paddle.findings[0].severity), (Verdict::Compatible, Severity::Note));
    assert_eq!(check("consumers/swish_262", LITE).verdict(), Verdict::NeedsMigration);
    assert_eq!(check("consumers/swish_262", OPENVINO).verdict(), Verdict::Compatible);
}

#[test]
fn arm_has_its_own_kernels_and_no_detour_for_x86() {
    assert_eq!(check(RULES[0].2, LITE).verdict(), Verdict::Blocked);
    assert_ne!(check(RULES[0].2, "lite-2.13-arm").verdict(), Verdict::Blocked);
    let has_a_detour = |case, tool| check(case, tool).findings.iter().any(|it| it.rule.id() == "device-fault");
    assert!(has_a_detour(RULES[4].2, "lite-2.14") && !has_a_detour(RULES[4].2, "lite-2.14-arm"));
    assert!(has_a_detour("devices/near_shuffles", "lite-2.14-arm"));
    let filter = "devices/scaled_pixel_filter";
    assert!(!has_a_detour(filter, "lite-2.14") && has_a_detour(filter, "lite-2.14-arm"));
}

#[test]
fn a_fault_of_one_version_costs_the_others_nothing() {
    let is_untouched = |case, tool| check(case, tool).verdict() == Verdict::Compatible;
    assert!(is_untouched("devices/inner_softmax", LITE) && !is_untouched("devices/inner_softmax", "lite-2.14"));
    assert!(
        is_untouched("devices/older_openvino", OPENVINO) && !is_untouched("devices/older_openvino", "openvino-2024.6")
    );
}

#[test]
fn a_large_quantised_model_is_written_once_its_rounding_is_allowed() {
    let options = Options::default().allow(Rule::named("device-rounding").unwrap());
    assert_eq!(migrated("devices/many_quantised", OPENVINO), None);
    assert!(model("devices/many_quantised").migrate(target(OPENVINO), &options).unwrap().output().is_some());
    assert!(migrated("devices/many_quantised", LITE).is_some());
}

/// What the command prints when it is given `arguments` and the program of `case`.
fn said(arguments: &[&str], case: &str) -> String {
    let program = fixture("../cases").join(case).join("model.pdmodel");
    let done = Command::new(env!("CARGO_BIN_EXE_progmig")).args(arguments).arg(program).output().unwrap();
    String::from_utf8([done.stdout, done.stderr].concat()).unwrap()
}

#[test]
fn a_migration_names_the_version_and_the_setting_that_it_assumes() {
    let scratch = Scratch::new();
    let text = said(&["--to", "openvino", "-o", scratch.path("out.pdmodel").to_str().unwrap()], "devices/hypot");
    assert!(text.contains(OPENVINO) && text.contains("= next: compile it with `INFERENCE_PRECISION_HINT`"), "{text}");
}

#[test]
fn a_check_for_all_targets_gives_a_finding_once_and_leaves_out_arm() {
    let text = said(&["check", "--target", "all"], "devices/bmm");
    let lines = Vec::from_iter(text.lines().filter(|line| line.contains("Paddle Lite has no op `bmm`")));
    assert!(matches!(lines[..], [line] if line.contains("lite-2.13, lite-2.14")) && !text.contains("-arm"), "{text}");
}
