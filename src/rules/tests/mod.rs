//! Tests that look inside migrated programs. The cases were exported by real releases, and the conformance run
//! holds the same migrations against real runtimes.

mod cases;
mod hostile;
mod patterns;
mod predictors;
mod registry;
mod values;

use std::path::Path;

use crate::{
    Model, Options, Report, Target,
    program::{Op, Program},
};

fn decode(bytes: &[u8]) -> Program {
    Program::decode(&bytes.to_vec().into()).unwrap()
}

/// The program file of a case, such as `values/sv_bool_262`.
fn case(name: &str) -> Vec<u8> {
    std::fs::read(Path::new("tests/cases").join(name).join("model.pdmodel")).unwrap()
}

/// A case whose program `edit` has changed.
fn edited(name: &str, edit: impl FnOnce(&mut Program)) -> Vec<u8> {
    let mut program = decode(&case(name));
    edit(&mut program);
    program.encode()
}

/// A case in which `edit` has changed the first op of type `kind`.
fn with_op(name: &str, kind: &str, edit: impl FnOnce(Op) -> Op) -> Vec<u8> {
    edited(name, |program| {
        let op = program.blocks[0].ops.iter_mut().find(|op| op.kind() == kind).unwrap();
        *op = edit(op.clone());
    })
}

fn target(name: &str) -> Target {
    name.parse().unwrap()
}

fn migrate(bytes: &[u8], to: &str) -> (Report, Option<Vec<u8>>) {
    let migration = Model::from_bytes(bytes).unwrap().migrate(target(to), &Options::default()).unwrap();
    (migration.report().clone(), migration.output().map(Vec::from))
}

fn migrated(bytes: &[u8], to: &str) -> Vec<u8> {
    let (report, output) = migrate(bytes, to);
    output.unwrap_or_else(|| panic!("{report:#?}"))
}

fn findings_text(report: &Report) -> String {
    let line = |finding: &crate::Finding| {
        let place = finding.place.as_ref().map_or(String::new(), |place| format!("\n  at {place}"));
        format!("{}[{}]: {}{place}\n", finding.severity, finding.rule.id(), finding.message)
    };
    report.findings.iter().map(line).collect()
}

fn snapshot(name: &str, text: &str) {
    insta::with_settings!({snapshot_path => "../../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}
