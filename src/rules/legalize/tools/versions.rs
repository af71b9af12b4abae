//! The faults that only some versions of a tool have.

use super::{fault::RULE, gives_float64, strictness::declare_true_sizes};
use crate::{
    engine::{Done, On, Pattern, Route, Site, Term, axis_of, data, is_set, is_settled, list, result, settled},
    program::{DType, Name, Op},
    recipes::tensors::{gather, positions},
    target::{Target, Tool},
};

const fn old_openvino(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Where(|route, _| route.target.is_before(Tool::OpenVino, (2026, 4))), ops, symptom)
}

const fn new_openvino(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    let is_new = |Route { target, .. }, _: &str| {
        target.tool() == Some(Tool::OpenVino) && !target.is_before(Tool::OpenVino, (2026, 4))
    };
    Pattern::fault(&RULE, On::Where(is_new), ops, symptom)
}

fn is_new_lite(target: Target) -> bool {
    target.tool() == Some(Tool::Lite) && !target.is_before(Tool::Lite, (2, 14))
}

const fn new_lite(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Where(|route, kind| is_new_lite(route.target) && route.target.runs(kind)), ops, symptom)
}

const fn new_lite_on_x86(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Where(|route, _| is_new_lite(route.target) && !route.target.is_arm()), ops, symptom)
}

#[rustfmt::skip]
const REDUCTIONS: &[&str] = &[
    "is_empty", "mean", "reduce_all", "reduce_any", "reduce_max", "reduce_mean", "reduce_min", "reduce_prod",
    "reduce_sum",
];

pub(super) const ROWS: &[Pattern] = &[
    old_openvino(&["slice", "strided_slice"], "gives a 0-D result where one is declared, which other ops do not take")
        .when(|site, op| !is_settled(op) && op.output("Out").is_some_and(|out| site.was_scalar(out.as_bytes())))
        // Any repair has the 0-D variables declared as `[1]`.
        .rewrite(|site, op| site.replace_with(settled(op.clone())))
        .proof("devices/older_openvino"),
    old_openvino(&["arg_max"], "gives only int64")
        .when(|_, op| op.dtype("dtype") == Some(DType::INT32))
        .rewrite(find_as_int64)
        .proof("devices/older_openvino"),
    old_openvino(&["cast"], "saturates an integer that a uint8 cannot hold")
        .when(|site, op| {
            let is_wide = |dtype| [DType::INT32, DType::INT64].contains(&dtype);
            !is_settled(op)
                && op.dtype("out_dtype") == Some(DType::UINT8)
                && site.dtype_in(op, "X").is_some_and(is_wide)
        })
        .rewrite(|site, op| {
            let low_byte = site.with_number("elementwise_mod", &data(op)?, 256.0)?;
            site.replace_with(settled(op.clone().with_input("X", &low_byte)))
        })
        .proof("devices/older_openvino"),
    old_openvino(&["fill_constant"], "makes only float32, int32 and int64")
        .when(|_, op| op.dtype("dtype").is_some_and(|it| ![DType::FLOAT32, DType::INT32, DType::INT64].contains(&it)))
        .formula(fill_and_cast)
        .proof("devices/older_openvino"),
    old_openvino(&["expand_v2", "slice", "strided_slice", "tile"], "takes no 0-D tensor in a list")
        .rewrite(list_vectors)
        .proof("patterns/getitem_by_backward_step_242"),
    old_openvino(&["while"], "goes wrong when it has no round").proof("devices/loop_of_no_round"),
    old_openvino(&["write_to_array"], "takes an array to be no longer than its first row")
        .proof("sweep/array_stacked_242"),
    old_openvino(&["conditional_block"], "goes by sizes of its operands that the exporter got wrong")
        .rewrite(declare_true_sizes)
        .proof("devices/branch_of_repeated_rows"),
    new_openvino(&["select_input"], "lets a later op take the memory of a result whose size is dynamic")
        .when(|site, op| !is_settled(op) && dynamic_axis(site, op).is_some())
        .formula(choose_and_copy)
        .proof("devices/resize_after_a_branch_262"),
    new_lite(REDUCTIONS, "gives a 0-D result, where the other ops expect `[1]`")
        .when(|site, op| !is_settled(op) && leaves_no_axis(site, op))
        .formula(|site, op| {
            let total = site.produce(settled(op.clone()), site.dtype(&result(op)?)?, &[1]);
            site.reshape(&total, &[1])
        })
        .proof("devices/predicates"),
    new_lite_on_x86(&["softmax"], "on x86 normalizes all axes from its own on")
        .when(|site, op| {
            let rank = site.dims_in(op, "X").len();
            axis_of(op.int("axis").unwrap_or(-1), rank).is_ok_and(|axis| axis + 1 < rank)
        })
        .formula(softmax_on_the_last_axis)
        .proof("devices/inner_softmax"),
    new_lite_on_x86(&["softmax"], "on x86 goes wrong once it is fused with a transposition on each side")
        .when(|site, op| op.int("axis").unwrap_or(-1) == -1 && site.comes_from(op, "X", &["transpose", "transpose2"]))
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("axis", site.dims_in(op, "X").len() as i32 - 1)))
        .proof("devices/inner_softmax"),
];

