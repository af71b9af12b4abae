//! Dtypes that a deployment tool does not compute in.

use super::{data, is_copy};
use crate::{
    finding::Rule,
    program::{DType, Name, Op, Program, Scalar, VarKind, constant::Constant},
    rules::{
        flow::runs_a_block,
        run::{Obstacle, Run, Step, UNTOUCHED, blocked, repaired},
        schema::widen,
        site::{FreshNames, Site, input, output},
    },
    target::{Release, Tool},
};

pub(in crate::rules) static RULE: Rule = Rule {
    id: "device-dtype",
    summary: "A deployment tool does not compute an op in this dtype",
    explanation: "Paddle Lite reads the bytes of any tensor as float32 where it has no other kernel. OpenVINO computes \
        float64 in float32 and int64 in int32, and Paddle2ONNX casts many ops to float32. Where the result is exactly \
        the same, progmig casts to a dtype that the tool takes, and back.",
    advice: "compute this part of the model in float32 or int32, and export again",
    allowable: true,
};

const FLOAT: &[DType] = &[DType::FLOAT32];
const NUMBERS: &[DType] = &[DType::FLOAT32, DType::INT32, DType::INT64];
const ALL: &[DType] = &[DType::FLOAT32, DType::INT32, DType::INT64, DType::BOOL];

/// The dtypes of the data for which Lite has a sound x86 kernel.
fn lite_kernels(kind: &str) -> &'static [DType] {
    match kind {
        "assign"
        | "expand_v2"
        | "fill_any_like"
        | "fill_constant"
        | "fill_constant_batch_size_like"
        | "flatten2"
        | "flatten_contiguous_range"
        | "reshape"
        | "reshape2"
        | "select_input"
        | "shape"
        | "share_data"
        | "squeeze"
        | "squeeze2"
        | "tile"
        | "unsqueeze"
        | "unsqueeze2"
        | "where_index"
        | "write_to_array"
        | "gather_nd"
        | "is_empty" => ALL,
        "logical_and" | "logical_not" | "logical_or" | "logical_xor" | "reduce_all" | "reduce_any" => &[DType::BOOL],
        "bitwise_and" | "bitwise_not" => &[DType::INT32, DType::INT64, DType::BOOL],
        "elementwise_mod" | "one_hot" | "one_hot_v2" | "sequence_mask" => &[DType::INT32, DType::INT64],
        "flip" | "unbind" => &[DType::FLOAT32, DType::INT64],
        "crop" | "crop_tensor" | "linspace" | "reverse" | "unstack" => &[DType::FLOAT32, DType::INT32],
        "arg_max" | "argsort" | "assign_value" | "concat" | "cumsum" | "equal" | "expand" | "gather" | "increment"
        | "index_select" | "meshgrid" | "not_equal" | "pad" | "range" | "reduce_max" | "reduce_min" | "reduce_prod"
        | "reduce_sum" | "scale" | "scatter_nd_add" | "set_value" | "slice" | "split" | "stack" | "strided_slice"
        | "transpose" | "transpose2" | "unique" | "where" => NUMBERS,
        _ if ["elementwise_", "less_", "greater_"].iter().any(|family| kind.starts_with(family)) => NUMBERS,
        _ if ["sequence_", "beam_", "ctc_", "gather_tree", "lod_"].iter().any(|family| kind.starts_with(family)) => ALL,
        _ => FLOAT,
    }
}

/// The ops that Paddle2ONNX leaves in float64, and that ONNX Runtime computes in it.
#[rustfmt::skip]
const ONNX_FLOAT64: &[&str] = &[
    "abs", "arg_max", "arg_min", "argsort", "assign", "cast", "concat", "cumsum", "elementwise_add",
    "elementwise_div", "elementwise_max", "elementwise_min", "elementwise_mul", "elementwise_sub", "equal", "exp",
    "expand_v2", "fill_any_like", "flatten_contiguous_range", "gather", "gather_nd", "greater_equal",
    "greater_than", "less_equal", "less_than", "log", "matmul_v2", "not_equal", "reduce_max", "reduce_min",
    "reduce_sum", "relu", "reshape2", "shape", "sigmoid", "sign", "sin", "slice", "softmax", "split", "sqrt", "square", "tanh", "squeeze2", "stack", "tile",
    "transpose2", "unsqueeze2", "where",
];

