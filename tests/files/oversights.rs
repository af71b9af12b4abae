//! No model, and no mention of one, is passed over.

use std::fs;

use crate::{common::read, support::*};

#[test]
fn a_failed_download_in_a_tree_is_not_passed_over() {
    let scratch = scratch_with(&download("all/good"));
    scratch.write("all/other/model.json", "{}");
    scratch.run("check all --target 3.3").assert(0, "works as it is");
    scratch.write("all/bad/inference.json", POINTER);
    scratch.run("check all --target 3.3").assert(2, "all/bad/inference.json: not a Paddle program: this is a Git LFS");
}

#[test]
fn side_files_follow_their_program() {
    let configuration = "Deploy:\r\n  model: model.json\r\n  params: model.pdiparams\r\n  note: my model.json\r\n";
    let parts = [("model_1.pdiparams", vec![1]), ("model_2.pdiparams", vec![2])];
    let scratch =
        scratch_with(&[&[("model.json", json()), ("deploy.yaml", configuration.into())], &parts[..]].concat());
    fs::create_dir(scratch.path("out")).unwrap();
    fails_cleanly(&scratch, "--to 2.6 model.json -o out", 2, "the output would lack the weights of model.json");
    scratch.run("--to 2.6 model.json -o out --allow weights-missing").assert(0, "wrote");
    assert_eq!(names(&scratch.path("out")), ["deploy.yaml", "model.pdmodel", parts[0].0, parts[1].0]);
    let expected = configuration.replace(": model.json", ": model.pdmodel");
    assert_eq!(fs::read_to_string(scratch.path("out/deploy.yaml")).unwrap(), expected);
}

#[test]
fn an_archive_in_a_tree_becomes_a_folder_of_its_name() {
    let pictures = [("cat.jpg".to_owned(), vec![1])];
    let nested = tar(&[("inner/rec.zip".into(), zipped(&download("rec")))], b"");
    let files = [
        ("m/DET.TAR", tar(&download("det"), b"")),
        ("m/all.tar.gz", gzip(&nested)),
        ("m/download", zipped(&download("."))),
        ("m/pictures.tar", tar(&pictures, b"")),
        ("m/pictures.zip", zipped(&pictures)),
        ("m/sample.npz", read("npz/stored.npz")),
    ];
    let scratch = scratch_with(&files);
    let checked = scratch.run("check m --target 2.4");
    checked.assert(1, "m/all.tar.gz/inner/rec.zip/rec/inference.json on 2.4: needs migration");
    assert_eq!(checked.stdout.matches("on 2.4: needs migration").count(), 3);
    scratch.run("inspect m/all.tar.gz/inner/rec.zip/rec/inference.json").assert(0, "JSON version 4");

    scratch.run("--to 2.4 m -o out").assert(0, "m/DET.TAR becomes the folder DET");
    let folders = ["DET/", "all/rec/", "download/"].map(migrated_names).concat();
    assert_eq!(names(&scratch.path("out")), [folders, files[3..].iter().map(|it| it.0[2..].into()).collect()].concat());
    scratch.run("check out --target 2.4").assert(0, "works as it is");
    fails_cleanly(&scratch, "--to 2.4 m -o one.pdmodel", 2, "it holds 3 programs");
}

#[test]
fn an_archive_may_lie_beside_what_was_unpacked_from_it() {
    let scratch = scratch_with(&download("m/det"));
    scratch.write("m/det.tar", tar(&download("det"), b""));
    scratch.run("--to 2.4 m -o out").assert(0, "wrote");
    assert_eq!(names(&scratch.path("out")), migrated_names("det/"));
    scratch.write("m/det/inference.yml", "edited: true");
    fails_cleanly(&scratch, "--to 2.4 m -o new", 2, "would both become det/inference.yml");
}

#[test]
fn what_cannot_be_read_fails_a_check_and_a_migration_alike() {
    let (whole, utf16) = (gzip(&tar(&download("det"), b"")), json().iter().flat_map(|&byte| [byte, 0]).collect());
    for (name, bytes) in [
        ("det.tgz", whole[..whole.len() / 2].to_vec()),
        ("det.tgz.part", whole[..whole.len() / 2].to_vec()),
        ("det.zip", POINTER.into()),
        ("det.tar.xz", b"\xfd7zXZ\0".into()),
        ("det.json", POINTER.into()),
        ("det.json", json()[..6].into()),
        ("det.json", utf16),
        ("det.pdmodel.gz", gzip(&pdmodel())),
        ("all.tar", tar(&[("det.tar".into(), Vec::new())], b"")),
    ] {
        let scratch = scratch_with(&download("m/sound"));
        scratch.write(&format!("m/{name}"), bytes);
        for line in ["check m --target 3.3", "--to 3.3 m -o out", "--to 3.3 m --in-place", "--to 3.3 m -o one.json"] {
            fails_cleanly(&scratch, line, 2, &format!("m/{name}"));
        }
    }
    let scratch = scratch_with(&[("m/pictures.zip", zipped(&[("cat.jpg".into(), vec![1])]))]);
    fails_cleanly(&scratch, "check m --target 3.3", 2, "it holds no Paddle program");
    fails_cleanly(&scratch, "--to 3.3 m -o out", 2, "it holds no Paddle program");
}

