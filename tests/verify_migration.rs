//! A migration with `--verify`, with shell scripts in Python's place.
#![cfg(unix)]

mod common;

use std::{ffi::OsStr, fs, path::PathBuf};

use common::{
    Ran, Scratch, fixture,
    python::{DONE, RUNNING, alone, floats, progmig, python, save},
};
use progmig::{
    Bundle, Error, Options, Target,
    verify::{Inputs, RandomInputs, Runtime, Verifier},
};
use serde_json::{Value, json};

/// It takes `x` of `[-1, 3, -1, -1]`, and has one output.
const NETWORK: &str = "../../examples/resnet";

struct Bench(Scratch);

impl Bench {
    fn new() -> Self {
        let scratch = Scratch::new();
        save(&scratch, "one", &[floats(&[1], &[1.0])]);
        save(&scratch, "two", &[floats(&[1], &[2.0])]);
        save(&scratch, "none", &[floats(&[0], &[])]);
        Self(scratch)
    }

    /// Gives these files for the two sets of inputs, and keeps what it was handed.
    fn python(&self, name: &str, [first, second]: [&str; 2]) -> PathBuf {
        let keep = format!("rm -rf \"$HERE/{name}-job\"; cp -R . \"$HERE/{name}-job\"");
        let give = format!("cp \"$HERE/{first}.npz\" outputs.npz; cp \"$HERE/{second}.npz\" outputs-1.npz");
        python(&self.0, name, &format!("{keep}\n{give}\n{DONE}"))
    }

    fn migrate(&self, model: impl AsRef<OsStr>, pythons: [&PathBuf; 2], flags: &str) -> Ran {
        let (out, flags) = (self.0.path("out"), Vec::from_iter(flags.split_whitespace()));
        let fixed: [&dyn AsRef<OsStr>; 9] =
            [&"--to=2.6", &model, &"-o", &out, &"--verify", &"--python-a", pythons[0], &"--python-b", pythons[1]];
        progmig(&Vec::from_iter(fixed.into_iter().chain(flags.iter().map(|it| it as &dyn AsRef<OsStr>))))
    }

    fn job(&self, name: &str) -> Value {
        common::read_json(self.0.path(&format!("{name}-job/job.json")))
    }
}

fn shapes(ran: &Ran) -> Value {
    let trials = ran.json()["models"][0]["targets"][0]["verification"]["trials"].take();
    trials.as_array().unwrap().iter().map(|trial| trial["inputs"][0]["shape"].clone()).collect()
}

#[test]
fn the_output_is_written_only_if_every_set_agrees() {
    let bench = Bench::new();
    let a = bench.python("a", ["one", "one"]);
    let migrate = |b: &PathBuf, flags| bench.migrate(NETWORK, [&a, b], flags);
    let differing = bench.python("b", ["one", "two"]);
    migrate(&differing, "").assert(1, "error[verify-failed]: the migrated model gives other outputs on Paddle 2.6.2");
    migrate(&differing, "--format=junit").assert(1, "<failure");
    migrate(&python(&bench.0, "crash", &format!("{RUNNING}\nkill -SEGV $$")), "").assert(1, "crashed with signal: 11");
    let empty = bench.python("empty", ["none", "none"]);
    bench.migrate(NETWORK, [&empty, &empty], "").assert(1, "the outputs are all empty");
    migrate(&bench.0.path("absent"), "").assert(2, "pip install paddlepaddle==2.6.2");
    assert!(!bench.0.path("out").exists());

    let sparse = bench.python("sparse", ["none", "one"]);
    bench.migrate(NETWORK, [&sparse, &sparse], "--dry-run").assert(0, "nothing was written");
    migrate(&differing, "--atol=1").assert(0, "wrote");
    assert_eq!(bench.0.tree("out")["inference.pdmodel"], bench.0.tree("b-job")["model/model.pdmodel"]);
}

#[test]
fn an_original_that_fails_is_exit_2() {
    let bench = Bench::new();
    let (a, b) = (python(&bench.0, "a", &format!("{RUNNING}\nexit 1")), bench.python("b", ["one", "one"]));
    bench.migrate(NETWORK, [&a, &b], "").assert(2, "the original fails on Paddle 2.4.2, with x [1, 3, 128, 192]");
    assert!(!bench.0.path("out").exists());
}

