//! Fixed shapes, cuts and new names. `tools/conformance_edits.py` holds the same cases against real runtimes.

mod common;

use std::{fs, path::PathBuf};

use common::{Scratch, snapshot};
use progmig::{Edits, Error, Model, Operation, Options, Port, Target, Verdict};
use serde_json::json;

const FORMATS: [&str; 2] = ["262", "331_json"];

fn program(case: &str) -> PathBuf {
    let json = PathBuf::from(format!("tests/cases/{case}/model.json"));
    if json.exists() { json } else { json.with_extension("pdmodel") }
}

fn read(case: &str) -> Model {
    Model::read(program(case)).unwrap()
}

/// The edited program as a loader would find it.
fn edited(case: &str, edits: Edits) -> Model {
    Model::from_bytes(read(case).edit(&edits).unwrap().as_bytes()).unwrap()
}

fn fault(case: &str, edits: Edits) -> String {
    match read(case).edit(&edits) {
        Err(Error::Edit(message)) => message,
        other => panic!("{other:?}"),
    }
}

fn target(name: &str) -> Target {
    name.parse().unwrap()
}

fn kinds(model: &Model) -> Vec<String> {
    model.summary().op_counts.into_keys().collect()
}

fn ends(ports: &[Port]) -> Vec<(&str, &[i64])> {
    ports.iter().map(|port| (port.name.as_str(), &port.shape[..])).collect()
}

/// The first tensor that an op of this type gives.
fn result_of(model: &Model, kind: &str) -> String {
    let is_it = |op: &Operation| op.op_type == kind;
    model.operations().into_iter().find(is_it).unwrap().outputs.remove(0).name
}

fn holding(case: &str) -> Scratch {
    let scratch = Scratch::new();
    for file in [program(case), program(case).with_extension("pdiparams")].iter().filter(|file| file.exists()) {
        scratch.write(&format!("in/{}", file.file_name().unwrap().display()), fs::read(file).unwrap());
    }
    scratch
}

#[test]
fn the_sizes_decide_a_branch_and_the_other_goes() {
    for format in FORMATS {
        let case = format!("edits/sized_branch_{format}");
        for (rows, kept, shape) in [(2, "reshape", [4, 2]), (3, "sum", [1, 4])] {
            let model = edited(&case, Edits::default().shape("x0", [rows, 4]));
            let (summary, kinds) = (model.summary(), kinds(&model));
            assert_eq!((summary.blocks, &summary.outputs[0].shape[..]), (1, &shape[..]), "{case}");
            let computing = kinds.iter().filter(|kind| ["shape", "sum", "slice"].iter().any(|it| kind.contains(it)));
            assert!(matches!(Vec::from_iter(computing)[..], [only] if only.contains(kept)), "{case}: {kinds:?}");
        }
    }
}

#[test]
fn a_branch_on_the_data_stays_inside_one_that_is_decided() {
    for format in FORMATS {
        let blocks = |rows| {
            let edits = Edits::default().shape("x0", [rows, 4]);
            edited(&format!("edits/sized_branch_in_a_loop_{format}"), edits).summary().blocks
        };
        assert_eq!((blocks(2), blocks(3)), (4, 2), "{format}");
    }
}

#[test]
fn a_loop_over_a_batch_of_one_goes_with_its_array() {
    let migrated = |batch| {
        let options = Options::default().edits(Edits::default().shape("x0", [batch, 4]));
        let migration = read("edits/sized_loop_over_batch_331_json").migrate(Target::UNIFIED, &options).unwrap();
        Model::from_bytes(migration.output().unwrap()).unwrap()
    };
    let (one, two) = (migrated(1), migrated(2));
    assert_eq!((one.summary().blocks, &one.summary().outputs[0].shape[..]), (1, &[2, 2][..]));
    assert!(!kinds(&one).iter().any(|kind| kind.contains("array")), "{:?}", kinds(&one));
    assert!(kinds(&two).contains(&"while".to_owned()));
}

#[test]
fn arithmetic_on_sizes_folds_and_every_shape_is_static() {
    for (format, to) in FORMATS.into_iter().flat_map(|format| ["2.4", "2.6", "3.3"].map(|to| (format, to))) {
        let options = Options::default().edits(Edits::default().shape("x0", [1, 2, 5, 6]));
        let migration = read(&format!("edits/sized_arithmetic_{format}")).migrate(target(to), &options).unwrap();
        let model = Model::from_bytes(migration.output().unwrap()).unwrap();
        let outputs = Vec::from_iter(model.summary().outputs.into_iter().map(|port| port.shape));
        assert_eq!(outputs, [&[1, 2, 2][..], &[1, 1, 5, 6], &[1, 2, 6]], "{format} on {to}");
        assert!(!kinds(&model).iter().any(|kind| kind.starts_with("shape")), "{format} on {to}");
        assert_eq!(model.check(target(to), &Options::default()).unwrap().verdict(), Verdict::Compatible);
    }
}

