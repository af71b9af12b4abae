//! Arithmetic, comparisons and reductions.

use foldhash::HashSet;

use super::{
    Call, Lowered, Special,
    graph::{Graph, Handle, Node},
};
use crate::{
    pir::expand::survives_float32,
    program::{DType, Scalar},
};

pub(super) fn special(op: &str) -> Option<Special> {
    Some(match op {
        "add" | "subtract" | "multiply" | "divide" | "floor_divide" | "remainder" | "elementwise_pow" | "maximum"
        | "minimum" | "fmax" | "fmin" | "equal" | "not_equal" | "less_than" | "less_equal" | "greater_than"
        | "greater_equal" => elementwise,
        "scale" => scale,
        "pow" => power,
        "einsum" => einsum,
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
    call.operands = vec![vec![x], vec![bias.map_or(y, |(vector, _)| vector)]];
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
    let fits = |number: Scalar| survives_float32(number, dtype) && !matches!(number, Scalar::Complex(_));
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
    if survives_float32(exponent, graph[x].dtype) {
        return graph.push_by_row(call);
    }
    let exponent = graph.filled(exponent, graph[x].dtype, Vec::new());
    call.give(graph.binary("elementwise_pow", x, exponent))
}

/// Paddle 3 broadcasts an axis of size 1 against a longer one with the same label. Without that axis, none is needed.
fn einsum(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let equation = call.op.text("equation")?;
    let Some((terms, result)) = equation.split_once("->").filter(|_| !equation.contains('.')) else {
        return graph.push_by_row(call);
    };
    let axes = terms.split(',').zip(&call.operands[0]).flat_map(|(term, x)| term.chars().zip(&graph[*x].dims));
    let longer: HashSet<char> = axes.filter(|(_, size)| **size != 1).map(|(label, _)| label).collect();
    let mut kept_terms = Vec::new();
    for (term, x) in terms.split(',').zip(&mut call.operands[0]) {
        let axes = (0..).zip(term.chars().zip(graph[*x].dims.clone()));
        let (dropped, kept): (Vec<_>, Vec<_>) =
            axes.partition(|(_, (label, size))| *size == 1 && longer.contains(label));
        if !dropped.is_empty() {
            let out = graph.tensor(graph[*x].dtype, kept.iter().map(|(_, (_, size))| *size).collect());
            let node = Node::new("squeeze2").input("X", *x).output("Out", out);
            let node = node.output("XShape", graph.spare_output("XShape", Some(*x)));
            graph.push(node.attr("axes", dropped.iter().map(|(axis, _)| *axis).collect::<Vec<i32>>()));
            *x = out;
        }
        kept_terms.push(kept.iter().map(|(_, (label, _))| label).collect::<String>());
    }
    let node = graph.by_row(call)?;
    graph.push(node.attr("equation", format!("{}->{result}", kept_terms.join(",")).as_str()));
    Ok(())
}

/// No axes mean all of them, which old releases do only when told by `reduce_all`.
fn reduction(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (x, out) = (call.operand(0)?, call.result()?);
    let rank = graph[x].dims.len();
    let axes = call.op.ints("axis").ok().or_else(|| graph.ints_in(call.operand(1).ok()?));
    let mut node = graph.by_row(call)?;
    if axes.is_some_and(|axes| axes.is_empty() || axes.len() == rank) {
        node = node.attr("reduce_all", true);
    }
    if call.op.base() == "sum" {
        let (from, to) = (graph[x].dtype, graph[out].dtype);
        let [from, to] = if from == to { [DType(-1); 2] } else { [from, to] };
        node = node.attr("in_dtype", from).attr("out_dtype", to);
    }
    graph.push(node);
    Ok(())
}
