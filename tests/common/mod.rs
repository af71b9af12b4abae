//! What the tests that work on weights and whole models share.
#![allow(dead_code, reason = "each test file uses a part")]

#[cfg(unix)]
pub mod python;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    path::{MAIN_SEPARATOR, Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/weights");

pub fn fixture(name: &str) -> PathBuf {
    Path::new(FIXTURES).join(name)
}

pub fn read(name: &str) -> Vec<u8> {
    fs::read(fixture(name)).unwrap()
}

pub fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(fixture("").join(path)).unwrap()).unwrap()
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn assert(&self, code: i32, words: &str) {
        let holds = |text: &str| text.replace(MAIN_SEPARATOR, "/").contains(&words.replace(MAIN_SEPARATOR, "/"));
        assert!(self.code == code && (holds(&self.stdout) || holds(&self.stderr)), "{self:#?}");
    }
}

/// Runs in the fixtures' folder.
pub fn progmig(arguments: &[&dyn AsRef<OsStr>]) -> Ran {
    outcome(Command::new(env!("CARGO_BIN_EXE_progmig")).args(arguments).current_dir(FIXTURES))
}

pub fn outcome(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().unwrap(), stdout, stderr }
}

/// `progmig`, for arguments without spaces.
pub fn run(line: &str) -> Ran {
    let words: Vec<_> = line.split(' ').collect();
    progmig(&words.iter().map(|word| word as &dyn AsRef<OsStr>).collect::<Vec<_>>())
}

/// A folder whose name would trouble a shell.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::Builder::new().prefix("模型 (v2) $x '").tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    /// Runs `progmig` in this folder, with arguments that have no spaces.
    pub fn run(&self, line: &str) -> Ran {
        outcome(Command::new(env!("CARGO_BIN_EXE_progmig")).args(line.split(' ')).current_dir(self.0.path()))
    }

    pub fn tree(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        tree(&self.path(folder))
    }

    /// Copies a fixture under its own file name.
    pub fn copy(&self, name: &str) -> PathBuf {
        self.write(name.rsplit('/').next().unwrap(), read(name))
    }

    /// Writes one-dimensional tensors, each given as name, safetensors dtype, length and bytes.
    pub fn safetensors(&self, file: &str, tensors: &[(&str, &str, usize, Vec<u8>)]) -> PathBuf {
        let (mut header, mut data) = (json!({}), Vec::<u8>::new());
        for (name, dtype, len, bytes) in tensors {
            header[name] =
                json!({"dtype": dtype, "shape": [len], "data_offsets": [data.len(), data.len() + bytes.len()]});
            data.extend(bytes);
        }
        let header = header.to_string();
        self.write(file, [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat())
    }
}

/// The contents of every file under a folder, by relative path.
pub fn tree(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let files = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|it| it.file_type().is_file());
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
    files.map(|file| (name(file.path()), fs::read(file.path()).unwrap())).collect()
}

pub fn f32s<'a>(name: &'a str, values: &[f32]) -> (&'a str, &'static str, usize, Vec<u8>) {
    (name, "F32", values.len(), values.iter().flat_map(|value| value.to_le_bytes()).collect())
}

pub fn f64s<'a>(name: &'a str, values: &[f64]) -> (&'a str, &'static str, usize, Vec<u8>) {
    (name, "F64", values.len(), values.iter().flat_map(|value| value.to_le_bytes()).collect())
}

pub fn i64s<'a>(name: &'a str, values: &[i64]) -> (&'a str, &'static str, usize, Vec<u8>) {
    (name, "I64", values.len(), values.iter().flat_map(|value| value.to_le_bytes()).collect())
}

/// `bytes` with the first `old` replaced.
pub fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
    [&bytes[..at], new, &bytes[at + old.len()..]].concat()
}

pub fn snapshot(name: &str, text: &str) {
    insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

/// Every file with a record of what the library that wrote it reads back.
pub fn recorded_files() -> Vec<PathBuf> {
    let (mut folders, mut files) = (vec![fixture("")], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            files.extend(path.to_str().unwrap().strip_suffix(".expected.json").map(PathBuf::from));
            folders.extend(path.is_dir().then_some(path));
        }
    }
    files.sort();
    files
}