#[test]
fn a_size_that_is_left_free_stays_free() {
    for format in FORMATS {
        let model = edited(&format!("edits/sized_arithmetic_{format}"), Edits::default().shape("x0", [-1, -1, 5, 6]));
        let summary = model.summary();
        assert_eq!(ends(&summary.inputs), [("x0", &[-1, 2, 5, 6][..])]);
        assert_eq!(summary.outputs[0].shape, [-1, 2, 2], "{format}");
    }
}

#[test]
fn the_sizes_that_a_repair_reads_are_folded_too() {
    let (model, to) = (read("sweep/gather_nd_negative_300"), Target::UNIFIED);
    let inputs = model.summary().inputs.into_iter();
    let edits = inputs
        .fold(Edits::default(), |edits, it| edits.shape(it.name, Vec::from_iter(it.shape.iter().map(|it| it.abs()))));
    let reads_sizes = |options: Options| {
        let migration = model.clone().migrate(to, &options).unwrap();
        kinds(&Model::from_bytes(migration.output().unwrap()).unwrap()).contains(&"shape".to_owned())
    };
    assert!(reads_sizes(Options::default()) && !reads_sizes(Options::default().edits(edits)));
}

#[test]
fn a_shape_that_does_not_fit_names_the_input_or_the_op() {
    for format in FORMATS {
        let said = |case: &str, name: &str, sizes: &[i64]| {
            fault(&format!("edits/{case}_{format}"), Edits::default().shape(name, sizes))
        };
        assert_eq!(said("sized_layers", "x", &[1]), "`x` is no input; the inputs are `x0`, `x1`");
        assert!(
            said("sized_layers", "x0", &[1, 2, 4])
                .contains("`x0` is [-1, 2, 4, 4] and cannot be [1, 2, 4]: the number")
        );
        assert!(said("sized_layers", "x0", &[1, 2, 8, 8]).contains("export the model again"));
        assert!(said("sized_layers", "x0", &[0, 2, 4, 4]).contains("a size is from 1"));
        let twice = Edits::default().shape("x0", [1, 4]).shape("x0", [2, 4]);
        assert_eq!(fault(&format!("edits/sized_branch_{format}"), twice), "input `x0` is given two shapes");
    }
    let said = fault("sweep/expand_as_dynamic_262", Edits::default().shape("x0", [1, 3]).shape("nothing", [1]));
    assert!(said.starts_with("`nothing` is no input"), "{said}");
    let said = fault("edits/sized_join_262", Edits::default().shape("x0", [1, 2, 5, 5]));
    assert!(said.contains("(concat)") && said.ends_with("it cannot join [1, 2, 5, 5] and [1, 2, 4, 4]"), "{said}");
    let said = fault("edits/sized_join_331_json", Edits::default().shape("x0", [1, 2, 6, 6]));
    assert!(said.contains("(matmul)") && said.ends_with("it cannot multiply [1, 144] by [64, 3]"), "{said}");
    assert_eq!(
        edited("edits/sized_join_331_json", Edits::default().shape("x0", [1, 2, 4, 4])).summary().outputs[0].shape,
        [1, 3]
    );
}

#[test]
fn a_cut_keeps_what_its_outputs_need_and_every_weight() {
    for format in FORMATS {
        let case = format!("edits/sized_layers_{format}");
        let (relu, weights) =
            (result_of(&read(&case), "relu"), fs::read(program(&case).with_extension("pdiparams")).unwrap());
        let head = edited(&case, Edits::default().stop_at(&relu).stop_at("x0").rename(&relu, "hidden"));
        assert_eq!(ends(&head.summary().inputs), [("x0", &[-1, 2, 4, 4][..])]);
        assert_eq!(ends(&head.summary().outputs), [("hidden", &[-1, 4, 2, 2][..]), ("x0", &[-1, 2, 4, 4])]);
        let tail =
            edited(&case, Edits::default().start_at(&relu).shape("hidden", [5, 4, 2, 2]).rename(&relu, "hidden"));
        assert_eq!(ends(&tail.summary().inputs), [("hidden", &[5, 4, 2, 2][..]), ("x1", &[3])]);
        assert_eq!(tail.summary().outputs[0].shape, [5, 3]);
        assert!(!kinds(&head).contains(&"softmax".to_owned()) && !kinds(&tail).contains(&"conv2d".to_owned()));
        for model in [head, tail] {
            let report =
                model.with_weights(weights.clone()).unwrap().check(Target::UNIFIED, &Options::default()).unwrap();
            assert_ne!(report.verdict(), Verdict::Blocked, "{report:?}");
        }
    }
}

