//! The rules for the deployment tools. `tools/conformance.py` runs the same cases on the tools themselves.

mod common;

use std::fmt::Write;

use common::{fixture, snapshot};
use progmig::{Model, Options, Report, Rule, Severity, Target, Verdict};

const TOOLS: [&str; 3] = ["lite-2.13", "openvino-2026.4", "paddle2onnx-1.3"];
const LITE: &str = TOOLS[0];

/// Each rule, a case that fires it on Lite, and one that must not.
const RULES: [(&str, &str, &str); 6] = [
    ("device-arm-only", "devices/sign", "devices/relu"),
    ("device-attribute", "consumers/swish_262", "devices/relu"),
    ("device-dtype", "devices/abs_float64", "devices/hypot"),
    ("device-equivalent", "devices/bmm", "devices/relu"),
    ("device-fault", "devices/resized_conv_3_by_2_padded_1_groups_1", "devices/static_nearest_halved"),
    ("device-training", "values/sv_grad_scalar_262", "consumers/sv_scalar_262"),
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
    for (id, firing, quiet) in RULES {
        let fires = |case| check(case, LITE).findings.iter().any(|finding| finding.rule.id() == id);
        assert!(fires(firing) && !fires(quiet), "{id}");
    }
}

#[test]
fn what_each_tool_gets() {
    let mut text = String::new();
    for case in
        cases().into_iter().filter(|case| case.starts_with("devices/")).chain([RULES[1].1.into(), RULES[5].1.into()])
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
    for (case, tool) in cases().iter().flat_map(|case| TOOLS.map(|tool| (case, tool))) {
        let Some(bytes) = migrated(case, tool) else { continue };
        let result = Model::from_bytes(bytes.clone()).unwrap();
        let (mut before, after) = (model(case).summary(), result.summary());
        // These declare float32, and give another dtype on Paddle too.
        match &**case {
            "devices/any_float" => before.outputs[0].dtype = Some("bool".into()),
            "devices/unique_pir" => before.outputs[0].dtype = Some("int64".into()),
            "devices/promote_add_floats" => before.outputs[0].dtype = Some("float64".into()),
            _ => {}
        }
        assert_eq!((before.inputs, before.outputs), (after.inputs, after.outputs), "{case} on {tool}");
        assert!(after.op_counts.keys().all(|op| target(tool).ops().contains(&&**op)), "{case} on {tool}");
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
    assert_eq!(check("consumers/swish_262", TOOLS[1]).verdict(), Verdict::Compatible);
}

#[test]
fn an_arm_user_can_accept_an_op_that_x86_lacks() {
    let options = Options::default().allow(Rule::named("device-arm-only").unwrap());
    assert_eq!(check("devices/sign", LITE).verdict(), Verdict::Blocked);
    assert_eq!(model("devices/sign").check(target(LITE), &options).unwrap().verdict(), Verdict::Compatible);
}
