//! Paddle 3 among itself. Each expectation was seen on the real releases.

use std::fs;

use progmig::{Model, Options, Rule, Verdict};
use serde_json::{Value, json};

use crate::support::{Sketch, attr, case, findings, list, migrate};

fn program(name: &str) -> String {
    fs::read_to_string(format!("tests/cases/patterns/{name}/model.json")).unwrap()
}

fn verdict(text: impl ToString, target: &str) -> Verdict {
    migrate(text, target).report().verdict()
}

fn written(text: impl ToString, target: &str) -> Value {
    serde_json::from_slice(migrate(text, target).output().unwrap()).unwrap()
}

fn block(program: &mut Value) -> &mut Value {
    &mut program["program"]["regions"][0]["blocks"][0]
}

fn op(program: &mut Value, kind: &str) -> Value {
    block(program)["ops"].as_array().unwrap().iter().find(|op| op["#"] == kind).unwrap().clone()
}

fn from(text: &str, producer: &str, target: &str) -> progmig::Migration {
    let options = Options::default().producer(producer.parse().unwrap());
    Model::from_bytes(text).unwrap().migrate(target.parse().unwrap(), &options).unwrap()
}

#[test]
fn only_what_the_target_patches_by_itself_is_left_narrow() {
    let leaky = |kind| Sketch::of("f32", &[2]).op(kind, &[1], [("negative_slope", attr("f32", 0.5))]).saved_as(1);
    assert_eq!(verdict(leaky("1.leaky_relu"), "3.3"), Verdict::Compatible);
    assert_eq!(op(&mut written(leaky("1.leaky_relu_"), "3.3"), "1.leaky_relu_")["A"][0]["AT"], attr("f64", 0.5));

    let kth = program("kthvalue_300_json");
    assert_eq!(op(&mut written(&kth, "3.1"), "1.kthvalue")["A"][0], json!({"N": "k", "AT": attr("i64", 2)}));
    assert_eq!(verdict(&kth, "3.2"), Verdict::Compatible);
}

#[test]
fn an_attribute_that_no_patch_adds_is_written() {
    let gather = op(&mut written(program("index_elementwise_get_311_json"), "3.2"), "1.index_elementwise_get");
    assert!(gather["A"].as_array().unwrap().contains(&json!({"N": "is_combined", "AT": attr("bool", false)})));
}

#[test]
fn the_forms_of_a_beta_become_those_of_the_release() {
    let mut means = written(program("mean_300b2_json"), "3.0");
    let (axes, mean) = (op(&mut means, "1.full_int_array"), op(&mut means, "1.mean"));
    assert_eq!((&axes["A"][0]["AT"], &mean["I"][1]["%"]), (&list("i64", [1, 3]), &axes["O"][0]["%"]));
    assert_eq!(verdict(&means, "3.0"), Verdict::Compatible);

    let histogram = op(&mut written(program("histogram_300b2_json"), "3.0"), "1.histogram");
    assert!(histogram["A"].as_array().unwrap().contains(&json!({"N": "min", "AT": attr("f32", -1.0)})));
}

#[test]
fn version_0_is_placed_by_the_forms_of_its_ops() {
    let producer = |program: &Value| Model::from_bytes(program.to_string()).unwrap().summary().producer.to_string();
    let rounded = |sketch: Sketch| sketch.op("1.round", &[1], [("decimals", attr("i32", 0))]).saved_as(0);
    let sloped = |width| Sketch::of("f32", &[2]).op("1.leaky_relu", &[1], [("negative_slope", attr(width, 0.5))]);
    let (open, late) = (rounded(sloped("f32")), rounded(sloped("f64")));
    assert_eq!([producer(&open), producer(&late)], ["3.0 to 3.2", "3.3"]);

    assert!(findings(&migrate(&open, "3.0")).contains("[unknown-producer]"));
    let at_home = findings(&from(&open.to_string(), "3.0", "3.0"));
    assert!(!at_home.lines().any(|line| line.contains("ties") && !line.contains("[onednn-fault]")), "{at_home}");
    assert!(findings(&migrate(&late, "3.0")).contains("ties"));
    assert_eq!(written(&late, "3.3")["base_code"]["version"], 4);
}

#[test]
fn hardshrink_in_version_2_needs_the_patch_to_be_named() {
    let text = program("hardshrink_310_json");
    assert_eq!(verdict(&text, "3.1"), Verdict::Compatible);
    for target in ["2.6", "3.3"] {
        assert!(findings(&migrate(&text, target)).contains("from 3.1.0 or from 3.1.1"), "{target}");
    }
    assert_eq!(from(&text, "3.1.1", "3.3").report().verdict(), Verdict::Compatible);
    let first = from(&text, "3.1.0", "3.3");
    assert!(String::from_utf8_lossy(first.output().unwrap()).contains("1.greater_than"));
}

#[test]
fn keys_that_paddle_needs_are_put_back() {
    let text = case("net_classifier").text;
    let mut lacking: Value = text.parse().unwrap();
    let main = block(&mut lacking).as_object_mut().unwrap();
    main.retain(|key, _| key == "ops");
    main["ops"].as_array_mut().unwrap().iter_mut().for_each(|op| drop(op.as_object_mut().unwrap().remove("OA")));
    let mut mended = written(&lacking, "3.3");
    assert_eq!(op(&mut mended, "p")["OA"][0], 1);
    assert!(block(&mut mended)["args"] == json!([]) && block(&mut mended)["#"].is_string());
    assert_eq!(verdict(&mended, "3.3"), Verdict::Compatible);
}

#[test]
fn its_own_release_runs_ops_that_cannot_be_converted() {
    let gradient = program("gradient_331_json");
    assert_eq!([verdict(&gradient, "3.3"), verdict(&gradient, "3.2")], [Verdict::Compatible, Verdict::Blocked]);
    let unary = |kind| Sketch::of("f32", &[2]).op(kind, &[1], []).saved_as(4);
    assert_eq!(verdict(unary("2.stack_create"), "3.3"), Verdict::Compatible);
    for invented in ["1.invented", "1.invented_grad"] {
        assert_eq!(verdict(unary(invented), "3.3"), Verdict::Blocked);
    }
}

#[test]
fn a_custom_op_is_lowered_once_it_is_allowed() {
    let attrs = [("gain", attr("f32", 0.5)), ("sizes", list("i32", [1, 2]))];
    let text = Sketch::of("f32", &[2]).op("3.my_op", &[1, 1], attrs).saved_as(4).to_string();
    let refused = migrate(&text, "2.6");
    assert!(refused.output().is_none() && findings(&refused).contains("taken to be `X`, `Y`, `Out`"));

    let options = Options::default().allow(Rule::named("unknown-op").unwrap());
    let allowed = |target: &str| Model::from_bytes(&*text).unwrap().migrate(target.parse().unwrap(), &options).unwrap();
    assert_eq!(allowed("3.0").report().verdict(), Verdict::Compatible);
    let lowered = Model::from_bytes(allowed("2.6").output().unwrap()).unwrap();
    assert_eq!(Vec::from_iter(lowered.summary().op_counts.into_keys()), ["feed", "fetch", "my_op"]);
}
