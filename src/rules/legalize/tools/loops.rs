//! Loops.

use foldhash::{HashMap, HashSet};

use super::{
    fault::{LITE, ONNX, OPENVINO, OPENVINO_AND_ONNX, fault},
    onnx_2::is_onnx_2,
};
use crate::{
    engine::{Done, Pattern, Site, Term, axis_of, data, input, is_settled, list, output, settled},
    program::{DType, Name, Op, Value},
};

/// Paddle2ONNX 1 writes this as the trip count of every loop.
const MOST_ROUNDS: f64 = 1024.0;

pub(super) const ROWS: &[Pattern] = &[
    fault(LITE, &["range", "shape"], "aborts on the empty range of a loop that has no round")
        .rewrite(never_empty)
        .proof("devices/loop_of_no_round"),
    fault(ONNX, &["while"], "stops after 1024 rounds")
        .when(|site, _| !is_onnx_2(site.target))
        .rewrite(count_rounds)
        .proof("devices/long_loop"),
    fault(ONNX, &["while"], "takes no loop inside a loop")
        .when(|site, _| site.block != 0 && !is_onnx_2(site.target))
        .proof("json/while_nested"),
    fault(OPENVINO, &["while"], "mixes up variables that pass their values to each other")
        .when(passes_values_on)
        .proof("json/while_rotates"),
    fault(OPENVINO_AND_ONNX, &["while"], "takes no tensor that outgrows its declared shape")
        .when(grows_past_its_shape)
        .proof("sweep/grown_and_reversed_262"),
    fault(OPENVINO, &["while"], "fails on a variable that grows and is not read afterwards")
        .when(drops_a_grown_variable)
        .proof("json/grown_and_read"),
];

/// The `range` ops that a `for` loop only counts and indexes, and that may be empty, by their results.
struct LoopRanges(HashMap<Name, Op>);

impl LoopRanges {
    fn of(site: &mut Site) -> Self {
        let mut ranges = HashMap::default();
        for (block, ops) in site.program.blocks.iter().map(|block| &block.ops).enumerate() {
            site.block = block;
            let is_filled = |out: &Name| site.dims(out).iter().all(|size| *size > 0);
            let is_steady = |op: &&Op| op.reads().chain(op.writes()).all(|name| site.usage(name).writes == 1);
            for op in ops.iter().filter(|op| op.kind() == "range" && !is_settled(op)).filter(is_steady) {
                ranges.extend(op.output("Out").filter(|out| !is_filled(out)).map(|out| (out, op.clone())));
            }
        }
        let is_of_a_loop = |op: &&Op| match op.kind() {
            "conditional_block" | "shape" | "while" => true,
            kind => kind == "slice" && !list(op, "decrease_axis").is_empty(),
        };
        site.program.ops().filter(|op| !is_of_a_loop(op)).flat_map(Op::reads).for_each(|name| _ = ranges.remove(name));
        Self(ranges)
    }
}

/// The range gets at least one element, and its `shape` gives the true count.
fn never_empty(site: &mut Site, op: &Op) -> Done {
    let name = if op.kind() == "range" { output(op, "Out")? } else { data(op)? };
    let ranges = site.once(LoopRanges::of);
    let Some(range) = ranges.0.get(&name).filter(|_| !is_settled(op)) else { return Ok(()) };
    let (start, step) = (input(range, "Start")?, input(range, "Step")?);
    let stride = site.constant(&step).filter(|_| site.dtype(&start).is_ok_and(DType::is_integer));
    let Some(stride) = stride.and_then(|all| all.first()?.to_i64()).filter(|it| *it != 0) else { return Ok(()) };
    let end = site.cast(&input(range, "End")?, site.dtype(&start)?)?;
    if op.kind() == "shape" {
        let count = rounds(site, &start, &end, stride)?;
        return site.conclude(op, &count);
    }
    let second = site.with_number("elementwise_add", &start, stride as f64)?;
    let end = site.binary(if stride > 0 { "elementwise_max" } else { "elementwise_min" }, &end, &second)?;
    site.replace_with(settled(op.clone().with_input("End", &end)))
}