#[test]
fn the_sizes_of_an_input_reach_the_tensor_at_which_the_program_starts() {
    for format in FORMATS {
        let case = format!("edits/sized_layers_{format}");
        let relu = result_of(&read(&case), "relu");
        let model = edited(&case, Edits::default().shape("x0", [7, 2, 4, 4]).start_at(&relu));
        assert_eq!(ends(&model.summary().inputs)[0], (&*relu, &[7, 4, 2, 2][..]));
    }
}

#[test]
fn an_op_stays_for_its_other_result_without_overwriting_the_new_input() {
    for (format, left) in [("262", "split_0.tmp_0"), ("331_json", "split_13")] {
        let model = edited(&format!("edits/sized_layers_{format}"), Edits::default().start_at(left));
        assert_eq!(Vec::from_iter(ends(&model.summary().inputs).into_iter().map(|it| it.0)), [left, "x0", "x1"]);
        let writers = model.operations().into_iter().filter(|op| op.outputs.iter().any(|port| port.name == left));
        assert_eq!(writers.count(), 1, "{format}");
    }
}

#[test]
fn a_tensor_that_cannot_be_an_end_is_named_with_the_reason() {
    let (stop, start) = (|name: &str| Edits::default().stop_at(name), |name: &str| Edits::default().start_at(name));
    for (case, edits, why) in [
        ("sized_layers_262", stop("relu"), "computes no tensor of that name"),
        ("sized_layers_262", stop("create_parameter_0.w_0"), "it is a weight"),
        ("sized_layers_331_json", start("create_parameter_0.w_0"), "it is a weight"),
        ("sized_layers_331_json", stop("split_with_num_12"), "it is not a single tensor"),
        ("sized_layers_331_json", stop("relu_10").stop_at("relu_10"), "twice"),
        ("sized_layers_331_json", stop("relu_10").start_at("add_18"), "no output depends on it"),
        ("sized_layers_262", start("relu_0.tmp_0").start_at("conv2d_0.tmp_0"), "no output depends on it"),
        ("sized_branch_262", stop("sum_0.tmp_0"), "inside a branch or a loop"),
        ("sized_branch_331_json", stop("sum_10"), "inside a branch or a loop"),
    ] {
        let said = fault(&format!("edits/{case}"), edits);
        assert!(said.contains(why), "{case}: {said}");
    }
}

#[test]
fn names_can_be_swapped_and_taken_from_inner_tensors_but_not_from_weights() {
    for format in FORMATS {
        let case = format!("edits/sized_layers_{format}");
        let (output, relu) = (read(&case).summary().outputs.remove(0).name, result_of(&read(&case), "relu"));
        let model = edited(&case, Edits::default().rename("x0", "x1").rename("x1", "x0").rename(&output, &relu));
        assert_eq!(ends(&model.summary().inputs), [("x1", &[-1, 2, 4, 4][..]), ("x0", &[3])]);
        assert_eq!(ends(&model.summary().outputs), [(&*relu, &[-1, 3][..])]);
        assert_ne!(result_of(&model, "relu"), relu);
        for (old, new, why) in [
            ("x0", "x1", "another input or output has that name"),
            ("x0", "create_parameter_0.w_0", "a weight has that name"),
            ("x0", "", "cannot be empty"),
            ("x0", "fetch", "Paddle keeps that name"),
            (&relu, "y", "the inputs are `x0`, `x1`"),
        ] {
            assert!(fault(&case, Edits::default().rename(old, new)).contains(why), "{case}: {why}");
        }
    }
}

