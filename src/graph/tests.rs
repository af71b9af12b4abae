//! Facts against the recorded outputs of real runs, and in programs whose declarations are false.

use std::fs;

use foldhash::HashMap;
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use walkdir::WalkDir;

use super::Facts;
use crate::{
    ops::{Dim, Fact},
    program::{DType, Name, Op, Program, Scalar, Value, Var, VarKind},
    target::{Producer, Release},
    weights::{self, Tensor, Weights},
};

fn cases() -> impl Iterator<Item = (std::path::PathBuf, Program)> {
    let files = WalkDir::new("tests/cases").sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    files
        .filter(|file| file.ends_with("model.pdmodel"))
        .map(|file| (file.parent().unwrap().into(), Program::decode(&fs::read(file).unwrap().into()).unwrap()))
}

fn assert_is_true(fact: &Fact, tensor: &Tensor, symbols: &mut HashMap<u32, u64>, label: &str) {
    // numpy has no bfloat16.
    let dtype = fact.dtype.filter(|dtype| *dtype != DType::BFLOAT16).map(|dtype| dtype.to_string());
    assert!(dtype.is_none_or(|dtype| dtype == tensor.dtype().to_string()), "{label}: {fact:?}");
    let size = |(dim, actual): (&Dim, &u64)| match *dim {
        Dim::Fixed(size) => size as u64,
        Dim::Symbol(symbol) => *symbols.entry(symbol).or_insert(*actual),
        Dim::Unknown => *actual,
    };
    if let Some(shape) = &fact.shape {
        assert_eq!(shape.len(), tensor.shape().len(), "{label}");
        assert_eq!(Vec::from_iter(shape.iter().zip(tensor.shape()).map(size)), tensor.shape(), "{label}");
    }
    let actual = tensor.iter().map(|value| match value.unwrap() {
        weights::Value::Bool(value) => f64::from(value),
        weights::Value::Int(value) => value as f64,
        weights::Value::Float(value) => value,
        _ => f64::NAN,
    });
    let actual: Vec<_> = actual.collect();
    assert!(!fact.is_non_negative() || !actual.iter().any(|value| *value < 0.0), "{label}");
    if let Some(constant) = fact.constant().filter(|_| fact.dtype != Some(DType::BFLOAT16)) {
        let claimed: Vec<_> = constant.into_iter().map(Scalar::to_f64).collect();
        assert_eq!(format!("{claimed:?}"), format!("{actual:?}"), "{label}");
    }
}

#[test]
fn facts_are_true_of_the_recorded_inputs_and_outputs() {
    let (mut outputs, mut ranked) = (0, 0);
    for (folder, program) in cases() {
        let facts = Facts::of(&program, Producer::of(&program));
        for suffix in ["", "_b"].into_iter().filter(|suffix| folder.join(format!("expected{suffix}.npz")).exists()) {
            let [inputs, expected] =
                ["inputs", "expected"].map(|stem| Weights::open(folder.join(format!("{stem}{suffix}.npz"))).unwrap());
            let fed = program.feeds().into_iter().map(|name| (inputs.tensor(&name.to_string()), name));
            let fetched = (0..).zip(program.fetches()).map(|(at, name)| (expected.tensor(&format!("{at}")), name));
            let mut symbols = HashMap::default();
            for (tensor, name) in fed.chain(fetched) {
                let fact = facts.get(0, name.as_bytes()).unwrap();
                assert_is_true(fact, &tensor.unwrap(), &mut symbols, &format!("{name} of {}", folder.display()));
                (outputs, ranked) = (outputs + 1, ranked + usize::from(fact.rank().is_some()));
            }
        }
    }
    assert!(outputs > 500 && ranked * 100 >= outputs * 98, "{ranked} of {outputs} have a rank");
}

/// Builds a program whose results are all declared as float32 `[7]`, which none of them is.
struct Sketch(Program);

