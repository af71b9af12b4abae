//! Runs an op in a wider dtype, where that gives exactly the same result.

use crate::{
    program::{DType, Name, Op},
    rules::{
        run::Obstacle,
        site::{Site, input, output},
    },
};

/// Ops whose results are copies of their operands' elements, or depend only on their order or number.
#[rustfmt::skip]
const CHOOSERS: &[&str] = &[
    "abs", "arg_max", "arg_min", "argsort", "assign", "broadcast_tensors", "concat", "diag_v2", "diagonal",
    "elementwise_max", "elementwise_min", "equal", "equal_all", "expand_as_v2", "expand_v2", "fill_any_like",
    "flatten_contiguous_range", "flip", "gather", "gather_nd", "greater_equal", "greater_than", "index_sample",
    "index_select", "isfinite_v2", "isinf_v2", "isnan_v2", "less_equal", "less_than", "logical_and", "logical_not",
    "logical_or", "logical_xor", "lookup_table_v2", "masked_select", "meshgrid", "not_equal", "pixel_shuffle",
    "reduce_max", "reduce_min", "relu", "repeat_interleave", "reshape2", "roll", "shape", "sign", "size", "slice",
    "split", "squeeze2", "stack", "strided_slice", "take_along_axis", "tile", "top_k_v2", "transpose2", "tril_triu",
    "unbind", "unique", "unsqueeze2", "unstack", "where", "where_index",
];

/// Integer arithmetic wraps, so a wider result that is cast back is the narrow one.
const INTEGER_ARITHMETIC: [&str; 8] = [
    "elementwise_add",
    "elementwise_sub",
    "elementwise_mul",
    "elementwise_mod",
    "elementwise_floordiv",
    "square",
    "sum",
    "scatter",
];

/// Functions that take integers and give float32.
const REAL_FUNCTIONS: [&str; 5] = ["expm1", "log", "log10", "log1p", "log2"];

/// The slots that hold elements, as against indices, sizes and conditions.
const DATA_INPUTS: [&str; 5] = ["X", "Y", "Input", "W", "Updates"];
const DATA_OUTPUTS: [&str; 3] = ["Out", "Y", "Result"];

/// The dtypes that hold every value of `dtype`, the cheapest first.
fn wider(dtype: DType) -> &'static [DType] {
    match dtype {
        DType::BOOL | DType::INT8 | DType::UINT8 | DType::INT16 => &[DType::INT32, DType::FLOAT32],
        DType::INT32 => &[DType::INT64, DType::FLOAT64],
        DType::FLOAT16 | DType::BFLOAT16 => &[DType::FLOAT32],
        _ => &[],
    }
}

/// Emits a replacement for `op`, which the target cannot run on `dtype`. False when none is exact.
pub(in crate::rules) fn exactly(site: &mut Site, op: &Op, dtype: DType, kernels: &[DType]) -> Result<bool, Obstacle> {
    let kind = op.kind();
    let is_identity = match kind {
        "scale" => op.reads().count() == 1 && (op.real("scale"), op.real("bias")) == (Some(1.0), Some(0.0)),
        "floor" | "ceil" | "round" | "trunc" => dtype.is_integer() && op.int("decimals").unwrap_or(0) >= 0,
        _ => false,
    };
    if is_identity {
        site.finish(&input(op, "X")?, &output(op, "Out")?);
        return Ok(true);
    }
    if kind == "assign" && dtype.is_complex() {
        site.emit(op.clone().with_kind("cast").with_attr("in_dtype", dtype).with_attr("out_dtype", dtype));
        return Ok(true);
    }
    if dtype.is_integer() && REAL_FUNCTIONS.contains(&kind) {
        return on_reals(site, op).map(|()| true);
    }
    // These ask only whether an element is zero, or what its sign is.
    let stand_in = match kind {
        "reduce_all" | "reduce_any" | "where_index" => Some(DType::BOOL),
        "sign" if dtype.is_integer() => Some(DType::FLOAT32),
        _ => None,
    };
    let is_arithmetic = !dtype.is_float() && INTEGER_ARITHMETIC.contains(&kind);
    if stand_in.is_none() && !is_arithmetic && !CHOOSERS.contains(&kind) && !matches!(kind, "fill_constant") {
        return Ok(false);
    }
    let mut usable = stand_in.iter().chain(wider(dtype)).filter(|wide| kernels.contains(wide));
    let Some(&wide) = usable.find(|wide| !is_arithmetic || wide.is_integer()) else { return Ok(false) };

    let mut widened = if op.dtype("dtype") == Some(dtype) && kind.starts_with("fill_") {
        op.clone().with_attr("dtype", wide)
    } else {
        op.clone()
    };
    let is_narrow = |site: &Site, name: &Name| site.dtype(name).is_ok_and(|found| found == dtype);
    let other_input = match kind {
        "fill_constant" => Some("ValueTensor"),
        "where_index" => Some("Condition"),
        _ => None,
    };
    for slot in DATA_INPUTS.into_iter().chain(other_input) {
        let mut names = op.inputs(slot);
        if names.iter().any(|name| is_narrow(site, name)) {
            for name in &mut names {
                *name = site.cast(name, wide)?;
            }
            widened = widened.with_inputs(slot, names);
        }
    }
    // These give indices, counts or truths, in a dtype of their own.
    let gives_elements = ![
        "arg_",
        "logical_",
        "is",
        "less_",
        "greater_",
        "equal",
        "not_equal",
        "shape",
        "size",
        "where_index",
        "reduce_all",
        "reduce_any",
    ]
    .iter()
    .any(|prefix| kind.starts_with(prefix));
    let mut casts = Vec::new();
    for slot in DATA_OUTPUTS.into_iter().filter(|slot| gives_elements && op.output(slot).is_some()) {
        let mut names = op.outputs(slot);
        for name in &mut names {
            let result = site.temp(wide, &site.dims(name));
            let cast = Op::new("cast").with_input("X", &result).with_output("Out", name);
            casts.push(cast.with_attr("in_dtype", wide).with_attr("out_dtype", dtype));
            *name = result;
        }
        widened = widened.with_outputs(slot, names);
    }
    if let (Some(out), "reduce_all" | "reduce_any") = (op.output("Out"), kind) {
        // The exporter declares it with the dtype of the operand.
        site.retype(&out, DType::BOOL);
    }
    site.emit(widened);
    site.emitted.extend(casts);
    Ok(true)
}

/// The exporter declares the result as an integer, though the kernel gives float32.
fn on_reals(site: &mut Site, op: &Op) -> Result<(), Obstacle> {
    let (x, out) = (site.cast(&input(op, "X")?, DType::FLOAT32)?, output(op, "Out")?);
    site.retype(&out, DType::FLOAT32);
    site.emit(op.clone().with_input("X", &x));
    Ok(())
}
