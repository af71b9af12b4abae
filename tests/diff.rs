//! `progmig diff` on weights and on programs.

mod common;

use common::{Scratch, f32s, f64s, fixture, i64s, progmig, read, read_json, replaced, run, snapshot};
use progmig::{
    compare::{self, Tolerance, ValueDiff},
    weights::{Value, Weights},
};
use serde_json::json;

const FORMATS: [&str; 4] = ["pdiparams", "index", "onnx", "safetensors"];
const EQUAL: [&str; 4] = ["equal", "inf_and_zero_sign", "nan_both", "dtype_widened"];
const DIFFERENT: [&str; 8] =
    ["off_1e-9", "off_1e-3", "nan_one", "int64_off_by_one", "dtype_narrowed", "renamed", "shape_changed", "transposed"];

#[test]
fn each_pair_has_its_verdict_in_every_combination_of_formats() {
    for case in EQUAL.iter().chain(&DIFFERENT) {
        let expected = read_json(format!("pairs/{case}/expected.json"));
        for (a, b) in FORMATS.iter().flat_map(|a| FORMATS.map(|b| (a, b))) {
            let ran = run(&format!("diff pairs/{case}/a.{a} pairs/{case}/b.{b} --format json"));
            let (found, is_equal) = (ran.json(), EQUAL.contains(case));
            assert_eq!((ran.code, &found["equal"]), (i32::from(!is_equal), &json!(is_equal)), "{case}: {a}, {b}");
            assert_eq!([&found["only_in_a"], &found["only_in_b"]], [&expected["only_in_a"], &expected["only_in_b"]]);
            for (name, expected) in expected["tensors"].as_object().unwrap() {
                let found = &found["tensors"][name];
                assert_eq!([&found["dtype"], &found["shape"]], [&expected["dtype"], &expected["shape"]]);
                assert_eq!(found["differing"], expected["differing"], "{case}: {name}");
                assert_eq!(found["first"]["index"], expected["first_differing"], "{case}: {name}");
                assert_eq!(found["max_abs_error"].as_f64(), expected["max_abs_diff"].as_f64(), "{case}: {name}");
            }
        }
    }
}

#[test]
fn reports() {
    let report =
        |case| format!("{case}\n{}", run(&format!("diff pairs/{case}/a.pdiparams pairs/{case}/b.onnx")).stdout);
    snapshot("diff_weights", &EQUAL.iter().chain(&DIFFERENT).map(report).collect::<Vec<_>>().join("\n"));
}

#[test]
fn tolerances_loosen_floats_only() {
    let code = |case: &str, options: &str| run(&format!("diff pairs/{case}/a.onnx pairs/{case}/b.onnx {options}")).code;
    assert_eq!([code("off_1e-9", "--atol 1e-8"), code("off_1e-3", "--atol 1e-8")], [0, 1]);
    assert_eq!([code("off_1e-3", "--rtol 2e-3"), code("off_1e-3", "--rtol 1e-3")], [0, 1]);
    assert_eq!([code("int64_off_by_one", "--atol 9"), code("nan_one", "--atol 1e300")], [1, 1]);
    assert_eq!([code("equal", "--atol=-1"), code("equal", "--rtol nan")], [2, 2]);
}

fn values(a: (&str, &str, usize, Vec<u8>), b: (&str, &str, usize, Vec<u8>), tolerance: Tolerance) -> ValueDiff {
    let scratch = Scratch::new();
    let [a, b] =
        [("a", a), ("b", b)].map(|(file, tensor)| Weights::open(scratch.safetensors(file, &[tensor])).unwrap());
    compare::tensors(a.tensor("t").unwrap(), b.tensor("t").unwrap(), tolerance).unwrap().values.unwrap()
}

#[test]
fn an_integer_equals_only_the_float_that_is_exactly_it() {
    let (integers, floats) = (i64s("t", &[3, (1 << 53) + 1, i64::MAX, 0]), [3.0, 2f64.powi(53), 2f64.powi(63), 1e-300]);
    let found = values(integers, f64s("t", &floats), Tolerance::new(1.0, 1.0));
    assert_eq!((found.differing, found.first.unwrap().index, found.passing_atol), (3, 1, None));
}

#[test]
fn integers_of_any_width_are_exact_and_keep_their_sign() {
    let bytes = |dtype| ("t", dtype, 8, vec![0, 1, 2, 0xff, 4, 5, 6, 0x80]);
    let found = values(bytes("I8"), bytes("U8"), Tolerance::new(9.0, 999.0));
    assert_eq!((found.differing, found.max_abs_error), (2, 256.0));
    assert_eq!(found.first.unwrap().values, [Value::Int(-1), Value::Int(255)]);
    assert_eq!(values(bytes("I8"), i64s("t", &[0, 1, 2, -1, 4, 5, 6, -128]), Tolerance::WEIGHTS).differing, 0);
}

