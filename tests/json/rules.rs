//! Each rule for JSON, on a program that breaks it and on the nearest one that does not.

use std::fs;

use progmig::Rule;
use serde_json::{Value, json};

use crate::support::{Sketch, attr, findings, list, migrate, snapshot};

fn unary(kind: &str) -> Sketch {
    Sketch::of("f32", &[2]).op(kind, &[1], [])
}

fn leaky_relu(element: &str) -> Value {
    Sketch::of(element, &[2]).op("1.leaky_relu", &[1], [("negative_slope", attr("f64", 0.1))]).saved_as(4)
}

fn rounding(version: u64) -> Value {
    Sketch::of("f32", &[2]).op("1.round", &[1], [("decimals", attr("i32", 0))]).saved_as(version)
}

fn constant(spelling: &str) -> Value {
    let value = json!({"#": "0.a_f64", "VD": spelling});
    let attrs = [("shape", attr("intarray", [2])), ("value", value), ("dtype", attr("dtype", "float32"))];
    Sketch::of("f32", &[2]).op("1.full", &[], attrs).saved_as(4)
}

fn resize(factor: f64) -> Value {
    let attrs = [
        ("data_format", attr("str", "NCHW")),
        ("out_d", attr("i32", -1)),
        ("out_h", attr("i32", -1)),
        ("out_w", attr("i32", -1)),
        ("scale", list("f64", [factor; 2])),
        ("interp_method", attr("str", "nearest")),
        ("align_corners", attr("bool", false)),
        ("align_mode", attr("i32", 0)),
    ];
    Sketch::of("f32", &[1, 1, -1, -1]).op("1.nearest_interp", &[1, 0, 0, 0], attrs).saved_as(4)
}

/// A program and a target.
type Attempt = (Value, &'static str);

/// Each rule, with an attempt for which it fires and one for which it must not.
fn trials() -> Vec<(&'static str, Attempt, Attempt)> {
    let relu = || unary("1.relu").saved_as(4);
    let flip = |axis: i64| Sketch::of("f32", &[2]).op("1.flip", &[1], [("axis", list("i64", [axis]))]).saved_as(4);
    let without_args = relu().to_string().replace(r#""args":[],"#, "").parse().unwrap();
    let named_like_its_input = relu().to_string().replace(r#""y""#, r#""x""#).parse().unwrap();
    let case = |name| fs::read_to_string(format!("tests/cases/{name}_331_json/model.json")).unwrap().parse().unwrap();
    vec![
        ("json-alias", (case("refused/branch_alias"), "3.3"), (case("predictors/branch_result"), "3.3")),
        ("json-alias", (case("refused/reshaped_alias"), "2.6"), (case("predictors/alias_read_in_a_branch"), "2.6")),
        ("json-alias", (case("refused/assigned_alias"), "3.3"), (case("predictors/alias_read_in_a_branch"), "3.3")),
        ("json-alias", (case("refused/nested_alias"), "2.6"), (case("predictors/branch_result"), "2.6")),
        ("json-alias", (case("refused/twin_loop_results"), "2.6"), (case("predictors/loop_start"), "2.6")),
        ("json-alias", (case("refused/alias_measured_later"), "2.6"), (case("predictors/branch_result"), "2.6")),
        ("json-behaviour", (rounding(4), "3.0"), (rounding(4), "3.1")),
        ("json-behaviour", (rounding(1), "3.3"), (rounding(1), "3.0")),
        ("unknown-op", (unary("3.my_op").saved_as(4), "3.3"), (relu(), "3.3")),
        ("json-format", (relu(), "2.6"), (relu(), "3.0")),
        ("json-loop-start", (case("predictors/loop_start"), "3.3"), (case("predictors/loop_start"), "2.6")),
        ("json-loop-start", (case("refused/sum_of_loop_start"), "2.6"), (case("predictors/branch_result"), "3.3")),
        ("json-missing-key", (without_args, "3.3"), (relu(), "3.3")),
        ("json-nan", (constant("NaN"), "3.3"), (constant("NAN"), "3.3")),
        ("json-op", (unary("1.svdvals").saved_as(4), "2.6"), (unary("1.svdvals").saved_as(4), "3.0")),
        ("json-op", (unary("1.rint").saved_as(4), "3.0"), (unary("1.rint").saved_as(4), "3.1")),
        ("json-op-form", (flip(1 << 40), "2.6"), (flip(0), "2.6")),
        ("json-precision", (leaky_relu("f64"), "3.2"), (leaky_relu("f32"), "3.2")),
        ("json-precision", (resize(1.1), "2.6"), (resize(1.5), "2.6")),
        ("json-shared-name", (named_like_its_input, "3.3"), (relu(), "3.3")),
        ("json-training", (unary("1.relu_grad").saved_as(4), "2.6"), (relu(), "2.6")),
        ("json-version", (unary("1.relu").saved_as(5), "2.6"), (relu(), "2.6")),
        ("json-version", (leaky_relu("f32"), "3.2"), (leaky_relu("f32"), "3.3")),
    ]
}

#[test]
fn each_rule_fires_only_where_it_should() {
    let mut said = String::new();
    for (id, (program, target), (quiet_program, quiet_target)) in trials() {
        let (fired, quiet) = (migrate(program, target), migrate(quiet_program, quiet_target));
        assert!(findings(&fired).contains(&format!("[{id}]")), "{id}: {}", findings(&fired));
        assert!(!findings(&quiet).contains(&format!("[{id}]")), "{id}: {}", findings(&quiet));
        assert!(quiet.output().is_some(), "{id}: {}", findings(&quiet));
        said += &format!("# {id}, for {target}\n{}", findings(&fired));
    }
    snapshot("json_rules", &said);
}

#[test]
fn no_rule_lacks_a_trial() {
    let mut tried: Vec<_> = trials().into_iter().map(|(id, ..)| id).collect();
    tried.dedup();
    tried.retain(|id| *id != "unknown-op");
    assert_eq!(tried, Rule::all().map(Rule::id).filter(|id| id.starts_with("json-")).collect::<Vec<_>>());
}

#[test]
fn one_run_names_every_obstacle() {
    let lost = json!({"#": "0.a_c128", "D": [null, 1.0]});
    let program = unary("1.invented")
        .op("1.relu", &[2, 2], [])
        .op("1.relu", &[3], [("slope", attr("f32", 0.5))])
        .op("1.softmax", &[4], [])
        .op("1.softmax", &[5], [("axis", attr("str", "last"))])
        .op("1.add", &[6, 0], [])
        .op("1.full", &[], [("shape", attr("intarray", [2])), ("value", lost), ("dtype", attr("dtype", "complex64"))])
        .op("2.stack_create", &[], [])
        .op("3.my_op", &[7], [])
        .op("1.i0", &[10], []);
    let migration = migrate(program.saved_as(5), "2.4");
    assert_eq!((migration.output(), migration.report().nearest_target), (None, None));
    snapshot("json_obstacles", &findings(&migration));
}

#[test]
fn nan_is_respelled_and_nothing_else() {
    let migration = migrate(constant("NaN"), "3.3");
    assert_eq!(migration.output(), Some(constant("NAN").to_string().as_bytes()));
}
