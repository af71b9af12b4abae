//! Runs an op in a wider dtype, where that gives exactly the same result.

use crate::{
    engine::{Obstacle, Site, Term, input, is_copy, output, result, settled},
    program::{DType, Name, Op},
};

/// Ops whose results are copies of their operands' elements, or depend only on their order.
#[rustfmt::skip]
const CHOOSERS: &[&str] = &[
    "abs", "argsort", "assign", "broadcast_tensors", "concat", "diag_v2", "diagonal", "elementwise_max",
    "elementwise_min", "expand_as_v2", "expand_v2", "fill_any_like", "fill_constant", "flatten_contiguous_range", "flip",
    "gather", "gather_nd", "index_sample", "index_select", "lookup_table_v2", "masked_select", "meshgrid",
    "pixel_shuffle", "reduce_max", "reduce_min", "relu", "repeat_interleave", "reshape2", "roll", "sign", "slice",
    "split", "squeeze2", "stack", "strided_slice", "take_along_axis", "tile", "top_k_v2", "transpose2", "tril_triu",
    "unbind", "unique", "unsqueeze2", "unstack", "where",
];

/// Ops that give indices, counts or truths, in a dtype of their own.
#[rustfmt::skip]
const OWN_DTYPE: &[&str] = &[
    "arg_max", "arg_min", "equal", "equal_all", "greater_equal", "greater_than", "isfinite_v2", "isinf_v2", "isnan_v2",
    "less_equal", "less_than", "logical_and", "logical_not", "logical_or", "logical_xor", "not_equal", "reduce_all",
    "reduce_any", "shape", "size", "where_index",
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
const REAL_FUNCTIONS: [&str; 6] = ["exp", "expm1", "log", "log10", "log1p", "log2"];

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
pub(crate) fn exactly(site: &mut Site, op: &Op, dtype: DType, kernels: &[DType]) -> Result<bool, Obstacle> {
    let kind = op.kind();
    let is_identity = match kind {
        "scale" => is_copy(op),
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
        let reals = site.cast(&input(op, "X")?, DType::FLOAT32)?;
        site.emit(op.clone().with_input("X", &reals));
        return Ok(true);
    }
    // These ask only whether an element is zero, or what its sign is.
    let stand_in = match kind {
        "reduce_all" | "reduce_any" | "where_index" => Some(DType::BOOL),
        "sign" if dtype.is_integer() => Some(DType::FLOAT32),
        _ => None,
    };
    let is_arithmetic = !dtype.is_float() && INTEGER_ARITHMETIC.contains(&kind);
    if stand_in.is_none() && !is_arithmetic && !CHOOSERS.contains(&kind) && !OWN_DTYPE.contains(&kind) {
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
    let (mut casts, gives_elements) = (Vec::new(), !OWN_DTYPE.contains(&kind));
    for slot in DATA_OUTPUTS.into_iter().filter(|slot| gives_elements && op.output(slot).is_some()) {
        let mut names = op.outputs(slot);
        for name in &mut names {
            let result = site.temp(wide, &site.dims(name));
            let cast = Op::new("cast").with_input("X", &result).with_output("Out", name);
            let cast = cast.with_attr("in_dtype", wide).with_attr("out_dtype", dtype);
            casts.push(if dtype.is_float() { settled(cast) } else { cast });
            *name = result;
        }
        widened = widened.with_outputs(slot, names);
    }
    site.emit(widened);
    site.emitted.extend(casts);
    Ok(true)
}

/// For an op whose attribute `dtype` is that of its result, which holds only zeros and ones.
pub(crate) fn made_as_float32(site: &mut Site, op: &Op) -> Term {
    let out = result(op)?;
    let made = site.produce(op.clone().with_attr("dtype", DType::FLOAT32), DType::FLOAT32, &site.dims(&out));
    site.cast(&made, site.dtype(&out)?)
}
