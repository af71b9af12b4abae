//! Ops that make a tensor, or pass one on unchanged.

use smallvec::smallvec;

use super::{
    Call, Lowered, Special,
    graph::{Graph, Handle, Node},
    values::{element_count, stored, with_fill_value},
};
use crate::program::{DType, Scalar, VarKind};

pub(super) fn special(op: &str) -> Option<Special> {
    Some(match op {
        "assign" | "assign_out" | "memcpy" | "print" | "share_data" => pass_on,
        "cast" => |graph, call| {
            let dtype = DType::named(call.op.text("dtype")?).unwrap_or(graph[call.result()?].dtype);
            call.give(graph.cast(call.operand(0)?, dtype))
        },
        "full" => full,
        "full_int_array" => |graph, call| {
            let numbers = call.op.numbers("value")?;
            literal(graph, call, vec![numbers.len() as i64], numbers)
        },
        "assign_value" => |graph, call| literal(graph, call, call.op.ints("shape")?, call.op.numbers("values")?),
        "full_with_tensor" => full_with_tensor,
        "full_like" | "fill" => |graph, call| full_like(graph, call, call.operand(1)?),
        "empty_like" => |graph, call| {
            let zero = graph.filled(Scalar::Int(0), DType::FLOAT32, vec![1]);
            full_like(graph, call, zero)
        },
        "full_batch_size_like" => |graph, call| {
            let number = element(call, call.op.number("value")?, graph[call.result()?].dtype)?;
            let node = graph.by_row(call)?;
            graph.push(with_fill_value(node, number));
            Ok(())
        },
        "arange" => arange,
        _ => return None,
    })
}

/// A tensor never changes, so it can stand for its copy. An array does.
fn pass_on(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let x = call.operand(0)?;
    match (graph[x].kind, call.op.base()) {
        (VarKind::TENSOR, _) | (_, "share_data") => call.give(x),
        (_, "assign_out") => {
            graph.assign(x, call.operand(1)?);
            call.give(call.operand(1)?)
        }
        _ => call.give(graph.copy(x)),
    }
}

pub(super) fn element(call: &Call<'_>, number: Scalar, dtype: DType) -> Result<Scalar, String> {
    stored(number, dtype).ok_or_else(|| format!("`{}` holds {number}, which no {dtype} can", call.op.kind))
}

fn is_real(number: Scalar) -> bool {
    !matches!(number, Scalar::Complex(value) if value.im != 0.0)
}

/// The attribute gives the shape. The type may be that of a loop variable that this only starts off.
fn full(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (number, dims, dtype) = (call.op.number("value")?, call.op.ints("shape")?, graph[call.result()?].dtype);
    if is_real(number) {
        return call.give(graph.filled(number, dtype, dims));
    }
    let one = graph.constant(vec![number], dtype, vec![1]);
    let sizes = dims.iter().map(|size| Scalar::Int(*size)).collect();
    let shape = graph.constant(sizes, DType::INT64, vec![dims.len() as i64]);
    let out = graph.expand(one, shape, dims);
    call.give(out)
}

fn literal(graph: &mut Graph, call: &mut Call<'_>, dims: Vec<i64>, numbers: Vec<Scalar>) -> Lowered {
    if element_count(&dims) != Some(numbers.len()) {
        return Err(format!("`{}` has {} values for the shape {dims:?}", call.op.kind, numbers.len()));
    }
    let dtype = graph[call.result()?].dtype;
    let elements = numbers.into_iter().map(|number| element(call, number, dtype)).collect::<Result<_, _>>()?;
    call.give(graph.constant(elements, dtype, dims))
}

/// A `fill_constant` that still lacks its shape.
fn fill_with(graph: &mut Graph, value: Handle, out: Handle) -> Node {
    let dtype = graph[out].dtype;
    match graph.scalar_in(value).filter(|number| is_real(*number)).and_then(|number| stored(number, dtype)) {
        Some(number) => graph.fill_node(number, out),
        None => graph.fill_node(Scalar::Int(0), out).input("ValueTensor", graph.cast(value, dtype)),
    }
}

fn full_with_tensor(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let node = fill_with(graph, call.operand(0)?, call.result()?);
    let node = graph.with_folded(node, call, "shape:longs|ShapeTensorList*|ShapeTensor", 1)?;
    let is_dynamic = node.inputs.iter().any(|(slot, _)| slot.starts_with("Shape"));
    graph.push(if is_dynamic { node.attr("shape", Vec::<i64>::new()) } else { node });
    Ok(())
}

/// `fill_any_like` holds only a finite float32.
fn full_like(graph: &mut Graph, call: &mut Call<'_>, value: Handle) -> Lowered {
    let (x, out) = (call.operand(0)?, call.result()?);
    let dtype = graph[out].dtype;
    let number = graph.scalar_in(value).and_then(|number| stored(number, dtype));
    let fits = |number: &Scalar| number.to_f32().is_finite() && number.survives_float32(dtype) && !dtype.is_complex();
    let node = match number.filter(fits) {
        _ if graph[x].dims.is_empty() && !graph.has_open_ranks => fill_with(graph, value, out),
        Some(number) => Node::new("fill_any_like").input("X", x).output("Out", out).attr("value", number.to_f32()),
        None => fill_with(graph, value, out).input("ShapeTensor", graph.shape(x)),
    };
    graph.push(node.attr("dtype", dtype));
    Ok(())
}

fn arange(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let dtype = graph[call.result()?].dtype;
    for position in 0..3 {
        call.operands[position] = smallvec![graph.cast(call.operand(position)?, dtype)];
    }
    graph.push_by_row(call)
}