impl Sketch {
    fn with_input(dims: &[i64]) -> Self {
        let mut program = Program::new();
        program.blocks[0].declare(Var::tensor("x".into(), DType::FLOAT32, dims));
        program.blocks[0].ops.push(Op::new("feed").with_outputs("Out", ["x"]));
        Self(program)
    }

    fn add(&mut self, block: usize, out: &str, op: Op) {
        if self.0.var(block, out).is_none() {
            self.declare(block, out, &[7]);
        }
        self.0.blocks[block].ops.push(op.with_outputs("Out", [out]));
    }

    fn declare(&mut self, block: usize, name: &str, dims: &[i64]) {
        self.0.blocks[block].declare(Var::tensor(name.into(), DType::FLOAT32, dims));
    }

    fn inner(&mut self, block: usize, kind: &str) -> usize {
        let inner = self.0.add_block(block);
        self.0.blocks[block].ops.push(Op::new(kind).with_attr("sub_block", Value::Block(inner as i32)));
        inner
    }

    fn facts_from(&self, producer: Producer) -> impl Fn(usize, &str) -> Fact + use<> {
        let facts = Facts::of(&self.0, producer);
        move |block, name| facts.get(block, name.as_bytes()).unwrap().clone()
    }

    fn facts(&self) -> impl Fn(usize, &str) -> Fact + use<> {
        self.facts_from(Producer::exactly(Release::V2_6))
    }
}

fn of(kind: &str, operands: &[&str]) -> Op {
    Op::new(kind).with_inputs("X", operands)
}

fn full(value: f32, dims: &[i64]) -> Op {
    Op::new("fill_constant")
        .with_attr("dtype", DType::INT32)
        .with_attr("shape", dims.to_vec())
        .with_attr("value", value)
}

#[test]
fn a_size_reaches_a_reshape_through_shape_slice_and_concat() {
    let mut sketch = Sketch::with_input(&[-1, 6, 4]);
    sketch.add(0, "sizes", Op::new("shape").with_inputs("Input", ["x"]));
    let first = Op::new("slice").with_attr("axes", vec![0]).with_attr("starts", vec![0]).with_attr("ends", vec![1]);
    sketch.add(0, "batch", first.with_inputs("Input", ["sizes"]));
    sketch.add(0, "rest", full(-1.0, &[1]));
    sketch.add(0, "wanted", of("concat", &["batch", "rest"]));
    sketch.add(0, "rows", of("reshape2", &["x"]).with_inputs("Shape", ["wanted"]));
    let fact = sketch.facts();
    let batch = fact(0, "x").shape.unwrap()[0];
    assert!(matches!(batch, Dim::Symbol(_)));
    assert_eq!(fact(0, "rows").shape.unwrap()[..], [batch, Dim::Fixed(24)]);
    assert!(fact(0, "batch").is_non_negative() && !fact(0, "wanted").is_non_negative());
}

#[test]
fn a_full_reduction_has_the_rank_that_its_release_gives() {
    let mut sketch = Sketch::with_input(&[2, 3]);
    sketch.add(0, "total", of("reduce_sum", &["x"]).with_attr("reduce_all", true));
    let dims = |oldest, newest| sketch.facts_from(Producer::between(oldest, newest))(0, "total").dims();
    assert_eq!(dims(Release::V1, Release::V2_4), Some(vec![1]));
    assert_eq!(dims(Release::V2_5, Release::V3_3), Some(vec![]));
    assert_eq!(dims(Release::V2_4, Release::V2_5), None);
}

