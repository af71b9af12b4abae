//! Tensor files that are cut short, inconsistent or not what they seem.

mod common;

use std::{fs, path::Path};

use common::{Scratch, progmig, read, read_json, replaced, run};
use progmig::weights::{Error, Weights};

const LFS_POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n";

/// A file of each format, and the file that it needs beside it.
const SAMPLES: [(&str, Option<&str>); 12] = [
    ("pairs/equal/a.pdiparams", Some("pairs/equal/a.pdmodel")),
    ("pairs/equal/a.index", Some("pairs/equal/a.data-00000-of-00001")),
    ("pairs/equal/a.data-00000-of-00001", Some("pairs/equal/a.index")),
    ("pairs/equal/a.safetensors", None),
    ("paddle_pickle/3.3.1/nested.pdparams", None),
    ("paddle_pickle/3.3.1/dtypes_protocol2.pdparams", None),
    ("tf_checkpoint/old_format.ckpt", None),
    ("tvm/dense_split/graph.params", Some("tvm/dense_split/graph.json")),
    ("npz/fortran.npy", None),
    ("npz/compressed.npz", None),
    ("onnx/constant_nodes.onnx", None),
    ("tf_graphdef/frozen.pb", None),
];

/// The name and hash of every tensor.
fn read_all(path: &Path) -> Result<Vec<(String, String)>, Error> {
    let weights = Weights::open(path)?;
    weights.names().map(|name| Ok((name.to_owned(), weights.tensor(name)?.summary()?.sha256))).collect()
}

