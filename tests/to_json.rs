//! A `.pdmodel` written as JSON. `tools/conformance_edits.py` holds the results against Paddle 3.

mod common;

use std::fs;

use common::{Scratch, snapshot};
use progmig::{Error, Format, Migration, Model, Options, Target, Verdict};
use serde_json::Value;
use sha2::{Digest, Sha256};

fn file(case: &str, suffix: &str) -> Vec<u8> {
    fs::read(format!("tests/cases/{case}/model.{suffix}")).unwrap()
}

fn target(name: &str) -> Target {
    name.parse().unwrap()
}

fn translated(case: &str, to: &str) -> Migration {
    Model::from_bytes(file(case, "pdmodel")).unwrap().migrate(target(to), &Options::default().as_json()).unwrap()
}

fn holding(case: &str) -> Scratch {
    let scratch = Scratch::new();
    for suffix in ["pdmodel", "pdiparams"] {
        scratch.write(&format!("in/model.{suffix}"), file(case, suffix));
    }
    scratch
}

/// Any change to what is written shows here. What is written keeps its ends, and needs no further repair.
#[test]
fn what_each_case_becomes() {
    let files = walkdir::WalkDir::new("tests/cases").sort_by_file_name().into_iter().map(Result::unwrap);
    let mut table = String::from("3.0  3.3\n");
    for path in files.filter(|file| file.file_name() == "model.pdmodel").map(walkdir::DirEntry::into_path) {
        let case = path.parent().unwrap().strip_prefix("tests/cases").unwrap().to_str().unwrap().replace('\\', "/");
        let before = Model::read(&path).unwrap().summary();
        for to in ["3.0", "3.3"] {
            let Some(output) = translated(&case, to).output().map(Vec::from) else {
                table += "---- ";
                continue;
            };
            table += &format!("{:02x}{:02x} ", Sha256::digest(&output)[0], Sha256::digest(&output)[1]);
            let model = Model::from_bytes(output).unwrap();
            let names = |ports: &[progmig::Port]| Vec::from_iter(ports.iter().map(|port| port.name.clone()));
            assert_eq!(
                (model.summary().inputs, names(&model.summary().outputs)),
                (before.inputs.clone(), names(&before.outputs))
            );
            let report = model.check(target(to), &Options::default()).unwrap();
            assert_eq!(report.verdict(), Verdict::Compatible, "{case}: {report:#?}");
        }
        table += &format!("{case}\n");
    }
    snapshot("to_json_outputs", &table);
}

#[test]
fn branches_and_loops_become_those_of_json() {
    let output = translated("edits/sized_branch_in_a_loop_262", "3.0").output().map(Vec::from).unwrap();
    let summary = Model::from_bytes(output).unwrap().summary();
    assert!(matches!(summary.format, Format::Json { version: 1, .. }));
    assert!(summary.op_counts["while"] == 1 && summary.op_counts["if"] > 1, "{summary:?}");
}

/// With a float64 there, the predictor's passes crash.
#[test]
fn the_bias_of_a_scale_is_a_float32() {
    let program: Value = serde_json::from_slice(translated("edits/sized_layers_262", "3.3").output().unwrap()).unwrap();
    let ops = program["program"]["regions"][0]["blocks"][0]["ops"].as_array().unwrap();
    let scale = ops.iter().find(|op| op["#"] == "1.scale").unwrap();
    let bias = scale["A"].as_array().unwrap().iter().find(|attr| attr["N"] == "bias").unwrap();
    assert_eq!(bias["AT"]["#"], "0.a_f32");
}

#[test]
fn an_op_without_a_json_form_is_refused_at_its_place() {
    let migration = translated("upgrade/sv_grad_scalar_242", "3.3");
    let first = &migration.report().findings[0];
    assert_eq!((migration.output(), first.rule.id()), (None, "pdmodel-to-json"));
    assert_eq!(first.message, "`reduce_sum_grad` has no form in the JSON of Paddle 3.3");
    assert_eq!(first.place.as_ref().unwrap().op_index, 8);
}

#[test]
fn an_option_that_fails_in_json_is_refused() {
    let migration = translated("refused/unique_unsorted_262", "3.3");
    assert_eq!((migration.output(), migration.report().findings[0].rule.id()), (None, "pdmodel-to-json"));
}

/// A `strided_slice` of JSON finds nothing from -1 to 0.
#[test]
fn an_index_beside_a_stride_is_taken_by_a_slice() {
    let output = translated("predictors/getitem_step_and_int_262", "3.3").output().map(Vec::from).unwrap();
    let counts = Model::from_bytes(output).unwrap().summary().op_counts;
    assert_eq!(["strided_slice", "slice", "squeeze"].map(|kind| counts.contains_key(kind)), [true, true, false]);
}