fn rounds(site: &mut Site, start: &Name, end: &Name, stride: i64) -> Term {
    let (low, high, width) = if stride > 0 { (start, end, stride as f64) } else { (end, start, -(stride as f64)) };
    let span = site.binary("elementwise_sub", high, low)?;
    let span = site.with_number("elementwise_max", &span, 0.0)?;
    let span = site.with_number("elementwise_add", &span, width - 1.0)?;
    let count = site.with_number("elementwise_floordiv", &span, width)?;
    site.cast(&count, DType::INT32)
}

/// Refuses a loop that counts up to a constant beyond the limit.
fn count_rounds(site: &mut Site, op: &Op) -> Done {
    let Some(Value::Block(inner)) = op.value("sub_block") else { return Ok(()) };
    let outer = std::mem::replace(&mut site.block, inner as usize);
    let tests = body(site, op).iter().filter(|it| matches!(it.kind(), "less_equal" | "less_than"));
    let bounds = tests.filter_map(|test| test.input("Y")).filter(|it| site.dtype(it).is_ok_and(DType::is_integer));
    let is_longer = bounds.filter_map(|it| site.constant(&it)).flatten().any(|bound| bound.to_f64() > MOST_ROUNDS);
    site.block = outer;
    if is_longer { Err("this one may have more".into()) } else { Ok(()) }
}

pub(super) fn body<'a>(site: &Site<'a>, op: &Op) -> &'a [Op] {
    let Some(Value::Block(index)) = op.value("sub_block") else { return &[] };
    site.program.blocks.get(index as usize).map_or(&[], |block| &block.ops)
}

/// Whether a variable of a loop becomes a copy of what another held in the pass before.
fn passes_values_on(site: &Site, op: &Op) -> bool {
    let variables: HashSet<_> = op.outputs("Out").into_iter().collect();
    let mut earlier = variables.clone();
    body(site, op).iter().any(|inner| {
        let copied = inner.input("X").filter(|x| inner.kind() == "assign" && earlier.contains(x));
        inner.writes().for_each(|name| _ = earlier.remove(name));
        let Some((source, copy)) = copied.zip(inner.output("Out")) else { return false };
        earlier.insert(copy.clone());
        copy != source && variables.contains(&copy)
    })
}

fn grows_past_its_shape(site: &Site, op: &Op) -> bool {
    let variables: HashSet<_> = op.outputs("Out").into_iter().collect();
    let joined = |inner: &Op| {
        let result = inner.input("X").filter(|_| inner.kind() == "assign").and_then(|x| site.writer(&x))?;
        let variable = inner.output("Out").filter(|it| variables.contains(it) && result.inputs("X").contains(it))?;
        let sizes = site.declared_dims(&variable);
        let axis = axis_of(result.int("axis").filter(|_| result.kind() == "concat")?, sizes.len()).ok()?;
        Some(sizes[axis])
    };
    body(site, op).iter().filter_map(joined).any(|size| size >= 0)
}

fn drops_a_grown_variable(site: &Site, op: &Op) -> bool {
    let mut reads = HashMap::<&[u8], u16>::default();
    for name in body(site, op).iter().chain([op]).flat_map(Op::reads) {
        let count = reads.entry(name).or_default();
        *count = count.saturating_add(1);
    }
    let is_dropped = |name: &Name| reads.get(name.as_bytes()).is_some_and(|count| site.usage(name).reads <= *count);
    let assignments = body(site, op).iter().filter(|inner| inner.kind() == "assign");
    assignments.filter_map(|inner| inner.input("X").zip(inner.output("Out"))).any(|(value, variable)| {
        let extends = |it: &Op| it.kind() == "concat" && it.inputs("X").contains(&variable);
        // The value may pass through an op or two, such as a scale, on its way back.
        let writers = std::iter::successors(site.writer(&value), |it| site.writer(&data(it).ok()?));
        site.dims(&variable).contains(&-1) && is_dropped(&variable) && writers.take(3).any(extends)
    })
}
