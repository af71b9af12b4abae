//! `progmig run` and `progmig verify`, with shell scripts in Python's place.
//!
//! These cover progmig's side. `tools/conformance_verify.py` covers the driver, on real releases.
#![cfg(unix)]

mod common;

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf, sync::Mutex};

use common::{Ran, Scratch, f32s, fixture, i64s, read, snapshot};
use progmig::{
    verify::{RandomInputs, Runnable},
    weights::{Value, Weights},
};

const FLOORDIV: &str = "../cases/downgrade/floordiv_neg_262";
const NETWORK: &str = "pairs/paddle2onnx_2.6.2/model.pdmodel";
const DONE: &str = r#"echo '{"stage": "done", "paddle": "2.6.2", "engine": "predictor"}' > status.json"#;
const RUNNING: &str = r#"echo '{"stage": "run", "paddle": "2.4.2"}' > status.json"#;

/// A script cannot be started while a process that another thread has just forked still holds it open for writing.
static SCRIPTS: Mutex<()> = Mutex::new(());

fn progmig(arguments: &[&dyn AsRef<std::ffi::OsStr>]) -> Ran {
    let _guard = SCRIPTS.lock();
    common::progmig(arguments)
}

/// A "Python" that runs `script` in the job's folder, with `$HERE` as the scratch folder.
fn python(scratch: &Scratch, name: &str, script: &str) -> PathBuf {
    let _guard = SCRIPTS.lock();
    let path = scratch.write(name, format!("#!/bin/sh\nHERE=$(dirname \"$0\")\ncd \"$2\"\n{script}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

fn python_giving(scratch: &Scratch, name: &str, outputs: &[(&str, &str, usize, Vec<u8>)]) -> PathBuf {
    let tensors = Weights::open(scratch.safetensors("outputs", outputs)).unwrap();
    tensors.save_npz(scratch.path(&format!("{name}.npz"))).unwrap();
    python(scratch, name, &format!("cp \"$HERE/{name}.npz\" outputs.npz\n{DONE}"))
}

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
