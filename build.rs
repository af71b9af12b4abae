//! Compiles every schema in `proto/`. protox parses them, so the build needs no `protoc`.

use std::{error::Error, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut schemas =
        fs::read_dir("proto")?.map(|entry| entry.map(|entry| entry.path())).collect::<Result<Vec<_>, _>>()?;
    schemas.retain(|path| path.extension().is_some_and(|extension| extension == "proto"));
    schemas.sort();
    // `Bytes` fields borrow from the input, so decoding never copies a payload.
    prost_build::Config::new().bytes(["."]).compile_fds(protox::compile(schemas, ["proto"])?)?;
    Ok(())
}
