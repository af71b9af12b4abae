//! Inputs past a stated limit are refused at once.

use prost::encoding::encode_varint;
use serde_json::json;
use tar::EntryType;

use crate::{
    common::{Scratch, read_json},
    support::*,
};

fn field(number: u8, contents: &[u8]) -> Vec<u8> {
    let mut field = vec![number << 3 | 2];
    encode_varint(contents.len() as u64, &mut field);
    [&field, contents].concat()
}

/// A program of one variable and one op.
fn program(rank: usize, attributes: usize, slots: usize) -> Vec<u8> {
    let tensor = field(3, &field(1, &[vec![0x08, 5], [0x10, 1].repeat(rank)].concat()));
    let variable = [field(1, b"x"), field(2, &[&[0x08, 7], &tensor[..]].concat())].concat();
    let named = |index: usize| field(1, index.to_string().as_bytes());
    let attributes = (0..attributes).flat_map(|index| field(4, &[named(index), vec![0x10, 0]].concat()));
    let op = (0..slots).flat_map(|index| field(1, &named(index))).chain(field(3, b"custom")).chain(attributes);
    field(1, &[vec![0x08, 0, 0x10, 0], field(3, &variable), field(4, &Vec::from_iter(op))].concat())
}

#[test]
fn an_op_and_a_tensor_have_limits() {
    let scratch = Scratch::new();
    for (program, code, words) in [
        (program(64, 1000, 1000), 1, "unknown-op"),
        (program(65, 0, 0), 2, "more than 64 dimensions, which is the limit"),
        (program(1, 1001, 0), 2, "more than 1000 attributes, which is the limit"),
        (program(1, 0, 1001), 2, "more than 1000 slots, which is the limit"),
    ] {
        scratch.write("m.pdmodel", program);
        scratch.run("check m.pdmodel --target 2.4").assert(code, words);
    }
    let attribute = json!({"N": "a", "AT": {"#": "0.a_i32", "D": 1}});
    for (pointer, value, words) in [
        ("/A", json!(vec![attribute; 1001]), "more than 1000 attributes"),
        ("/O/0/TT/D/1", json!(vec![1; 65]), "more than 64 dimensions"),
    ] {
        let mut program = read_json("programs/setitem.json");
        *program.pointer_mut(&format!("/program/regions/0/blocks/0/ops/0{pointer}")).unwrap() = value;
        scratch.write("m.json", program.to_string());
        scratch.run("check m.json --target 3.3").assert(2, words);
    }
}

#[test]
fn archives_have_limits() {
    let long_name =
        |size: usize| [header("././@LongLink", EntryType::GNULongName, size as u64, ""), vec![b'a'; size]].concat();
    let named = |size| [long_name(size), tar(&download("m"), b"")].concat();
    let nested = (0..9).fold(tar(&download("m"), b""), |inner, _| tar(&[("m.tar".into(), inner)], b""));
    for (archive, words) in
        [(named(2 << 20), "more than 1 MiB"), (named(8192), "more than 4096 bytes"), (nested, "more than 8 deep")]
    {
        let scratch = scratch_with(&[("m.tgz", gzip(&archive))]);
        let ran = fails_cleanly(&scratch, "check m.tgz --target 3.3", 2, words);
        assert!(ran.stderr.len() < 300, "{ran:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_large_file_of_another_kind_takes_no_memory() {
    let scratch = Scratch::new();
    for (name, start, words) in [("weights", &pdiparams()[..], "this is a weights file"), ("unknown", b"\n", "memory")]
    {
        // It is sparse, so it takes no room.
        std::fs::File::options().write(true).open(scratch.write(name, start)).unwrap().set_len(1 << 30).unwrap();
        let output = shell(&scratch, &format!("ulimit -d 200000; progmig check {name} --target 2.4"));
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && said.contains(words), "{said}");
    }
}
