//! Every layout that people have, as a prefix, a folder or an archive.

use std::{collections::BTreeMap, fs};

use crate::{
    common::{self, Scratch, progmig, read, snapshot, tree},
    support::*,
};

#[test]
fn an_archive_or_folder_becomes_a_folder_that_is_ready_to_deploy() {
    let mut files = download("m_infer");
    files.push(("m_infer/.cache/paddle/trt/inference.json".into(), json()));
    files.push(("._m_infer".into(), b"\0\x05\x16\x07".to_vec()));
    let scratch = scratch_with(&files);
    scratch.write("m.tar", tar(&files, b""));
    scratch.write("m.tar.gz", gzip(&tar(&files, b"")));
    scratch.write("flat.tgz", gzip(&tar(&download("."), b"")));
    scratch.run("--to-legacy m_infer/inference.json -o alone.pdmodel").assert(0, "wrote");
    let expected = BTreeMap::from([
        ("config.json".to_owned(), files[3].1.clone()),
        ("inference.pdiparams".to_owned(), json_weights()),
        ("inference.pdmodel".to_owned(), fs::read(scratch.path("alone.pdmodel")).unwrap()),
        ("inference.yml".to_owned(), files[2].1.clone()),
    ]);
    let inputs =
        "m.tar m.tar.gz flat.tgz m_infer m_infer/inference m_infer/inference.json m.tar/m_infer/inference.json";
    for (index, input) in inputs.split(' ').enumerate() {
        scratch.run(&format!("--to-legacy {input} -o out/{index}/")).assert(0, "wrote");
        assert!(tree(&scratch.path(&format!("out/{index}"))) == expected, "{input}");
        scratch.run(&format!("check out/{index} --target 2.4")).assert(0, "works as it is");
    }
    scratch.run("--to-legacy m.tar -o program.pdmodel").assert(0, "wrote");
    assert!(fs::read(scratch.path("program.pdmodel")).unwrap() == expected["inference.pdmodel"]);
    scratch.run("--to 3.0 m.tar -o json").assert(0, "wrote");
    assert_eq!(names(&scratch.path("json")), ["config.json", "inference.json", "inference.pdiparams", "inference.yml"]);
}

#[test]
fn every_command_takes_a_prefix_a_folder_and_an_archive() {
    let scratch = scratch_with(&download("m"));
    scratch.write("m.tar.gz", gzip(&tar(&download("m"), b"")));
    scratch.write("m/sample.npz", read("npz/stored.npz"));
    scratch.run("diff m m.tar.gz").assert(0, "0 changes from 31 ops to 31, 28 tensors compared");
    let tensors = scratch.run("tensors m/inference.pdiparams --format json").json();
    for input in ["m/inference", "m", "m.tar.gz", "m.tar.gz/m/inference"] {
        scratch.run(&format!("inspect {input}")).assert(0, "inference.json\nformat    JSON version 4");
        scratch.run(&format!("check --target 3.3 {input}")).assert(0, "works as it is");
        assert_eq!(scratch.run(&format!("tensors {input} --format json")).json(), tensors);
        assert_eq!(scratch.run(&format!("diff {input} m/inference.pdiparams")).code, 0);
        // The model is opened and its inputs are made before the interpreter is looked for.
        scratch.run(&format!("run {input} --python no-such-python")).assert(2, "no-such-python");
        scratch.run(&format!("verify m {input} --python-a no-such-python")).assert(2, "no-such-python");
    }
}

#[test]
fn the_command_that_check_suggests_gives_a_whole_model() {
    let scratch = scratch_with(&[("m_infer.tar", tar(&download("m_infer"), b""))]);
    let ran = scratch.run("check m_infer.tar --target 2.6");
    ran.assert(1, "m_infer.tar/m_infer/inference.json on 2.6: needs migration");
    scratch.run(ran.stdout.split("`progmig ").nth(1).unwrap().trim_end().trim_end_matches('`')).assert(0, "wrote");
    assert_eq!(names(&scratch.path("m_infer-2.6")).len(), 4);
}

#[test]
fn old_layouts_keep_their_names_and_their_weights() {
    let scratch = Scratch::new();
    for layout in ["paddle_folder/1.8.5", "paddle_combined/1.8.5"] {
        let (input, out) = (common::fixture(layout), scratch.path(&layout.replace('/', "-")));
        progmig(&[&"--to", &"2.4", &input, &"-o", &out]).assert(0, "wrote");
        assert_eq!(names(&out), names(&input));
        assert_eq!(progmig(&[&"diff", &input, &out]).code, 0);
        let by_file = scratch.path("by-file/");
        progmig(&[&"--to", &"2.4", &input.join("__model__"), &"-o", &by_file]).assert(0, "wrote");
        assert_eq!(names(&by_file), names(&input).into_iter().filter(|it| !it.ends_with(".json")).collect::<Vec<_>>());
        fs::remove_dir_all(by_file).unwrap();
    }
}

