//! Arithmetic, comparisons and reductions.

use smallvec::smallvec;

use super::{
    Call, Lowered, Special,
    graph::{Graph, Handle},
};
use crate::program::{DType, Scalar};

pub(super) fn special(op: &str) -> Option<Special> {
    Some(match op {
        "add" | "subtract" | "multiply" | "divide" | "floor_divide" | "remainder" | "elementwise_pow" | "maximum"
        | "minimum" | "fmax" | "fmin" | "equal" | "not_equal" | "less_than" | "less_equal" | "greater_than"
        | "greater_equal" => elementwise,
        "scale" => scale,
        "pow" => power,
        "sum" | "mean" | "max" | "min" | "prod" | "amax" | "amin" | "all" | "any" | "frobenius_norm" | "logsumexp" => {
            reduction
        }
        _ => return None,
    })
}

/// From the narrowest. Paddle 3 promotes operands of two dtypes by itself.
const PROMOTIONS: [DType; 12] = [
    DType::BOOL,
    DType::UINT8,
    DType::INT8,
    DType::INT16,
    DType::INT32,
    DType::INT64,
    DType::BFLOAT16,
    DType::FLOAT16,
    DType::FLOAT32,
    DType::FLOAT64,
    DType::COMPLEX64,
    DType::COMPLEX128,
];

fn elementwise(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (mut x, mut y, out) = (call.operand(0)?, call.operand(1)?, call.result()?);
    if graph[x].dtype != graph[y].dtype {
        let widest = PROMOTIONS.into_iter().rfind(|dtype| [x, y].iter().any(|operand| graph[*operand].dtype == *dtype));
        let dtype = widest.filter(|_| graph[out].dtype == DType::BOOL).unwrap_or(graph[out].dtype);
        (x, y) = (graph.cast(x, dtype), graph.cast(y, dtype));
    }
    let bias = as_bias(graph, x, y).filter(|_| call.op.base() == "add");
    call.operands = vec![smallvec![x], smallvec![bias.map_or(y, |(vector, _)| vector)]];
    let node = graph.by_row(call)?;
    graph.push_with_twin(match bias {
        Some((_, axis)) => node.attr("axis", axis),
        None => node,
    });
    Ok(())
}

/// The weight and the axis, when `y` is a weight reshaped to lie along one axis of `x`. Fusion passes look for the
/// weight itself.
fn as_bias(graph: &Graph, x: Handle, y: Handle) -> Option<(Handle, i32)> {
    let vector = graph[y].known.reshaped_from.filter(|vector| graph[*vector].is_persistable)?;
    let (length, dims) = (graph[vector].dims[0], &graph[x].dims);
    let axis = if length == 1 { 1 } else { graph[y].dims.iter().position(|size| *size == length)? };
    let is_along_axis = graph[y].dims.iter().enumerate().all(|(at, size)| at == axis || *size == 1);
    (is_along_axis && graph[y].dims.len() == dims.len() && dims.get(axis) == Some(&length))
        .then_some((vector, axis as i32))
}

/// The attributes of `scale` are float32, which is too few digits for some float64 and int64 numbers.
fn scale(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (x, factor, bias) = (call.operand(0)?, call.operand(1)?, call.op.number("bias")?);
    let dtype = graph[x].dtype;
    let fits = |number: Scalar| number.survives_float32(dtype) && !matches!(number, Scalar::Complex(_));
    if fits(bias) && graph.scalar_in(factor).is_none_or(fits) {
        let node = graph.by_row(call)?;
        graph.push_with_twin(node);
        return Ok(());
    }
    let mut factor = graph.cast(factor, dtype);
    if graph[x].dims.is_empty() {
        factor = graph.reshape(factor, Vec::new());
    }
    let bias = super::creation::element(call, bias, dtype)?;
    let bias = graph.constant(vec![bias], dtype, Vec::new());
    let mut steps = [("elementwise_mul", factor), ("elementwise_add", bias)];
    if !call.op.flag("bias_after_scale")? {
        steps.reverse();
    }
    call.give(steps.into_iter().fold(x, |value, (kind, y)| graph.binary(kind, value, y)))
}

fn power(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (x, exponent) = (call.operand(0)?, call.op.number("y")?);
    if exponent.survives_float32(graph[x].dtype) {
        return graph.push_by_row(call);
    }
    let exponent = graph.filled(exponent, graph[x].dtype, Vec::new());
    call.give(graph.binary("elementwise_pow", x, exponent))
}

/// No axes mean all of them, which old releases do only when told by `reduce_all`.
fn reduction(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (x, out) = (call.operand(0)?, call.result()?);
    let rank = graph[x].dims.len();
    let axes = call.op.ints("axis").ok().or_else(|| graph.ints_in(call.operand(1).ok()?));
    let mut node = graph.by_row(call)?;
    if axes.is_some_and(|axes| axes.is_empty() || axes.len() == rank && !graph.has_open_ranks) {
        node = node.attr("reduce_all", true);
    }
    if call.op.base() == "sum" {
        let (from, to) = (graph[x].dtype, graph[out].dtype);
        // Left to itself, a sum of these is int64.
        let is_default = from == to && ![DType::BOOL, DType::INT32].contains(&to);
        let [from, to] = if is_default { [DType(-1); 2] } else { [from, to] };
        node = node.attr("in_dtype", from).attr("out_dtype", to);
    }
    graph.push(node);
    Ok(())
}
