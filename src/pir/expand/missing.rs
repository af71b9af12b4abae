//! Ops and kernels that older releases lack.

use super::{Builder, Built, Recipe};
use crate::{
    pir::document::{ABSENT, Id, Op, Shaped},
    program::DType,
};

/// For an op that older releases lack.
pub fn for_missing_op(op: &Op) -> Option<Recipe> {
    Some(match op.base() {
        "baddbmm" => baddbmm,
        "linear_v2" => linear,
        "lp_pool2d" => lp_pool,
        "masked_fill" => masked_fill,
        "median" => median,
        "nansum" => nansum,
        "rint" => |b, op| b.round(op.operand(0)),
        "std" => |b, op| variance(b, op).and_then(|variance| b.unary("sqrt", variance)),
        "swiglu" => swiglu,
        "trunc_divide" => trunc_divide,
        "var" => variance,
        _ => return None,
    })
}

/// For an op that older releases have, but not for this dtype.
pub fn for_missing_kernel(op: &Op, dtype: DType) -> Option<Recipe> {
    let changes_nothing = match op.base() {
        "ceil" | "floor" => true,
        "round" => op.int("decimals").is_ok_and(|decimals| decimals >= 0),
        _ => false,
    };
    (changes_nothing && dtype.is_integer()).then_some(|_, op| Ok(op.operand(0)))
}

fn matmul(b: &mut Builder<'_>, op: &Op, x: Id, y: Id, transpose_y: bool) -> Built {
    let result = b.shaped(op.result(0))?;
    Ok(b.op("matmul", &[x, y], vec![("transpose_x", false.into()), ("transpose_y", transpose_y.into())], result))
}

fn linear(b: &mut Builder<'_>, op: &Op) -> Built {
    let product = matmul(b, op, op.operand(0), op.operand(1), op.flag("transpose_weight")?)?;
    b.binary("add", product, op.operand(2))
}

fn baddbmm(b: &mut Builder<'_>, op: &Op) -> Built {
    let product = matmul(b, op, op.operand(1), op.operand(2), false)?;
    let product = b.with_number("multiply", product, op.real("alpha")?)?;
    let addend = b.with_number("multiply", op.operand(0), op.real("beta")?)?;
    b.binary("add", product, addend)
}

fn lp_pool(b: &mut Builder<'_>, op: &Op) -> Built {
    let (order, window) = (op.real("norm_type")?, op.ints("kernel_size")?);
    if !order.is_finite() || op.flag("ceil_mode")? || op.flag("adaptive")? || op.flag("global_pooling")? {
        return Err("`lp_pool2d` can be rebuilt only with a finite norm and whole windows of a fixed size".to_owned());
    }
    let powers = b.like("pow", &[op.operand(0)], vec![("y", order.into())])?;
    let mut attrs = vec![("pooling_type", "avg".into()), ("exclusive", false.into())];
    let kept = ["strides", "paddings", "ceil_mode", "data_format", "global_pooling", "adaptive", "padding_algorithm"];
    attrs.extend(kept.into_iter().filter_map(|name| Some((name, op.attr(name)?.clone()))));
    let (size, result) = (b.ints(&window), b.shaped(op.result(0))?);
    let means = b.op("pool2d", &[powers, size], attrs, result);
    let sums = b.with_number("multiply", means, window.iter().map(|side| *side as f64).product())?;
    b.with_number("elementwise_pow", sums, 1.0 / order)
}

/// `where` does not broadcast. Adding zeros would, but it loses the sign of a zero.
fn masked_fill(b: &mut Builder<'_>, op: &Op) -> Built {
    let (mut x, mask) = (op.operand(0), b.cast(op.operand(1), DType::BOOL)?);
    let (Shaped { dtype, dims: own }, masks) = (b.shaped(x)?, b.shaped(mask)?.dims);
    let nowhere = b.filled_like(x, 0.0, DType::BOOL)?;
    let mask = b.binary("logical_or", nowhere, mask)?;
    let value = b.cast(op.operand(2), dtype)?;
    let mut sizes = own.iter().rev().zip(masks.iter().rev());
    if masks.len() > own.len() || sizes.any(|(own, masks)| *masks != 1 && *own < 2) {
        x = b.expand_as(x, mask)?;
    }
    let values = b.expand_as(value, mask)?;
    b.choose(mask, values, x)
}

