//! Branches, loops and tensor arrays.

use foldhash::HashSet;
use smallvec::smallvec;

use super::{
    Call, Lowered, Lowering, Special,
    graph::{Graph, Handle, Handles, Known, Node},
};
use crate::{
    pir::document::{Block, Id, Op, Type},
    program::{DType, Scalar, VarKind},
};

type Values = Vec<Handles>;

fn each_one(op: &Op, values: Values, count: usize) -> Result<Vec<Handle>, String> {
    let handles: Vec<_> = values.iter().filter(|value| value.len() == 1).map(|value| value[0]).collect();
    match handles.len() == count && values.len() == count {
        true => Ok(handles),
        false => Err(format!("`{}` passes {} values where {count} tensors belong", op.kind, values.len())),
    }
}

impl Lowering<'_> {
    /// Lowers `block` into a new block, which is still the current one when `finish` gets what it yields.
    fn inside<T>(&mut self, op: &Op, block: &Block, finish: impl FnOnce(&mut Graph, Values) -> T) -> (usize, T) {
        let (outer, inner) = (self.graph.block, self.graph.add_block());
        self.graph.block = inner;
        let yielded = self.block(block);
        self.graph.origin = Some(op.origin.clone());
        let finished = finish(&mut self.graph, yielded);
        self.graph.block = outer;
        (inner, finished)
    }

    /// Two `conditional_block` ops and a `select_input` for each result, as Paddle 2 exports an `if`.
    pub(super) fn branch(&mut self, op: &Op) -> Result<Values, String> {
        let operands = self.operands(op);
        let (condition, outer) = (each_one(op, operands, 1)?[0], self.graph.block);
        let [then, otherwise] = &op.blocks[..] else { return Err("`if` does not have two branches".to_owned()) };
        let negated = self.graph.like(condition);
        self.graph.push(Node::new("logical_not").input("X", condition).output("Out", negated));

        let [if_true, if_false] = [(then, condition), (otherwise, negated)].map(|(block, guard)| {
            let (inner, yielded) = self.inside(op, block, |_, yielded| yielded);
            for handle in yielded.iter().flatten() {
                if self.graph[*handle].block == inner {
                    (self.graph[*handle].block, self.graph[*handle].known) = (outer, Known::default());
                }
            }
            let scope = self.graph.holder(VarKind::STEP_SCOPES);
            let mut node = Node::new("conditional_block").input("Cond", guard).output("Scope", scope);
            node.sub_block = Some(inner);
            self.graph.push(node.attr("is_scalar_condition", true));
            yielded
        });
        if [&if_true, &if_false].iter().any(|yielded| yielded.len() != op.results.len()) {
            return Err("a branch of `if` does not yield one value for each result".to_owned());
        }
        let mask = self.graph.cast(condition, DType::INT32);
        let select = |((id, if_true), if_false): ((_, Handles), Handles)| {
            if if_true == if_false || if_true.is_empty() || if_false.is_empty() {
                return if if_true.is_empty() { if_false } else { if_true };
            }
            let out = self.declare(id);
            let node = Node::new("select_input").inputs("X", [&if_false[..], &if_true].concat()).input("Mask", mask);
            self.graph.push(node.outputs("Out", out.clone()));
            out
        };
        Ok(op.results.iter().copied().zip(if_true).zip(if_false).map(select).collect())
    }

    /// The condition and the carried values live in variables outside the body, which assigns to them last.
    pub(super) fn repeat(&mut self, op: &Op) -> Result<Values, String> {
        let operands = self.operands(op);
        let initial = each_one(op, operands, op.results.len() + 1)?;
        let body = match &op.blocks[..] {
            [body] if body.arguments.len() == op.results.len() => body,
            _ => return Err("`while` does not have one body with an argument for each result".to_owned()),
        };
        let rank = |id: &Id| match self.document.type_of(*id) {
            Type::Tensor(tensor) => Some(tensor.dims.len()),
            _ => None,
        };
        let mut next = body.ops.last().into_iter().flat_map(|end| end.operands.iter().skip(1).zip(&op.results));
        self.graph.has_open_ranks |= next.any(|(yielded, result)| rank(yielded) != rank(result));
        let mut carried = vec![self.graph.copy(initial[0])];
        for (&start, &result) in initial[1..].iter().zip(&op.results) {
            let variable = match self.declare(result)[..] {
                [declared] if self.graph[start].kind == VarKind::TENSOR => declared,
                _ => start,
            };
            if variable != start {
                self.graph.assign(start, variable);
            }
            carried.push(variable);
        }
        body.arguments.iter().zip(&carried[1..]).for_each(|(id, variable)| self.bind(*id, smallvec![*variable]));

        let (inner, moved) = self.inside(op, body, |graph, yielded| {
            let moves = each_one(op, yielded, carried.len())?.into_iter().zip(carried.iter().copied());
            let moves: Vec<_> = moves.filter(|(from, to)| from != to).collect();
            // All values move at once, so one that is about to be overwritten is saved first.
            let overwritten: HashSet<_> = moves.iter().map(|(_, to)| *to).collect();
            let save = |(from, to)| (if overwritten.contains(&from) { graph.copy(from) } else { from }, to);
            let moves: Vec<_> = moves.into_iter().map(save).collect();
            moves.into_iter().for_each(|(from, to)| graph.assign(from, to));
            Lowered::Ok(())
        });
        push_loop(&mut self.graph, carried[0], inner);
        moved.map(|()| carried[1..].iter().map(|variable| smallvec![*variable]).collect())
    }
}

