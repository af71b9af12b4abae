//! `progmig numerics`

mod common;

use common::{Scratch, f32s, f64s, i64s, progmig, read_json, run, snapshot};

const ONNX: [&str; 4] = ["onnx/a_start.onnx", "onnx/a_end.onnx", "onnx/b_start.onnx", "onnx/b_end.onnx"];

fn four_way(files: [&str; 4], options: &str) -> common::Ran {
    run(format!("numerics {} {options}", files.map(|file| format!("pairs/four_way/{file}")).join(" ")).trim_end())
}

#[test]
fn figures_match_float64_in_any_mix_of_formats() {
    let expected = read_json("pairs/four_way/expected.json");
    let (state, export) = ("paddle_3.3.1/a_start.pdparams", "paddle_3.3.1/b_end.pdiparams");
    for files in [ONNX, [state, ONNX[1], ONNX[2], export], [ONNX[0], "paddle_3.3.1/a_end.pdparams", ONNX[2], export]] {
        let ran = four_way(files, "--format json");
        let found = ran.json();
        assert_eq!((ran.code, &found["skipped"]), (0, &expected["skipped_integer"]));
        assert_eq!(found["tensors"].as_object().unwrap().len(), 10);
        for (name, figures) in expected["tensors"].as_object().unwrap() {
            for (key, expected) in figures["float64"].as_object().unwrap() {
                let found = &found["tensors"][name][key];
                let is_close = found.as_f64().zip(expected.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 1e-12 * b);
                assert!(is_close || found == expected, "{name}: {key} is {found}, not {expected}");
            }
        }
    }
}

#[test]
fn the_worst_comes_first() {
    let ran = four_way(ONNX, "--max-error 1");
    assert_eq!(ran.code, 1);
    snapshot("numerics_text", &ran.stdout);
    four_way(ONNX, "--max-error 1e30").assert(1, "the first 2 of 10");
}

#[test]
fn the_limit_decides_the_exit_code() {
    let scratch = Scratch::new();
    let [start, one, two] =
        [0.0, 1.0, 2.0].map(|end| scratch.safetensors(&format!("{end}"), &[f32s("w", &[end; 70_000])]));
    progmig(&[&"numerics", &start, &one, &start, &two, &"--max-error=0.5"])
        .assert(0, "5.000000e-1   5.000000e-1    2.645751e2");
    progmig(&[&"numerics", &start, &one, &start, &two, &"--max-error=0.49"]).assert(1, "failed");
}

#[test]
fn every_mismatch_is_named_and_nothing_is_measured() {
    let scratch = Scratch::new();
    let usual = scratch.safetensors("usual", &[f32s("a", &[0.0]), f32s("b", &[0.0]), f32s("c", &[0.0])]);
    let odd = scratch.safetensors("odd", &[f64s("a", &[0.0]), f32s("b", &[0.0; 2]), f32s("d", &[0.0])]);
    let ran = progmig(&[&"numerics", &usual, &usual, &usual, &odd]);
    for words in ["`a` is float32 [1]", "but float64 [1]", "but float32 [2]", "`c` is not in", "`d` is not in"] {
        ran.assert(1, words);
    }
    assert_eq!(ran.stdout, "");

    let counters = scratch.safetensors("counters", &[i64s("step", &[1])]);
    progmig(&[&"numerics", &counters, &counters, &counters, &counters]).assert(2, "no float weights");
}

#[test]
fn small_updates_are_judged_like_large_ones() {
    let scratch = Scratch::new();
    let [start, up, down] =
        [0.0, 1e-7, -1e-7].map(|end| scratch.safetensors(&format!("{end}"), &[f32s("w", &[end; 4])]));
    let opposite = progmig(&[&"numerics", &start, &up, &start, &down, &"--max-error=1e-3"]);
    opposite.assert(1, "the 1e-8 hides most of the error in the small updates of 1 weight: w");
    let same = progmig(&[&"numerics", &start, &up, &start, &up, &"--max-error=0"]);
    assert_eq!((same.code, &*same.stderr), (0, ""));
}

#[test]
fn different_starts_are_said() {
    let ran = four_way(ONNX, "--format json");
    ran.assert(0, "the two runs start from different values of 1 weight: different_starts");
    let same_start = |name| ran.json()["tensors"][name]["same_start"].as_bool();
    assert_eq!(["different_starts", "opposite"].map(same_start), [Some(false), Some(true)]);
}