#[test]
fn several_programs_are_all_migrated_or_none_is() {
    let files = [
        ("m/pot.forward.json", json()),
        ("m/pot.forward.pdiparams", json_weights()),
        ("m/det/model.pdmodel", pdmodel()),
        ("m/det/model.pdiparams", pdiparams()),
    ];
    let scratch = scratch_with(&files);
    scratch.run("--to-legacy m -o out").assert(0, "wrote");
    let expected = ["det/model.pdiparams", "det/model.pdmodel", "pot.forward.pdiparams", "pot.forward.pdmodel"];
    assert_eq!(names(&scratch.path("out")), expected);
    scratch.run("--to-legacy m/pot.forward -o one").assert(0, "wrote");
    assert_eq!(names(&scratch.path("one")), expected[2..]);
    for line in ["inspect m", "run m", "--to-legacy m -o one.pdmodel"] {
        fails_cleanly(&scratch, line, 2, "name one of m/det/model.pdmodel, m/pot.forward.json");
    }
    scratch.write("m/complex.pdmodel", complex_model());
    fails_cleanly(&scratch, "--to-legacy m -o out", 1, "Invalid data type").assert(1, "but nothing was written");
    scratch.write("m/complex.pdmodel", "");
    fails_cleanly(&scratch, "--to-legacy m -o new", 2, "m/complex.pdmodel: not a Paddle program: the file is empty");
}

#[test]
fn a_renamed_program_gets_its_name_back() {
    let scratch = scratch_with(&[("m/model.pdmodel", json()), ("m/model.pdiparams", json_weights())]);
    let ran = scratch.run("check m --target 3.3");
    ran.assert(1, "[file-name]");
    snapshot("rule_file-name", &ran.stdout);
    scratch.run("--to 3.3 m -o out").assert(0, "1 repair");
    assert_eq!(names(&scratch.path("out")), ["model.json", "model.pdiparams"]);
    assert_eq!(scratch.run("check out --target 3.3").stdout, "out/model.json on 3.3: works as it is\n");
}

#[test]
fn a_folder_without_a_program_says_what_it_holds() {
    let files = ["train/best.pdopt", "train/best.pdparams", "lite/model.nb", "half/a.pdiparams", "other/model.json"];
    let scratch = scratch_with(&files.map(|name| (name, b"{}".to_vec())));
    let causes = [
        ("train", "best.pdopt is a training checkpoint"),
        ("train/best", "it is a training checkpoint"),
        ("lite", "model.nb is a Paddle Lite model"),
        ("half", "a.pdiparams is a weights file, whose program is missing"),
        ("other", "it holds no Paddle program"),
    ];
    for (path, cause) in causes {
        fails_cleanly(&scratch, &format!("check {path} --target 2.4"), 2, cause);
        fails_cleanly(&scratch, &format!("--to-legacy {path} -o out"), 2, cause);
    }
}

#[test]
fn a_tree_is_checked_in_order_past_its_bad_files() {
    let scratch = Scratch::new();
    let mut expected = Vec::new();
    for index in 0..100 {
        let name = format!("models/{index:03}/model.pdmodel");
        scratch.write(&name, if index == 7 { b"junk".to_vec() } else { pdmodel() });
        expected.push(name);
    }
    scratch.write("models/m.tar", tar(&download("m"), b""));
    scratch.write("models/pictures.tar", tar(&[("cat.jpg".into(), vec![1])], b""));
    expected.push("models/m.tar/m/inference.json".to_owned());
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", scratch.path("models/000/loop")).unwrap();
    let ran = scratch.run("check models --target 2.4 --format json");
    let models = ran.json()["models"].as_array().unwrap().clone();
    assert_eq!(models.iter().map(|model| model["path"].as_str().unwrap()).collect::<Vec<_>>(), expected);
    assert_eq!((ran.code, models.iter().position(|model| model["error"].is_string())), (2, Some(7)));
    let text = scratch.run("check models --target 2.4").stdout;
    let totals: Vec<_> = text.lines().rev().take(4).map(|line| line.rsplit(' ').next().unwrap()).collect();
    assert_eq!(totals, ["1", "0", "1", "99"], "{text}");
}

#[cfg(target_os = "linux")]
#[test]
fn the_suggested_command_can_be_pasted_whatever_the_name() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    for name in ["模型\u{3000}二".as_bytes(), b"\xc4\xa3\xd0\xcd", b"it's `a`\n$model\\", b"-m"] {
        let scratch = scratch_with(&download("m"));
        fs::rename(scratch.path("m"), scratch.path("").join(OsStr::from_bytes(name))).unwrap();
        let said = String::from_utf8(shell(&scratch, "progmig check --target 2.4 -- *").stdout).unwrap();
        assert!(shell(&scratch, said.rsplit('`').nth(1).unwrap()).status.success(), "{said}");
        let output = scratch.path("").join(OsStr::from_bytes(&[name, b"-2.4"].concat()));
        assert_eq!(names(&output), migrated_names(""), "{said}");
    }
}

#[test]
fn a_table_lines_up_with_chinese_names() {
    let scratch = scratch_with(&[("文字检测.pdmodel", repairable()), ("rec.pdmodel", repairable())]);
    let table = "\n文字检测.pdmodel  works as it is\nrec.pdmodel       works as it is\n";
    scratch.run("check 文字检测.pdmodel rec.pdmodel --target 2.6").assert(0, table);
}
