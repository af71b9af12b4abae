//! Models, archives and assertions for these tests.

use std::{
    fs,
    io::{Cursor, Write},
    path::Path,
};

use flate2::{Compression, write::GzEncoder};
use tar::{EntryType, Header};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::common::{Ran, Scratch, read, tree};

pub const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n";

pub fn json() -> Vec<u8> {
    read("paddle_combined/3.3.1/model.json")
}

pub fn json_weights() -> Vec<u8> {
    read("paddle_combined/3.3.1/model.pdiparams")
}

pub fn pdmodel() -> Vec<u8> {
    read("paddle_combined/2.4.2/model.pdmodel")
}

pub fn pdiparams() -> Vec<u8> {
    read("paddle_combined/2.4.2/model.pdiparams")
}

pub fn complex_model() -> Vec<u8> {
    read("../cases/values/sv_complex64_262/model.pdmodel")
}

/// A download of a Paddle 3 model, under `folder`.
pub fn download(folder: &str) -> Vec<(String, Vec<u8>)> {
    let files = [
        ("inference.json", json()),
        ("inference.pdiparams", json_weights()),
        ("inference.yml", b"Global: {}\n".to_vec()),
        ("config.json", br#"{"Global": {"model_name": "m"}}"#.to_vec()),
    ];
    files.into_iter().map(|(name, bytes)| (format!("{folder}/{name}"), bytes)).collect()
}

pub fn scratch_with(files: &[(impl AsRef<str>, Vec<u8>)]) -> Scratch {
    let scratch = Scratch::new();
    files.iter().for_each(|(name, bytes)| drop(scratch.write(name.as_ref(), bytes)));
    scratch
}

/// Writes the name as it is, which the `tar` crate would refuse for a hostile one.
pub fn header(name: &str, kind: EntryType, size: u64, link: &str) -> Vec<u8> {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..link.len()].copy_from_slice(link.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    header.as_bytes().to_vec()
}

pub fn tar(files: &[(String, Vec<u8>)], more: &[u8]) -> Vec<u8> {
    let mut archive = Vec::new();
    for (name, bytes) in files {
        archive.extend([&header(name, EntryType::Regular, bytes.len() as u64, ""), &bytes[..]].concat());
        archive.resize(archive.len().next_multiple_of(512), 0);
    }
    [&archive, more, &[0; 1024]].concat()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn names(folder: &Path) -> Vec<String> {
    tree(folder).into_keys().collect()
}

/// Fails unless the command leaves every file as it was, and adds none.
#[track_caller]
pub fn fails_cleanly(scratch: &Scratch, line: &str, code: i32, words: &str) -> Ran {
    let entries = || fs::read_dir(scratch.path("")).unwrap().count();
    let before = (tree(&scratch.path("")), entries());
    let ran = scratch.run(line);
    ran.assert(code, words);
    assert!(before == (tree(&scratch.path("")), entries()), "{line} changed the folder");
    ran
}

pub fn zipped(files: &[(String, Vec<u8>)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// What [`download`] becomes for Paddle 2, under `folder`.
pub fn migrated_names(folder: &str) -> Vec<String> {
    let names = ["config.json", "inference.pdiparams", "inference.pdmodel", "inference.yml"];
    names.map(|name| format!("{folder}{name}")).into()
}

/// A program without weights that works on 2.6, and needs a repair for 2.4.
pub fn repairable() -> Vec<u8> {
    read("../cases/values/sv_float32_262/model.pdmodel")
}

/// Runs a line in bash, where `progmig` is the binary under test.
#[cfg(unix)]
pub fn shell(scratch: &Scratch, line: &str) -> std::process::Output {
    let script = format!("progmig() {{ \"$0\" \"$@\"; }}; {line}");
    let mut bash = std::process::Command::new("bash");
    bash.args(["-c", &script, env!("CARGO_BIN_EXE_progmig")]).current_dir(scratch.path("")).output().unwrap()
}
