//! `progmig tensors` on files that the real libraries wrote.

mod common;

use std::{io::Read, path::Path};

use common::{Scratch, f32s, fixture, progmig, read, read_json, recorded_files, run, snapshot};
use progmig::weights::{Value, Weights};
use serde_json::json;

fn assert_matches_record(file: &Path) {
    let expected = read_json(file.with_added_extension("expected.json"));
    let ran = progmig(&[&"tensors", &file, &"--format", &"json"]);
    let (found, expected) = (&ran.json()["tensors"], expected["tensors"].as_object().unwrap());
    assert!(found.as_object().unwrap().keys().eq(expected.keys()), "{file:?}");
    for (name, tensor) in expected {
        assert_eq!(found[name]["error"].is_string(), tensor["error"].is_string(), "{file:?}: {name}");
        for key in ["dtype", "shape", "sha256", "first"] {
            assert_eq!(found[name][key], tensor[key], "{file:?}: {key} of {name}");
        }
    }
    assert_eq!(ran.code, if expected.values().any(|tensor| tensor["error"].is_string()) { 2 } else { 0 }, "{file:?}");
}

#[test]
fn every_file_reads_as_its_own_library_reads_it() {
    let files = recorded_files();
    assert!(files.len() >= 45, "{}", files.len());
    files.iter().for_each(|file| assert_matches_record(file));
}

#[test]
fn a_checkpoint_index_of_several_blocks() {
    let scratch = Scratch::new();
    for name in ["many_blocks.index", "many_blocks.index.expected.json"] {
        let mut bytes = Vec::new();
        flate2::read::GzDecoder::new(&read(&format!("tf_checkpoint/{name}.gz"))[..]).read_to_end(&mut bytes).unwrap();
        scratch.write(name, bytes);
    }
    scratch.copy("tf_checkpoint/many_blocks.data-00000-of-00001");
    assert_matches_record(&scratch.path("many_blocks.index"));
}

#[test]
fn indexing_agrees_with_streaming() {
    for file in recorded_files() {
        let weights = Weights::open(&file).unwrap();
        for tensor in weights.names().filter_map(|name| weights.tensor(name).ok()) {
            let streamed: Vec<_> = tensor.iter().map(Result::unwrap).collect();
            assert_eq!(streamed.len() as u64, tensor.element_count());
            for (index, value) in streamed.iter().enumerate().rev().take(8) {
                assert_eq!(tensor.value(index as u64).unwrap().to_string(), value.to_string(), "{file:?}: {tensor:?}");
            }
        }
    }
}

#[test]
fn listing_and_printing() {
    let lines = ["pairs/equal/a.pdiparams", "pairs/equal/a.onnx dense.kernel", "tf_graphdef/edge_cases.pb"];
    let texts = lines.map(|line| run(&format!("tensors {line}"))).map(|ran| ran.stdout + &ran.stderr);
    snapshot("tensors_text", &texts.join("\n"));
    let one = run("tensors tf_graphdef/consts.pb short_int8 --format json").json();
    assert_eq!(one["tensors"]["short_int8"]["values"], json!([-128, 127, 127, 127, 127, 127]));
}

#[test]
fn an_index_gives_one_value_or_the_size() {
    assert_eq!(run("tensors tf_graphdef/consts.pb short_float16 --index 5").stdout, "-0.0999755859375\n");
    assert_eq!(run("tensors tf_graphdef/consts.pb array_int8 --index 1,0").stdout, "42\n");
    assert_eq!(run("tensors npz/fortran.npy --index 1").stdout, "-1.0941742658615112\n");
    for index in ["6", "-1", "0,3", "0,0,0", "18446744073709551616"] {
        run(&format!("tensors tf_graphdef/consts.pb splat --index {index}")).assert(2, "out of range: its size is 6");
    }
    run("tensors tf_graphdef/consts.pb --index 0").assert(2, "needs the name");
    run("tensors tf_graphdef/consts.pb nothing").assert(2, "no tensor of this name");
}

#[test]
fn a_vast_filled_constant_is_indexed_without_expanding_it() {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let trillion = [0x08, 0x80, 0xa0, 0x94, 0xa5, 0x8d, 0x1d];
    let tensor = [vec![0x08, 3], field(2, &field(2, &trillion)), field(7, &[4, 9])].concat();
    let attribute = [field(1, b"value"), field(2, &field(8, &tensor))].concat();
    let scratch = Scratch::new();
    let graph =
        scratch.write("graph.pb", field(1, &[field(1, b"c"), field(2, b"Const"), field(5, &attribute)].concat()));
    assert_eq!(Weights::open(&graph).unwrap().tensor("c").unwrap().value(999_999_999_999).unwrap(), Value::Int(9));
    progmig(&[&"tensors", &graph]).assert(2, "past the limit of 2 GiB");
}

