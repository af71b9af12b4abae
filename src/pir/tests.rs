//! What only the inside shows: the listings of lowered programs, and whether the cases prove the table.

use std::{collections::BTreeSet, fs, path::PathBuf};

use super::{
    Document,
    document::{Op, PARAMETER},
    lower,
    lower::Row,
    read, settled,
};
use crate::{
    Options, Producer, Severity,
    program::{Scalar, Value, VarKind},
    target::Release,
};

fn folder() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/cases/json")
}

fn case(name: &str) -> Document {
    read(&fs::read(folder().join(name).join("model.json")).unwrap()).unwrap()
}

/// The cases that gave equal outputs on a real Paddle 2.6.
fn proven_cases() -> Vec<Document> {
    let is_proven = |case: &PathBuf| {
        let facts: serde_json::Value = fs::read_to_string(case.join("case.json")).unwrap().parse().unwrap();
        facts["proven"].as_array().unwrap().contains(&"2.6".into())
    };
    let folders = [folder(), folder().with_file_name("quantised")].map(|folder| fs::read_dir(folder).unwrap());
    let cases = folders.into_iter().flatten().map(|entry| entry.unwrap().path()).filter(is_proven);
    cases.filter_map(|case| fs::read(case.join("model.json")).ok()).map(|text| read(&text).unwrap()).collect()
}

fn ops(document: &Document) -> Vec<&Op> {
    let mut ops = Vec::new();
    document.main.walk(&mut |op| ops.push(op));
    ops
}

#[test]
fn every_row_has_a_proven_case() {
    let cases = proven_cases();
    let proven: BTreeSet<_> = cases.iter().flat_map(ops).map(Op::base).collect();
    let unproven: Vec<_> = Row::all().filter(|op| !proven.contains(op)).collect();
    assert!(unproven.is_empty(), "no case holds {unproven:?}");
    assert!(Row::all().count() >= 300);
}

#[test]
fn every_row_with_defaults_has_a_case_that_departs_from_them() {
    let table = Release::V2_6.table();
    let defaults = |op: &str| -> Vec<(&str, &Value)> {
        let Some((row, schema)) = Row::of(op).and_then(|row| Some((row, table.schema(row.kind)?))) else {
            return Vec::new();
        };
        let names = row.arguments().filter_map(|(_, destination)| Some(destination.split_once(':')?.0));
        names.filter_map(|name| Some((name, schema.attr(name.as_bytes())?.default.as_ref()?))).collect()
    };
    let mut at_defaults: BTreeSet<_> = Row::all().filter(|op| !defaults(op).is_empty()).collect();
    // Its one attribute has no other value on a CPU.
    at_defaults.remove("lu");
    let plain = |value: &Value| match value.clone().into_numbers() {
        Some(numbers) => format!("{:?}", numbers.map(Scalar::to_f64).collect::<Vec<_>>()),
        None => value.to_string(),
    };
    for document in proven_cases() {
        for op in lower(&document).0.ops() {
            let source = op.origin.as_ref().unwrap().kind.trim_end_matches('_');
            let departs =
                |(name, default): &(&str, &Value)| op.value(name).is_some_and(|set| plain(&set) != plain(default));
            if Row::of(source).is_some_and(|row| row.kind == op.kind()) && defaults(source).iter().any(departs) {
                at_defaults.remove(source);
            }
        }
    }
    assert!(at_defaults.is_empty(), "only default attributes prove {at_defaults:?}");
}

#[test]
fn the_persistable_variables_are_exactly_the_weights() {
    for document in proven_cases() {
        let weights = ops(&document).into_iter().filter(|op| &*op.kind == PARAMETER && op.is_persistable);
        let weights: BTreeSet<_> = weights.map(|op| op.text("name").unwrap().to_owned()).collect();
        let (program, _) = lower(&document);
        let vars = program.blocks.iter().flat_map(|block| block.vars());
        let saved = vars.filter(|var| var.is_persistable() && var.kind() == VarKind::TENSOR);
        assert_eq!(saved.map(|var| var.name().to_string()).collect::<BTreeSet<_>>(), weights);
    }
}

#[test]
fn control_flow_is_listed() {
    for name in ["while_rotates", "if_writes_element", "array_shorter_on_second_run", "call_counter"] {
        let listing = lower(&case(name)).0.to_string();
        insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(format!("json_lowered_{name}"), listing);
        });
    }
}

#[test]
fn floats_are_read_to_the_last_bit() {
    let mut bits = 0x9e37_79b9_7f4a_7c15_u64;
    for _ in 0..2000 {
        bits = bits.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let number = f64::from_bits(bits);
        if number.is_finite() {
            let data: super::Data = serde_json::from_str(&format!(r##"{{"#":"0.a_f64","D":{number:e}}}"##)).unwrap();
            assert_eq!(data.number().map(|read| read.to_f64().to_bits()), Some(bits));
        }
    }
}

#[test]
fn a_repaired_text_that_cannot_be_read_is_refused() {
    let route = Options::default().route(Producer::exactly(Release::V3_3), "3.0".parse().unwrap());
    let (text, mut findings) = (fs::read(folder().join("detection/model.json")).unwrap(), Vec::new());
    assert_eq!(settled(text[..text.len() / 2].to_vec(), route, &mut findings), None);
    assert_eq!(Vec::from_iter(findings.iter().map(|it| it.severity)), [Severity::Blocking]);
}