#[test]
fn a_loop_keeps_only_what_holds_in_every_round() {
    let mut sketch = Sketch::with_input(&[1, 3]);
    sketch.add(0, "grown", of("assign", &["x"]));
    sketch.add(0, "count", full(0.0, &[1]));
    sketch.add(0, "countdown", full(9.0, &[1]));
    sketch.declare(0, "last", &[7]);
    let body = sketch.inner(0, "while");
    sketch.add(body, "longer", of("concat", &["grown", "x"]));
    sketch.add(body, "twin", of("relu", &["longer"]));
    sketch.add(body, "grown", of("assign", &["longer"]));
    sketch.add(body, "last", of("assign", &["longer"]));
    sketch.add(body, "count", of("increment", &["count"]));
    sketch.add(body, "countdown", of("increment", &["countdown"]).with_attr("step", -1f32));
    let fact = sketch.facts();
    assert_eq!([fact(0, "grown").dims(), fact(body, "longer").dims()], [Some(vec![-1, 3]), Some(vec![-1, 3])]);
    assert!(fact(body, "twin").has_shape_of(&fact(body, "longer")));
    // Until it is overwritten, `last` has the size of the round before.
    assert!(!fact(body, "last").has_shape_of(&fact(body, "longer")));
    assert_eq!((fact(0, "count").constant(), fact(0, "count").is_non_negative()), (None, true));
    assert!(!fact(0, "countdown").is_non_negative());
}

#[test]
fn an_input_that_a_loop_grows_was_declared_with_a_later_size() {
    let mut sketch = Sketch::with_input(&[3]);
    sketch.add(0, "before", of("assign", &["x"]));
    let body = sketch.inner(0, "while");
    sketch.add(body, "x", of("concat", &["x", "x"]));
    assert_eq!(sketch.facts()(0, "before").dims(), Some(vec![-1]));
}

#[test]
fn an_input_whose_elements_a_loop_changes_keeps_its_declared_size() {
    let mut sketch = Sketch::with_input(&[3]);
    let body = sketch.inner(0, "while");
    sketch.add(body, "x", of("relu", &["x"]));
    assert_eq!(sketch.facts()(0, "x").dims(), Some(vec![3]));
}

#[test]
fn a_branch_may_or_may_not_have_run() {
    let mut sketch = Sketch::with_input(&[2]);
    ["a", "b"].into_iter().for_each(|name| sketch.add(0, name, full(1.0, &[2, 3])));
    let branch = sketch.inner(0, "conditional_block");
    sketch.add(branch, "a", full(1.0, &[2, 4]));
    sketch.add(branch, "b", full(1.0, &[]));
    sketch.add(0, "after", of("assign", &["a"]));
    sketch.add(0, "either", of("select_input", &["a", "x"]));
    let fact = sketch.facts();
    assert_eq!(fact(0, "after").dims(), Some(vec![2, -1]));
    assert_eq!((fact(0, "b").rank(), fact(0, "b").dtype), (None, Some(DType::INT32)));
    assert_eq!(fact(0, "either"), Fact::default());
}

#[test]
fn a_variable_that_is_overwritten_is_either_value() {
    let mut sketch = Sketch::with_input(&[2]);
    sketch.add(0, "a", full(1.0, &[1]));
    sketch.add(0, "first", of("assign", &["a"]));
    sketch.add(0, "a", full(-2.0, &[1]));
    let fact = sketch.facts();
    assert_eq!((fact(0, "a").constant(), fact(0, "a").is_non_negative()), (None, false));
    assert_eq!(fact(0, "first").constant(), Some(vec![Scalar::Int(1)]));
}

#[test]
fn a_weight_that_an_op_writes_comes_back_in_the_next_run() {
    let mut sketch = Sketch::with_input(&[1]);
    sketch.0.blocks[0].declare(Var::tensor("history".into(), DType::FLOAT32, &[1]).persistable());
    sketch.add(0, "longer", of("concat", &["history", "x"]));
    sketch.add(0, "history", of("assign", &["longer"]));
    assert_eq!(sketch.facts()(0, "longer").dims(), Some(vec![-1]));
}

