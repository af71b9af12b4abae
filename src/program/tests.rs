//! The codec gives back what it was given, and an edit changes only what it names.

use bytes::Bytes;
use proptest::{prelude::*, test_runner::RngSeed};
use prost::Message;

use super::{DType, Encoding, Op, Program, Scalar, SpareOutputs, Value, Var, VarKind, VarType, proto, wire};

fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
}

fn bytes() -> impl Strategy<Value = Bytes> {
    prop::collection::vec(any::<u8>(), 0..6).prop_map(Bytes::from)
}

fn value() -> impl Strategy<Value = Value> {
    use prop::collection::vec;
    let scalar = prop_oneof![
        any::<bool>().prop_map(Scalar::Bool),
        any::<i64>().prop_map(Scalar::Int),
        any::<u64>().prop_map(|bits| Scalar::Real(f64::from_bits(bits))),
    ];
    prop_oneof![
        any::<i32>().prop_map(Value::Int),
        any::<u32>().prop_map(|bits| Value::Float(f32::from_bits(bits))),
        bytes().prop_map(Value::String),
        vec(any::<i64>(), 0..4).prop_map(Value::Longs),
        vec(any::<u32>().prop_map(f32::from_bits), 0..4).prop_map(Value::Floats),
        vec(scalar, 0..4).prop_map(Value::Scalars),
        vec(any::<i32>().prop_map(|it| Scalar::Real(it.into())), 90).prop_map(Value::Scalars),
    ]
}

/// The fields of a message in any order, with fields from a later release among them.
fn shuffled(fields: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec((30u32..5000, bytes()), 0..2).prop_flat_map(move |unknown| {
        let unknown = unknown.iter().map(|(number, payload)| child(*number, payload));
        Just(fields.iter().cloned().chain(unknown).collect::<Vec<_>>()).prop_shuffle().prop_map(|all| all.concat())
    })
}

fn child(number: u32, payload: &[u8]) -> Vec<u8> {
    let mut field = Vec::new();
    wire::put_child(&mut field, number, payload);
    field
}

fn attr(name: &str, value: &Value) -> Vec<u8> {
    let mut encoded = Vec::new();
    value.put(name, &mut encoded);
    encoded
}

fn op() -> impl Strategy<Value = Vec<u8>> {
    (bytes(), prop::collection::vec(value(), 0..4)).prop_flat_map(|(argument, values)| {
        let slot = proto::Slot { parameter: Some("X".into()), arguments: vec![argument] };
        let attrs = values.into_iter().enumerate().map(|(n, value)| attr(&format!("a{n}"), &value));
        let fields = attrs.map(|attr| child(4, &attr));
        shuffled(fields.chain([child(3, b"relu"), child(1, &slot.encode_to_vec())]).collect())
    })
}

fn file() -> impl Strategy<Value = Bytes> {
    let block =
        (prop::collection::vec(op(), 0..4), prop::collection::vec(bytes(), 0..3)).prop_flat_map(|(ops, names)| {
            let header = proto::BlockDesc { idx: Some(0), parent_idx: Some(-1), ..Default::default() };
            let vars = names.iter().map(|name| child(3, &Var::tensor(name[..].into(), DType::INT64, &[2, -1]).encoded));
            shuffled(ops.iter().map(|op| child(4, op)).chain(vars).chain([header.encode_to_vec()]).collect())
        });
    block.prop_flat_map(|block| shuffled(vec![child(1, &block), child(4, &[8, 1])])).prop_map(Bytes::from)
}

fn main_block(children: impl Iterator<Item = Vec<u8>>) -> Program {
    let header = proto::BlockDesc { idx: Some(0), parent_idx: Some(-1), ..Default::default() }.encode_to_vec();
    Program::decode(&child(1, &[header].into_iter().chain(children).collect::<Vec<_>>().concat()).into()).unwrap()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn decode_then_encode_is_the_identity(file in file()) {
        prop_assert_eq!(Program::decode(&file).unwrap().encode(), file);
    }

    #[test]
    fn an_op_that_repeats_another_reads_as_it_would_alone(encoded in op()) {
        let slot = proto::Slot { parameter: Some("Out".into()), arguments: vec!["y".into()] };
        let ops = [encoded.clone(), [child(2, &slot.encode_to_vec()), encoded].concat()];
        let read = main_block(ops.iter().map(|op| child(4, op)));
        for (op, encoded) in read.ops().zip(ops) {
            prop_assert_eq!(op.to_string(), Op::of(encoded.into(), "relu".into()).to_string());
            let mut names = Vec::new();
            prop_assert_eq!(op.list_arguments(&mut names), [op.reads().count(), op.writes().count()]);
            prop_assert_eq!(names, Vec::from_iter(op.reads().chain(op.writes())));
        }
    }

    #[test]
    fn an_attribute_is_written_and_read_in_place_as_prost_would(value in value(), repeats in 1..40usize) {
        let value = match value {
            Value::Longs(items) => Value::Longs(items.repeat(repeats)),
            value => value,
        };
        let op = Op::new("relu").with_attr("v", value.clone());
        let attrs = proto::OpDesc::decode(&op.encoded[..]).unwrap().attrs;
        prop_assert_eq!(attrs[0].encode_to_vec(), attr("v", &value));
        let read = op.attr("v").unwrap();
        let numbers: Vec<_> = read.numbers().into_iter().flatten().collect();
        prop_assert_eq!(read.numbers().map_or(0, Iterator::count), numbers.len());
        prop_assert_eq!(format!("{numbers:?}"), format!("{:?}", Vec::from_iter(value.into_numbers().into_iter().flatten())));
    }

    #[test]
    fn an_edit_keeps_every_other_field(encoded in op(), value in value()) {
        let op = Op::of(encoded.clone().into(), "relu".into());
        let edited = op.with_attr("added", value.clone());
        prop_assert_eq!(attr("v", &edited.value("added").unwrap()), attr("v", &value));
        prop_assert_eq!(edited.without_attrs(&["added"]).encoded.to_vec(), encoded);
    }

    #[test]
    fn damage_is_an_error_or_is_carried_through(file in file(), at in any::<prop::sample::Index>(), byte: u8) {
        let mut damaged = file.to_vec();
        *at.get_mut(&mut damaged) = byte;
        match Program::decode(&damaged.into()) {
            Ok(program) => prop_assert_eq!(Program::decode(&program.encode().into()).unwrap().to_string(), program.to_string()),
            Err(cause) => prop_assert!(!cause.is_empty()),
        }
    }
}

