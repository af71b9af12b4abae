//! Results that a tool leaves out, takes for another of the same op, or keeps from an earlier run.

use foldhash::HashSet;

use super::fault::{OPENVINO, OPENVINO_AND_ONNX, fault, keep_apart, keep_operand_apart};
use crate::{
    engine::{
        Done, Pattern, Site, Term, axis_of, data, has_any, input, ints, is_set, is_settled, list, output, settled,
    },
    program::{DType, Name, Op, VarKind},
    recipes::{
        decompose,
        slices::{Bound, between},
        tensors::{along, concat, gather},
    },
    target::Tool,
};

const FIRST_RESULT: &str = "takes an operand for the only result of the op that gives it";
const STALE: &str = "keeps its last result when the other branch gives one of the same dynamic shape";

/// The ops that become a node with several outputs, or pass one of those on.
#[rustfmt::skip]
const WITH_SEVERAL: &[&str] = &[
    "argsort", "generate_proposals_v2", "matrix_nms", "max_pool2d_with_index", "max_pool3d_with_index",
    "multiclass_nms", "multiclass_nms2", "multiclass_nms3", "pool2d", "pool3d", "share_data", "split", "top_k",
    "top_k_v2", "unique",
];

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO, &["cumsum", "dropout"], FIRST_RESULT)
        .when(|site, op| is_one_of_several(site, op, "X"))
        .rewrite(keep_apart)
        .proof("devices/parts_read"),
    fault(OPENVINO, &["sum"], FIRST_RESULT)
        .when(|site, op| op.inputs("X").len() == 1 || is_one_of_several(site, op, "X"))
        .rewrite(decompose)
        .proof("devices/parts_read"),
    fault(OPENVINO, &["conditional_block"], FIRST_RESULT)
        .when(|site, op| is_one_of_several(site, op, "Cond"))
        .rewrite(|site, op| keep_operand_apart(site, op, "Cond"))
        .proof("devices/branch_on_a_part"),
    fault(OPENVINO_AND_ONNX, &["group_norm", "layer_norm"], "does not give the mean and the variance")
        .when(|site, op| site.is_used(op, "Mean") || site.is_used(op, "Variance"))
        .proof("devices/norm_statistics"),
    fault(OPENVINO, &["rnn"], "forgets the first state of an empty sequence")
        .when(|site, op| !is_settled(op) && has_any(op, &["SequenceLength"]) && site.is_used(op, "State"))
        .rewrite(keep_first_states)
        .proof("devices/empty_sequence"),
    fault(OPENVINO_AND_ONNX, &["unique"], "has only the form that sorts")
        .when(|_, op| !is_set(op, "is_sorted"))
        .proof("devices/unique_in_order_of_sight"),
    fault(OPENVINO_AND_ONNX, &["unique"], "mixes up the slices along any axis but the first")
        .when(|_, op| list(op, "axis").iter().any(|axis| *axis != 0))
        .rewrite(unique_as_rows)
        .proof("devices/unique_columns"),
    fault(OPENVINO, &["fetch"], "loses the name of an output that is a weight")
        .when(|site, op| op.input("X").is_some_and(|name| site.is_weight(&name)))
        .proof("devices/output_is_weight_331_json"),
    fault(OPENVINO, &["select_input"], STALE)
        .when(|site, op| op.inputs("X").iter().any(|name| may_go_stale(site, name)))
        .formula(pick_from_both)
        .proof("devices/branch_of_one_shape"),
    fault(OPENVINO, &["conditional_block"], STALE)
        .when(|site, op| {
            let inputs = HashSet::from_iter(op.inputs("Input"));
            op.outputs("Out").iter().any(|name| inputs.contains(name) && may_go_stale(site, name))
        })
        .proof("devices/branch_that_may_assign"),
];

/// A variable that is written more than once may be a result of a loop or a branch.
fn is_one_of_several(site: &Site, op: &Op, slot: &str) -> bool {
    let Some(name) = op.input(slot) else { return false };
    let has_several = |writer: &Op| match writer.kind() {
        "pool2d" => is_set(writer, "adaptive") && list(writer, "ksize").iter().any(|size| *size != 1),
        kind => WITH_SEVERAL.contains(&kind),
    };
    site.usage(&name).writes > 1 || site.writer(&name).is_some_and(has_several)
}

