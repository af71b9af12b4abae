//! Frozen programs, small hand-made ones, and what becomes of them.

use std::{fs, path::PathBuf};

use progmig::{Migration, Model, Options};
use serde_json::{Value, json};

pub struct Case {
    pub name: String,
    pub text: String,
    /// The targets on which a real release gave equal outputs.
    pub proven: Vec<String>,
}

pub fn cases() -> Vec<Case> {
    let mut folders: Vec<_> = fs::read_dir(folder("")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    folders.sort();
    folders.iter().map(|name| case(name.to_str().unwrap())).collect()
}

pub fn folder(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/cases/json").join(name)
}

pub fn case(name: &str) -> Case {
    let read = |file| fs::read_to_string(folder(name).join(file)).unwrap();
    let mut facts: Value = serde_json::from_str(&read("case.json")).unwrap();
    Case {
        name: name.to_owned(),
        text: read("model.json"),
        proven: serde_json::from_value(facts["proven"].take()).unwrap(),
    }
}

pub fn migrate(text: impl ToString, target: &str) -> Migration {
    Model::from_bytes(text.to_string()).unwrap().migrate(target.parse().unwrap(), &Options::default()).unwrap()
}

/// A line for each finding.
pub fn findings(migration: &Migration) -> String {
    let line = |finding: &progmig::Finding| {
        let place = finding.place.as_ref().map_or(String::new(), |place| format!(" at {place}"));
        format!("{}[{}]{place}: {}\n", finding.severity, finding.rule.id(), finding.message)
    };
    migration.report().findings.iter().map(line).collect()
}

pub fn snapshot(name: &str, text: &str) {
    insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

pub fn tensor(element: &str, dims: &[i64]) -> Value {
    json!({"#": "0.t_dtensor", "D": [{"#": format!("0.t_{element}")}, dims, "NCHW", [], 0]})
}

pub fn attr(kind: &str, data: impl Into<Value>) -> Value {
    let dialect = u8::from(matches!(kind, "dtype" | "intarray"));
    json!({"#": format!("{dialect}.a_{kind}"), "D": data.into()})
}

pub fn list(kind: &str, items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    attr("array", items.into_iter().map(|item| attr(kind, item)).collect::<Value>())
}

pub fn region(ops: Vec<Value>) -> Value {
    json!({"#": "region_0", "blocks": [{"#": "block_0", "args": [], "ops": ops}]})
}

/// A program whose input `x` is value 1. Each op gives one value, of the type of `x`.
pub struct Sketch {
    pub ops: Vec<Value>,
    of_type: Value,
}

impl Sketch {
    pub fn of(element: &str, dims: &[i64]) -> Self {
        let sketch = Self { ops: Vec::new(), of_type: tensor(element, dims) };
        let dtype = attr("dtype", element.replace('f', "float").replace('i', "int"));
        sketch.op("1.data", &[], [("name", attr("str", "x")), ("shape", attr("intarray", dims)), ("dtype", dtype)])
    }

    pub fn op<const N: usize>(mut self, kind: &str, operands: &[i64], attrs: [(&str, Value); N]) -> Self {
        self.ops.push(json!({
            "#": kind,
            "A": attrs.map(|(name, value)| json!({"N": name, "AT": value})).to_vec(),
            "I": operands.iter().map(|id| json!({"%": id})).collect::<Value>(),
            "O": [{"%": self.ops.len() + 1, "TT": self.of_type}],
        }));
        self
    }

    /// Fetches the last value as `y`.
    pub fn saved_as(self, version: u64) -> Value {
        let last = self.ops.len() as i64;
        let ops = self.op("1.fetch", &[last], [("name", attr("str", "y")), ("col", attr("i32", 0))]).ops;
        json!({"base_code": {"magic": "pir", "version": version}, "program": {"regions": [region(ops)]}})
    }
}