#[test]
fn the_two_sets_differ_in_the_sizes_that_are_left_free() {
    let bench = Bench::new();
    let (a, b) = (bench.python("a", ["one", "one"]), bench.python("b", ["one", "one"]));
    let sizes = |flags| shapes(&bench.migrate(NETWORK, [&a, &b], &format!("--dry-run --format=json {flags}")));
    assert_eq!(sizes(""), json!([[1, 3, 128, 192], [2, 3, 192, 128]]));
    assert_eq!(sizes("--test-shape=x=3,3,40,-1"), json!([[3, 3, 40, 192], [3, 3, 40, 128]]));
    assert_eq!(sizes("--shape=x=-1,3,32,32"), json!([[1, 3, 32, 32], [2, 3, 32, 32]]));
    assert_eq!(sizes("--shape=x=1,3,32,32"), json!([[1, 3, 32, 32], [1, 3, 32, 32]]));
    let job = bench.0.tree("a-job");
    assert_ne!(job["inputs.npz"], job["inputs-1.npz"]);
    assert_eq!(job["model/model.json"], common::read("../../examples/resnet/inference.json"));
    bench.migrate(NETWORK, [&a, &b], "--shape=x=1,3,32,32 --test-shape=x=1,3,64,64").assert(2, "does not fit");
    bench.migrate(NETWORK, [&a, &b], "--test-shape=y=1").assert(2, r#"no input "y", only ["x"]"#);
}

#[test]
fn the_original_gets_the_cuts_and_keeps_its_names() {
    let bench = Bench::new();
    let (a, b) = (bench.python("a", ["one", "one"]), bench.python("b", ["one", "one"]));
    let edits = "--stop-at=add_93 --rename=add_93=logits --rename=x=image --no-onednn --dry-run";
    bench
        .migrate(NETWORK, [&a, &b], &format!("{edits} --test-shape=image=1,3,8,8"))
        .assert(0, "on x [1, 3, 8, 8]: equal");
    let ends = |side| ["inputs", "outputs", "allows_onednn"].map(|key| bench.job(side)["model"][key].take());
    assert_eq!(ends("a"), [json!(["x"]), json!(["add_93"]), json!(true)]);
    assert_eq!(ends("b"), [json!(["image"]), json!(["logits"]), json!(false)]);
    assert_eq!(bench.0.tree("a-job")["inputs.npz"], bench.0.tree("b-job")["inputs.npz"]);
}

#[test]
fn one_model_that_differs_withholds_its_whole_tree() {
    let bench = Bench::new();
    for name in ["inference.json", "inference.pdiparams"] {
        bench.0.write(&format!("tree/net/{name}"), common::read(&format!("{NETWORK}/{name}")));
    }
    bench.0.write("tree/small/model.pdmodel", common::read("../cases/patterns/increment_262/model.pdmodel"));
    let a = bench.python("a", ["one", "one"]);
    let script = format!(
        "test -e model/model.pdiparams && y=one || y=two\nfor to in outputs outputs-1; do cp \"$HERE/$y.npz\" $to.npz; done\n{DONE}"
    );
    let ran = bench.migrate(bench.0.path("tree"), [&a, &python(&bench.0, "b", &script)], "--test-shape=x=1,3,8,8");
    ran.assert(1, "inference.json can be migrated to 2.6, but nothing was written");
    ran.assert(1, "model.pdmodel on 2.6: blocked by 1 obstacle");
    assert!(!bench.0.path("out").exists());
}

#[test]
fn the_flags_of_verification_need_verify() {
    progmig(&[&"--to=2.6", &NETWORK, &"--dry-run", &"--python-b=python3"]).assert(2, "--verify");
    progmig(&[&"--to=2.6", &"-", &"--dry-run", &"--verify"]).assert(2, "--verify needs the weights");
}

#[test]
fn the_library_cannot_write_what_did_not_agree() {
    let bench = Bench::new();
    let [a, b] = [("a", "one"), ("b", "two")].map(|(name, gives)| Runtime::new(bench.python(name, [gives; 2])));
    let bundle = Bundle::open(fixture(NETWORK)).unwrap();
    let mut migration = bundle.migrate(Target::UNIFIED, &Options::default());
    let found = alone(|| Verifier::new(a, b).migration(&mut migration, Inputs::Random(&RandomInputs::new(0))).unwrap());
    assert_eq!((found.len(), found[0].is_equal()), (1, false));
    assert!(matches!(migration.write(bench.0.path("out")), Err(Error::Blocked)));
    assert!(!fs::exists(bench.0.path("out")).unwrap());
}