#[test]
fn a_rename_changes_no_other_text_of_a_json_program() {
    let text = fs::read_to_string(program("edits/sized_layers_331_json")).unwrap();
    let renamed = edited("edits/sized_layers_331_json", Edits::default().rename("x0", "a \"图\"\n"));
    assert_eq!(renamed.summary().inputs[0].name, "a \"图\"\n");
    let body = &text[text.find(r##"{"#":"1.conv2d""##).unwrap()..];
    assert!(renamed.as_bytes().ends_with(body.as_bytes()));
}

#[test]
fn a_refusal_gives_the_edits_that_lift_it_and_they_do() {
    for format in FORMATS {
        let (model, onnx) = (read(&format!("edits/nms_batch_{format}")), target("paddle2onnx-1.3"));
        let report = model.check(onnx, &Options::default()).unwrap();
        let [fixed, cut] = &report.lifted_by[..] else { panic!("{report:?}") };
        assert_eq!(*fixed, Edits::default().shape("x0", [1, 12, 4]).shape("x1", [1, 3, 12]));
        assert_eq!((cut.stop_at.len(), report.verdict()), (2, Verdict::Blocked));
        for edits in [fixed, cut] {
            let options = Options::default().edits(edits.clone());
            assert_eq!(model.check(onnx, &options).unwrap().verdict(), Verdict::NeedsMigration);
        }
    }
    let report = read("values/sv_complex64_262").check(Target::LEGACY, &Options::default()).unwrap();
    assert_eq!((report.verdict(), report.lifted_by.len()), (Verdict::Blocked, 0));
}

#[test]
fn findings_point_into_the_file_that_was_read() {
    let place = |edits: Edits| {
        let report =
            read("edits/nms_batch_331_json").check(target("paddle2onnx-1.3"), &Options::default().edits(edits));
        report.unwrap().findings.remove(0).place.unwrap()
    };
    let boxes = result_of(&read("edits/nms_batch_331_json"), "concat");
    assert_eq!(place(Edits::default().start_at(boxes)), place(Edits::default()));
}

#[test]
fn the_command_makes_the_edits_and_copies_the_weights() {
    let scratch = holding("edits/sized_layers_262");
    let flags = "--shape images=1x2x4x4 --stop-at tmp_1 --rename x0=images --rename tmp_1=logits";
    let (check, migration) =
        (scratch.run(&format!("check in -t 2.6 {flags}")), scratch.run(&format!("--to 2.6 in -o out {flags}")));
    assert_eq!((check.code, migration.code), (1, 0));
    snapshot("edits_text", &[check.stdout, migration.stderr, scratch.run("inspect --ops out").stdout].join("\n"));
    assert_eq!(scratch.tree("out")["model.pdiparams"], scratch.tree("in")["model.pdiparams"]);
    scratch.run("check out -t 2.6 --shape images=1,2,4,4 --stop-at logits").assert(0, "works as it is");
}

#[test]
fn an_edit_that_does_not_fit_is_bad_usage_and_writes_nothing() {
    let scratch = holding("edits/sized_layers_331_json");
    for (flags, said) in [
        ("--shape x0=1,2", "the number of axes differs"),
        ("--shape 1,2,4,4", "name the input too"),
        ("--shape x0=1,two", "`two` is no size"),
        ("--rename x0", "give both names"),
        ("--stop-at nowhere", "inspect --ops"),
    ] {
        scratch.run(&format!("--to 2.6 in -o out {flags}")).assert(2, said);
        scratch.run(&format!("check in -t 2.6 {flags}")).assert(2, said);
    }
    assert!(!scratch.path("out").exists());
}

#[test]
fn the_ops_are_listed_with_the_shapes_that_the_edits_give() {
    let scratch = holding("edits/sized_branch_331_json");
    snapshot("edits_ops", &scratch.run("inspect --ops in").stdout);
    let listed = scratch.run("inspect --ops in --format json --shape x0=2,4").json();
    let reshape = listed["ops"].as_array().unwrap().iter().find(|op| op["op_type"] == "reshape").unwrap();
    assert_eq!((&reshape["block"], &reshape["op_index"], &reshape["depth"]), (&json!(2), &json!(9), &json!(0)));
    assert_eq!(reshape["outputs"], json!([{"name": "reshape_20", "dtype": "float32", "shape": [4, 2]}]));
    assert!(scratch.run("inspect in --format json").json().get("ops").is_none());
}

/// Every program that a real release exported, with each size that is free at 2 and cut at each of a few tensors.
#[test]
fn any_edit_of_any_case_gives_an_error_or_a_sound_program() {
    let cases = walkdir::WalkDir::new("tests/cases").into_iter().map(Result::unwrap).map(walkdir::DirEntry::into_path);
    let mut sound = 0;
    for path in cases.filter(|path| path.ends_with("model.json") || path.ends_with("model.pdmodel")) {
        let model = Model::read(&path).unwrap();
        let sizes = |port: &Port| Vec::from_iter(port.shape.iter().map(|size| if *size < 0 { 2 } else { *size }));
        let fixed = model.summary().inputs.iter().fold(Edits::default(), |edits, it| edits.shape(&it.name, sizes(it)));
        let tensors = Vec::from_iter(model.operations().into_iter().flat_map(|op| op.outputs).map(|port| port.name));
        let middle = tensors.get(tensors.len() / 2).cloned().unwrap_or_default();
        for edits in [fixed, Edits::default().stop_at(&middle), Edits::default().start_at(&middle)] {
            match model.clone().edit(&edits) {
                Ok(edited) => {
                    let again = Model::from_bytes(edited.as_bytes()).unwrap_or_else(|it| panic!("{path:?}: {it}"));
                    assert_eq!(again.summary().outputs, edited.summary().outputs, "{path:?}");
                    sound += 1;
                }
                Err(error) => assert!(!error.to_string().contains("unsound"), "{path:?}: {error}"),
            }
        }
    }
    assert!(sound > 1000, "{sound}");
}
