//! The library's own speed, without process start-up or disk. `tools/bench/convert.py` times the whole command.

use divan::{Bencher, counter::BytesCount};
use progmig::{Model, Options, Target};

const NETWORKS: [&str; 3] = ["net_resnet_262", "net_bert_262", "net_swin_300"];

fn program(network: &str) -> Vec<u8> {
    let path = format!("{}/tests/cases/downgrade/{network}/model.pdmodel", env!("CARGO_MANIFEST_DIR"));
    std::fs::read(path).expect("the case is in the repository")
}

#[divan::bench(args = NETWORKS)]
fn read(bencher: Bencher, network: &str) {
    let bytes = program(network);
    bencher.counter(BytesCount::of_slice(&bytes)).with_inputs(|| bytes.clone()).bench_values(Model::from_bytes);
}

#[divan::bench(args = NETWORKS)]
fn to_legacy(bencher: Bencher, network: &str) {
    let bytes = program(network);
    let bencher = bencher.counter(BytesCount::of_slice(&bytes)).with_inputs(|| bytes.clone());
    bencher.bench_values(|bytes| Model::from_bytes(bytes)?.migrate(Target::LEGACY, &Options::default()));
}

fn main() {
    divan::main();
}
