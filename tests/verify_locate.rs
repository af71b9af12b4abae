//! `--locate` and `--save-case`, with shell scripts in Python's place.
#![cfg(unix)]

mod common;

use std::{ffi::OsStr, path::PathBuf};

use common::{
    Ran, Scratch, fixture,
    python::{DONE, RUNNING, floats, progmig, python, save},
};
use progmig::{Model, Operation, weights::Weights};

const DESC: &str = "../cases/upgrade/net_resnet_202/model.pdmodel";
const JSON: &str = "../../examples/resnet/inference.json";
const MAX_OUTPUTS: usize = 6;

/// A runtime whose every output is 1, until `faults`, a shell script, sets `y` to another of the prepared values.
fn runtime(scratch: &Scratch, name: &str, faults: &str) -> PathBuf {
    for (label, value) in [("sound", 1.0), ("near", 1.000_09), ("past", 1.000_3), ("wrong", 2.0)] {
        (1..=MAX_OUTPUTS)
            .for_each(|count| _ = save(scratch, &format!("{label}{count}"), &vec![floats(&[1], &[value]); count]));
    }
    let script = format!(
        r#"has() {{ grep -qaF -- "$1" model/model.pdmodel model/model.json 2> /dev/null; }}
        count=$(sed 's/.*"outputs":\[\([^]]*\)\].*/\1/' job.json | tr ',' '\n' | grep -c .)
        y=sound
        {faults}
        for to in outputs outputs-1; do cp "$HERE/$y$count.npz" $to.npz; done
        {DONE}"#
    );
    python(scratch, name, &script)
}

fn convolutions(model: &str) -> Vec<Operation> {
    let operations = Model::read(fixture(model)).unwrap().operations();
    operations.into_iter().filter(|op| op.op_type == "conv2d").collect()
}

/// A condition that holds in a ProgramDesc that has this op.
fn has(op: &Operation) -> String {
    format!("has '{}'", op.outputs[0].name)
}

fn verify(scratch: &Scratch, [a, b]: [&str; 2], flags: &[&dyn AsRef<OsStr>]) -> Ran {
    let (a, b, inputs) =
        (runtime(scratch, "a", a), runtime(scratch, "b", b), "--inputs=../cases/upgrade/net_resnet_202/inputs.npz");
    let fixed: [&dyn AsRef<OsStr>; 8] = [&"verify", &DESC, &DESC, &"--python-a", &a, &"--python-b", &b, &inputs];
    progmig(&[&fixed, flags].concat())
}

#[test]
fn each_faulty_op_is_found_in_logarithmically_many_runs() {
    let (scratch, ops) = (Scratch::new(), Model::read(fixture(DESC)).unwrap().operations().len());
    for op in convolutions(DESC) {
        let ran = verify(&scratch, ["", &format!("{} && y=wrong", has(&op))], &[&"--locate", &"--format=json"]);
        let search = &ran.json()["search"];
        assert_eq!((ran.code, &search["location"]["place"]["op_index"]), (1, &op.op_index.into()), "{ran:#?}");
        assert_eq!(search["location"]["outputs"][0]["max_abs_error"], 1.0);
        assert!(search["cuts"].as_u64().unwrap() <= u64::from(ops.ilog2()) + 2, "{search}");
        assert!(ran.stderr.contains("locating: cut after op"));
    }
}

#[test]
fn a_crash_is_located_on_either_side() {
    let (scratch, op) = (Scratch::new(), &convolutions(DESC)[2]);
    let crash = format!("{} && {{ {RUNNING}; kill -SEGV $$; }}", has(op));
    for sides in [["", &crash], [&crash, ""]] {
        let ran = verify(&scratch, sides, &[&"--locate"]);
        ran.assert(1, "the first op that fails");
        ran.assert(1, &format!("block 0, op {} (conv2d)", op.op_index));
    }
}

#[test]
fn rounding_does_not_hide_a_later_fault() {
    let (scratch, ops) = (Scratch::new(), convolutions(DESC));
    let rounding = format!("y=near; {} && y=past", has(&ops[1]));
    verify(&scratch, ["", &rounding], &[&"--locate"]).assert(1, "it builds up as rounding does");
    let ran = verify(&scratch, ["", &format!("{rounding}; {} && y=wrong", has(&ops[2]))], &[&"--locate"]);
    ran.assert(1, &format!("block 0, op {} (conv2d)", ops[2].op_index));
    assert!(!ran.stdout.contains("rounding"));
}

