//! Whole models: every layout that people have, as a prefix, a folder or an archive.

mod common;

use std::{collections::BTreeMap, fs, io::Write, path::Path};

use common::{Ran, Scratch, progmig, read, snapshot, tree};
use flate2::{Compression, write::GzEncoder};
use progmig::Rule;
use tar::{EntryType, Header};

const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";

fn json() -> Vec<u8> {
    read("paddle_combined/3.3.1/model.json")
}

fn json_weights() -> Vec<u8> {
    read("paddle_combined/3.3.1/model.pdiparams")
}

fn pdmodel() -> Vec<u8> {
    read("paddle_combined/2.4.2/model.pdmodel")
}

fn pdiparams() -> Vec<u8> {
    read("paddle_combined/2.4.2/model.pdiparams")
}

fn complex_model() -> Vec<u8> {
    read("../cases/values/sv_complex64_262/model.pdmodel")
}

/// A download of a Paddle 3 model, under `folder`.
fn download(folder: &str) -> Vec<(String, Vec<u8>)> {
    let files = [
        ("inference.json", json()),
        ("inference.pdiparams", json_weights()),
        ("inference.yml", b"Global: {}\n".to_vec()),
        ("config.json", br#"{"Global": {"model_name": "m"}}"#.to_vec()),
    ];
    files.into_iter().map(|(name, bytes)| (format!("{folder}/{name}"), bytes)).collect()
}

fn scratch_with(files: &[(impl AsRef<str>, Vec<u8>)]) -> Scratch {
    let scratch = Scratch::new();
    files.iter().for_each(|(name, bytes)| drop(scratch.write(name.as_ref(), bytes)));
    scratch
}

/// Writes the name as it is, which the `tar` crate would refuse for a hostile one.
fn header(name: &str, kind: EntryType, size: u64, link: &str) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn tar(files: &[(String, Vec<u8>)], more: &[u8]) -> Vec<u8> {
    let mut archive = Vec::new();
    for (name, bytes) in files {
        archive.extend([&header(name, EntryType::Regular, bytes.len() as u64, ""), &bytes[..]].concat());
        archive.resize(archive.len().next_multiple_of(512), 0);
    }
    [&archive, more, &[0; 1024]].concat()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn names(folder: &Path) -> Vec<String> {
    tree(folder).into_keys().collect()
}

/// Fails unless the command leaves every file as it was, and adds none.
#[track_caller]
fn fails_cleanly(scratch: &Scratch, line: &str, code: i32, words: &str) -> Ran {
    let entries = || fs::read_dir(scratch.path("")).unwrap().count();
    let before = (tree(&scratch.path("")), entries());
    let ran = scratch.run(line);
    ran.assert(code, words);
    assert!(before == (tree(&scratch.path("")), entries()), "{line} changed the folder");
    ran
}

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
    scratch.run("diff m m.tar.gz").assert(0, "only the weights are compared");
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
fn two_programs_never_share_an_output() {
    let scratch = scratch_with(&download("m"));
    scratch.run("--to-legacy m/inference.json -o m/inference.pdmodel").assert(0, "wrote");
    fails_cleanly(&scratch, "--to-legacy m -o out", 2, "would both become inference.pdmodel; name one");
    fails_cleanly(&scratch, "--to-legacy m --dry-run", 2, "would both become");
    scratch.run("--to-legacy m/inference.json -o out/").assert(0, "wrote");
}

#[test]
fn an_output_folder_is_replaced_only_when_nothing_is_lost() {
    let scratch = scratch_with(&download("m"));
    fs::create_dir(scratch.path("out")).unwrap();
    scratch.run("--to 2.6 m -o out").assert(0, "wrote");
    scratch.run("--to 2.4 m -o out").assert(0, "wrote");
    scratch.run("check out --target 2.4").assert(0, "works as it is");
    scratch.write("out/notes.txt", "mine");
    fails_cleanly(&scratch, "--to 2.6 m -o out", 2, "it holds notes.txt, which would be lost");
    fails_cleanly(&scratch, "--to 2.6 m -o out/notes.txt", 2, "it is a file");
    fails_cleanly(&scratch, "--to 2.6 m -o m/", 2, "the output is the input");
    fails_cleanly(&scratch, "--to 2.6 m -o .", 2, "the output folder holds the input");
    fails_cleanly(&scratch, "--to 2.6 m/inference -o m/", 2, "the output folder holds the input");
    fails_cleanly(&scratch, "--to 3.0 m/inference -o m/inference.json", 2, "the output is the input");
    fails_cleanly(&scratch, "--to 2.6 m -o m.tar", 2, "not as an archive");
    scratch.run("--to 3.0 m -o m/inside").assert(0, "wrote");
    assert_eq!(names(&scratch.path("m/inside")).len(), 4);
    fails_cleanly(&scratch, "--to 3.0 m -o m/inside", 2, "holds m/inside/inference.json, which is part of the input");
}

#[test]
fn a_program_never_takes_the_name_of_something_else() {
    let scratch = scratch_with(&download("m"));
    for (arguments, cause) in [
        ("2.6 -o m/inference.pdiparams", "stands for weights"),
        ("2.6 -o m/inference.yml", "stands for a configuration"),
        ("3.0 -o m/config.json", "stands for a configuration"),
        ("paddle2onnx-1.3 -o model.onnx", "which that tool makes from the .pdmodel"),
        ("2.6 -o new.json", "must end in .pdmodel"),
        ("3.0 -o new.pdmodel", "must end in .json"),
    ] {
        fails_cleanly(&scratch, &format!("m/inference.json --to {arguments}"), 2, cause);
    }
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
fn side_files_follow_their_program() {
    let configuration = "Deploy:\r\n  model: model.json\r\n  params: model.pdiparams\r\n  note: my model.json\r\n";
    let parts = [("model_1.pdiparams", vec![1]), ("model_2.pdiparams", vec![2])];
    let scratch =
        scratch_with(&[&[("model.json", json()), ("deploy.yaml", configuration.into())], &parts[..]].concat());
    fs::create_dir(scratch.path("out")).unwrap();
    scratch.run("--to 2.6 model.json -o out").assert(0, "wrote");
    assert_eq!(names(&scratch.path("out")), ["deploy.yaml", "model.pdmodel", parts[0].0, parts[1].0]);
    let expected = configuration.replace(": model.json", ": model.pdmodel");
    assert_eq!(fs::read_to_string(scratch.path("out/deploy.yaml")).unwrap(), expected);
}

#[test]
fn no_model_is_left_unmigrated_in_an_archive_of_the_folder() {
    let scratch = scratch_with(&download("m"));
    scratch.write("m/pictures.tar", tar(&[("cat.jpg".into(), vec![1])], b""));
    scratch.run("--to 2.6 m -o out").assert(0, "wrote");
    scratch.write("m/other.tar", tar(&download("other"), b""));
    fails_cleanly(&scratch, "--to 2.6 m -o out", 2, "m/other.tar holds a model");
}

#[test]
fn a_failed_download_in_a_tree_is_not_passed_over() {
    let scratch = scratch_with(&download("all/good"));
    scratch.write("all/other/model.json", "{}");
    scratch.run("check all --target 3.3").assert(0, "works as it is");
    scratch.write("all/bad/inference.json", POINTER);
    scratch.run("check all --target 3.3").assert(2, "all/bad/inference.json: not a Paddle program: this is a Git LFS");
}

#[test]
fn a_folder_is_migrated_in_place_unless_its_files_would_be_renamed() {
    let scratch = scratch_with(&download("m"));
    scratch.write("m.tar", tar(&download("m"), b""));
    fails_cleanly(&scratch, "--to-legacy m --in-place", 2, "cannot stay in place");
    fails_cleanly(&scratch, "--to 3.0 m.tar --in-place", 2, "an archive cannot be changed in place");
    scratch.write("old/a/model.pdmodel", read("../cases/values/sv_float32_262/model.pdmodel"));
    scratch.run("check old --target 2.4").assert(1, "needs migration");
    scratch.run("--to-legacy old --in-place").assert(0, "wrote");
    scratch.run("check old --target 2.4").assert(0, "works as it is");
}

#[test]
fn no_member_of_an_archive_reaches_outside() {
    let scratch = scratch_with(&[("victim", b"mine".to_vec())]);
    let victim = scratch.path("victim").to_str().unwrap().to_owned();
    let hostile = [
        (header("../victim", EntryType::Regular, 0, ""), "../victim lies outside"),
        (header("m/../../victim", EntryType::Regular, 0, ""), "lies outside"),
        (header(&victim, EntryType::Regular, 0, ""), "lies outside"),
        (header("m/link", EntryType::Symlink, 0, &victim), "a link that leads outside"),
        (header("m/link", EntryType::Symlink, 0, "../../victim"), "a link that leads outside"),
        (header("m/link", EntryType::Link, 0, &victim), "a link that leads outside"),
        (header("m/link", EntryType::Symlink, 0, "link"), "which is no file in it"),
        (header("m/pipe", EntryType::Fifo, 0, ""), "is no file, folder or link"),
        (header("m/huge", EntryType::Regular, 2 << 30, ""), "the limit is 1 GiB, or 100 times its own size"),
    ];
    for (member, cause) in hostile {
        scratch.write("m.tar", tar(&download("m"), &member));
        fails_cleanly(&scratch, "--to-legacy m.tar -o out", 2, cause);
    }
    let harmless = [
        header("m/alias.yml", EntryType::Symlink, 0, "inference.yml"),
        header("/tmp/GlobalHead.1", EntryType::XGlobalHeader, 0, ""),
    ];
    scratch.write("m.tar", tar(&download("m"), &harmless.concat()));
    scratch.run("--to-legacy m.tar -o out").assert(0, "wrote");
    assert_eq!(tree(&scratch.path("out"))["alias.yml"], b"Global: {}\n");
}

#[test]
fn a_broken_download_is_called_that() {
    let (scratch, whole) = (Scratch::new(), tar(&download("m"), b""));
    let mut flipped = gzip(&whole);
    *flipped.iter_mut().nth_back(5).unwrap() ^= 1;
    let last_member = whole.len() - 2048;
    for cut in [&whole[..whole.len() / 2], &whole[..last_member], &gzip(&whole)[..1000], &flipped] {
        scratch.write("m.tar", cut);
        fails_cleanly(&scratch, "--to-legacy m.tar -o out", 2, "the archive is cut short or damaged");
    }
    scratch.write("m.tar", "<html>404</html>");
    fails_cleanly(&scratch, "--to-legacy m.tar -o out", 2, "an HTML or XML page");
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
fn weights_are_held_against_the_program() {
    let whole = pdiparams();
    let beside = [
        ("sound/m.pdiparams", whole.clone()),
        ("cut/m.pdiparams", whole[..whole.len() - 4].to_vec()),
        ("doubled/m.pdiparams", whole.repeat(2)),
        ("empty/m.pdiparams", Vec::new()),
        ("foreign/m.pdiparams", read("paddle_combined/2.4.2/dtypes.pdiparams")),
        ("pointer/m.pdiparams", POINTER.into()),
        ("absent/m.yml", Vec::new()),
        ("checkpoint/m.pdparams", Vec::new()),
        ("removed/m.pdiparams.REMOVED.git-id", Vec::new()),
        ("split/m_1.pdiparams", whole[..100].to_vec()),
    ];
    let scratch = scratch_with(&beside);
    beside.iter().for_each(|(name, _)| {
        drop(scratch.write(&format!("{}/m.pdmodel", name.split('/').next().unwrap()), pdmodel()))
    });
    let ran = scratch.run("check . --target 2.4");
    assert_eq!(ran.code, 1);
    snapshot("weights_checked", &ran.stdout);
    for rule in Rule::all().filter(|rule| rule.id().starts_with("weights-")) {
        assert!(ran.stdout.contains(&format!("[{}]", rule.id())), "no case fires {}", rule.id());
    }
    assert_eq!(scratch.run("check sound --target 2.4").stdout, "sound/m.pdmodel on 2.4: works as it is\n");
    scratch.run("check absent/m.pdmodel --target 2.4").assert(0, "info[weights-missing]");
    scratch.run("check pointer --target 2.4 --allow weights-pointer").assert(0, "allowed[weights-pointer]");
    scratch.run("inspect cut").assert(0, "weights   m.pdiparams: weight");
    fails_cleanly(&scratch, "--to 2.6 cut -o out", 1, "error[weights-mismatch]");
    fails_cleanly(&scratch, "--to 2.6 cut/m.pdmodel -o alone.pdmodel", 1, "error[weights-mismatch]");
    fails_cleanly(&scratch, "--to 2.6 pointer -o out", 1, "error[weights-pointer]");
    scratch.run("--to 2.6 pointer/m.pdmodel -o alone.pdmodel").assert(0, "allowed[weights-pointer]");
}

#[test]
fn a_record_of_another_shape_is_named() {
    let (scratch, mut weights) = (Scratch::new(), read("pairs/transposed/b.pdiparams"));
    scratch.write("a.pdmodel", read("pairs/transposed/a.pdmodel"));
    scratch.write("a.pdiparams", &weights);
    scratch.run("check a --target 2.6").assert(1, "but the program says float32");
    weights = read("pairs/dtype_narrowed/b.pdiparams");
    scratch.write("a.pdmodel", read("pairs/dtype_narrowed/a.pdmodel"));
    scratch.write("a.pdiparams", &weights);
    scratch.run("check a --target 2.6").assert(1, "but the program says float");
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