/// The ops that a tool cannot run on float64 at all.
fn fails_on_float64(tool: Tool, kind: &str) -> bool {
    match tool {
        Tool::Lite => true,
        Tool::OpenVino => matches!(kind, "linspace" | "pad3d" | "set_value" | "swish"),
        Tool::Paddle2Onnx => {
            kind.contains("conv")
                || matches!(
                    kind,
                    "assign_value"
                        | "elu"
                        | "hard_sigmoid"
                        | "hard_swish"
                        | "selu"
                        | "silu"
                        | "softplus"
                        | "softsign"
                        | "swish"
                )
        }
    }
}

/// Float32 arithmetic inside a model that gives no float64 is rounding like any other.
pub(in crate::rules) fn gives_float64(program: &Program) -> bool {
    program.fetches().iter().any(|name| program.var(0, name).and_then(|var| var.dtype()) == Some(DType::FLOAT64))
}

pub(in crate::rules) fn apply(run: &mut Run) {
    let Some(tool) = run.target.tool() else { return };
    let gives_float64 = gives_float64(run.program);
    let is_computed = |kind: &str| tool.runs(kind) && !runs_a_block(kind) && !matches!(kind, "feed" | "fetch" | "cast");
    run.each_where(is_computed, &RULE, |site, op| match dtype_of(site, op) {
        Some(dtype) => kernel(site, op, tool, dtype, gives_float64),
        None => UNTOUCHED,
    });
    run.each_of(&["cast"], &RULE, |site, op| cast(site, op, tool, gives_float64));
    if tool == Tool::Lite {
        run.each_of(&["feed", "fetch"], &RULE, lite_interface);
    }
}

fn dtype_of(site: &Site, op: &Op) -> Option<DType> {
    let fills = op.kind().starts_with("fill_") || op.reads().next().is_none() || op.kind() == "linspace";
    let name = data(op).ok().filter(|_| !fills).or_else(|| op.output("Out"))?;
    site.var(&name).filter(|var| var.kind() == VarKind::TENSOR)?.dtype()
}

fn kernel(site: &mut Site, op: &Op, tool: Tool, dtype: DType, gives_float64: bool) -> Step {
    let kind = op.kind();
    let lacks = format!("{tool} has no sound kernel of `{kind}` for {dtype}");
    let kernels = match (tool, dtype) {
        (_, DType::FLOAT64) if fails_on_float64(tool, kind) => return blocked(lacks),
        (Tool::Paddle2Onnx, DType::FLOAT64) if ONNX_FLOAT64.contains(&kind) || is_copy(op) || is_plain_fill(op) => {
            return UNTOUCHED;
        }
        (_, DType::FLOAT64) if gives_float64 => {
            return blocked(format!("{tool} computes `{kind}` on float64 in float32"));
        }
        (_, DType::FLOAT64) => return UNTOUCHED,
        (_, dtype) if dtype.is_complex() || dtype == DType::BFLOAT16 => return blocked(lacks),
        (Tool::Lite, DType::UINT8) if kind == "assign" => return UNTOUCHED,
        (Tool::Lite, _) if is_copy(op) && dtype == DType::UINT8 => &[],
        (Tool::Lite, _) => lite_kernels(kind),
        _ if kind.starts_with("logical_") || matches!(kind, "reduce_all" | "reduce_any") => &[DType::BOOL],
        _ if kind == "fill_constant" || kind == "fill_any_like" => ALL,
        (Tool::OpenVino, DType::BOOL) if kind == "assign_value" => ALL,
        (Tool::Paddle2Onnx, DType::INT32) if kind == "tril_triu" => &[DType::INT64],
        _ if kind == "assign_value" || kind == "set_value" => NUMBERS,
        _ => return UNTOUCHED,
    };
    if kernels.contains(&dtype) {
        return UNTOUCHED;
    }
    let is_done = match kind {
        "assign_value" => as_integers(site, op, dtype)?,
        _ if kernels == [DType::BOOL] => on_truths(site, op)?,
        _ => widen::exactly(site, op, dtype, kernels)?,
    };
    if is_done { repaired(lacks) } else { blocked(lacks) }
}