fn median(b: &mut Builder<'_>, op: &Op) -> Built {
    let (x, axes, keep, mode) = (op.operand(0), op.ints("axis")?, op.flag("keepdim")?, op.text("mode")?);
    let (result, indices) = (b.shaped(op.result(0))?, b.shaped(op.result(1))?);
    let x = b.cast(x, result.dtype)?;
    let attrs = vec![("axis", axes[..].into()), ("keepdim", keep.into()), ("mode", mode.into())];
    let ignoring_nan = b.op("nanmedian", &[x], attrs, result.clone());
    b.spare_result(indices);
    if !result.dtype.is_float() {
        return Ok(ignoring_nan);
    }
    let (is_nan, zeros) = (b.is_nan(x)?, b.filled_like(x, 0.0, result.dtype)?);
    let only_nan = b.choose(is_nan, x, zeros)?;
    let nan_or_zero = b.reduce("sum", only_nan, &axes, keep)?;
    b.binary("subtract", ignoring_nan, nan_or_zero)
}

fn nansum(b: &mut Builder<'_>, op: &Op) -> Built {
    let mut x = op.operand(0);
    let dtype = b.shaped(x)?.dtype;
    if dtype.is_float() {
        let (is_nan, zeros) = (b.is_nan(x)?, b.filled_like(x, 0.0, dtype)?);
        x = b.choose(is_nan, zeros, x)?;
    }
    let x = b.cast(x, b.shaped(op.result(0))?.dtype)?;
    b.reduce("sum", x, &op.ints("axis")?, op.flag("keepdim")?)
}

fn swiglu(b: &mut Builder<'_>, op: &Op) -> Built {
    let (mut gate, mut value) = (op.operand(0), op.operand(1));
    if value == ABSENT {
        let half = b.shaped(op.result(0))?.dims;
        let width = half.last().copied().filter(|width| *width >= 0);
        let width = width.ok_or("`swiglu` can be rebuilt only when its last size is known")?;
        value = b.slice(gate, half.len() - 1, width..width.saturating_mul(2))?;
        gate = b.slice(gate, half.len() - 1, 0..width)?;
    }
    let gate = b.unary("silu", gate)?;
    b.binary("multiply", gate, value)
}

fn trunc_divide(b: &mut Builder<'_>, op: &Op) -> Built {
    if !b.shaped(op.operand(0))?.dtype.is_float() {
        return Err("`trunc_divide` can be rebuilt only for floats".to_owned());
    }
    let quotient = b.binary("divide", op.operand(0), op.operand(1))?;
    b.unary("trunc", quotient)
}

fn variance(b: &mut Builder<'_>, op: &Op) -> Built {
    let (x, axes, keep) = (op.operand(0), op.ints("axis")?, op.flag("keepdim")?);
    let dtype = b.shaped(x)?.dtype;
    let mean = b.reduce("mean", x, &axes, true)?;
    let deviations = b.binary("subtract", x, mean)?;
    let squares = b.unary("square", deviations)?;
    let total = b.reduce("sum", squares, &axes, keep)?;
    let [inputs, outputs] =
        [x, total].map(|of| b.op("numel", &[of], Vec::new(), Shaped { dtype: DType::INT64, dims: Vec::new() }));
    let (inputs, outputs) = (b.cast(inputs, dtype)?, b.cast(outputs, dtype)?);
    let count = b.binary("divide", inputs, outputs)?;
    let freedom = b.with_number("subtract", count, op.real("correction")?)?;
    let variance = b.binary("divide", total, freedom)?;
    // With too few values for the correction, the kernel gives zero.
    let is_defined = b.with_number("greater_equal", freedom, 0.0)?;
    let is_defined = b.cast(is_defined, dtype)?;
    b.binary("multiply", variance, is_defined)
}
