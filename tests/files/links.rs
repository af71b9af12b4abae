//! Symbolic links, in and out of a model's folder.

use std::{fs, os::unix::fs::symlink};

use tar::EntryType;

use crate::{common::Scratch, support::*};

fn link(scratch: &Scratch, name: &str, target: &str) {
    fs::create_dir_all(scratch.path(name).parent().unwrap()).unwrap();
    symlink(target, scratch.path(name)).unwrap();
}

#[test]
fn a_link_to_a_folder_of_the_input_stays_a_link() {
    let scratch = scratch_with(&download("m/v1"));
    link(&scratch, "m/latest", "v1");
    scratch.write("m.tar", tar(&download("m/v1"), &header("m/latest", EntryType::Symlink, 0, "v1")));
    scratch.run("--to 2.4 m -o m.zip").assert(0, "wrote");
    for input in ["m", "m", "m.tar", "m.zip"] {
        scratch.run(&format!("--to 2.4 {input} -o out-{input}/")).assert(0, "wrote");
        assert_eq!(names(&scratch.path(&format!("out-{input}"))), migrated_names("v1/"));
        assert_eq!(fs::read_link(scratch.path(&format!("out-{input}/latest"))).unwrap().to_str(), Some("v1"));
    }
}

#[test]
fn a_link_that_leaves_the_input_is_followed_only_to_a_model() {
    let scratch = scratch_with(&download("store/rec"));
    for (index, (name, bytes)) in download("cache/snapshot/det").into_iter().enumerate() {
        scratch.write(&format!("cache/blobs/{index}"), bytes);
        link(&scratch, &name, &format!("../../blobs/{index}"));
    }
    scratch.run("--to 2.4 cache -o whole").assert(0, "wrote");
    for secret in ["store/rec/customers.csv", "store/key", "cache/snapshot/.env", "cache/snapshot/.git/config"] {
        scratch.write(secret, "secret");
    }
    let links = [
        ("rec", "../../store/rec"),
        ("key", "../../store/key"),
        ("env", ".env"),
        ("git", ".git"),
        ("up", ".."),
        ("gone", "no"),
    ];
    links.iter().for_each(|(name, target)| link(&scratch, &format!("cache/snapshot/{name}"), target));
    let ran = scratch.run("--to 2.4 cache/snapshot -o out");
    assert_eq!(names(&scratch.path("out")), ["det/", "rec/"].map(migrated_names).concat());
    assert_eq!(fs::read_dir(scratch.path("out")).unwrap().count(), 2);
    links.iter().for_each(|(name, _)| ran.assert(0, &format!("cache/snapshot/{name}, a link that leaves the input")));
}

#[test]
fn a_link_in_the_output_never_leads_a_write_into_the_input() {
    let scratch = scratch_with(&download("m/det"));
    link(&scratch, "new.pdmodel", "m/det/inference.pdiparams");
    link(&scratch, "out/det", "../m/det");
    for line in ["--to 2.4 m -o new.pdmodel --force", "--to 2.4 m -o out --force"] {
        fails_cleanly(&scratch, line, 2, "which this command reads");
    }
}

#[test]
fn weights_that_cannot_be_opened_are_no_verdict() {
    let scratch = scratch_with(&[("m/model.pdmodel", pdmodel())]);
    link(&scratch, "m/model.pdiparams", "../blobs/gone");
    for line in ["check m --target 2.6", "--to 2.6 m -o out"] {
        fails_cleanly(&scratch, line, 2, "cannot read its weights, model.pdiparams");
    }
}

#[test]
fn each_folder_of_a_maze_is_entered_once() {
    let scratch = scratch_with(&download("maze/40"));
    for (level, name) in (0..40).flat_map(|level| [(level, "left"), (level, "right")]) {
        link(&scratch, &format!("maze/{level}/{name}"), &format!("../{}", level + 1));
    }
    for tree in ["maze", "maze/0"] {
        assert_eq!(scratch.run(&format!("check {tree} --target 3.3")).stdout.lines().count(), 1);
    }
}
