//! The layers of networks whose operands differ between the two formats.

use smallvec::smallvec;

use super::{Call, Lowered, Special, graph::Graph};
use crate::program::DType;

/// The largest epsilon that Paddle 2 accepts in `batch_norm`.
const LARGEST_EPSILON: f32 = 1e-3;

pub(super) fn special(op: &str) -> Option<Special> {
    Some(match op {
        "batch_norm" => batch_norm,
        "conv2d_transpose" | "conv3d_transpose" | "depthwise_conv2d_transpose" => |graph, call| {
            // Paddle 3 infers the result's sizes as if -1 were a size.
            let (sizes, out) = (graph[call.operand(0)?].dims.clone(), call.result()?);
            graph[out].dims.iter_mut().zip(sizes).filter(|(_, size)| *size < 0).for_each(|(size, _)| *size = -1);
            graph.push_by_row(call)
        },
        "dropout" => dropout,
        "deformable_conv" => |graph, call| {
            let mut node = graph.by_row(call)?;
            if call.operands[3].is_empty() {
                node.kind = "deformable_conv_v1";
            }
            graph.push(node);
            Ok(())
        },
        "linear_interp" | "bilinear_interp" | "trilinear_interp" | "bicubic_interp" | "nearest_interp" => resize,
        "rnn" => |graph, call| {
            call.results[1] = smallvec![graph.tensor(DType::UINT8, vec![-1])];
            call.results[3] = smallvec![graph.tensor(DType::UINT8, vec![-1])];
            graph.push_by_row(call)
        },
        "unpool" => |graph, call| {
            let node = graph.by_row(call)?;
            graph.push(node.attr("unpooling_type", "max"));
            Ok(())
        },
        _ => return None,
    })
}

fn batch_norm(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    let (op, mean, mut variance) = (call.op, call.operand(1)?, call.operand(2)?);
    let is_frozen = op.flag("use_global_stats")? || (op.flag("is_test")? && !op.flag("trainable_statistics")?);
    let mut epsilon = op.number("epsilon")?.to_f32();
    if epsilon > LARGEST_EPSILON {
        if !is_frozen {
            return Err(format!("`{}` uses the statistics of its batch with an epsilon above 0.001", op.kind));
        }
        (variance, epsilon) = (graph.scale(variance, 1.0, epsilon), 0.0);
    }
    call.operands[2] = smallvec![variance];
    // The old kernel insists on updating the statistics in place.
    (call.results[1], call.results[2]) = (smallvec![mean], smallvec![variance]);
    let mut node = graph.by_row(call)?;
    if !is_frozen {
        node = node.output("ReserveSpace", graph.tensor(graph[mean].dtype, vec![-1]));
    }
    graph.push(node.attr("epsilon", epsilon));
    Ok(())
}

fn dropout(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    if call.op.flag("is_test")? && call.op.text("mode")? == "upscale_in_train" && !call.uses_other_results {
        return call.give(call.operand(0)?);
    }
    graph.push_by_row(call)
}

fn resize(graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
    for (operand, dtype) in call.operands[1..].iter_mut().zip([DType::INT32, DType::INT32, DType::FLOAT32]) {
        operand.iter_mut().for_each(|handle| *handle = graph.cast(*handle, dtype));
    }
    graph.push_by_row(call)
}