fn push_loop(graph: &mut Graph, condition: Handle, body: usize) {
    let scopes = graph.holder(VarKind::STEP_SCOPES);
    let mut node = Node::new("while").input("Condition", condition).output("StepScopes", scopes);
    node.sub_block = Some(body);
    graph.push(node.attr("is_test", true));
}

pub(super) fn special(op: &str) -> Option<Special> {
    Some(match op {
        "create_array" => |graph, call| call.result().map(|array| empty(graph, array)),
        "array_length" => |graph, call| {
            let length = length(graph, call.operand(0)?);
            let dims = graph[call.result()?].dims.clone();
            call.give(if dims.is_empty() { graph.reshape(length, dims) } else { length })
        },
        "array_read" | "slice_array_dense" => read,
        "array_write" => write,
        "array_pop" => pop,
        "array_to_tensor" => join,
        "assert" => |graph, call| {
            let node = Node::new("assert").input("Cond", call.operand(0)?).inputs("Data", call.operands[1].clone());
            graph.push(node.attr("summarize", call.op.int("summarize")?));
            Ok(())
        },
        _ => return None,
    })
}

/// Paddle 2.6 keeps an array from one run to the next. Assigning one that is never written empties it.
fn empty(graph: &mut Graph, array: Handle) {
    let unwritten = graph.like(array);
    graph.assign(unwritten, array);
}

fn length(graph: &mut Graph, array: Handle) -> Handle {
    let out = graph.tensor(DType::INT64, vec![1]);
    graph.push(Node::new("lod_array_length").input("X", array).output("Out", out));
    out
}

fn item(graph: &mut Graph, array: Handle, index: Handle, out: Handle) {
    graph.push(Node::new("read_from_array").input("X", array).input("I", index).output("Out", out));
}

fn read(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (array, mut index) = (call.operand(0)?, graph.cast(call.operand(1)?, DType::INT64));
    if call.op.base() == "slice_array_dense" {
        index = from_start(graph, array, index);
    }
    item(graph, array, index, call.result()?);
    Ok(())
}

/// An index that may count from the end, as one that does not.
fn from_start(graph: &mut Graph, array: Handle, index: Handle) -> Handle {
    if graph.scalar_in(index).and_then(Scalar::to_i64).is_some_and(|index| index >= 0) {
        return index;
    }
    let length = length(graph, array);
    let shifted = graph.binary("elementwise_add", length, index);
    graph.binary("elementwise_mod", shifted, length)
}

/// Paddle 2 cannot shorten an array, so a loop copies the other items to a new one.
fn pop(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (array, taken) = (call.operand(0)?, call.only("result", &call.results, 1)?);
    let index = graph.filled(Scalar::Int(call.op.int("index")?), DType::INT64, vec![1]);
    let index = from_start(graph, array, index);
    item(graph, array, index, taken);
    let (rest, count) = (graph.like(array), length(graph, array));
    empty(graph, rest);
    let (count, zero) = (graph.scale(count, 1.0, -1.0), graph.filled(Scalar::Int(0), DType::INT64, vec![1]));
    let (at, goes_on) = (graph.copy(zero), graph.tensor(DType::BOOL, vec![1]));
    let compare = |kind, x, y, out| Node::new(kind).input("X", x).input("Y", y).output("Out", out).attr("axis", -1);
    graph.push(compare("less_than", at, count, goes_on));

    let (outer, body) = (graph.block, graph.add_block());
    graph.block = body;
    let (is_past, moved) = (graph.like(goes_on), graph.like(taken));
    graph.push(compare("greater_equal", at, index, is_past));
    let skipped = graph.cast(is_past, DType::INT64);
    let source = graph.binary("elementwise_add", at, skipped);
    item(graph, array, source, moved);
    graph.push(Node::new("write_to_array").input("X", moved).input("I", at).output("Out", rest));
    let next = graph.scale(at, 1.0, 1.0);
    graph.assign(next, at);
    graph.push(compare("less_than", at, count, goes_on));
    graph.block = outer;
    push_loop(graph, goes_on, body);

    graph.assign(rest, array);
    call.give(array)
}

fn write(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (array, item, index) = (call.operand(0)?, call.operand(1)?, graph.cast(call.operand(2)?, DType::INT64));
    // An array is declared before Paddle knows what it will hold.
    (graph[array].dtype, graph[array].dims) = (graph[item].dtype, graph[item].dims.clone());
    graph.push(Node::new("write_to_array").input("X", item).input("I", index).output("Out", array));
    call.results = vec![smallvec![array]];
    Ok(())
}

fn join(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (array, out, stacks) = (call.operand(0)?, call.result()?, call.op.flag("use_stack")?);
    let axis = i32::try_from(call.op.int("axis")?).map_err(|_| "the axis of `array_to_tensor` is out of range")?;
    let sizes = graph.tensor(DType::INT32, vec![-1]);
    let node = Node::new("tensor_array_to_tensor").input("X", array).output("Out", out).output("OutIndex", sizes);
    graph.push(node.attr("axis", axis).attr("use_stack", stacks));
    call.results[1] = smallvec![sizes];
    Ok(())
}