#[test]
fn a_program_is_found_under_any_name_but_that_of_a_backup() {
    let scratch = scratch_with(&[("m/INFERENCE.JSON", json()), ("m/INFERENCE.PDIPARAMS", json_weights())]);
    scratch.write("m/det.prog", repairable());
    scratch.write("m/det.pdmodel.bak", repairable());
    scratch.run("--to 2.4 m -o out").assert(0, "m/det.prog");
    assert_eq!(
        names(&scratch.path("out")),
        ["INFERENCE.pdiparams", "INFERENCE.pdmodel", "det.pdmodel.bak", "det.prog"]
    );
    assert_eq!(scratch.tree("out")["det.pdmodel.bak"], repairable());
    scratch.run("check out --target 2.4").assert(0, "out/det.prog on 2.4: works as it is");
}

#[test]
fn a_side_file_follows_in_any_spelling_and_format() {
    let texts: [(&str, &[u8]); 9] = [
        ("det/comment.yaml", b"# \xc4\xa3\xd0\xcd\nmodel: 'inference.@' # not inference.json\n"),
        ("det/bom.yml", "\u{feff}名: 模型\r\nmodel:\t./inference.@\r\n".as_bytes()),
        ("det/flow.YAML", b"Deploy: {model: inference.@, teacher: /srv/inference.json, labels: my_inference.json}"),
        ("det/config.json", br#"{"model": "inference.@", "others": ["..\\det\\inference.@"]}"#),
        ("det/template.yml", b"{% if gpu %}\nmodel: inference.@\n{% endif %}\n"),
        ("conf/deploy.yaml", b"a: ../det/inference.@\nb: det/inference.@\nc: other/inference.json\n"),
        ("serving.yaml", b"model_dir: det\nmodel_file: inference.@\n"),
        ("serving.ini", b"[det]\nmodel=det/inference.@\n"),
        ("run.sh", b"infer --model \"$DIR/inference.@\" --labels labels.json\n"),
    ];
    let with = |text: &[u8], suffix: &str| text.split(|byte| *byte == b'@').collect::<Vec<_>>().join(suffix.as_bytes());
    let scratch = scratch_with(&download("m/det"));
    texts.iter().for_each(|(name, text)| drop(scratch.write(&format!("m/{name}"), with(text, "json"))));
    scratch.run("--to 2.6 m -o out").assert(0, "the copy of m/run.sh names the migrated program");
    for (name, text) in texts {
        let found = fs::read(scratch.path("out").join(name)).unwrap();
        assert!(found == with(text, "pdmodel"), "{name}: {}", found.escape_ascii());
    }
}

#[test]
fn a_side_file_follows_at_any_size_and_in_utf_16() {
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| Vec::from_iter(text.encode_utf16().flat_map(order));
    let texts = |suffix: &str| {
        let line = format!("名: 模型\r\nmodel: inference.{suffix}\r\n");
        [
            ("marked.yml", utf16(&format!("\u{feff}{line}"), u16::to_le_bytes)),
            ("big_endian.txt", utf16(&format!("\u{feff}{line}"), u16::to_be_bytes)),
            ("bare.ps1", utf16(&format!("run inference.{suffix}"), u16::to_le_bytes)),
            // The name lies across two of the pieces in which the file is searched.
            ("large.yml", format!("#{}\nmodel: inference.{suffix}\n", " ".repeat((5 << 20) - 14)).into_bytes()),
        ]
    };
    let scratch = scratch_with(&download("m"));
    texts("json").iter().for_each(|(name, text)| drop(scratch.write(&format!("m/{name}"), text)));
    scratch.run("--to 2.6 m -o out").assert(0, "the copy of m/large.yml names the migrated program");
    for (name, text) in texts("pdmodel") {
        assert!(fs::read(scratch.path("out").join(name)).unwrap() == text, "{name}");
    }

    scratch.write("m/cut.txt", [utf16("\u{feff}inference.json", u16::to_le_bytes), vec![0]].concat());
    fails_cleanly(&scratch, "--to 2.6 m -o again", 2, "m/cut.txt: it names a program that is renamed");
}

#[test]
fn a_program_that_lost_its_stamp_is_not_taken_for_an_old_one() {
    let whole = read("../cases/downgrade/floordiv_neg_262/model.pdmodel");
    let mut rest = &whole[1..];
    let block = prost::decode_length_delimiter(&mut rest).unwrap();
    let scratch = scratch_with(&[("cut.pdmodel", whole[..whole.len() - rest.len() + block].to_vec())]);
    fails_cleanly(&scratch, "--to 2.4 cut.pdmodel -o out.pdmodel", 1, "error[unknown-producer]");
    scratch.run("--to 2.4 cut.pdmodel -o out.pdmodel --from 2.6").assert(0, "repaired[floor-division]");
}
