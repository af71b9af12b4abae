//! Shell scripts that stand in for Python, and the tensors that they give.

use std::{ffi::OsStr, fs, os::unix::fs::PermissionsExt, path::PathBuf, sync::Mutex};

use progmig::weights::Weights;
use serde_json::json;

use super::{Ran, Scratch, f32s, i64s};

pub const DONE: &str = r#"echo '{"stage": "done", "paddle": "2.6.2"}' > status.json"#;
pub const RUNNING: &str = r#"echo '{"stage": "run", "paddle": "2.4.2"}' > status.json"#;

/// A script cannot be started while a process that another thread has just forked still holds it open for writing.
static SCRIPTS: Mutex<()> = Mutex::new(());

pub fn progmig(arguments: &[&dyn AsRef<OsStr>]) -> Ran {
    alone(|| super::progmig(arguments))
}

/// For anything that starts a process.
pub fn alone<T>(work: impl FnOnce() -> T) -> T {
    let _guard = SCRIPTS.lock();
    work()
}

/// A "Python" that runs `script` in the job's folder, with `$HERE` as its own.
pub fn python(scratch: &Scratch, name: &str, script: &str) -> PathBuf {
    let path = alone(|| scratch.write(name, format!("#!/bin/sh\nHERE=$(dirname \"$0\")\ncd \"$2\"\n{script}\n")));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

pub fn python_giving(scratch: &Scratch, name: &str, outputs: &[(&str, &str, usize, Vec<u8>)]) -> PathBuf {
    let tensors = Weights::open(scratch.safetensors("outputs", outputs)).unwrap();
    tensors.save_npz(scratch.path(&format!("{name}.npz"))).unwrap();
    python(scratch, name, &format!("cp \"$HERE/{name}.npz\" outputs.npz\n{DONE}"))
}

/// A safetensors dtype, a shape and the bytes.
pub type Tensor = (&'static str, Vec<usize>, Vec<u8>);

pub fn floats(shape: &[usize], values: &[f32]) -> Tensor {
    ("F32", shape.to_vec(), f32s("", values).3)
}

pub fn integers(shape: &[usize], values: &[i64]) -> Tensor {
    ("I64", shape.to_vec(), i64s("", values).3)
}

/// Writes `NAME.npz`, with the tensors as `0`, `1` and so on.
pub fn save(scratch: &Scratch, name: &str, tensors: &[Tensor]) -> PathBuf {
    let (mut header, mut data) = (json!({}), Vec::<u8>::new());
    for (position, (dtype, shape, bytes)) in tensors.iter().enumerate() {
        let offsets = [data.len(), data.len() + bytes.len()];
        header[position.to_string()] = json!({"dtype": dtype, "shape": shape, "data_offsets": offsets});
        data.extend(bytes);
    }
    let (header, path) = (header.to_string(), scratch.path(&format!("{name}.npz")));
    let file = scratch.write("tensors", [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &data].concat());
    Weights::open(file).unwrap().save_npz(&path).unwrap();
    path
}
