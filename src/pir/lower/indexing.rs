//! Slices, and writes to slices.

use smallvec::smallvec;

use super::{
    Call, Lowered, Special, creation,
    graph::{Graph, Handle, Node},
};
use crate::program::{DType, Scalar};

pub(super) fn special(op: &str) -> Option<Special> {
    Some(match op {
        "slice" => |graph, call| {
            uncross(graph, call, 1)?;
            let node = graph.by_row(call)?;
            graph.push_with_twin(with_infer_flags(node, call.op.ints("axes")?.len()));
            Ok(())
        },
        "strided_slice" => |graph, call| {
            forwards(graph, call)?;
            let node = graph.by_row(call)?;
            graph.push(with_infer_flags(node, call.op.ints("axes")?.len()));
            Ok(())
        },
        "set_value" | "set_value_with_tensor" => set_value,
        // The kernel copies its input only into an output that is new, which it is not on a second run.
        "index_put" => |graph, call| {
            graph.assign(call.operand(0)?, call.result()?);
            call.operands[0] = smallvec![call.result()?];
            graph.push_by_row(call)
        },
        _ => return None,
    })
}

/// -1 keeps shape inference away from bounds that come at run time.
fn with_infer_flags(node: Node, axes: usize) -> Node {
    let is_static = node.inputs.len() == 1;
    match node.kind {
        "slice" if is_static => node,
        _ => node.attr("infer_flags", vec![if is_static { 1 } else { -1 }; axes]),
    }
}

fn flip(graph: &mut Graph, x: Handle, axes: Vec<i32>) -> Handle {
    let out = graph.like(x);
    graph.push(Node::new("flip").input("X", x).output("Out", out).attr("axis", axes));
    out
}

/// Paddle 2 reads the end of a backward slice differently, so this flips the tensor and slices forwards: position
/// `i` becomes `-1 - i`, from whichever end it counts. The last three operands are the starts, ends and steps.
/// Returns the flipped axes.
fn forwards(graph: &mut Graph, call: &mut Call<'_>) -> Result<Vec<i32>, String> {
    let (kind, first) = (&call.op.kind, call.operands.len() - 3);
    let elements = |graph: &mut Graph, given: &[Handle]| match given {
        [vector] => graph.elements_of(*vector),
        parts => Some(parts.to_vec()),
    };
    let unknown = || format!("`{kind}` computes its step at run time, and Paddle 2 differs when that is negative");
    let steps = elements(graph, &call.operands[first + 2]).ok_or_else(unknown)?;
    let steps: Option<Vec<i64>> = steps.iter().map(|step| graph.scalar_in(*step)?.to_i64()).collect();
    let Some(steps) = steps else {
        let ends = graph.ints_in(call.operand(first + 1)?);
        return ends.filter(|ends| ends.iter().all(|end| *end >= 0)).map(|_| Vec::new()).ok_or_else(unknown);
    };
    let backward = call.op.ints("axes")?.into_iter().zip(&steps).filter(|(_, step)| **step < 0);
    let axes: Vec<i32> = backward.map(|(axis, _)| axis as i32).collect();
    if axes.is_empty() {
        return uncross(graph, call, first).map(|()| axes);
    }
    for position in [first, first + 1] {
        let bounds = elements(graph, &call.operands[position]).ok_or_else(unknown)?;
        let mirror = |(bound, step): (Handle, &i64)| match graph.scalar_in(bound).and_then(Scalar::to_i64) {
            _ if *step > 0 => bound,
            Some(known) => graph.constant(vec![Scalar::Int(-1 - known)], DType::INT64, vec![1]),
            None => graph.scale(bound, -1.0, -1.0),
        };
        call.operands[position] = bounds.into_iter().zip(&steps).map(mirror).collect();
    }
    let lengths = steps.iter().map(|step| Scalar::Int(step.saturating_abs())).collect();
    call.operands[first + 2] = smallvec![graph.constant(lengths, DType::INT64, vec![steps.len() as i64])];
    call.operands[0] = smallvec![flip(graph, call.operand(0)?, axes.clone())];
    uncross(graph, call, first).map(|()| axes)
}

/// A slice that ends before it starts is empty in Paddle 3 and an error in Paddle 2. The ends follow the starts among
/// the operands, and the steps must be known to be positive. Declared sizes are not relied on: Paddle infers some wrongly.
fn uncross(graph: &mut Graph, call: &mut Call<'_>, starts_at: usize) -> Lowered {
    let known = |at: usize| call.operands[at].iter().map(|part| graph.ints_in(*part)).collect::<Option<Vec<_>>>();
    let (Some(starts), Some(ends)) = (known(starts_at), known(starts_at + 1)) else { return Ok(()) };
    let (mut starts, mut ends) = (starts.concat(), ends.concat());
    let (removed, mut is_changed) = (["decrease_axis", "decrease_axes"].map(|name| call.op.ints(name)), false);
    for ((start, end), axis) in starts.iter_mut().zip(&mut ends).zip(call.op.ints("axes")?) {
        let is_crossed = *start > *end && (*start < 0) == (*end < 0);
        if is_crossed && !removed.iter().flatten().any(|axes| axes.contains(&axis)) {
            (*start, *end, is_changed) = (0, 0, true);
        }
    }
    for (at, bounds) in (starts_at..).zip([starts, ends]).filter(|_| is_changed) {
        let dims = vec![bounds.len() as i64];
        call.operands[at] =
            smallvec![graph.constant(bounds.into_iter().map(Scalar::Int).collect(), DType::INT64, dims)];
    }
    Ok(())
}

fn set_value(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (out, flipped) = (call.result()?, forwards(graph, call)?);
    let dtype = graph[out].dtype;
    let numbers = match call.op.base() {
        "set_value" => call.op.numbers("values")?,
        _ => {
            call.operands[1] = smallvec![graph.cast(call.operand(1)?, dtype)];
            Vec::new()
        }
    };
    let values = numbers.into_iter().map(|number| creation::element(call, number, dtype));
    let values = values.collect::<Result<Vec<_>, _>>()?;
    let node = graph.by_row(call)?;
    graph.push(node.attr("dtype", dtype).attr("values", values));
    if flipped.is_empty() { Ok(()) } else { call.give(flip(graph, out, flipped)) }
}