/// A `fill_constant` whose number a float32 holds.
fn is_plain_fill(op: &Op) -> bool {
    op.kind() == "fill_constant"
        && op.text("str_value").and_then(|text| text.parse().ok()).is_none_or(|exact| Some(exact) == op.real("value"))
}

fn as_integers(site: &mut Site, op: &Op, dtype: DType) -> Result<bool, Obstacle> {
    let Some(constant) = Constant::of(op).filter(|_| dtype == DType::BOOL) else { return Ok(false) };
    let values = constant.values().map(|value| Scalar::Int(value.to_bool().into()));
    let integers = site.table(DType::INT32, &constant.shape(), values)?;
    let truths = site.cast(&integers, dtype)?;
    site.conclude(op, &truths).map(|()| true)
}

fn on_truths(site: &mut Site, op: &Op) -> Result<bool, Obstacle> {
    let mut changed = op.clone();
    for (slot, name) in ["X", "Y"].into_iter().filter_map(|slot| Some((slot, op.input(slot)?))) {
        changed = changed.with_input(slot, &site.cast(&name, DType::BOOL)?);
    }
    site.emit(changed);
    Ok(true)
}

fn cast(site: &mut Site, op: &Op, tool: Tool, gives_float64: bool) -> Step {
    let (x, out) = (input(op, "X")?, output(op, "Out")?);
    let (from, to) = (site.dtype(&x)?, op.dtype("out_dtype").ok_or("`cast` has no `out_dtype`")?);
    let lacks = format!("{tool} has no sound cast from {from} to {to}");
    let through = match (tool, from, to) {
        _ if [from, to].iter().any(|dtype| dtype.is_complex() || *dtype == DType::BFLOAT16) => return blocked(lacks),
        (Tool::OpenVino, _, DType::FLOAT64) if gives_float64 && from != DType::FLOAT32 && from != DType::BOOL => {
            return blocked(lacks);
        }
        (Tool::Lite, DType::INT64, DType::BOOL)
        | (Tool::Lite, DType::UINT8, DType::INT32 | DType::INT64 | DType::BOOL) => DType::FLOAT32,
        (Tool::Lite, DType::BOOL, DType::UINT8) => DType::FLOAT32,
        (Tool::Lite, DType::FLOAT32, DType::UINT8) | (Tool::Lite, DType::UINT8, DType::FLOAT32) => return UNTOUCHED,
        (Tool::Lite, ..) if !ALL.contains(&from) || !ALL.contains(&to) => return blocked(lacks),
        // The tools round to the nearest, as Paddle does only from 3.2.
        (_, DType::FLOAT32 | DType::FLOAT64 | DType::INT32 | DType::INT64, DType::FLOAT16)
            if !is_prepared(site, &x) =>
        {
            return blocked(format!("{tool} rounds a cast to float16, where the model's release truncates"));
        }
        _ => return UNTOUCHED,
    };
    let halfway = site.cast(&x, through)?;
    let whole = site.cast(&halfway, to)?;
    site.finish(&whole, &out);
    repaired(lacks)
}

/// Whether a repair made `x` to be narrowed, either without loss or by rounding. A reshaped 0-D input is no such thing.
fn is_prepared(site: &Site, x: &Name) -> bool {
    site.producer.is_since(Release::V3_2) == Some(true)
        || FreshNames::is_ours(x.as_bytes()) && site.flow().writer(x).is_some_and(|op| op.kind() != "reshape2")
}

fn lite_interface(site: &mut Site, op: &Op) -> Step {
    let is_output = op.kind() == "fetch";
    let name = if is_output { input(op, "X")? } else { output(op, "Out")? };
    match site.var(&name).and_then(|var| var.dtype()) {
        Some(DType::BOOL) if is_output && site.dims(&name).iter().any(|size| *size != 1) => {
            blocked("the Python package of Paddle Lite misreads a bool output; its C++ interface is unverified")
        }
        Some(dtype) if !ALL.contains(&dtype) && dtype != DType::UINT8 => {
            blocked(format!("Paddle Lite has no inputs or outputs of {dtype}"))
        }
        _ => UNTOUCHED,
    }
}