/// Of a result that some op computes with.
fn dynamic_axis(site: &Site, op: &Op) -> Option<usize> {
    let is_operand = |out: &Name| site.usage(out).reads > u16::from(site.usage(out).is_fetched);
    let out = result(op).ok().filter(|out| site.tensor_dtype(out.as_bytes()).is_some()).filter(is_operand)?;
    site.dims(&out).iter().position(|size| *size < 0)
}

/// OpenVINO resizes the buffers of a run of ops before it starts them, and spares only the tensors that outlive an op
/// whose size depends on data. It overlooks that a branch is such an op. The `range` here is another.
fn choose_and_copy(site: &mut Site, op: &Op) -> Term {
    let axis = dynamic_axis(site, op).ok_or("its size is static")?;
    let chosen = site.again(settled(op.clone()))?;
    let every = positions(site, &chosen, axis, DType::INT32)?;
    gather(site, &chosen, &every, axis)
}

fn leaves_no_axis(site: &Site, op: &Op) -> bool {
    let (axes, rank) = (list(op, "dim").len(), site.dims_in(op, "X").len());
    !is_set(op, "keep_dim") && (is_set(op, "reduce_all") || axes == 0 || axes == rank)
}

fn fill_and_cast(site: &mut Site, op: &Op) -> Term {
    let (dtype, value) = (op.dtype("dtype").ok_or("it has no dtype")?, op.real("value").unwrap_or(0.0));
    if dtype == DType::FLOAT64 && gives_float64(site) {
        return Err("a float32 in its place would lose digits of an output".into());
    }
    let stand_in = if dtype.is_float() { DType::FLOAT32 } else { DType::INT32 };
    let value = if dtype == DType::BOOL { f32::from(value != 0.0) } else { value as f32 };
    let mut fill = op.clone().with_attr("dtype", stand_in).with_attr("value", value).without_attrs(&["str_value"]);
    if let Some(value) = op.input("ValueTensor") {
        fill = fill.with_input("ValueTensor", &site.cast(&value, stand_in)?);
    }
    let filled = site.produce(fill, stand_in, &site.dims(&result(op)?));
    site.cast(&filled, dtype)
}

fn list_vectors(site: &mut Site, op: &Op) -> Done {
    const LISTS: [&str; 5] =
        ["EndsTensorList", "StartsTensorList", "StridesTensorList", "expand_shapes_tensor", "repeat_times_tensor"];
    let mut changed = None;
    for slot in LISTS {
        let entries = op.inputs(slot);
        if entries.iter().any(|entry| site.fact(entry).rank() == Some(0)) {
            let vectors = entries.iter().map(|entry| site.reshape(entry, &[1])).collect::<Result<Vec<_>, _>>()?;
            changed = Some(changed.unwrap_or_else(|| op.clone()).with_inputs(slot, vectors));
        }
    }
    changed.map_or(Ok(()), |op| site.replace_with(op))
}

fn find_as_int64(site: &mut Site, op: &Op) -> Done {
    let dims = site.dims(&result(op)?);
    let wide = site.produce(op.clone().with_attr("dtype", i64::from(DType::INT64.0)), DType::INT64, &dims);
    let narrow = site.cast(&wide, DType::INT32)?;
    site.conclude(op, &narrow)
}

fn softmax_on_the_last_axis(site: &mut Site, op: &Op) -> Term {
    let (x, rank) = (data(op)?, site.rank(&data(op)?));
    let mut order = Vec::from_iter(0..rank);
    order.swap(axis_of(op.int("axis").unwrap_or(-1), rank)?, rank - 1);
    let turned = site.permuted(&x, &order)?;
    // Lite would fuse the three ops into the one that they stand for, if the axis were -1.
    let normal = site.apply(op.clone().with_attr("axis", rank as i32 - 1), &turned)?;
    site.permuted(&normal, &order)
}