#[test]
fn unusual_encodings_are_carried_through() {
    let files: Vec<_> = std::fs::read_dir("tests/wire").unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    for path in files {
        let file = Bytes::from(std::fs::read(&path).unwrap());
        assert!(Program::decode(&file).unwrap().encode() == file, "{}", path.display());
    }
}

#[test]
fn ops_that_are_moved_repeated_or_dropped_are_written_as_they_stand() {
    let ops = ["a", "b", "c", "d"].map(|kind| child(4, &child(3, kind.as_bytes())));
    for order in [&[0, 1, 3][..], &[0, 2], &[1, 0, 2, 3], &[0, 1, 1, 2], &[]] {
        let mut program = main_block(ops.iter().cloned());
        program.blocks[0].ops = order.iter().map(|at| program.blocks[0].ops[*at].clone()).collect();
        assert_eq!(program.encode(), main_block(order.iter().map(|at| ops[*at].clone())).encode(), "{order:?}");
    }
}

#[test]
fn of_two_names_or_two_variables_the_later_counts() {
    let var = |name: &str, dtype| Var::tensor(name.into(), dtype, &[2]).encoded.to_vec();
    let renamed = |name| [var(name, DType::INT64), child(1, b"x")].concat();
    let vars = [renamed("a"), renamed("b"), var("y", DType::INT64), var("y", DType::BOOL), var("z", DType::INT64)];
    let program = main_block(vars.iter().map(|var| child(3, var)));
    let dtypes = ["a", "b", "x", "y", "z"].map(|name| program.var(0, name).and_then(Var::dtype));
    assert_eq!(dtypes, [None, None, Some(DType::INT64), Some(DType::BOOL), Some(DType::INT64)]);
}

#[test]
fn a_built_program_reads_back() {
    let mut program = Program::new();
    let inner = program.add_block(0);
    program.blocks[0].declare(Var::tensor("x".into(), DType::FLOAT32, &[-1, 3]).persistable());
    program.blocks[0].ops.push(Op::new("while").with_attr("sub_block", Value::Block(1)));
    program.blocks[inner].ops.push(Op::new("relu").with_input("X", &"x".into()).with_output("Out", &"x".into()));
    program.stamp(2_004_002, [("set_value", 3)].into_iter());
    let read = Program::decode(&program.encode().into()).unwrap();
    assert_eq!(read.to_string(), program.to_string());
    assert_eq!(read.var(inner, "x").unwrap().dims(), [-1, 3]);
    assert_eq!((read.version(), read.op_version("set_value")), (Some(2_004_002), Some(3)));
}

#[test]
fn nesting_past_the_limit_is_refused() {
    let mut program = Program::new();
    for parent in 0..=super::MAX_DEPTH {
        program.add_block(parent);
    }
    program.add_block(super::MAX_DEPTH + 1);
    assert!(Program::decode(&program.encode().into()).err().unwrap().contains("nested more than 256 deep"));
}

/// The ops lie on both sides of the length that takes a second byte, and the file is longer than a block of the writer.
#[test]
fn spare_outputs_are_written_as_if_the_program_had_them() {
    let (mut program, mut spare) = (Program::new(), SpareOutputs::default());
    let ops =
        (0..4000).map(|at| Op::new("relu").with_inputs("X", ["x"]).with_attr("pad", "p".repeat(at % 150).as_str()));
    program.blocks[0].ops.extend(ops);
    let mut whole = program.clone();
    for at in (0..4000).filter(|at| at % 3 > 0) {
        let (name, tensor) = (format!("spare_{at}"), Some((DType::FLOAT32, &[0, -1][..])));
        whole.blocks[0].declare(Var::tensor(name.as_str().into(), DType::FLOAT32, &[0, -1]));
        whole.blocks[0].ops[at] = whole.blocks[0].ops[at].clone().with_outputs("XShape", [&name]);
        spare.add(at, "XShape", [name].into_iter(), VarType { kind: VarKind::TENSOR, tensor, is_persistable: false });
    }
    let (encoding, mut file) = (Encoding::with_spare_outputs(program, vec![spare]), Vec::new());
    encoding.write_to(&mut file).unwrap();
    assert!(file == whole.encode() && file.len() == encoding.size() && file.len() > 1 << 18);
}
