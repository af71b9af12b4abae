//! A write that is killed or refused leaves the input and any old output as they were.
#![cfg(unix)]

mod common;

use std::{
    fs::{self, Permissions},
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::{CommandExt, ExitStatusExt},
    },
    process::{Command, Output, Stdio},
};

use common::{Scratch, outcome, read};

const BINARY: &str = env!("CARGO_BIN_EXE_progmig");
/// Each writes a program of some kilobytes over something that exists.
const WRITES: [&str; 4] = [
    "--to 2.6 m/model.json -o old/model.pdmodel",
    "--to 2.6 m -o old",
    "--to 2.4 new --in-place",
    "--to 2.6 m -o fresh",
];

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("m/model.json", read("paddle_combined/3.3.1/model.json"));
    scratch.write("m/model.pdiparams", read("paddle_combined/3.3.1/model.pdiparams"));
    scratch.write("new/model.pdmodel", read("../cases/values/sv_float32_262/model.pdmodel"));
    scratch.write("old/model.pdmodel", "the old output");
    scratch
}

/// Every file but those of a temporary folder or file, which a kill leaves behind.
fn visible_files(scratch: &Scratch) -> Vec<(String, Vec<u8>)> {
    scratch.tree("").into_iter().filter(|(name, _)| !name.contains(".progmig-")).collect()
}

/// The system stops a write at the first 512 bytes: with a signal that kills, or with an error if that is ignored.
fn with_size_limit(scratch: &Scratch, setup: &str, line: &str) -> Output {
    let script = format!("{setup}; ulimit -c 0; ulimit -f 1; exec \"$0\" {line}");
    Command::new("sh").args(["-c", &script, BINARY]).current_dir(scratch.path("")).output().unwrap()
}

#[test]
fn a_kill_in_the_middle_of_a_write_loses_nothing() {
    for line in WRITES {
        let scratch = scratch();
        let before = visible_files(&scratch);
        assert!(with_size_limit(&scratch, ":", line).status.signal().is_some(), "{line} was not killed");
        assert!(scratch.tree("").iter().any(|(name, bytes)| name.contains(".progmig-") && !bytes.is_empty()));
        assert!(visible_files(&scratch) == before && !scratch.path("fresh").exists(), "{line}");
        scratch.run(line).assert(0, "wrote");
        assert!(visible_files(&scratch) != before, "{line} writes nothing even when it is left alone");
    }
}

#[test]
fn a_disk_that_fills_up_is_named_and_nothing_is_left_behind() {
    for line in WRITES {
        let scratch = scratch();
        let before = scratch.tree("");
        let output = with_size_limit(&scratch, "trap '' XFSZ", line);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains("cannot write") && said.contains("large"), "{said}");
        assert!(scratch.tree("") == before && !scratch.path("fresh").exists(), "{line}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_a_failure() {
    let scratch = scratch();
    for line in ["--to 2.6 m -o -", "check m --target 3.3", "check m --target 3.3 --format sarif"] {
        let mut command = Command::new(BINARY);
        command.args(line.split(' ')).current_dir(scratch.path("")).stdout(fs::File::create("/dev/full").unwrap());
        outcome(&mut command).assert(2, "No space left");
    }
}

#[test]
fn a_read_only_destination_is_refused() {
    const NOBODY: u32 = 65534;
    let scratch = scratch();
    // Root may write anywhere, so the command runs as another user, from a copy which that user can reach.
    let (is_root, binary) = (fs::metadata(scratch.path("")).unwrap().uid() == 0, scratch.path("progmig"));
    assert!(Command::new("cp").arg(BINARY).arg(&binary).status().unwrap().success());
    let run = |line: &str| {
        let mut command = Command::new(&binary);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        outcome(command.args(line.split(' ')).current_dir(scratch.path("")))
    };
    let allow = |name: &str, mode| fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap();
    ["m/model.json", "m/model.pdiparams"].iter().for_each(|name| allow(name, 0o644));
    ["", "m", "old", "progmig"].iter().for_each(|name| allow(name, 0o777));
    run("--to 2.6 m -o control").assert(0, "wrote");

    allow("old/model.pdmodel", 0o444);
    run("--to 2.6 m -o old/model.pdmodel").assert(2, "ermission denied");
    allow("old", 0o555);
    for output in ["old", "old/inner", "old/other.pdmodel"] {
        run(&format!("--to 2.6 m -o {output}")).assert(2, "ermission denied");
    }
    allow("old", 0o777);
    assert_eq!(Vec::from_iter(scratch.tree("old")), [("model.pdmodel".to_owned(), b"the old output".to_vec())]);
}

#[test]
fn a_closed_pipe_is_met_in_silence_and_changes_no_verdict() {
    let scratch = scratch();
    let lines = [
        ("--to 2.6 m -o -", 2),
        ("check . --target 3.3 --format junit", 2),
        ("check m --target 2.4", 1),
        ("check m new --target 3.3", 0),
        ("inspect m", 0),
        ("completions bash", 0),
        ("man", 0),
    ];
    for (line, code) in lines {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(BINARY);
        let ran = outcome(command.args(line.split(' ')).current_dir(scratch.path("")).stdout(Stdio::from(writer)));
        assert_eq!((ran.code, &*ran.stderr), (code, ""), "{line}");
    }
}

#[test]
fn an_output_that_is_the_input_by_another_name_is_refused() {
    let scratch = scratch();
    std::os::unix::fs::symlink("new/model.pdmodel", scratch.path("link.pdmodel")).unwrap();
    std::os::unix::fs::symlink("new", scratch.path("link")).unwrap();
    let before = scratch.tree("");
    for pair in ["new/model.pdmodel -o link.pdmodel", "new -o link", "new -o m/../new/", "link -o new/model.pdmodel"] {
        scratch.run(&format!("--to-legacy {pair}")).assert(2, "the output is the input");
    }
    assert!(scratch.tree("") == before);
}
