//! The faults that have no detour: mostly of recurrent layers, state and branches.

use foldhash::HashSet;

use super::fault::{EVERY_TOOL, LITE, LITE_AND_ONNX, ONNX, OPENVINO, dims, fault};
use crate::{
    engine::{Pattern, Site, has_any, is_set, says},
    ops,
    program::{Name, Op, Var},
};

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO, &["rnn"], "is only an LSTM").when(|_, op| !says(op, "mode", "LSTM")).proof("devices/gru"),
    fault(LITE_AND_ONNX, &["rnn"], "is only an LSTM or a GRU")
        .when(|_, op| !says(op, "mode", "LSTM") && !says(op, "mode", "GRU"))
        .proof("patterns/simple_rnn_242"),
    fault(LITE_AND_ONNX, &["rnn"], "takes no sequence lengths")
        .when(|_, op| has_any(op, &["SequenceLength"]))
        .proof("patterns/lstm_with_lengths_242"),
    fault(LITE, &["rnn"], "does not give the last state")
        .when(|site, op| site.is_used(op, "State"))
        .proof("devices/gru"),
    fault(ONNX, &["rnn"], "gives the state of the last layer alone")
        .when(|site, op| op.int("num_layers").is_some_and(|layers| layers > 1) && site.is_used(op, "State"))
        .proof("json/lstm"),
    fault(ONNX, &["grid_sampler"], "reads a volume past the centres of its outer pixels")
        .when(|site, op| {
            dims(site, op, "X").len() == 5 && says(op, "mode", "nearest") && says(op, "padding_mode", "zeros")
        })
        .proof("json/from_3_0"),
    fault(EVERY_TOOL, &[], "keeps no state from one run to the next").when(updates_a_weight).proof("json/call_counter"),
    fault(OPENVINO, &["conditional_block"], "takes no weights")
        .when(|site, op| op.inputs("Input").iter().any(|name| site.var(name).is_some_and(Var::is_persistable)))
        .proof("patterns/cond_242"),
    fault(OPENVINO, &["select_input"], "takes no branches of different shapes")
        .when(|site, op| {
            let shapes: Vec<_> = op.inputs("X").iter().map(|name| site.dims(name)).collect();
            let differ =
                |a: &[i64], b: &[i64]| a.len() != b.len() || a.iter().zip(b).any(|(a, b)| a != b && *a.min(b) >= 0);
            matches!(&shapes[..], [a, b] if differ(a, b))
        })
        .proof("patterns/if_changes_shape_262"),
    fault(EVERY_TOOL, &["batch_norm"], "never uses the statistics of the batch")
        .when(|_, op| {
            !is_set(op, "use_global_stats") && (op.flag("is_test") == Some(false) || is_set(op, "trainable_statistics"))
        })
        .proof("sweep/batch_norm_batch_statistics_242"),
    fault(LITE_AND_ONNX, &["mish"], "takes `threshold` only at its default")
        .when(|_, op| op.real("threshold").is_some_and(|it| it != 20.0))
        .proof("patterns/mish_threshold_331_json"),
    fault(ONNX, &["cumsum"], "ignores `reverse` and `exclusive`")
        .when(|_, op| is_set(op, "reverse") || is_set(op, "exclusive"))
        .proof("json/reduce"),
    fault(
        EVERY_TOOL,
        &["fill_constant"],
        "takes no stand-in without a shape for a variable that a branch leaves unset",
    )
    .when(|site, op| {
        let is_shapeless = op.reads().next().is_none() && op.ints("shape").is_none_or(|shape| shape.is_empty());
        is_shapeless && op.output("Out").is_some_and(|out| !site.declared_dims(&out).is_empty())
    })
    .proof("devices/unset_in_a_branch"),
    fault(ONNX, &[], "goes by a declared rank that changes from run to run")
        .on_forms(|_, op| ops::reduction(op.kind()).is_some())
        .when(|site, op| {
            let is_open = |x: Name| site.pads_scalars && site.fact(&x).rank().is_none() && site.rank(&x) == 0;
            ops::reduction(op.kind()).is_some() && op.input("X").is_some_and(is_open)
        })
        .proof("devices/rank_by_run"),
    fault(OPENVINO, &["conditional_block"], "takes no variable that it gives another dtype")
        .when(|site, op| {
            let inputs = HashSet::from_iter(op.inputs("Input"));
            op.outputs("Out").iter().any(|name| inputs.contains(name) && site.fact(name).dtype.is_none())
        })
        .proof("devices/loop_in_a_branch"),
];

/// A batch norm names its statistics as outputs even when it only reads them.
fn updates_a_weight(site: &Site, op: &Op) -> bool {
    let results = op.output_slots().filter(|slot| slot.name == b"Out" && op.attr("sub_block").is_none());
    results.flat_map(|slot| slot.arguments()).any(|name| site.is_weight(name))
}
