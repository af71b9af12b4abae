//! Each rule has a case that fires it, a case that must not, and a snapshot of what it says and does.

use std::collections::BTreeSet;

use super::{case, decode, edited, findings_text, migrate, snapshot, with_op};
use crate::{
    Model, Options, Rule, Severity, Verdict,
    program::{DType, Op, Var},
    target::Release,
};

/// Rules of these families need a JSON file, a folder, a device tool or an option. Their own tests hold them to the
/// same terms.
const TESTED_ELSEWHERE: [&str; 7] = ["json-", "weights-", "file-", "device-", "edit-", "pdmodel-", "verify-"];

struct Example {
    rule: &'static str,
    /// A program and a target, each.
    fires: (Vec<u8>, &'static str),
    quiet: (Vec<u8>, &'static str),
}

/// One case that fires the rule on one target and not on another.
fn by_target(rule: &'static str, program: Vec<u8>, fires: &'static str, quiet: &'static str) -> Example {
    Example { rule, fires: (program.clone(), fires), quiet: (program, quiet) }
}

/// Two cases that differ on one target.
fn by_case(rule: &'static str, target: &'static str, fires: Vec<u8>, quiet: Vec<u8>) -> Example {
    Example { rule, fires: (fires, target), quiet: (quiet, target) }
}

fn stamped(name: &str, version: i64, op_versions_of: Release) -> Vec<u8> {
    edited(name, |program| program.stamp(version, op_versions_of.op_versions()))
}

fn custom_op() -> Vec<u8> {
    with_op("downgrade/op_i0_262", "i0", |op| op.with_kind("my_op"))
}

fn examples() -> Vec<Example> {
    let (down, sweep) = (|name| case(&format!("downgrade/{name}")), |name| case(&format!("sweep/{name}")));
    let stable = |value: bool| with_op("downgrade/cumprod_argsort_331", "argsort", |op| op.with_attr("stable", value));
    let input = |names: &[&str]| with_op("downgrade/activations_262", "gelu", |op| op.with_inputs("Gate", names));
    let float8 = edited("values/av_float32_331", |it| it.blocks[0].declare(Var::tensor("w".into(), DType(32), &[2])));
    let without_axis = with_op("sweep/logsumexp_last_262", "logsumexp", |op| op.without_attrs(&["axis"]));
    let synchronized = with_op("downgrade/op_i0_262", "i0", |op| op.with_kind("sync_batch_norm"));
    let unstamped = |release| stamped("downgrade/round_half_300", 0, release);
    let converted = stamped("downgrade/round_half_300", 2_004_002, Release::V3_0);
    vec![
        by_target("attribute-type", down("reduce_all_any_262"), "2.5", "2.6"),
        by_target("changed-default", without_axis, "3.2", "3.1"),
        by_target("complex-constant", case("values/sv_complex64_262"), "2.4", "2.5"),
        by_target("constant-dtype", down("av_float64_300"), "2.5", "2.6"),
        by_target("constant-form", case("values/sv_int32_262"), "2.4", "2.5"),
        by_target("edge-values", sweep("equal_tiny_262"), "3.1", "3.0"),
        by_case("empty-output", "2.4", sweep("full_empty_262"), sweep("conv2d_transpose_262")),
        by_target("fill-text", down("fill_constant_262"), "2.2", "2.3"),
        by_case("floor-division", "2.4", sweep("floor_divide_int64_262"), sweep("shape_arithmetic_262")),
        by_target("full-reduction", sweep("amax_all_262"), "2.5", "2.6"),
        by_case(
            "future-release",
            "3.3",
            stamped("values/av_int32_331", 3_004_000, Release::V3_3),
            case("values/av_int32_331"),
        ),
        by_case("gpu-only", "2.6", synchronized, custom_op()),
        by_target("half-rounding", down("cast_bfloat16_331"), "2.6", "3.0"),
        by_target("jit-load", case("predictors/truths_first_262"), "2.6", "3.0"),
        by_target("kernel-dtype", sweep("sign_int64_262"), "2.5", "2.6"),
        by_target("missing-output", sweep("unsqueeze_262"), "2.3", "2.4"),
        by_target("negative-index", sweep("gather_negative_index_300"), "2.6", "3.0"),
        by_target("onednn-fault", case("predictors/pad_262"), "2.6", "2.5"),
        by_target("op-limit", sweep("masked_select_broadcast_262"), "2.5", "2.6"),
        by_case(
            "op-version-map",
            "2.6",
            stamped("values/sv_int32_262", 2_006_002, Release::V2_4),
            case("values/sv_int32_262"),
        ),
        by_target("operand-order", sweep("pow_of_row_262"), "2.4", "2.5"),
        by_target("positive-weight", down("bce_pos_weight_262"), "2.5", "2.6"),
        by_target("predictor-fault", case("predictors/buffer_262"), "2.4", "2.6"),
        by_target("quantisation", case("quantised/observer_262"), "2.4", "2.5"),
        by_case("quantiser-drift", "2.6", case("quantised/deep_net_262"), case("quantised/linear_net_262")),
        by_target("replaced-op", down("sv_bool_mask_262"), "2.4", "2.5"),
        by_target("replaced-option", down("thresholded_relu_300"), "2.6", "3.0"),
        by_target("result-dtype", sweep("sum_int32_262"), "2.2", "2.3"),
        by_case("result-shape", "2.6", case("upgrade/d0_stack_242"), sweep("reshape_by_sizes_242")),
        by_target("reverse-slice", sweep("getitem_reversed_262"), "3.0", "2.4"),
        by_case("rounding", "2.4", down("round_half_331"), down("round_half_300")),
        by_case("slice-assignment", "2.6", case("upgrade/sv_int32_202"), case("upgrade/sv_int64_242")),
        by_target("stale-array", sweep("array_stacked_242"), "2.6", "2.4"),
        by_target("tensor-attribute", down("var_attr_262"), "2.3", "2.4"),
        by_case("unknown-attribute", "2.6", stable(true), stable(false)),
        by_target("unknown-op", down("op_i0_262"), "2.4", "2.5"),
        by_case("unknown-producer", "2.4", converted, unstamped(Release::V3_0)),
        by_case("unknown-slot", "2.4", input(&["x0"]), input(&[])),
        by_target("variable-type", float8, "2.6", "3.0"),
        by_target("zero-dim", down("d0_stack_262"), "2.4", "2.6"),
    ]
}

/// The ops that a migration took away, and those that it added.
fn changes(before: &[u8], after: &[u8]) -> String {
    let [before, after] = [before, after].map(|bytes| Vec::from_iter(decode(bytes).ops().map(Op::to_string)));
    let only = |sign, ours: &[String], theirs: &[String]| -> String {
        ours.iter().filter(|op| !theirs.contains(op)).map(|op| format!("{sign} {op}\n")).collect()
    };
    only('-', &before, &after) + &only('+', &after, &before)
}

#[test]
fn every_rule_has_an_example() {
    let ids = Rule::all().map(Rule::id).filter(|id| !TESTED_ELSEWHERE.iter().any(|family| id.starts_with(family)));
    assert_eq!(Vec::from_iter(ids), Vec::from_iter(examples().iter().map(|example| example.rule)));
    assert_eq!(BTreeSet::from_iter(Rule::all().map(Rule::id)).len(), Rule::all().count(), "two rules share an id");
}

#[test]
fn each_rule_fires_on_its_example_alone() {
    for Example { rule, fires, quiet } in examples() {
        let (report, output) = migrate(&fires.0, fires.1);
        assert!(report.findings.iter().any(|it| it.rule.id() == rule), "{rule} is silent: {}", findings_text(&report));
        let (quiet, _) = migrate(&quiet.0, quiet.1);
        assert!(quiet.findings.iter().all(|it| it.rule.id() != rule), "{rule} fires: {}", findings_text(&quiet));
        let changes = output.map_or(String::new(), |output| changes(&fires.0, &output));
        snapshot(&format!("rule_{rule}"), &format!("to {}\n{}\n{changes}", fires.1, findings_text(&report)));
    }
}

#[test]
fn an_allowance_lifts_only_what_may_be_allowed() {
    let check = |bytes: Vec<u8>, id| {
        let options = Options::default().allow(Rule::named(id).unwrap());
        Model::from_bytes(bytes).unwrap().check(super::target("2.4"), &options).unwrap()
    };
    let custom = check(custom_op(), "unknown-op");
    assert_eq!((custom.verdict(), custom.findings[0].severity), (Verdict::Compatible, Severity::Allowed));
    assert_eq!(check(custom_op(), "gpu-only").verdict(), Verdict::Blocked);
    assert_eq!(check(case("values/sv_complex64_262"), "complex-constant").verdict(), Verdict::Blocked);
}

#[test]
fn a_named_producer_settles_a_doubt() {
    let converted = stamped("downgrade/round_half_331", 2_004_002, Release::V3_3);
    let check = |from: &str| {
        let options = Options::default().producer(from.parse().unwrap());
        Model::from_bytes(converted.clone()).unwrap().check(super::target("2.4"), &options).unwrap().verdict()
    };
    assert_eq!([check("3.0"), check("3.3")], [Verdict::Compatible, Verdict::NeedsMigration]);
}

#[test]
fn the_stamp_of_paddles_converter_hides_no_0d_tensor() {
    let converted = stamped("downgrade/net_bert_262", 2_004_002, Release::V2_4);
    assert!(migrate(&converted, "2.4").0.findings.iter().any(|finding| finding.rule.id() == "zero-dim"));
}

#[test]
fn a_file_from_paddles_converter_keeps_its_producer() {
    let producer = |name| Model::from_bytes(case(name)).unwrap().summary().producer.to_string();
    let converted = ["sweep/converted_floordiv_262", "sweep/converted_round_300", "sweep/converted_round_331"];
    assert_eq!(converted.map(producer), ["2.6", "3.0", "3.1 to 3.3"]);
    assert_eq!(producer("upgrade/net_greedy_242"), "2.4");
}