#[test]
fn an_array_holds_what_any_round_wrote() {
    let mut sketch = Sketch::with_input(&[2, 3]);
    sketch.0.blocks[0].declare(Var::holder("items".into(), VarKind::TENSOR_ARRAY));
    sketch.add(0, "items", of("write_to_array", &["x"]));
    let body = sketch.inner(0, "while");
    sketch.add(body, "item", of("read_from_array", &["items"]));
    sketch.add(body, "wider", of("concat", &["item", "x"]).with_attr("axis", 1));
    sketch.add(body, "items", of("write_to_array", &["wider"]));
    assert_eq!(sketch.facts()(body, "item").dims(), Some(vec![2, -1]));
}

#[test]
fn an_unknown_op_keeps_what_is_sound_of_its_declaration() {
    let dims = |input: &[i64], declared: &[i64]| {
        let mut sketch = Sketch::with_input(input);
        sketch.declare(0, "y", declared);
        sketch.add(0, "y", of("custom", &["x"]));
        sketch.facts()(0, "y").dims()
    };
    assert_eq!(dims(&[4, 3], &[2, 3]), Some(vec![2, 3]));
    assert_eq!(dims(&[-1, 3], &[0, 3]), Some(vec![-1, 3]));
    assert_eq!(dims(&[4, 3], &[]), None);
}

#[test]
fn loops_nested_past_the_limit_leave_nothing_known() {
    let mut sketch = Sketch::with_input(&[1]);
    let mut block = 0;
    for depth in 0..200 {
        let grown = format!("grown{depth}");
        sketch.add(block, &grown, of("assign", &["x"]));
        block = sketch.inner(block, "while");
        sketch.add(block, &grown, of("concat", &[&grown, "x"]));
    }
    assert_eq!(sketch.facts()(0, "grown0"), Fact::default());
}

fn extremes() -> impl Strategy<Value = Vec<i64>> {
    let numbers = vec![i64::MIN, i32::MIN.into(), -7, -2, -1, 0, 1, 2, 3, 64, i32::MAX.into(), i64::MAX];
    prop::collection::vec(prop::sample::select(numbers), 0..6)
}

/// Each attribute and slot of each op that 2.6 has, so that no entry goes untried.
#[test]
fn no_attribute_or_operand_makes_inference_panic() {
    let table = Release::V2_6.table();
    let mut kinds: Vec<_> = table.ops().filter(|kind| crate::ops::has_entry(kind)).collect();
    kinds.sort_unstable();
    let config =
        ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() };
    proptest!(config, |(lists in prop::collection::vec(extremes(), 12), picks in any::<[Index; 32]>())| {
        let mut picks = picks.iter().cycle().map(|pick| pick.get(&lists));
        let mut sketch = Sketch::with_input(&[-1]);
        for (kind, schema) in kinds.iter().map(|kind| (*kind, table.schema(kind).unwrap())) {
            let mut op = Op::new(kind);
            for (slot, list) in schema.inputs.iter().zip(&mut picks).filter(|(it, list)| !it.is_optional || list.len() < 2) {
                let name = format!("{kind}.{}", slot.name);
                let literal = Op::new("assign_value").with_attr("dtype", DType::INT64).with_attr("shape", vec![list.len() as i64]);
                let is_literal = list.first().is_some_and(|first| first % 2 == 0);
                sketch.add(0, &name, if is_literal { literal.with_attr("int64_values", list.clone()) } else { full(1.0, list) });
                op = op.with_inputs(slot.name, [&name, &name]);
            }
            for (attr, list) in schema.attrs.iter().zip(&mut picks).filter(|(_, list)| list.len() != 3) {
                op = op.with_attr(attr.name, list.clone());
            }
            sketch.add(0, kind, schema.outputs.iter().fold(op, |op, slot| op.with_output(slot.name, &Name::from(kind))));
        }
        let fact = sketch.facts();
        for kind in &kinds {
            let sizes = fact(0, kind).shape.unwrap_or_default();
            prop_assert!(sizes.iter().all(|size| size.fixed().is_none_or(|size| size >= 0)), "{}", kind);
        }
    });
}
