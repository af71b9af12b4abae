//! The faults that have no detour: mostly of recurrent layers, detection ops and control flow.

use foldhash::HashSet;

use super::{
    EVERY_TOOL, Fault, LITE, LITE_AND_ONNX, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, has_any, is_read, is_set, says,
};
use crate::{
    program::{DType, Name, Op, Value, Var, VarKind},
    rules::{devices::axis_of, site::Site},
    target::Tool,
};

const fn fatal(
    tools: &'static [Tool],
    ops: &'static [&'static str],
    symptom: &'static str,
    strikes: fn(&Site, &Op) -> bool,
) -> Fault {
    Fault { tools, ops, symptom, strikes, detour: None }
}

pub(super) const FAULTS: &[Fault] = &[
    fatal(OPENVINO, &["rnn"], "is only an LSTM", |_, op| !says(op, "mode", "LSTM")),
    fatal(LITE_AND_ONNX, &["rnn"], "is only an LSTM or a GRU", |_, op| {
        !says(op, "mode", "LSTM") && !says(op, "mode", "GRU")
    }),
    fatal(LITE_AND_ONNX, &["rnn"], "takes no sequence lengths", |_, op| has_any(op, &["SequenceLength"])),
    fatal(LITE, &["rnn"], "does not give the last state", |site, op| is_read(site, op, "State")),
    fatal(ONNX, &["rnn"], "gives the state of the last layer alone", |site, op| {
        op.int("num_layers").is_some_and(|layers| layers > 1) && is_read(site, op, "State")
    }),
    fatal(EVERY_TOOL, &["yolo_box"], "takes no `iou_aware`", |_, op| is_set(op, "iou_aware")),
    fatal(OPENVINO, &["box_coder"], "only decodes", |_, op| !says(op, "code_type", "decode_center_size")),
    fatal(OPENVINO, &["prior_box"], "takes only one step for both axes", |_, op| {
        op.real("step_w") != op.real("step_h")
    }),
    fatal(OPENVINO, &["roi_align"], "takes only one image", |site, op| dims(site, op, "X").first() != Some(&1)),
    fatal(ONNX, &["grid_sampler"], "reads a volume past the centres of its outer pixels", |site, op| {
        dims(site, op, "X").len() == 5 && says(op, "mode", "nearest") && says(op, "padding_mode", "zeros")
    }),
    fatal(LITE, &["instance_norm"], "takes only images and volumes", |site, op| dims(site, op, "X").len() < 4),
    fatal(ONNX, &["linspace"], "takes its count only as a constant", |site, op| {
        op.input("Num").is_some_and(|count| site.flow().constant(&count).is_none())
    }),
    fatal(
        EVERY_TOOL,
        &["reduce_all", "reduce_any"],
        "goes by a declared dtype that the exporter got wrong",
        |site, op| op.output("Out").is_some_and(|out| site.dtype(&out).is_ok_and(|dtype| dtype != DType::BOOL)),
    ),
    fatal(ONNX, &["roi_align"], "takes only one image, and a positive `sampling_ratio`", |site, op| {
        dims(site, op, "X").first() != Some(&1) || op.int("sampling_ratio").is_none_or(|ratio| ratio < 0)
    }),
    fatal(ONNX, &["multiclass_nms3"], "gives the boxes in another order, and takes only one image", |_, _| true),
    fatal(ONNX, &["deformable_conv"], "needs opset 19, which it cannot write", |_, _| true),
    fatal(LITE, &["deformable_conv"], "takes no groups", |_, op| op.int("groups").is_some_and(|it| it > 1)),
    fatal(LITE_AND_ONNX, &["group_norm"], "takes only images", |site, op| dims(site, op, "X").len() != 4),
    fatal(EVERY_TOOL, &[], "keeps no state from one run to the next", updates_a_weight),
    fatal(LITE, &["assign"], "takes no tensor array that was never written", |site, op| {
        let is_array = |name: &Name| site.var(name).is_some_and(|var| var.kind() == VarKind::TENSOR_ARRAY);
        op.input("X").is_some_and(|x| is_array(&x) && !site.flow().is_written(&x))
    }),
    fatal(ONNX, &["while"], "takes no loop inside a loop", |site, _| site.block != 0),
    fatal(OPENVINO, &["while"], "mixes up variables that pass their values to each other", passes_values_on),
    fatal(
        OPENVINO_AND_ONNX,
        &["while"],
        "takes no tensor that grows along an axis declared as static",
        grows_past_its_shape,
    ),
    fatal(OPENVINO, &["while"], "takes no tensor array", |site, op| {
        body(site, op).iter().any(|inner| inner.kind() == "write_to_array")
    }),
    fatal(OPENVINO, &["conditional_block"], "takes no weights", |site, op| {
        op.inputs("Input").iter().any(|name| site.var(name).is_some_and(Var::is_persistable))
    }),
    fatal(OPENVINO, &["select_input"], "takes no branches of different shapes", |site, op| {
        let shapes: Vec<_> = op.inputs("X").iter().map(|name| site.declared_dims(name)).collect();
        matches!(&shapes[..], [a, b] if a.len() == b.len() && a.iter().zip(b).any(|(a, b)| a != b && *a.min(b) >= 0))
    }),
    fatal(ONNX, &["select_input"], "takes only a constant or what a branch has computed", |site, op| {
        let is_constant = |name: &Name| site.flow().writer(name).is_some_and(|writer| writer.kind() == "fill_constant");
        !op.inputs("X").iter().all(|name| site.flow().leaves_a_branch(name) || is_constant(name))
    }),
    fatal(EVERY_TOOL, &["batch_norm"], "never uses the statistics of the batch", |_, op| {
        !is_set(op, "use_global_stats") && (op.flag("is_test") == Some(false) || is_set(op, "trainable_statistics"))
    }),
    fatal(LITE_AND_ONNX, &["mish"], "takes `threshold` only at its default", |_, op| {
        op.real("threshold").is_some_and(|it| it != 20.0)
    }),
    fatal(ONNX, &["cumsum"], "ignores `reverse` and `exclusive`", |_, op| {
        is_set(op, "reverse") || is_set(op, "exclusive")
    }),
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
        let result = inner.input("X").filter(|_| inner.kind() == "assign").and_then(|x| site.flow().writer(&x))?;
        let variable = inner.output("Out").filter(|it| variables.contains(it) && result.inputs("X").contains(it))?;
        let sizes = site.declared_dims(&variable);
        let axis = axis_of(result.int("axis").filter(|_| result.kind() == "concat")?, sizes.len()).ok()?;
        Some(sizes[axis])
    };
    body(site, op).iter().filter_map(joined).any(|size| size >= 0)
}

/// A batch norm names its statistics as outputs even when it only reads them.
fn updates_a_weight(site: &Site, op: &Op) -> bool {
    let is_weight = |var: &Var| var.is_persistable() && var.kind() == VarKind::TENSOR;
    let results = op.output_slots().filter(|slot| slot.name == b"Out" && op.attr("sub_block").is_none());
    results.flat_map(|slot| slot.arguments()).any(|name| site.program.var(site.block, name).is_some_and(is_weight))
}