fn may_go_stale(site: &Site, name: &Name) -> bool {
    site.target.is_before(Tool::OpenVino, (2026, 4))
        && site.dims(name).iter().chain(&site.declared_dims(name)).any(|size| *size < 0)
}

fn keep_first_states(site: &mut Site, op: &Op) -> Done {
    let states = op.outputs("State");
    let reached = states.iter().map(|state| site.temp_like(state)).collect::<Result<Vec<_>, _>>()?;
    site.emit(settled(op.clone().with_outputs("State", &reached)));
    let lengths = site.cast(&input(op, "SequenceLength")?, DType::INT32)?;
    let lengths = along(site, &lengths, 1, 3)?;
    for ((first, last), state) in op.inputs("PreState").iter().zip(&reached).zip(&states) {
        let lengths = site.expand_as(&lengths, last)?;
        let is_empty = site.with_number("equal", &lengths, 0.0)?;
        let kept = site.select(&is_empty, first, last)?;
        site.finish(&kept, state);
    }
    Ok(())
}

/// Paddle too compares the slices with their axis and the first swapped.
fn unique_as_rows(site: &mut Site, op: &Op) -> Done {
    let (x, out) = (data(op)?, output(op, "Out")?);
    let mut swap = Vec::from_iter(0..site.rank(&x));
    swap.swap(0, axis_of(list(op, "axis").first().copied().unwrap_or(0), site.rank(&x))?);
    let rows = site.permuted(&x, &swap)?;
    let mut dims = site.dims(&rows);
    dims[0] = -1;
    let distinct = site.shaped(op.clone().with_attr("axis", vec![0]), &rows, &dims)?;
    let restored = site.permuted(&distinct, &swap)?;
    site.finish(&restored, &out);
    Ok(())
}

/// Joins all elements of both operands, and cuts out those of the one that the mask names.
fn pick_from_both(site: &mut Site, op: &Op) -> Term {
    let operands = op.inputs("X");
    let (mut elements, mut shapes, mut edges) = (Vec::new(), Vec::new(), vec![site.full(0.0, DType::INT32, &[1])]);
    let rank = site.rank(&data(op)?);
    for operand in &operands {
        if site.rank(operand) != rank || site.var(operand).is_none_or(|var| var.kind() != VarKind::TENSOR) {
            return Err("its branches are not tensors of one rank".into());
        }
        let (flat, shape) = (site.reshape(operand, &[-1])?, site.shape_of(operand));
        let count = site.shape_of(&flat);
        edges.push(site.binary("elementwise_add", &edges[edges.len() - 1], &count)?);
        shapes.push(site.unsqueeze(&shape, &[0])?);
        elements.push(flat);
    }
    let (elements, shapes, edges) = (concat(site, &elements, 0)?, concat(site, &shapes, 0)?, concat(site, &edges, 0)?);
    let choice = site.reshape(&input(op, "Mask")?, &[1])?;
    let next = site.scale(&choice, 1.0, 1.0)?;
    let (start, end) = (gather(site, &edges, &choice, 0)?, gather(site, &edges, &next, 0)?);
    let chosen = between(site, &elements, 0, &Bound::Computed(start), &Bound::Computed(end))?;
    let (shape, dims) = (gather(site, &shapes, &choice, 0)?, site.dims(&output(op, "Out")?));
    let shape = site.reshape(&shape, &[rank as i64])?;
    // The static sizes stay known to the ops that follow.
    let size = |(axis, size): (i64, &i64)| match size {
        1.. => Ok(site.full(*size as f64, DType::INT32, &[1])),
        _ => site.slice(&shape, 0, axis, axis + 1),
    };
    let sizes = (0..).zip(&dims).map(size).collect::<Result<Vec<_>, _>>()?;
    site.shaped(Op::new("reshape2").with_inputs("ShapeTensor", sizes).with_attr("shape", ints(&dims)), &chosen, &dims)
}