#[test]
fn a_prefix_a_shard_or_a_folder_stands_for_its_file() {
    for (given, file) in [
        ("tf_checkpoint/sharded", "tf_checkpoint/sharded.index"),
        ("tf_checkpoint/sharded.data-00001-of-00002", "tf_checkpoint/sharded.index"),
        ("paddle_combined/3.3.1/model", "paddle_combined/3.3.1/model.pdiparams"),
        ("paddle_combined/1.8.5", "paddle_combined/1.8.5/__params__"),
        ("paddle_folder/1.8.5", "paddle_folder/1.8.5/__model__"),
        ("tvm/dense_split", "tvm/dense_split/graph.params"),
    ] {
        assert_eq!(Weights::open(fixture(given)).unwrap().path(), fixture(file));
    }
    run("tensors paddle_combined/2.4.2").assert(2, r#"name one of ["dtypes.pdiparams", "model.pdiparams"]"#);
}

#[test]
fn the_content_decides_the_format() {
    let scratch = Scratch::new();
    for name in ["pairs/equal/a.onnx", "pairs/equal/a.safetensors", "tf_graphdef/frozen.pb", "tvm/dtypes.params"] {
        let renamed = scratch.write("weights.pdparams", read(name));
        assert_eq!(progmig(&[&"tensors", &renamed]).stdout, run(&format!("tensors {name}")).stdout);
    }
}

#[test]
fn constants_read_alike_in_both_forms() {
    for (case, dtype, values) in [
        ("sv_bool", "bool", json!([true, false])),
        ("sv_int64", "int64", json!([i64::MAX, i64::MIN])),
        ("sv_float16", "float16", json!([65504.0, -65504.0])),
        ("sv_float32", "float32", json!([f64::from(f32::MAX), f64::from(f32::MIN)])),
    ] {
        for file in [format!("programs/{case}.legacy.pdmodel"), format!("../cases/values/{case}_262/model.pdmodel")] {
            let listing = run(&format!("tensors {file} --format json")).json();
            let constant = &listing["tensors"]["set_value_0.tmp_0"];
            assert_eq!((constant["dtype"].as_str(), &constant["first"]), (Some(dtype), &values));
        }
    }
    assert_eq!(run("tensors programs/setitem.json set_value#2 --index 1").stdout, "-2.25\n");
}

#[test]
fn a_json_program_names_its_weights_however_it_was_saved() {
    let scratch = Scratch::new();
    let pretty = serde_json::to_string_pretty(&read_json("paddle_combined/3.3.1/dtypes.json")).unwrap();
    scratch.write("dtypes.json", format!("\u{feff}\r\n{}", pretty.replace('\n', "\r\n")));
    let ran = progmig(&[&"tensors", &scratch.copy("paddle_combined/3.3.1/dtypes.pdiparams")]);
    assert_eq!((ran.code, ran.stdout), (0, run("tensors paddle_combined/3.3.1/dtypes.pdiparams").stdout));
}

#[test]
fn names_stay_text() {
    let (scratch, name) = (Scratch::new(), "a\u{1b}[2J\nb\u{202e}");
    let file = scratch.safetensors("odd.safetensors", &[f32s(name, &[1.0])]);
    progmig(&[&"tensors", &file]).assert(0, r"a\u{1b}[2J\nb\u{202e}  float32 [1]");
    assert_eq!(progmig(&[&"tensors", &file, &"--format", &"json"]).json()["tensors"][name]["first"], json!([1.0]));
}

#[test]
fn saved_tensors_read_back() {
    let (scratch, original) = (Scratch::new(), Weights::open(fixture("pairs/equal/a.index")).unwrap());
    original.save_npz(scratch.path("copy.npz")).unwrap();
    let listing = progmig(&[&"tensors", &scratch.path("copy.npz"), &"--format", &"json"]);
    assert_eq!(listing.stdout, run("tensors pairs/equal/a.index --format json").stdout);

    let old = scratch.write("old.npz", "kept");
    let error = Weights::open(fixture("tf_checkpoint/strings")).unwrap().save_npz(&old).unwrap_err();
    assert!(error.cause().contains("string cannot be passed to numpy"), "{error}");
    assert_eq!(std::fs::read(old).unwrap(), b"kept");
}

#[test]
fn the_manuals_examples_print_what_it_says() {
    let examples: Vec<_> = include_str!("../docs/tensors.md").split("```console\n$ progmig ").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let (line, printed) = example.split_once("```").unwrap().0.split_once('\n').unwrap();
        assert_eq!(run(line).stdout, printed);
    }
}

#[test]
fn pickle_protocol_5_reads_as_protocol_4_does() {
    let read =
        |protocol| common::run(&format!("tensors ../layouts/pickles/protocol_{protocol}.pdparams --format json"));
    assert_eq!((read(5).code, read(5).json()), (0, read(4).json()));
    assert!(!read(5).json()["tensors"].as_object().unwrap().is_empty());
}

#[test]
fn files_in_memory_read_as_they_do_on_disk() {
    use progmig::weights::Weights;

    let summaries = |file: Weights| {
        Vec::from_iter(file.names().map(|it| file.tensor(it).and_then(|it| it.summary()).ok().map(|it| it.sha256)))
    };
    for path in common::recorded_files() {
        let Ok(on_disk) = Weights::open(&path) else { continue };
        let in_memory =
            Weights::from_bytes(on_disk.path().file_name().unwrap(), common::tree(on_disk.path().parent().unwrap()));
        assert_eq!(summaries(in_memory.unwrap()), summaries(on_disk), "{path:?}");
    }
}
