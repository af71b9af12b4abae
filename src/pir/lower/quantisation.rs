//! Quantisers that keep a running scale.

use super::{Special, overwrites};

pub(super) fn special(op: &str) -> Option<Special> {
    let keeps_state = op.contains("quantize") || op == "moving_average_abs_max_scale";
    // At inference the kernels do not write the state, so what they update in place must stay one variable.
    keeps_state.then_some(|graph, call| {
        for (result, operand) in overwrites(call.op) {
            call.results[result] = call.operands[operand].clone();
        }
        graph.push_by_row(call)
    })
}