#[track_caller]
fn assert_refused(path: &Path, words: &str) {
    let error = read_all(path).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

fn for_each_sample(test: impl Fn(&str, &Path, Vec<u8>)) {
    for (name, companion) in SAMPLES {
        let scratch = Scratch::new();
        companion.map(|companion| scratch.copy(companion));
        test(name, &scratch.copy(name), read(name));
    }
}

#[test]
fn no_truncated_file_passes_for_a_shorter_one() {
    for_each_sample(|name, path, bytes| {
        let whole = read_all(path).unwrap();
        for len in 0..bytes.len() {
            fs::write(path, &bytes[..len]).unwrap();
            // A GraphDef that ends between two nodes is a valid, smaller one.
            let is_between_nodes = name.ends_with(".pb") && matches!(bytes[len], 0x0a | 0x12);
            assert!(
                read_all(path).ok().is_none_or(|found| found == whole || is_between_nodes),
                "{name} cut to {len} bytes"
            );
        }
    });
}

#[test]
fn random_damage_never_panics_and_checksums_catch_it() {
    for_each_sample(|name, path, bytes| {
        let (whole, mut random) = (read_all(path).unwrap(), fastrand::Rng::with_seed(6));
        let has_checksums = [".index", "-00001", ".ckpt"].iter().any(|suffix| name.ends_with(suffix));
        for _ in 0..300 {
            let (mut damaged, at) = (bytes.clone(), random.usize(..bytes.len()));
            damaged[at] ^= 1 << random.u8(..8);
            fs::write(path, damaged).unwrap();
            let found = read_all(path);
            assert!(!has_checksums || found.ok().is_none_or(|found| found == whole), "{name} changed at byte {at}");
        }
    });
}

#[test]
fn what_is_no_tensor_file_is_named() {
    let scratch = Scratch::new();
    assert_refused(&scratch.write("model.pdiparams", LFS_POINTER), "Git LFS pointer");
    assert_refused(&scratch.write("model.onnx", ""), "empty");
    assert_refused(&scratch.write("notes.txt", "hello"), "not a tensor file");
    assert_refused(&scratch.write("config.json", "{}"), "JSON of another kind");
    assert_refused(&scratch.write("saved_model.pb", [8, 1]), "variables/variables.index");
    assert_refused(&scratch.copy("pairs/equal/a.pdiparams"), r#"none of ["a.pdmodel", "a.json"]"#);
    assert_refused(&scratch.copy("pairs/equal/a.index"), "a.data-00000-of-00001");
    run("tensors nowhere.npz").assert(2, "nowhere.npz");
}

#[test]
fn weights_are_held_against_their_program() {
    let (scratch, weights) = (Scratch::new(), read("pairs/equal/a.pdiparams"));
    scratch.copy("pairs/equal/a.pdmodel");
    let file = |bytes: &[u8]| scratch.write("a.pdiparams", bytes);
    assert_refused(&file(&read("pairs/transposed/b.pdiparams")), "float32 [3, 4], but the program says float32 [4, 3]");
    assert_refused(&file(&read("pairs/dtype_narrowed/b.pdiparams")), "float16 [4, 3], but the program says float32");
    assert_refused(&file(&weights.repeat(2)), "206 bytes follow the 4 weights");
    assert_refused(&file(&weights[..36]), "it holds 1 tensors, but the program has 4");

    let ran = progmig(&[&"tensors", &file(&weights[..weights.len() - 4]), &"--format", &"json"]);
    ran.assert(2, "8 bytes are needed at byte 198, but 4 are left");
    let tensors = &ran.json()["tensors"];
    assert!(tensors["step"]["error"].is_string() && tensors["scale"]["sha256"].is_string());
}

#[test]
fn a_damaged_tensor_is_not_printed() {
    let scratch = Scratch::new();
    let mut data = read("pairs/equal/a.data-00000-of-00001");
    data[20] ^= 1;
    scratch.write("a.data-00000-of-00001", data);
    let index = scratch.copy("pairs/equal/a.index");
    for ran in
        [progmig(&[&"tensors", &index, &"dense.kernel"]), progmig(&[&"tensors", &index, &"dense.kernel", &"--index=0"])]
    {
        ran.assert(2, "checksum does not match");
        assert_eq!(ran.stdout, "");
    }
    let mut archive = read("npz/stored.npz");
    let member = archive.windows(2).position(|window| window == b" \n").unwrap();
    archive[member + 2] ^= 1;
    assert_refused(&scratch.write("stored.npz", archive), "checksum does not match");
}

#[test]
fn declared_sizes_are_not_believed() {
    let (scratch, vast) = (Scratch::new(), (1u64 << 50).to_le_bytes());
    let npy = replaced(&read("npz/fortran.npy"), b"(2, 3, 4), }            ", b"(2, 3, 4000000000000), }");
    assert_refused(&scratch.write("a.npy", npy), "but 96 are stored");
    assert_refused(&scratch.write("a.pdparams", [&b"\x80\x04\x8e"[..], &vast].concat()), "but 0 are left");
    assert_refused(&scratch.write("a.safetensors", [&vast[..], b"{}"].concat()), "past the format's limit");
    assert_refused(&scratch.write("a.params", [&read("tvm/dtypes.params")[..16], &vast].concat()), "truncated");
}

#[test]
fn a_pickle_is_only_ever_data() {
    let scratch = Scratch::new();
    let pickle = |bytes: &[u8]| scratch.write("a.pdparams", bytes);
    assert_refused(&pickle(b"\x80\x02cargparse\nNamespace\n)R."), r#"it needs "argparse.Namespace""#);
    assert_refused(&pickle(&replaced(&read("paddle_pickle/3.3.1/lod_tensor.pdparams"), b"data", b"1+11")), "`eval`");
    assert_refused(&pickle(b"\x80\x02]q\x00h\x00a."), "nest deeper than the limit of 64");
    assert_refused(&pickle(&[&b"\x80\x02N"[..], &[0x85; 100_000], b"."].concat()), "nest deeper");
    assert_refused(
        &pickle(&[&b"\x80\x02N"[..], &b"q\x00h\x00\x86".repeat(60), b"."].concat()),
        "repeats its containers",
    );
}

#[test]
fn an_array_that_was_split_is_joined() {
    let text = |text: &str| [&[0x8c, text.len() as u8], text.as_bytes()].concat();
    let array = |values: &[u8]| {
        let start = b"cnumpy.core.multiarray\n_reconstruct\n(NNNtR(K\x01K";
        let dtype = b"\x85cnumpy\ndtype\n\x8c\x02u1\x85R(K\x03\x8c\x01|tb\x89C";
        [&start[..], &[values.len() as u8], dtype, &[values.len() as u8], values, b"tb"].concat()
    };
    let file = |rows: u8| {
        let parts = [text("w@@.0"), array(&[1, 2, 3, 4]), text("w@@.1"), array(&[5, 6])].concat();
        let slices = [text("slices"), text("w@@.0"), text("w@@.1"), vec![0x86]].concat();
        let entry = [b"}(", &text("OriginShape")[..], &[b'K', rows, b'K', 3, 0x86], &slices, b"u"].concat();
        [b"\x80\x03}(", &parts[..], &text("UnpackBigParamInfor@@"), b"}", &text("w"), &entry, b"su."].concat()
    };
    let scratch = Scratch::new();
    let ran = progmig(&[&"tensors", &scratch.write("a.pdparams", file(2)), &"w"]);
    assert_eq!(ran.stdout, "w  uint8 [2, 3]\n1 2 3\n4 5 6\n");
    assert_refused(&scratch.write("a.pdparams", file(3)), "takes 9 bytes, but 6 are stored");
}

#[test]
fn external_data_stays_inside_the_folder() {
    let (scratch, model) = (Scratch::new(), read("onnx/external_one_file/model.onnx"));
    let data = read("onnx/external_one_file/external_one_file.data");
    scratch.write("ernal_one_file.data", &data);
    let climbing = replaced(&model, b"external_one_file.data", b"../ernal_one_file.data");
    let ran = progmig(&[&"tensors", &scratch.write("inner/model.onnx", climbing)]);
    ran.assert(2, "lies outside the model's folder");
    #[cfg(unix)]
    {
        let link = scratch.path("inner/external_one_file.data");
        std::os::unix::fs::symlink(scratch.path("ernal_one_file.data"), link).unwrap();
        assert_refused(&scratch.write("inner/model.onnx", model), "a link that leads outside");
    }
}

#[test]
fn tvm_parameters_are_held_against_the_graph() {
    let scratch = Scratch::new();
    let params = scratch.copy("tvm/dense_split/graph.params");
    for (place, value, words) in [
        ("/attrs/shape/1/1/0", 17.into(), "its shape is [16, 8], but graph.json says [17, 8]"),
        ("/attrs/dltype/1/2", "int32".into(), "its dtype is float32, but graph.json says"),
        ("/nodes/1/name", "other".into(), "graph.json has no input of this name"),
    ] {
        let mut graph = read_json("tvm/dense_split/graph.json");
        *graph.pointer_mut(place).unwrap() = value;
        scratch.write("graph.json", graph.to_string());
        assert_refused(&params, words);
    }
}
