//! The faults that have no detour: mostly of recurrent layers, weights and control flow.

use foldhash::HashSet;

use super::fault::{EVERY_TOOL, LITE, LITE_AND_ONNX, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, fault};
use crate::{
    engine::{Pattern, Site, axis_of, has_any, is_set, says},
    program::{Name, Op, Value, Var, VarKind},
};

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO, &["rnn"], "is only an LSTM")
        .when(|_, op| !says(op, "mode", "LSTM"))
        .proof("devices/gru"),
    fault(LITE_AND_ONNX, &["rnn"], "is only an LSTM or a GRU")
        .when(|_, op| {
        !says(op, "mode", "LSTM") && !says(op, "mode", "GRU")
    })
        .proof("patterns/simple_rnn_242"),
    fault(LITE_AND_ONNX, &["rnn"], "takes no sequence lengths")
        .when(|_, op| has_any(op, &["SequenceLength"]))
        .proof("patterns/lstm_with_lengths_242"),
    fault(LITE, &["rnn"], "does not give the last state")
        .when(|site, op| site.is_used(op, "State"))
        .proof("devices/gru"),
    fault(ONNX, &["rnn"], "gives the state of the last layer alone")
        .when(|site, op| {
        op.int("num_layers").is_some_and(|layers| layers > 1) && site.is_used(op, "State")
    })
        .proof("json/lstm"),
    fault(ONNX, &["grid_sampler"], "reads a volume past the centres of its outer pixels")
        .when(|site, op| {
        dims(site, op, "X").len() == 5 && says(op, "mode", "nearest") && says(op, "padding_mode", "zeros")
    })
        .proof("json/from_3_0"),

    fault(EVERY_TOOL, &[], "keeps no state from one run to the next")
        .when(updates_a_weight)
        .proof("json/call_counter"),
    fault(LITE, &["assign"], "takes no tensor array that was never written")
        .when(|site, op| {
        let is_array = |name: &Name| site.var(name).is_some_and(|var| var.kind() == VarKind::TENSOR_ARRAY);
        op.input("X").is_some_and(|x| is_array(&x) && site.usage(&x).writes == 0)
    })
        .proof("json/array_shorter_on_second_run"),
    fault(ONNX, &["while"], "takes no loop inside a loop")
        .when(|site, _| site.block != 0)
        .proof("json/while_nested"),
    fault(OPENVINO, &["while"], "mixes up variables that pass their values to each other")
        .when(passes_values_on)
        .proof("json/while_rotates"),
    fault(OPENVINO_AND_ONNX, &["while"], "takes no tensor that outgrows its declared shape")
        .when(grows_past_its_shape)
        .proof("sweep/grown_and_reversed_262"),
    fault(OPENVINO, &["while"], "takes no tensor array")
        .when(|site, op| {
        body(site, op).iter().any(|inner| inner.kind() == "write_to_array")
    })
        .proof("sweep/array_stacked_242"),
    fault(OPENVINO, &["conditional_block"], "takes no weights")
        .when(|site, op| {
        op.inputs("Input").iter().any(|name| site.var(name).is_some_and(Var::is_persistable))
    })
        .proof("patterns/cond_242"),
    fault(OPENVINO, &["select_input"], "takes no branches of different shapes")
        .when(|site, op| {
        let shapes: Vec<_> = op.inputs("X").iter().map(|name| site.declared_dims(name)).collect();
        matches!(&shapes[..], [a, b] if a.len() == b.len() && a.iter().zip(b).any(|(a, b)| a != b && *a.min(b) >= 0))
    })
        .proof("patterns/if_changes_shape_262"),
    fault(EVERY_TOOL, &["batch_norm"], "never uses the statistics of the batch")
        .when(|_, op| {
        !is_set(op, "use_global_stats") && (op.flag("is_test") == Some(false) || is_set(op, "trainable_statistics"))
    })
        .proof("sweep/batch_norm_batch_statistics_242"),
    fault(LITE_AND_ONNX, &["mish"], "takes `threshold` only at its default")
        .when(|_, op| {
        op.real("threshold").is_some_and(|it| it != 20.0)
    })
        .proof("patterns/mish_threshold_331_json"),
    fault(ONNX, &["cumsum"], "ignores `reverse` and `exclusive`")
        .when(|_, op| {
        is_set(op, "reverse") || is_set(op, "exclusive")
    })
        .proof("json/reduce"),
    fault(OPENVINO, &[], "does not find a weight whose name ends in `feed` or `fetch`")
        .when(|site, op| op.reads().any(|it| (it.ends_with(b"feed") || it.ends_with(b"fetch")) && site.is_weight(it)))
        .proof("devices/weight_named_feed"),
];

fn body<'a>(site: &Site<'a>, op: &Op) -> &'a [Op] {
    let Some(Value::Block(index)) = op.value("sub_block") else { return &[] };
    site.program.blocks.get(index as usize).map_or(&[], |block| &block.ops)
}

/// Whether a variable of a loop becomes a copy of what another held in the pass before.
fn passes_values_on(site: &Site, op: &Op) -> bool {
    let variables: HashSet<_> = op.outputs("Out").into_iter().collect();
    let mut earlier = variables.clone();
    body(site, op).iter().any(|inner| {
        let copied = inner.input("X").filter(|x| inner.kind() == "assign" && earlier.contains(x));
        inner.writes().for_each(|name| _ = earlier.remove(name));
        let Some((source, copy)) = copied.zip(inner.output("Out")) else { return false };
        earlier.insert(copy.clone());
        copy != source && variables.contains(&copy)
    })
}

fn grows_past_its_shape(site: &Site, op: &Op) -> bool {
    let variables: HashSet<_> = op.outputs("Out").into_iter().collect();
    let joined = |inner: &Op| {
        let result = inner.input("X").filter(|_| inner.kind() == "assign").and_then(|x| site.writer(&x))?;
        let variable = inner.output("Out").filter(|it| variables.contains(it) && result.inputs("X").contains(it))?;
        let sizes = site.declared_dims(&variable);
        let axis = axis_of(result.int("axis").filter(|_| result.kind() == "concat")?, sizes.len()).ok()?;
        Some(sizes[axis])
    };
    body(site, op).iter().filter_map(joined).any(|size| size >= 0)
}

/// A batch norm names its statistics as outputs even when it only reads them.
fn updates_a_weight(site: &Site, op: &Op) -> bool {
    let results = op.output_slots().filter(|slot| slot.name == b"Out" && op.attr("sub_block").is_none());
    results.flat_map(|slot| slot.arguments()).any(|name| site.is_weight(name))
}
