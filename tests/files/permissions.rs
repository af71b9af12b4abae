//! A copy is never more widely readable than its source, and what may not be written stops everything.

use std::{
    fs::{self, Permissions},
    os::unix::{
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    },
    process::Command,
};

use crate::{
    common::{Ran, Scratch, outcome},
    support::*,
};

fn set_mode(scratch: &Scratch, name: &str, mode: u32) {
    fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap();
}

/// Root may write anywhere, so the command runs as another user, from a copy which that user can reach.
fn run_unprivileged(scratch: &Scratch, line: &str) -> Ran {
    const NOBODY: u32 = 65534;
    assert!(shell(scratch, "cp \"$0\" progmig && chmod 777 progmig .").status.success());
    let mut command = Command::new(scratch.path("progmig"));
    if fs::metadata(scratch.path("")).unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    outcome(command.args(line.split(' ')).current_dir(scratch.path("")))
}

#[test]
fn what_is_private_stays_private() {
    let scratch = scratch_with(&[download("m"), download("closed")].concat());
    scratch.write("m/own/notes.txt", "mine");
    scratch.write("m.zip", zipped(&download("m")));
    scratch.write("old.pdmodel", pdmodel());
    let script = "chmod -R a+rX . && chmod 600 m/inference.json m/inference.pdiparams m.zip && chmod 700 closed m/own
        ln -s own/notes.txt m/notes.txt; umask 022; set -e
        for pair in 'm -o a' 'closed -o b' 'm.zip -o c' 'm -o d.tar' 'm -o new.pdmodel' 'm -o old.pdmodel'; do
            progmig --to 2.4 $pair
        done
        chmod 644 d.tar; progmig --to 2.4 d.tar -o e; progmig --to 2.4 m -o f.zip";
    assert!(shell(&scratch, script).status.success());
    let mode = |name: &str| fs::metadata(scratch.path(name)).unwrap().mode() & 0o777;
    let private = "a/inference.pdiparams a/inference.pdmodel a/own/notes.txt a/notes.txt b/inference.yml c/inference.yml \
        e/inference.pdiparams f.zip new.pdmodel old.pdmodel";
    private.split(' ').for_each(|name| assert_eq!(mode(name), 0o600, "{name}"));
    assert_eq!([mode("a/inference.yml"), mode("e/inference.yml")], [0o644; 2]);
}

#[test]
fn in_place_replaces_all_programs_or_none() {
    let scratch = scratch_with(&[("tree/a/model.pdmodel", repairable()), ("tree/b/model.pdmodel", repairable())]);
    assert!(shell(&scratch, "chmod -R a+rwX tree && chmod 555 tree/b").status.success());
    let before = scratch.tree("tree");
    run_unprivileged(&scratch, "--to 2.4 tree --in-place").assert(2, "cannot write tree/b/model.pdmodel");
    assert!(scratch.tree("tree") == before);
    set_mode(&scratch, "tree/b", 0o777);
    run_unprivileged(&scratch, "--to 2.4 tree --in-place").assert(0, "wrote tree/b/model.pdmodel");
}

#[test]
fn only_the_output_folder_itself_has_to_be_writable() {
    let scratch = scratch_with(&download("m"));
    assert!(
        shell(&scratch, "chmod -R a+rX m && mkdir -p data/out && chmod 777 data/out && chmod 555 data")
            .status
            .success()
    );
    run_unprivileged(&scratch, "--to 2.4 m -o data/out").assert(0, "wrote");
    set_mode(&scratch, "data", 0o755);
    assert_eq!(names(&scratch.path("data/out")), migrated_names(""));
}