#[test]
fn what_only_the_json_meets_under_onednn_gets_its_detour() {
    for (case, symptom) in [("dot_of_squeezed_262", "gives no 0-D result"), ("shape_changed_262", "would overwrite")] {
        let migration = translated(&format!("predictors/{case}"), "3.3");
        assert!(migration.report().findings.iter().any(|it| it.message.contains(symptom)), "{case}");
    }
}

#[test]
fn a_folder_gets_json_in_the_place_of_its_program() {
    let scratch = holding("edits/sized_layers_262");
    scratch.write("in/deploy.yaml", "model: model.pdmodel\n");
    scratch.run("--to 3.3 --as json in -o out").assert(0, "repaired[pdmodel-to-json]");
    let out = scratch.tree("out");
    assert_eq!(Vec::from_iter(out.keys()), ["deploy.yaml", "model.json", "model.pdiparams"]);
    assert_eq!(out["deploy.yaml"], b"model: model.json\n");
    assert_eq!(out["model.pdiparams"], file("edits/sized_layers_262", "pdiparams"));
    scratch.run("check out -t 3.3").assert(0, "works as it is");
    scratch.run("--to 3.3 in/model.pdmodel -o alone.json").assert(0, "wrote alone.json");
    assert_eq!(fs::read(scratch.path("alone.json")).unwrap(), out["model.json"]);
    scratch.run("--to 3.3 --as json in --in-place").assert(2, "must end in .json");
    scratch.run("--to 3.3 --as json in -o x.pdmodel").assert(2, "must end in .json");
}

#[test]
fn the_oldest_layout_gets_the_names_that_json_needs() {
    let scratch = Scratch::new();
    scratch.write("in/__model__", file("edits/sized_layers_262", "pdmodel"));
    scratch.write("in/__params__", file("edits/sized_layers_262", "pdiparams"));
    scratch.run("--to 3.3 --as json in -o out").assert(0, "wrote out");
    assert_eq!(Vec::from_iter(scratch.tree("out").into_keys()), ["model.json", "model.pdiparams"]);
}

#[test]
fn a_pdmodel_that_stays_one_on_paddle_3_gets_the_command_for_json() {
    let scratch = holding("edits/sized_layers_262");
    let command = "for JSON, run `progmig --to 3.3 --as json in -o in-3.3-json/`";
    for line in ["check in -t 3.3 --no-onednn", "--to 3.3 in -o out --no-onednn"] {
        scratch.run(line).assert(0, "`jit.load` and `load_inference_model` need JSON");
        scratch.run(line).assert(0, &command.replace("--as", "--no-onednn --as"));
    }
    scratch.run("--to 3.3 --as json in -o in-3.3-json/").assert(0, "wrote");
    assert!(!scratch.run("check in -t 2.6").stdout.contains("JSON"));
    assert!(!scratch.run("check in-3.3-json -t 3.3").stdout.contains("JSON"));
}

#[test]
fn json_for_a_target_that_reads_none_is_an_error() {
    let model = Model::from_bytes(file("edits/sized_layers_262", "pdmodel")).unwrap();
    assert!(matches!(model.check(Target::UNIFIED, &Options::default().as_json()), Err(Error::NoJson(_))));
    holding("edits/sized_layers_262").run("--to 2.6 --as json in -o out").assert(2, "2.6 does not read JSON");
}

/// The model overwrites a buffer that is declared with a -1, and reads it back.
#[test]
fn a_buffer_of_open_size_gets_the_sizes_of_the_weights_file() {
    let scratch = holding("edits/sized_buffer_262");
    scratch.run("--to 3.3 --as json in -o out").assert(0, "wrote out");
    assert!(!String::from_utf8_lossy(&scratch.tree("out")["model.json"]).contains("assign_out_"));
    fs::remove_file(scratch.path("in/model.pdiparams")).unwrap();
    scratch.run("--to 3.3 in -o alone.json").assert(1, "has no fixed sizes");
}

/// Paddle 3.3 fuses the `scale` by 1 that ends an output like any other, and none of these survives that.
#[test]
fn the_copy_that_ends_an_output_is_kept_from_onednn() {
    for case in ["consumers/relu6_262", "predictors/smaller_dividend_262", "sweep/full_empty_262"] {
        let migration = translated(case, "3.3");
        let faults = migration.report().findings.iter().filter(|finding| finding.rule.id() == "onednn-fault");
        let kinds = Vec::from_iter(faults.filter_map(|finding| Some(finding.place.as_ref()?.op_type.as_str())));
        assert_eq!(kinds, ["scale"], "{case}");
    }
}
