//! Finds the Python of an environment, and says how to make one that is missing.

use std::path::{Path, PathBuf};

use super::engine::Engine;
use crate::target::{Producer, Target};

/// Where a virtual or a conda environment keeps its Python, on Unix and on Windows.
const PYTHONS: [&str; 3] = ["bin/python", "Scripts/python.exe", "python.exe"];

/// For each target: what conda installs, and then what pip does. PyPI has Paddle before 2.6 only as a GPU build, which
/// runs on a CPU once CUDA's library lies among its own.
const PACKAGES: [(&str, &str, &str); 15] = [
    ("2.2", "python=3.8 cudatoolkit=10.2", "paddlepaddle-gpu==2.2.2 protobuf==3.20.0 numpy==1.19.5"),
    ("2.3", "python=3.8 cudatoolkit=10.2", "paddlepaddle-gpu==2.3.2 protobuf==3.20.0 numpy==1.23.5"),
    ("2.4", "python=3.8 cudatoolkit=10.2", "paddlepaddle-gpu==2.4.2 protobuf==3.20.0 numpy==1.23.5"),
    ("2.5", "python=3.8 cudatoolkit=10.2", "paddlepaddle-gpu==2.5.2 numpy==1.23.5"),
    ("2.6", "python=3.11", "paddlepaddle==2.6.2 numpy==1.26.4 setuptools"),
    ("3.0", "python=3.11", "paddlepaddle==3.0.0 setuptools"),
    ("3.1", "python=3.11", "paddlepaddle==3.1.1 setuptools"),
    ("3.2", "python=3.11", "paddlepaddle==3.2.2 setuptools"),
    ("3.3", "python=3.11", "paddlepaddle==3.3.1 setuptools"),
    ("lite-2.13", "python=3.10", "paddlelite==2.13rc0 numpy==1.26.4"),
    ("lite-2.14", "python=3.7", "paddlelite==2.14rc0 numpy==1.21.6"),
    ("openvino-2024.6", "python=3.10", "openvino==2024.6.0"),
    ("openvino-2026.4", "python=3.10", "openvino==2026.4.1"),
    (
        "paddle2onnx-1.3",
        "python=3.10",
        "paddle2onnx==1.3.1 paddlepaddle==2.6.2 onnxruntime==1.23.2 numpy==1.26.4 setuptools==75.8.0",
    ),
    (
        "paddle2onnx-2.1",
        "python=3.10",
        "paddle2onnx==2.1.0 paddlepaddle==3.0.0 onnxruntime==1.23.2 numpy==1.26.4 setuptools==75.8.0 packaging",
    ),
];

/// `named` itself, unless it is the folder of an environment.
pub(super) fn python(named: &Path) -> PathBuf {
    let inside = PYTHONS.iter().map(|python| named.join(python)).find(|python| python.is_file());
    inside.unwrap_or_else(|| if named.is_dir() { named.join(PYTHONS[0]) } else { named.to_owned() })
}

/// The target nearest to the release that exported a model.
pub(super) fn target_of(producer: Producer) -> Target {
    Target::all().find(|target| target.release() >= producer.newest).unwrap_or(Target::UNIFIED)
}

/// The newest version of the tool that an engine belongs to.
pub(super) fn newest_with(engine: Engine) -> Option<Target> {
    Target::all().filter(|target| Engine::of(*target) == Some(engine) && target.is_verified()).last()
}

/// The commands that make an environment for `target`, and what to do with it.
pub(super) fn advice(target: Target) -> String {
    let name = target.to_string();
    let name = name.trim_end_matches("-arm");
    let Some((_, conda, pip)) = PACKAGES.iter().find(|(known, ..)| *known == name) else {
        return format!("name a Python that has {}", target.description());
    };
    let folder = if target.tool().is_some() { format!("./{name}") } else { format!("./paddle-{name}") };
    let caveat = if matches!(name, "2.2" | "2.3") { " (that release needs a glibc before 2.34)" } else { "" };
    let has_cuda = conda.contains("cudatoolkit");
    let copy = has_cuda
        .then(|| format!(" && cp {folder}/lib/libcudart.so.10.2 {folder}/lib/python3.8/site-packages/paddle/libs"));
    let copy = copy.unwrap_or_default();
    format!(
        "name a Python that has it, or name {folder} after `conda create -y -p {folder} -c conda-forge {conda} pip && \
         {folder}/bin/python -m pip install {pip}{copy}`{caveat}"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_target_has_commands_for_the_build_that_was_measured() {
        for target in Target::all() {
            let description = target.description();
            let version = description.split([' ', ',']).find(|word| word.starts_with(char::is_numeric)).unwrap();
            assert!(advice(target).contains(&format!("=={version}")), "{target}: {}", advice(target));
        }
    }
}
