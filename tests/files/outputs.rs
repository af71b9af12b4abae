//! Nothing is lost to an output.

use std::fs;

use crate::{
    common::{fixture, read, tree},
    support::*,
};

#[test]
fn two_programs_never_share_an_output() {
    let scratch = scratch_with(&download("m"));
    scratch.run("--to-legacy m/inference.json -o m/inference.pdmodel").assert(0, "wrote");
    fails_cleanly(&scratch, "--to-legacy m -o out", 2, "would both become inference.pdmodel; name one");
    fails_cleanly(&scratch, "--to-legacy m --dry-run", 2, "would both become");
    scratch.run("--to-legacy m/inference.json -o out/").assert(0, "wrote");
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
fn a_folder_is_written_into_and_keeps_what_else_it_holds() {
    let scratch = scratch_with(&download("m"));
    scratch.run("--to 2.6 m -o out").assert(0, "wrote");
    let mine = ["out/.DS_Store", "out/notes/todo.txt"].map(|name| scratch.write(name, "mine"));
    scratch.run("--to 2.4 m -o missing/../out").assert(0, "wrote");
    scratch.run("inspect out").assert(0, "Paddle 2.4");
    assert_eq!(mine.map(|file| fs::read_to_string(file).unwrap()), ["mine"; 2]);
    assert!(!scratch.path("missing").exists());

    scratch.run("--to 2.6 m -o .").assert(0, "wrote");
    assert!(scratch.path("inference.pdmodel").is_file());
    fails_cleanly(&scratch, "--to 2.6 m -o out/.DS_Store", 2, "it is a file");
    fails_cleanly(&scratch, "--to 2.6 m -o m/", 2, "the output is the input");
    fails_cleanly(&scratch, "--to 2.6 m/inference -o m/", 2, "the output folder holds the input");
    fails_cleanly(&scratch, "--to 3.0 m/inference -o m/inference.json", 2, "the output is the input");
    scratch.run("--to 3.0 m -o m/inside").assert(0, "wrote");
    fails_cleanly(&scratch, "--to 3.0 m -o m/inside", 2, "holds m/inside/inference.json, which is part of the input");
}

#[test]
fn other_weights_and_side_files_go_only_with_force() {
    let scratch = scratch_with(&download("m"));
    scratch.run("--to 2.4 m -o expected").assert(0, "wrote");
    let mut retrained = json_weights();
    *retrained.last_mut().unwrap() ^= 1;
    scratch.write("out/inference.pdiparams", retrained);
    scratch.write("out/inference.yml", "mine: true");
    scratch.write("out/inference.json", json());
    let losses = "inference.pdiparams has other contents, inference.yml has other contents, inference.json is a program in the other";
    fails_cleanly(&scratch, "--to 2.4 m -o out", 2, losses);
    scratch.run("--to 2.4 m -o out --force").assert(0, "wrote");
    assert!(scratch.tree("out") == scratch.tree("expected"));
}

#[test]
fn no_program_is_left_beside_weights_that_do_not_fit() {
    let foreign = read("paddle_combined/2.4.2/dtypes.pdiparams");
    let scratch = scratch_with(&[
        ("m/model.pdmodel", pdmodel()),
        ("own/model.pdiparams", pdiparams()),
        ("other/model.pdiparams", foreign),
    ]);
    fails_cleanly(&scratch, "--to 2.6 m -o other/model.pdmodel", 2, "the weights beside it are another model's");
    fails_cleanly(&scratch, "--to 2.6 m -o other --allow weights-missing", 2, "model.pdiparams is another model's");
    scratch.run("--to 2.6 m -o own/model.pdmodel").assert(0, "wrote");
}

#[test]
fn a_program_stays_off_a_file_that_holds_something_else() {
    let files =
        [("m.pdmodel", repairable()), ("w.pdmodel", pdiparams()), ("notes", b"mine".into()), ("old", pdmodel())];
    let scratch = scratch_with(&files);
    for output in ["w.pdmodel", "notes"] {
        fails_cleanly(
            &scratch,
            &format!("--to 2.4 m.pdmodel -o {output} --force"),
            2,
            "something other than a program",
        );
    }
    fails_cleanly(&scratch, "--to 2.4 m.pdmodel -o M.PDIPARAMS", 2, "stands for weights");
    fails_cleanly(&scratch, "run m.pdmodel --python false --save-inputs notes", 2, "something other than an .npz");
    scratch.run("--to 2.4 m.pdmodel -o old").assert(0, "wrote");
}

#[test]
fn no_output_of_any_command_lands_on_a_file_that_it_reads() {
    let files = tree(&fixture("../layouts/file_per_weight")).into_iter();
    let files: Vec<_> = files.map(|(name, bytes)| (format!("m/{name}"), bytes)).collect();
    let scratch = scratch_with(&files);
    scratch.write("m.tar", tar(&files, b""));
    scratch.write("x/w.pdmodel", read("pairs/equal/a.pdmodel"));
    scratch.write("x/w.pdiparams", read("pairs/equal/a.pdiparams"));
    fs::hard_link(scratch.path("m/conv2d_0.w_0"), scratch.path("alias.npz")).unwrap();
    for line in [
        "--to 2.6 m/__model__.json -o m/conv2d_0.w_0",
        "run m --python false --save-inputs alias.npz",
        "run m.tar --python false -o m.tar",
        "run m --python false --expect x/w.pdiparams -o x/w.pdmodel",
        "verify m m.tar --python-a false --save-inputs ./m.tar",
    ] {
        fails_cleanly(&scratch, line, 2, "this command reads");
    }
    fails_cleanly(&scratch, "run m --python false --save-inputs y.npz -o x/../y.npz", 2, "writes that file twice");
}

#[test]
fn a_program_beside_its_json_is_said_and_beside_an_earlier_output_refused() {
    let scratch = scratch_with(&download("m"));
    scratch.run("--to 3.0 m -o out").assert(0, "wrote");
    fails_cleanly(&scratch, "--to 2.4 m -o out/inference.pdmodel", 2, "a loader may prefer out/inference.json");
    let forced = scratch.run("--to 2.4 m -o out/inference.pdmodel --force");
    assert_eq!((forced.code, names(&scratch.path("out"))), (0, migrated_names("")));
    assert!(!forced.stderr.contains("note"));
    scratch
        .run("--to 2.4 m/inference.json -o m/inference.pdmodel --force")
        .assert(0, "PaddleOCR 2.10 loads that instead");
    assert_eq!(scratch.tree("m")["inference.json"], json());
}

#[test]
fn in_place_leaves_an_unchanged_program_alone() {
    let scratch = scratch_with(&[("tree/a.pdmodel", repairable()), ("tree/b.pdmodel", pdmodel())]);
    let identity = |name| file_id::get_file_id(scratch.path(name)).unwrap();
    let before = ["tree/a.pdmodel", "tree/b.pdmodel"].map(identity);
    scratch.run("--to 2.4 tree --in-place").assert(0, "left tree/b.pdmodel as it is");
    scratch.run("--to 2.4 tree/b.pdmodel --in-place").assert(0, "as it is");
    assert_eq!([identity("tree/a.pdmodel") == before[0], identity("tree/b.pdmodel") == before[1]], [false, true]);

    scratch.write("tree/a.pdmodel", repairable());
    scratch.write("tree/c.tar", tar(&[("c.pdmodel".into(), repairable())], b""));
    fails_cleanly(&scratch, "--to 2.4 tree --in-place", 2, "it lies in an archive");
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_never_shares_a_stream_with_a_model() {
    let scratch = scratch_with(&[("m.pdmodel", repairable())]);
    let run = |line: &str| shell(&scratch, &format!("progmig --to 2.4 m.pdmodel {line}"));
    let piped = run("-o /dev/fd/1 --format json");
    assert!(piped.status.success() && piped.stdout == run("-o -").stdout && piped.stderr.starts_with(b"{"));
    for line in ["-o /dev/stderr", "-o - 2>&1"] {
        assert_eq!(run(line).status.code(), Some(2), "{line}");
    }
    assert!(run("-o - >/dev/null 2>&1").status.success());
    fails_cleanly(&scratch, "run m.pdmodel --python false -o /dev/stdout", 2, "the report goes there");
}
