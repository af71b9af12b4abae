//! Ops that pick elements, and writes to slices.

use smallvec::smallvec;

use super::{
    Call, Lowered, Special, creation,
    graph::{Graph, Node},
};

pub(super) fn special(op: &str) -> Option<Special> {
    Some(match op {
        "slice" | "strided_slice" => |graph, call| {
            let node = graph.by_row(call)?;
            graph.push_with_twin(with_infer_flags(node, call.op.ints("axes")?.len()));
            Ok(())
        },
        "set_value" | "set_value_with_tensor" => set_value,
        // The kernel copies its input only into an output that is new, which it is not on a second run.
        "index_put" => |graph, call| {
            graph.assign(call.operand(0)?, call.result()?);
            call.operands[0] = smallvec![call.result()?];
            graph.push_by_row(call)
        },
        // Paddle declares its result as float32, whatever it holds.
        "unique" => |graph, call| {
            graph[call.result()?].dtype = graph[call.operand(0)?].dtype;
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

fn set_value(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let dtype = graph[call.result()?].dtype;
    // An operand that is declared wrongly gives way to the values, in the declared dtype.
    call.operands[0] = smallvec![graph.cast(call.operand(0)?, dtype)];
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
    Ok(())
}
