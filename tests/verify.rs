//! `progmig run` and `progmig verify`, with shell scripts in Python's place.
//!
//! These cover progmig's side. `tools/conformance_verify.py` covers the driver, on real releases.
#![cfg(unix)]

mod common;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use common::{
    Ran, Scratch, f32s, fixture, i64s,
    python::{DONE, RUNNING, Tensor, floats, integers, progmig, python, python_giving, save},
    read, snapshot,
};
use progmig::{
    verify::{RandomInputs, Runnable},
    weights::Value,
};

const FLOORDIV: &str = "../cases/downgrade/floordiv_neg_262";
const NETWORK: &str = "pairs/paddle2onnx_2.6.2/model.pdmodel";

#[test]
fn verify_reports_each_output() {
    let scratch = Scratch::new();
    let a = python_giving(&scratch, "a", &[i64s("0", &[-4, 3]), f32s("1", &[1.0, 2.0])]);
    let b = python_giving(&scratch, "b", &[i64s("0", &[-3, 3]), f32s("1", &[1.0, 2.001])]);
    let verify =
        |b: &PathBuf, format| progmig(&[&"verify", &FLOORDIV, &FLOORDIV, &"--python-a", &a, &"--python-b", b, &format]);
    verify(&a, "--format=text").assert(0, "equal: 2 outputs");
    let (text, json) = (verify(&b, "--format=text"), verify(&b, "--format=json"));
    assert_eq!((text.code, json.code), (1, 1));
    snapshot("verify_report", &(text.stdout + &json.stdout));

    let retyped = python_giving(&scratch, "c", &[f32s("0", &[-4.0, 3.0]), f32s("1", &[1.0, 2.0])]);
    verify(&retyped, "--format=text").assert(1, "the dtypes differ");
    verify(&python_giving(&scratch, "d", &[i64s("0", &[-4, 3])]), "--format=text").assert(1, "gave 1 of its 2 outputs");
}

#[test]
fn run_prints_saves_and_checks() {
    let scratch = Scratch::new();
    let python = python_giving(&scratch, "py", &[i64s("0", &[-4, -4, 3, 3]), i64s("1", &[1, -1, -1, 1])]);
    let (saved, expected) = (scratch.path("saved.npz"), fixture("../cases/downgrade/floordiv_neg_262/expected.npz"));
    progmig(&[&"run", &FLOORDIV, &"--python", &python, &"-o", &saved]).assert(0, "int64 [4]: -4, -4, 3, 3");
    progmig(&[&"diff", &saved, &expected]).assert(0, "equal: 2 tensors");

    let expect = |file: &PathBuf| progmig(&[&"run", &FLOORDIV, &"--python", &python, &"--expect", file]);
    expect(&expected).assert(0, "equal: 2 outputs");
    let first = || i64s("save_infer_model/scale_0.tmp_0", &[-4, -4, 3, 3]);
    expect(&scratch.safetensors("y", &[first(), i64s("arr_1", &[1, -1, -1, 1])])).assert(0, "equal");
    expect(&scratch.safetensors("y", &[first(), i64s("1", &[1, -1, 1, -1])])).assert(1, "first at index 2");
    expect(&scratch.safetensors("y", &[first()])).assert(1, "output 1 (\"save_infer_model/scale_1.tmp_0\") is not in");
    let more = [first(), i64s("1", &[1, -1, -1, 1]), i64s("2", &[0])];
    expect(&scratch.safetensors("y", &more)).assert(1, "\"2\" is expected, but is not an output");
}

#[test]
fn a_failing_model_is_exit_1_and_a_missing_runtime_exit_2() {
    let scratch = Scratch::new();
    let kept = scratch.write("kept.npz", "old");
    let run = |python: &PathBuf| progmig(&[&"run", &FLOORDIV, &"--python", python, &"--timeout=1", &"-o", &kept]);
    let status = |stage: &str, error: &str| {
        scratch.write("status", serde_json::json!({"stage": stage, "paddle": "2.4.2", "error": error}).to_string());
        python(&scratch, "py", "cp \"$HERE/status\" status.json")
    };
    let traceback = "RuntimeError: In user code:\n  File \"a.py\"\n  NotFoundError: Operator (i0) is not registered.";
    run(&status("load", traceback)).assert(1, "on Paddle 2.4.2: while loading: NotFoundError: Operator (i0) is not");
    run(&python(&scratch, "py", &format!("{RUNNING}\nkill -SEGV $$"))).assert(1, "crashed with signal: 11 (SIGSEGV)");
    run(&python(&scratch, "py", &format!("{RUNNING}\nexec sleep 30"))).assert(1, "while running: timed out after 1s");
    run(&python(&scratch, "py", RUNNING)).assert(1, "exited with");

    run(&scratch.path("absent")).assert(2, "pip install paddlepaddle==2.6.2");
    run(&status("import", "ModuleNotFoundError: No module named 'paddle'"))
        .assert(2, "pip install paddlepaddle==2.6.2");
    run(&python(&scratch, "py", "exec sleep 30")).assert(2, "timed out after 1s, before it had imported Paddle");
    run(&python(&scratch, "py", "true")).assert(2, "is not a working Python");
    assert_eq!(fs::read(kept).unwrap(), b"old");
}

