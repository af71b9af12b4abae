//! Each pattern names a model that it strikes, and the engine keeps its laws.

use std::{collections::BTreeSet, fs, path::Path};

use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::{case, cases::names, decode, findings_text, migrate, migrated, snapshot, target, with_op};
use crate::{
    Model, Options, Target, Verdict,
    engine::{Pattern, struck},
    pir,
    program::Op,
    rules::PATTERNS,
    target::Release,
};

/// The program of a case in either format.
pub(super) fn program(name: &str) -> Vec<u8> {
    fs::read(Path::new("tests/cases").join(name).join("model.json")).unwrap_or_else(|_| case(name))
}

pub(super) fn kinds(program: &[u8]) -> Vec<String> {
    decode(program).ops().map(|op| op.kind().to_owned()).filter(|kind| kind != "feed" && kind != "fetch").collect()
}

#[test]
fn each_pattern_strikes_its_proof_and_each_repair_has_run_on_a_real_target() {
    let identity = |pattern: &Pattern| (pattern.proof, pattern.ops, pattern.symptom);
    let mut unproven =
        BTreeSet::from_iter(PATTERNS.iter().chain(&*pir::PATTERNS).map(|(_, pattern)| identity(pattern)));
    for proof in BTreeSet::from_iter(unproven.iter().map(|(proof, ..)| *proof).filter(|proof| !proof.is_empty())) {
        let facts: Json = fs::read_to_string(format!("tests/cases/{proof}/case.json")).unwrap().parse().unwrap();
        let model = Model::from_bytes(program(proof)).unwrap();
        for target in Target::all() {
            let has_run = facts["proven"].as_array().is_some_and(|all| all.contains(&target.to_string().into()));
            let hits = struck::during(|| _ = model.check(target, &Options::default()).unwrap());
            for hit in hits.iter().filter(|hit| hit.pattern.proof == proof && hit.target == target) {
                if has_run || !hit.is_repair {
                    unproven.remove(&identity(&hit.pattern));
                }
            }
        }
    }
    // These hold any op against a table, or need a file that no exporter writes. `registry` has their examples.
    unproven.retain(|(proof, _, symptom)| !proof.is_empty() || !symptom.is_empty());
    assert!(unproven.is_empty(), "{unproven:#?}");
}

#[test]
fn what_must_be_refused_is() {
    for name in names("refused") {
        let facts: Json = fs::read_to_string(format!("tests/cases/{name}/case.json")).unwrap().parse().unwrap();
        for to in facts["must_refuse"].as_array().unwrap() {
            let (report, _) = migrate(&program(&name), to.as_str().unwrap());
            assert_eq!(report.verdict(), Verdict::Blocked, "{name} on {to}");
        }
    }
}

#[test]
fn patterns_name_only_ops_that_some_release_has() {
    let named = PATTERNS.iter().flat_map(|(_, pattern)| pattern.ops);
    let unknown = Vec::from_iter(named.filter(|op| !Release::all().any(|release| release.has_op(op))));
    assert!(unknown.is_empty(), "{unknown:?}");
}

/// Any change to what is written shows here, for the case and the targets that it touches.
#[test]
fn what_each_case_becomes_on_each_target() {
    let mut table = format!("{}\n", Vec::from_iter(Target::all().map(|target| target.to_string())).join(" "));
    for name in [
        "consumers",
        "devices",
        "downgrade",
        "json",
        "patterns",
        "predictors",
        "quantised",
        "sweep",
        "upgrade",
        "values",
    ]
    .map(names)
    .concat()
    {
        let (input, mut line) = (program(&name), String::new());
        let model = Model::from_bytes(input.clone()).unwrap();
        for target in Target::all() {
            line += &match model.clone().migrate(target, &Options::default()).unwrap().output() {
                None => "---- ".to_owned(),
                Some(output) if output == input => "same ".to_owned(),
                Some(output) => format!("{:02x}{:02x} ", Sha256::digest(output)[0], Sha256::digest(output)[1]),
            };
        }
        table += &format!("{line}{name}\n");
    }
    snapshot("outputs", &table);
}

#[test]
fn an_op_that_a_repair_emits_meets_the_limits_of_the_target() {
    let input =
        with_op("downgrade/thresholded_relu_300", "thresholded_relu", |op| op.with_attr("value", f32::NEG_INFINITY));
    let fills = |to| {
        let program = decode(&migrated(&input, to));
        Vec::from_iter(program.ops().filter(|op| op.kind() == "fill_any_like").filter_map(|op| op.real("value")))
    };
    assert!(fills("2.3").contains(&f64::NEG_INFINITY));
    assert!(fills("2.2").iter().all(|value| value.is_finite()));
}

#[test]
fn a_decomposition_serves_every_target_that_lacks_the_op() {
    for name in ["sweep/lerp_262", "sweep/channel_shuffle_NHWC_262", "sweep/pixel_unshuffle_NHWC_262"] {
        for to in ["2.2", "lite-2.13", "openvino-2026.4", "paddle2onnx-1.3"] {
            assert!(kinds(&migrated(&case(name), to)).iter().all(|kind| target(to).runs(kind)), "{name} on {to}");
        }
    }
}

#[test]
fn a_stand_in_that_the_target_lacks_too_is_dropped() {
    let input = with_op("sweep/lerp_262", "lerp", |op| {
        Op::new("celu").with_inputs("X", op.inputs("X")).with_outputs("Out", op.outputs("Out"))
    });
    let said = findings_text(&migrate(&input, "lite-2.13").0);
    assert!(said.contains("has no op `celu`") && !said.contains("expm1"), "{said}");
}

#[test]
fn the_second_fix_serves_where_the_first_cannot() {
    let written = kinds(&migrated(&case("patterns/setitem_reversed_262"), "openvino-2026.4"));
    assert_eq!(written.iter().filter(|kind| *kind == "flip").count(), 2, "{written:?}");
}

#[test]
fn both_formats_get_the_same_repair_and_get_it_once() {
    for name in ["sweep/grid_sample_nearest_ties_262", "json/from_3_0"] {
        assert_eq!(migrate(&program(name), "3.3").0.verdict(), Verdict::NeedsMigration, "{name}");
    }
    let written = kinds(&migrated(&program("json/nextafter_dynamic"), "2.6"));
    assert_eq!(written.iter().filter(|kind| *kind == "expand_v2").count(), 2, "{written:?}");
}

#[test]
fn what_a_tool_does_as_the_producer_did_is_left_alone() {
    let input = case("downgrade/round_half_331");
    assert_eq!(kinds(&migrated(&input, "paddle2onnx-1.3")), kinds(&input));
}

#[test]
fn a_file_for_a_tool_says_what_its_ops_mean() {
    let for_tool = migrated(&program("patterns/rint_331_json"), "paddle2onnx-1.3");
    assert_eq!(kinds(&for_tool).iter().filter(|kind| *kind == "round").count(), 1);
    let is_rounded_anew = |to| migrate(&for_tool, to).0.findings.iter().any(|it| it.rule.id() == "rounding");
    assert_eq!(["paddle2onnx-1.3", "3.3", "2.4"].map(is_rounded_anew), [false, false, true]);
}