#[test]
fn a_fault_that_no_cut_shows_is_not_pinned_on_an_op() {
    let scratch = Scratch::new();
    let once = r#"test -e "$HERE/ran" || y=wrong; touch "$HERE/ran""#;
    let ran = verify(&scratch, ["", once], &[&"--locate"]);
    ran.assert(1, "no cut of the two models shows the fault");
    assert!(!ran.stdout.contains("the first op"));
}

/// The stand-ins give every tensor as `[1]`, which no convolution can start from. So the first one is taken.
#[test]
fn a_case_holds_only_what_its_piece_needs() {
    let (scratch, op) = (Scratch::new(), &convolutions(DESC)[0]);
    let (fault, folder) = (format!("{} && y=wrong", has(op)), scratch.path("case"));
    let ran = verify(&scratch, ["", &fault], &[&"--save-case", &folder]);
    let case = scratch.tree("case");
    let names = ["README.txt", "expected.npz", "inputs.npz", "model.pdiparams", "model.pdmodel"];
    assert_eq!(Vec::from_iter(case.keys()), names, "{ran:#?}");
    names.iter().for_each(|name| ran.assert(1, &format!("saved {}", folder.join(name).display())));

    let has_stacks = |bytes: &[u8]| bytes.windows(12).any(|it| it == b"op_callstack");
    assert!(has_stacks(&common::read(DESC)) && !has_stacks(&case["model.pdmodel"]));
    let piece = Model::read(folder.join("model.pdmodel")).unwrap().summary();
    assert_eq!(Vec::from_iter(piece.op_counts.keys()), ["conv2d", "feed", "fetch"]);
    let (kept, all) = (Weights::open(folder.join("model.pdiparams")).unwrap(), Weights::open(fixture(DESC)).unwrap());
    let name = &*op.weights[0].name;
    assert_eq!(Vec::from_iter(kept.names()), [name]);
    assert_eq!(kept.tensor(name).unwrap().summary().unwrap(), all.tensor(name).unwrap().summary().unwrap());

    verify(&scratch, ["", &fault], &[&"--save-case", &folder]).assert(2, "it is not empty");
    assert_eq!(scratch.tree("case"), case);
}

#[test]
fn a_fault_of_a_migration_is_placed_in_the_original_with_its_rule() {
    let scratch = Scratch::new();
    let (a, b) = (runtime(&scratch, "a", ""), runtime(&scratch, "b", "has elementwise_floordiv && y=wrong"));
    let model = "../cases/downgrade/floordiv_neg_262";
    let ran =
        progmig(&[&"--to=2.4", &model, &"--dry-run", &"--verify", &"--locate", &"--python-a", &a, &"--python-b", &b]);
    ran.assert(1, "model.pdmodel: block 0, op 2 (elementwise_floordiv)");
    ran.assert(1, "      repaired[");
}

#[test]
fn json_pairs_with_the_pdmodel_that_was_made_of_it() {
    let (scratch, op) = (Scratch::new(), &convolutions(JSON)[2]);
    let (migrated, folder) = (scratch.path("legacy.pdmodel"), scratch.path("case"));
    progmig(&[&"--to=2.4", &JSON, &"-o", &migrated]).assert(0, "wrote");
    // A weight is named once where it is declared, and again where an op reads it.
    let is_read = format!("test $(grep -oaF '{}' model/model.pdmodel | wc -l) -gt 1", op.weights[0].name);
    let (a, b) = (runtime(&scratch, "a", ""), runtime(&scratch, "b", &format!("{is_read} && y=wrong")));
    let shape = "--shape=x=1,3,32,32";
    let ran =
        progmig(&[&"verify", &JSON, &migrated, &shape, &"--python-a", &a, &"--python-b", &b, &"--save-case", &folder]);
    ran.assert(1, &format!("block 0, op {} (conv2d)", op.op_index));
    let weights = |name| Weights::open(folder.join(name)).unwrap().names().len();
    assert_eq!(weights("reference/model.pdiparams"), weights("model.pdiparams"));
    assert!(weights("model.pdiparams") < Weights::open(fixture(JSON)).unwrap().names().len());
}