#[test]
fn bad_files_are_refused_before_python_starts() {
    let scratch = Scratch::new();
    let feed =
        |inputs: &[_]| progmig(&[&"run", &FLOORDIV, &"--python=false", &"--inputs", &scratch.safetensors("x", inputs)]);
    feed(&[i64s("x0", &[0; 4])]).assert(2, r#"needs the input "x1", but there are only ["x0"]"#);
    feed(&[i64s("x0", &[0; 4]), f32s("x1", &[0.0; 4])]).assert(2, "it is float32 [4], but");
    feed(&[i64s("x0", &[0; 3]), i64s("x1", &[0; 4])]).assert(2, "takes int64 [4]");
    progmig(&[&"run", &FLOORDIV, &"--inputs=../cases/downgrade/floordiv_neg_262/model.pdmodel"])
        .assert(2, "a Paddle program, not inputs");

    let (model, weights) = (scratch.copy(NETWORK), read("pairs/paddle2onnx_2.6.2/model.pdiparams"));
    let run = || progmig(&[&"run", &model, &"--python=false", &"--inputs=pairs/paddle2onnx_2.6.2/inputs.npz"]);
    run().assert(2, "no weights file lies beside it");
    scratch.write("model.pdiparams", &weights[..weights.len() - 4]);
    run().assert(2, "truncated");

    let inputs = scratch.copy("../cases/upgrade/floordiv_neg_242/inputs.npz");
    progmig(&[&"run", &FLOORDIV, &"--inputs", &inputs, &"-o", &inputs]).assert(2, "this command reads that file");
}

#[test]
fn a_migrated_program_borrows_the_originals_weights() {
    let scratch = Scratch::new();
    let a = python_giving(&scratch, "a", &[f32s("0", &[1.0])]);
    let b = python(
        &scratch,
        "b",
        &format!("cp model/model.pdiparams \"$HERE/seen\"\ncp \"$HERE/a.npz\" outputs.npz\n{DONE}"),
    );
    let inputs = "--inputs=pairs/paddle2onnx_2.6.2/inputs.npz";
    let ran = progmig(&[&"verify", &NETWORK, &scratch.copy(NETWORK), &"--python-a", &a, &"--python-b", &b, &inputs]);
    ran.assert(0, "no weights lie beside");
    assert_eq!(fs::read(scratch.path("seen")).unwrap(), read("pairs/paddle2onnx_2.6.2/model.pdiparams"));
}

#[test]
fn random_inputs_follow_the_program_and_the_seed() {
    let model = Runnable::open(fixture(FLOORDIV)).unwrap();
    let draw = |recipe: RandomInputs| recipe.generate(&model)?.tensor("x0")?.values(0..4);
    let wide = |seed| RandomInputs::new(seed).range("x0", -1000.0, -1.0);
    assert_eq!(draw(wide(1)).unwrap(), draw(wide(1)).unwrap());
    assert_ne!(draw(wide(1)).unwrap(), draw(wide(2)).unwrap());
    assert!(draw(wide(1)).unwrap().iter().all(|value| matches!(value, Value::Int(-1000..=-1))));
    for (recipe, words) in [
        (RandomInputs::new(0).shape("y", [1]), r#"no input "y", only ["x0", "x1"]"#),
        (RandomInputs::new(0).shape("x0", [5]), "the shape [5] does not fit"),
        (RandomInputs::new(0).range("x0", 0.2, 0.8), "no value to draw"),
        (RandomInputs::new(0).range("x0", 0.0, 1e19), "cannot hold"),
    ] {
        let error = draw(recipe).unwrap_err();
        assert!(error.cause().contains(words), "{error}");
    }
}

#[test]
fn dynamic_sizes_are_asked_for_and_inputs_can_be_saved() {
    let scratch = Scratch::new();
    let (model, saved) = ("programs/loop", scratch.path("x.npz"));
    progmig(&[&"run", &model]).assert(2, "give its sizes with `--shape x=1,SIZE,4`");
    progmig(&[&"run", &model, &"--shape=x=99999,99999,4"]).assert(2, "past the limit of 2 GiB");
    progmig(&[&"run", &model, &"--shape=x=2,3,4", &"--save-inputs", &saved, &"--python=false"])
        .assert(2, "not a working");
    progmig(&[&"tensors", &saved]).assert(0, "x  float32 [2, 3, 4]");
}

/// Has `model` give `tested`, and holds that against `expected`.
fn compare(model: &str, expected: &[Tensor], tested: &[Tensor]) -> Ran {
    let scratch = Scratch::new();
    let (expected, _) = (save(&scratch, "expected", expected), save(&scratch, "tested", tested));
    let python = python(&scratch, "py", &format!("cp \"$HERE/tested.npz\" outputs.npz\n{DONE}"));
    let shape = if model.contains("lstm") { "--shape=x=1,2,8" } else { "--seed=0" };
    progmig(&[&"run", &format!("../cases/{model}"), &"--python", &python, &"--expect", &expected, &shape])
}

#[test]
fn only_tied_rows_of_a_ranked_result_may_swap() {
    let detections = |rows: &[(f32, f32, i64)]| {
        let boxes = Vec::from_iter(rows.iter().flat_map(|&(score, x, _)| [0.0, score, x, 0.0, 9.0, 9.0]));
        let indices = Vec::from_iter(rows.iter().map(|row| row.2));
        [floats(&[3, 6], &boxes), integers(&[3, 1], &indices), integers(&[1], &[3])]
    };
    let (best, tied, worst) = ((0.9, 1.0, 10), (0.899_999, 2.0, 11), (0.5, 3.0, 12));
    let nms = |rows: [_; 3]| compare("edits/nms_batch_262", &detections(&[best, tied, worst]), &detections(&rows));
    nms([tied, best, worst]).assert(0, "2 rows with tied scores have swapped places");
    nms([best, worst, tied]).assert(1, "different: 2 of 3 outputs");
    nms([(0.9, 2.0, 10), (0.9, 1.0, 11), worst]).assert(1, "different: 1 of 3 outputs");
    nms([tied, tied, worst]).assert(1, "different");

    let top = |indices: [i64; 6]| [floats(&[2, 3], &[1.0, 2.0, 0.0, 1.0, 3.0, 4.0]), integers(&[2, 3], &indices)];
    let top_k = |model, indices| compare(model, &top([0, 1, 2, 3, 4, 5]), &top(indices));
    top_k("patterns/topk_smallest_axis_331_json", [3, 1, 2, 0, 4, 5]).assert(0, "swapped");
    top_k("patterns/topk_smallest_axis_331_json", [0, 4, 2, 3, 1, 5]).assert(1, "different");
    top_k("downgrade/floordiv_neg_262", [3, 1, 2, 0, 4, 5]).assert(1, "different");
}

#[test]
fn a_tiny_share_of_a_large_mask_may_flip() {
    let mask = |size: usize, flips| {
        [floats(&[1], &[1.0]), integers(&[size], &Vec::from_iter((0..size).map(|at| i64::from(at < flips))))]
    };
    let flip = |model, size, flips| compare(model, &mask(size, 0), &mask(size, flips));
    flip("downgrade/net_lstm_gru_262", 20_000, 2).assert(0, "of which 2 (1 in 10,000) may flip");
    flip("downgrade/net_lstm_gru_262", 20_000, 3).assert(1, "3 of 20000 values differ");
    flip("downgrade/net_lstm_gru_262", 9_999, 1).assert(1, "different");
    flip("downgrade/floordiv_neg_262", 20_000, 1).assert(1, "different");
}

#[test]
fn outputs_that_are_all_empty_do_not_pass() {
    let nothing = |boxes, count| [boxes, integers(&[0, 1], &[]), integers(&[1], &[count])];
    let found = nothing(floats(&[0, 6], &[]), 0);
    compare("edits/nms_batch_262", &found, &found).assert(1, "nothing to compare: the outputs are all empty");
    let formless = nothing(("F64", vec![0], Vec::new()), 5);
    compare("edits/nms_batch_262", &nothing(floats(&[0, 6], &[]), 5), &formless).assert(0, "equal: 3 outputs");
}

#[test]
fn token_ids_span_their_table() {
    let model = Runnable::open(fixture("../cases/downgrade/net_bert_262")).unwrap();
    let inputs = RandomInputs::new(0).shape("ids", [1, 2000]).generate(&model).unwrap();
    let ids = inputs.tensor("ids").unwrap().iter().map(|id| id.unwrap().to_string().parse::<u64>().unwrap());
    assert_eq!(BTreeSet::from_iter(ids), BTreeSet::from_iter(0..10));
}

#[test]
fn a_division_gets_dividends_of_either_sign_and_no_zero_divisor() {
    let model = Runnable::open(fixture(FLOORDIV)).unwrap();
    let drawn = |name| {
        let of_seed = |seed| RandomInputs::new(seed).generate(&model).unwrap().tensor(name).unwrap().values(0..4);
        Vec::from_iter((0..20).flat_map(|seed| of_seed(seed).unwrap()))
    };
    assert!(drawn("x0").iter().any(|value| matches!(value, Value::Int(..-1))));
    assert!(drawn("x1").iter().all(|value| matches!(value, Value::Int(1..))));
}

#[test]
fn the_flags_choose_what_runs_each_model() {
    let scratch = Scratch::new();
    save(&scratch, "y", &[integers(&[1], &[1]), integers(&[1], &[2])]);
    let script = format!("cat job.json >> \"$HERE/jobs\"\ncp \"$HERE/../../y.npz\" outputs.npz\n{DONE}");
    python(&scratch, "env/bin/python", &script);
    let (environment, log, saved) = (scratch.path("env"), scratch.path("env/bin/jobs"), scratch.path("saved.npz"));
    let jobs = |arguments: &[&dyn AsRef<std::ffi::OsStr>]| {
        progmig(arguments).assert(0, "ran on");
        let jobs = serde_json::Deserializer::from_slice(&fs::read(&log).unwrap())
            .into_iter()
            .map(|job: Result<serde_json::Value, _>| job.unwrap())
            .map(|job| format!("{} {}", job["engine"].as_str().unwrap(), job["model"]["allows_onednn"]))
            .collect::<Vec<_>>();
        fs::remove_file(&log).unwrap();
        jobs.join(", ")
    };
    let verify = |flag: &str| {
        jobs(&[&"verify", &FLOORDIV, &FLOORDIV, &"--python-a", &environment, &"--python-b", &environment, &flag])
    };
    assert_eq!(verify("--seed=0"), "executor true, predictor true");
    assert_eq!(verify("--no-onednn"), "executor true, predictor false");
    assert_eq!(verify("--engine=jit-load"), "executor true, jit-load true");
    assert_eq!(verify("--on=paddle2onnx"), "executor true, onnxruntime true");
    let run = |flag: &str| jobs(&[&"run", &FLOORDIV, &"--python", &environment, &"-o", &saved, &flag]);
    assert_eq!(run("--seed=0"), "executor true");
    assert_eq!(run("--engine=paddlex"), "paddlex true");
    assert_eq!(run(&format!("--expect={}", scratch.path("y.npz").display())), "predictor true");
}

#[test]
fn a_tools_outputs_pair_by_name_or_else_by_position() {
    let scratch = Scratch::new();
    let a = python_giving(&scratch, "a", &[i64s("0", &[1]), i64s("1", &[2])]);
    save(&scratch, "swapped", &[integers(&[1], &[2]), integers(&[1], &[1])]);
    let tool = |names: [&str; 2]| {
        let status = serde_json::json!({"stage": "done", "tools": [["OpenVINO", "2024.6.0"]], "names": names.map(|it| ["alias", it])});
        python(&scratch, "b", &format!("cp \"$HERE/swapped.npz\" outputs.npz\necho '{status}' > status.json"))
    };
    let verify = |b: &Path, names, on: &str| {
        progmig(&[&"verify", &FLOORDIV, &b, &"--python-a", &a, &"--python-b", &tool(names), &on])
    };
    let (names, converted) =
        (["save_infer_model/scale_1.tmp_0", "save_infer_model/scale_0.tmp_0"], scratch.write("m.onnx", ""));
    for b in [Path::new(FLOORDIV), &converted] {
        verify(b, names, "--on=openvino-2024.6").assert(0, "B ran on OpenVINO 2024.6.0\n");
        verify(b, [names[0], "other"], "--on=openvino").assert(0, "is not the version of the target openvino-2026.4");
        verify(b, ["first", "second"], "--on=openvino").assert(1, "different: 2 of 2 outputs");
    }
    verify(&converted, names, "--on=lite").assert(2, "it is a file for ONNX Runtime, and not for Paddle Lite");
    verify(&converted, names, "--locate").assert(2, "name the Paddle program that this was converted from");
}

#[test]
fn a_missing_tool_is_exit_2_and_one_that_aborts_exit_1() {
    let scratch = Scratch::new();
    let run = |script| progmig(&[&"run", &FLOORDIV, &"--on=lite-2.13", &"--python", &python(&scratch, "py", script)]);
    run(r#"echo '{"stage": "import", "error": "ModuleNotFoundError"}' > status.json"#)
        .assert(2, "pip install paddlelite==2.13rc0");
    let abort = r#"echo '{"stage": "convert", "tools": [["Paddle Lite", "2.13rc0"]]}' > status.json
        echo '[F 1/2 op.cc:3] no kernel'; kill -ABRT $$"#;
    let ran = run(abort);
    ran.assert(1, "fails on Paddle Lite 2.13rc0: while converting: crashed with signal: 6");
    ran.assert(1, "[F 1/2 op.cc:3] no kernel");
}
