//! Files as people save them, and files that are not whole.

use progmig::{Model, Options, Target};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use crate::support::{Sketch, case, cases, migrate, region, snapshot, tensor};

/// With the keys in reverse order, and `1.0` as `1`, as JavaScript writes it.
fn rewritten(value: &Value) -> String {
    let joined = |items: Vec<String>| items.join(", ");
    match value {
        Value::Object(fields) => {
            let fields = fields.iter().rev().map(|(key, field)| format!("{key:?}: {}", rewritten(field)));
            format!("{{{}}}", joined(fields.collect()))
        }
        Value::Array(items) => format!("[{}]", joined(items.iter().map(rewritten).collect())),
        Value::Number(_) => value.to_string().trim_end_matches(".0").to_owned(),
        _ => value.to_string(),
    }
}

#[test]
fn formatting_changes_nothing() {
    for case in cases() {
        let (parsed, clean): (Value, _) = (case.text.parse().unwrap(), migrate(&case.text, "2.6"));
        let windows = format!("\u{feff}\r\n{parsed:#}\n").replace('\n', "\r\n");
        for variant in [windows, rewritten(&parsed)] {
            assert!(migrate(&variant, "2.6").output() == clean.output(), "{}", case.name);
            let (older, clean) = (migrate(&variant, "3.0"), migrate(&case.text, "3.0"));
            assert_eq!(older.report().findings, clean.report().findings, "{}", case.name);
            assert_eq!(older.output().is_some_and(|it| Model::from_bytes(it).is_ok()), clean.output().is_some());
        }
    }
}

fn nested(depth: i64) -> String {
    let condition = Sketch::of("bool", &[]).saved_as(4).to_string();
    let yields = |id: i64| json!({"#": "2.yield", "A": [], "I": [{"%": id}], "O": []});
    // As text, since serde_json cannot hold a value this deep.
    let mut ops = yields(1).to_string();
    for level in 0..depth {
        let regions = [region(vec!["inner".into()]), region(vec![yields(1)])];
        let result = json!({"%": level + 10, "TT": tensor("bool", &[])});
        let branch = json!({"#": "1.if", "A": [], "I": [{"%": 1}], "O": [result], "regions": regions});
        let branch = branch.to_string().replace("\"inner\"", &ops);
        ops = if level + 1 < depth { format!("{branch},{}", yields(level + 10)) } else { branch };
    }
    condition.replace(r##"{"#":"1.fetch""##, &format!(r##"{ops},{{"#":"1.fetch""##))
}

#[test]
fn branches_nest_up_to_the_limit() {
    assert!(migrate(nested(64), "2.4").output().is_some());
    let error = Model::from_bytes(nested(65)).unwrap_err().to_string();
    assert!(error.contains("nested more than 64 deep"), "{error}");
}

#[test]
fn errors_name_their_cause() {
    let whole = Sketch::of("f32", &[2]).op("1.relu", &[1], []).saved_as(4).to_string();
    let utf16: Vec<u8> = "\u{feff}".encode_utf16().chain(whole.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let files: [(&str, Vec<u8>); 12] = [
        ("configuration", r#"{"Global": {"model_name": "PP-OCRv5_mobile_rec"}}"#.into()),
        ("configuration with a program key", r#"{"program": "train.py"}"#.into()),
        ("list", "[1, 2]".into()),
        ("UTF-16", utf16),
        ("cut short", whole[..200].into()),
        ("two programs", whole.repeat(2).into()),
        ("no program", r#"{"base_code": {"magic": "pir", "version": 1}}"#.into()),
        ("undefined operand", whole.replace(r#""I":[{"%":1}]"#, r#""I":[{"%":7}]"#).into()),
        ("defined twice", whole.replace(r#"{"%":2,"#, r#"{"%":1,"#).into()),
        ("op without operands", whole.replace(r#""I":[{"%":1}],"#, "").into()),
        ("malformed type", whole.replace(r#"[2],"NCHW""#, r#""NCHW""#).into()),
        (
            "bottomless attribute",
            whole.replace(r#""D":"x""#, &format!(r#""D":{}{}"#, "[".repeat(9999), "]".repeat(9999))).into(),
        ),
    ];
    let lines = files.map(|(name, bytes)| format!("{name}: {}\n", Model::from_bytes(bytes).unwrap_err()));
    snapshot("json_errors", &lines.concat());
}

fn count(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count).sum(),
        Value::Object(fields) => fields.values().map(count).sum(),
        _ => 0,
    }
}

fn nth(value: &mut Value, mut position: usize) -> &mut Value {
    if position == 0 {
        return value;
    }
    position -= 1;
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(fields) => fields.values_mut().collect(),
        _ => Vec::new(),
    };
    for child in children {
        match position.checked_sub(count(child)) {
            Some(rest) => position = rest,
            None => return nth(child, position),
        }
    }
    unreachable!("the position is within the value")
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_altered_program_gives_a_readable_result_or_none(
        name in prop::sample::select(&["while_writes_rows", "array_popped", "if_writes_element", "from_3_0"][..]),
        edits in prop::collection::vec((any::<usize>(), prop::sample::select(vec![0, 1, -1, 2, 5, i64::MAX, i64::MIN])), 1..6),
    ) {
        let mut program: Value = case(name).text.parse().unwrap();
        for (position, number) in edits {
            let size = count(&program);
            match nth(&mut program, position % size) {
                Value::Array(items) => _ = items.pop(),
                found @ Value::Number(_) => *found = number.into(),
                _ => {}
            }
        }
        for target in ["2.4", "3.0", "3.3"].map(|name| name.parse::<Target>().unwrap()) {
            let Ok(model) = Model::from_bytes(program.to_string()) else { break };
            if let Some(output) = model.migrate(target, &Options::default()).unwrap().output() {
                prop_assert!(Model::from_bytes(output).is_ok());
            }
        }
    }
}
