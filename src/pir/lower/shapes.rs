//! Ops that read, build or change shapes.

use super::{
    Call, Lowered, Special,
    graph::{Graph, Handle, Node},
};
use crate::program::DType;

pub(super) fn special(op: &str) -> Option<Special> {
    Some(match op {
        "shape" | "shape64" => |graph, call| {
            let shape = graph.shape(call.operand(0)?);
            call.give(graph.cast(shape, graph[call.result()?].dtype))
        },
        "stack" | "concat" => join,
        "reshape" => reshape,
        "squeeze" => |graph, call| {
            let count = |handle: Handle| graph[handle].dims.iter().filter(|size| **size < 0).count();
            let is_any = graph.ints_in(call.operand(1)?).is_none_or(|axes| axes.is_empty());
            let (before, after) = (count(call.operand(0)?), count(call.result()?));
            graph.has_open_ranks |= after < before || is_any && before > 0;
            graph.push_by_row(call)
        },
        "transpose" => |graph, call| match call.op.ints("perm")?.into_iter().zip(0..).all(|(axis, at)| axis == at) {
            true => call.give(call.operand(0)?),
            false => graph.push_by_row(call),
        },
        "tril" | "triu" => |graph, call| {
            let node = graph.by_row(call)?;
            graph.push(node.attr("lower", call.op.base() == "tril"));
            Ok(())
        },
        _ => return None,
    })
}

impl Graph {
    /// To a shape that is fully known.
    pub fn reshape(&mut self, x: Handle, dims: Vec<i64>) -> Handle {
        let shape: Vec<i32> = dims.iter().map(|size| *size as i32).collect();
        let out = self.tensor(self[x].dtype, dims);
        let old_shape = self.spare_output("XShape", Some(x));
        self.push(
            Node::new("reshape2").input("X", x).output("Out", out).output("XShape", old_shape).attr("shape", shape),
        );
        out
    }

    /// `dims` are what is known of `shape`.
    pub fn expand(&mut self, x: Handle, shape: Handle, dims: Vec<i64>) -> Handle {
        let outline: Vec<i32> = dims.iter().map(|size| i32::try_from(*size).unwrap_or(-1)).collect();
        let out = self.tensor(self[x].dtype, dims);
        let mut node = Node::new("expand_v2").input("X", x).output("Out", out);
        if outline.contains(&-1) {
            node = node.input("Shape", self.cast(shape, DType::INT32));
        }
        self.push(node.attr("shape", outline));
        out
    }
}

/// Remembers the elements of a vector that is built from single integers, since it is most often a shape.
fn join(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (parts, out) = (call.operands[0].clone(), call.result()?);
    let node = graph.by_row(call)?;
    graph.push_with_twin(node);
    let part_dims: &[i64] = if call.op.base() == "stack" { &[] } else { &[1] };
    if graph[out].dtype.is_integer() && parts.iter().all(|part| graph[*part].dims == part_dims) {
        graph[out].known.elements = parts.iter().map(|part| graph.scalar_in(*part)).collect();
        graph[out].known.parts = Some(parts.into_vec());
    }
    Ok(())
}

fn reshape(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (x, out) = (call.operand(0)?, call.result()?);
    graph.push_by_row(call)?;
    if graph[x].dims.len() == 1 {
        graph[out].known.reshaped_from = Some(x);
    }
    Ok(())
}