#[test]
fn nothing_is_close_to_an_infinity_or_a_nan() {
    let a = [f32::INFINITY, f32::NAN, 1.0, f32::INFINITY, f32::NEG_INFINITY, 1.0, f32::NAN, 0.0];
    let b = [f32::INFINITY, f32::NAN, f32::INFINITY, 1.0, f32::INFINITY, f32::NAN, 1.0, -0.0];
    assert_eq!(values(f32s("t", &a), f32s("t", &b), Tolerance::new(9.0, 9.0)).differing, 5);
    let (a, b) = ([f32::NAN, f32::INFINITY, 1.0, 2.0], [f32::NAN, f32::INFINITY, 1.0, 4.0]);
    let found = values(f32s("t", &a), f32s("t", &b), Tolerance::WEIGHTS);
    assert_eq!((found.differing, found.first.unwrap().index, found.max_rel_error), (1, 3, 0.5));
    let complex = |parts: &[f32]| ("t", "C64", parts.len() / 2, f32s("t", parts).3);
    let (a, b) = ([f32::NAN, 1.0, 3.0, 4.0, f32::INFINITY, 1.0], [f32::NAN, 1.0, 0.0, 0.0, f32::INFINITY, 2.0]);
    let found = values(complex(&a), complex(&b), Tolerance::WEIGHTS);
    assert_eq!((found.differing, found.max_abs_error), (2, 5.0));
}

/// Lengths cross the chunk size, and the differences fall anywhere.
#[test]
fn statistics_agree_with_a_plain_loop() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..12 {
        let b: Vec<f32> = (0..random.usize(1..80_000)).map(|_| random.f32() + 0.5).collect();
        let mut a = b.clone();
        for _ in 0..random.usize(1..40) {
            a[random.usize(..b.len())] += random.f32() * 1e-3;
        }
        *a.last_mut().unwrap() += 1e-4;
        let found = values(f32s("t", &a), f32s("t", &b), Tolerance::new(1e-4, 1e-4));

        let errors = a.iter().zip(&b).map(|(&a, &b)| ((f64::from(a) - f64::from(b)).abs(), f64::from(b)));
        let is_past = |(error, b): (f64, f64)| error > 1e-4 + 1e-4 * b;
        assert_eq!(found.differing, errors.clone().filter(|pair| is_past(*pair)).count() as u64);
        assert_eq!(found.first.map(|first| first.index as usize), errors.clone().position(is_past));
        assert_eq!(found.max_abs_error, errors.clone().map(|pair| pair.0).fold(0.0, f64::max));
        assert_eq!(found.max_rel_error, errors.map(|(error, b)| error / b).fold(0.0, f64::max));

        let (atol, rtol) = (found.passing_atol.unwrap(), found.passing_rtol.unwrap());
        for (tolerance, passes) in [((0.0, atol), true), ((rtol, 0.0), true), ((0.0, atol * 0.9), false)] {
            let again = values(f32s("t", &a), f32s("t", &b), Tolerance::new(tolerance.0, tolerance.1));
            assert_eq!(again.differing == 0, passes, "{tolerance:?}");
        }
    }
}

#[test]
fn a_state_dict_meets_its_export_under_the_programs_names() {
    let (state, export) = ("paddle_pickle/2.4.2/model.pdparams", "paddle_combined/2.4.2/model.pdiparams");
    run(&format!("diff {state} {export}")).assert(0, "equal: 28 tensors");
    run(&format!("diff {export} {state}")).assert(0, "equal: 28 tensors");
    run("diff tf_checkpoint/object tf_checkpoint/object").assert(0, "equal: 5 tensors");
}

#[test]
fn a_converters_extra_constants_can_be_passed_over() {
    let line = "diff pairs/paddle2onnx_2.6.2/model.pdiparams pairs/paddle2onnx_2.6.2/model.onnx";
    run(line).assert(1, "only in B: helper.constant.4");
    run(&format!("{line} --common")).assert(0, "equal: 28 tensors");
    run("diff pairs/equal/a.onnx onnx/sparse.onnx --common").assert(1, "0 tensors compared");
}

#[test]
fn an_unreadable_tensor_is_never_a_pass() {
    run("diff tf_graphdef/edge_cases.pb tf_graphdef/edge_cases.pb").assert(2, "incomplete: 10 tensors compared");
    let scratch = Scratch::new();
    let mut data = read("pairs/equal/a.data-00000-of-00001");
    data[0] ^= 1;
    scratch.write("a.data-00000-of-00001", data);
    let index = scratch.copy("pairs/equal/a.index");
    progmig(&[&"diff", &index, &index]).assert(2, "checksum does not match");
}

#[test]
fn the_two_forms_of_a_constant_are_equal() {
    for case in ["sv_bool", "sv_int64", "sv_float16", "sv_float32"] {
        run(&format!("diff ../cases/values/{case}_262/model.pdmodel programs/{case}.legacy.pdmodel"))
            .assert(0, "0 changes");
    }
    let scratch = Scratch::new();
    let edited =
        replaced(&read("programs/sv_float32.legacy.pdmodel"), &f64::from(f32::MIN).to_le_bytes(), &1f64.to_le_bytes());
    let ran = progmig(&[
        &"diff",
        &fixture("../cases/values/sv_float32_262/model.pdmodel"),
        &scratch.write("b.pdmodel", edited),
    ]);
    ran.assert(1, "op 1 (set_value)\n    constant: float32 [2]: 1 of 2 values differ, first at index 1");
}

#[test]
fn programs_are_compared_op_by_op() {
    snapshot(
        "diff_programs",
        &run("diff ../cases/values/sv_bool_262/model.pdmodel ../cases/values/sv_int64_262/model.pdmodel").stdout,
    );

    let (scratch, mut program) = (Scratch::new(), read_json("programs/setitem.json"));
    let diff = |program: &serde_json::Value| {
        progmig(&[&"diff", &"programs/setitem.json", &scratch.write("b.json", format!("{program:#}"))])
    };
    diff(&program).assert(0, "0 changes");
    let ops = program["program"]["regions"][0]["blocks"][0]["ops"].as_array_mut().unwrap();
    let set_value = ops.iter_mut().find(|op| op["#"] == "1.set_value_").unwrap();
    set_value["A"][0]["AT"]["D"][0]["D"] = 7.into();
    set_value["A"][4]["AT"]["D"][0]["D"] = 0.5.into();
    ops.insert(1, json!({"#": "1.relu", "A": [], "I": [{"%": 1}], "O": []}));
    snapshot("diff_json_programs", &diff(&program).stdout);
}

#[test]
fn a_json_program_meets_its_migration() {
    let scratch = Scratch::new();
    let migrated = scratch.path("model.pdmodel");
    assert_eq!(progmig(&[&"--to=2.6", &"programs/setitem.json", &"-o", &migrated]).code, 0);
    progmig(&[&"diff", &"programs/setitem.json", &migrated]).assert(0, "0 changes");
    progmig(&[&"diff", &"programs/loop/model.json", &migrated]).assert(1, "(while)");
}

#[test]
fn two_programs_bring_their_weights() {
    run("diff pairs/off_1e-9/a.pdmodel pairs/off_1e-9/b.pdmodel").assert(1, "differs: scale");
    let scratch = Scratch::new();
    progmig(&[&"diff", &"pairs/equal/a.pdmodel", &scratch.copy("pairs/equal/a.pdmodel")])
        .assert(0, "weights not compared");
    progmig(&[&"tensors", &scratch.path("a.pdmodel")]).assert(0, "no weights lie beside");
}

#[test]
fn what_was_not_compared_is_not_equal() {
    run("diff safetensors/no_tensors.safetensors safetensors/no_tensors.safetensors").assert(1, "nothing to compare");

    let scalars = |b| run(&format!("diff ../layouts/pickles/scalar_1.pdparams ../layouts/pickles/scalar_{b}.pdparams"));
    assert_eq!([scalars(1).code, scalars(2).code], [0, 1]);
    let scratch = Scratch::new();
    // `{"epoch": 1, "lr": 0.5}` and two that differ from it.
    for (name, epoch, rate) in [("a", 1, 0.5), ("b", 2, 0.5), ("c", 1, 0.25f64)] {
        let parts: [&[u8]; 5] = [b"\x80\x04}(\x8c\x05epochK", &[epoch], b"\x8c\x02lrG", &rate.to_be_bytes(), b"u."];
        scratch.write(name, parts.concat());
    }
    scratch.run("diff a a").assert(0, "equal: 2 tensors");
    scratch.run("diff a b").assert(1, "differs: epoch");
    scratch.run("diff a c").assert(1, "(0.5 against 0.25)");
    scratch.run("tensors a").assert(0, "0 tensors");
}

#[test]
fn two_folders_are_compared_in_their_programs_and_their_weights() {
    let (scratch, program) = (Scratch::new(), read("paddle_combined/2.4.2/model.pdmodel"));
    for folder in ["a", "b", "edited", "two"] {
        scratch.write(&format!("{folder}/model.pdmodel"), &program);
        scratch.write(&format!("{folder}/model.pdiparams"), read("paddle_combined/2.4.2/model.pdiparams"));
    }
    scratch.write("edited/model.pdmodel", replaced(&program, b"\x1a\x04relu", b"\x1a\x04tanh"));
    scratch.write("bare/model.pdmodel", &program);
    scratch.write("two/more/model.pdmodel", &program);
    scratch.run("diff a b").assert(0, "0 changes");
    scratch.run("diff a edited").assert(1, "(tanh)");
    scratch.run("diff a/model edited/model").assert(1, "(tanh)");
    scratch.run("diff a/model.pdiparams edited").assert(0, "equal: 28 tensors");
    scratch.run("diff a bare").assert(1, "28 on one side only");
    scratch.run("diff a two").assert(2, "it holds 2 programs");
}
