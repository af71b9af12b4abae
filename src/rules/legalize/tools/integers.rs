//! Integer arithmetic that a tool lacks, or sends through float32.

use super::fault::{LITE, LITE_AND_ONNX, ONNX, OPENVINO, fault};
use crate::{
    engine::{Pattern, Site, Term, axis_of, data, input, is_copy, is_set},
    program::{DType, Name, Op},
    recipes::{
        decompose,
        tensors::{along, indicator, positions},
    },
    target::Tool,
};

const THROUGH_FLOAT: &str = "computes integers in float32";

pub(super) const ROWS: &[Pattern] = &[
    fault(ONNX, &["scale"], THROUGH_FLOAT)
        .when(|site, op| is_integer(site, op) && !is_copy(op))
        .formula(scale_in_steps)
        .proof("devices/large_integers"),
    fault(LITE_AND_ONNX, &["clip"], "takes only floats")
        .when(is_integer)
        .formula(clip_by_extremes)
        .proof("devices/large_integers"),
    fault(ONNX, &["elementwise_floordiv"], THROUGH_FLOAT)
        .when(is_integer)
        .formula(|site, op| {
            let (x, y) = (data(op)?, input(op, "Y")?);
            let y = site.aligned(op, &x, &y)?;
            let remainder = site.binary("elementwise_mod", &x, &y)?;
            let multiple = site.binary("elementwise_sub", &x, &remainder)?;
            site.binary("elementwise_div", &multiple, &y)
        })
        .proof("devices/large_integers"),
    fault(ONNX, &["sum"], THROUGH_FLOAT).when(is_integer).rewrite(decompose).proof("devices/large_integers"),
    fault(ONNX, &["pow"], THROUGH_FLOAT)
        .when(is_integer)
        .formula(|site, op| site.with_number("elementwise_pow", &data(op)?, site.number(op, "factor")))
        .proof("devices/large_integers"),
    fault(ONNX, &["arg_max", "arg_min"], "cuts an int64 to 32 bits")
        .when(|site, op| site.dtype_in(op, "X") == Some(DType::INT64))
        .formula(first_extreme)
        .proof("devices/large_integers"),
    fault(OPENVINO, &["arg_min"], "does not find the first of equal integers")
        .when(is_integer)
        .formula(first_extreme)
        .proof("devices/degenerate_operands"),
    fault(LITE, &["abs", "roll"], "takes only floats")
        .when(|site, op| site.dtype_in(op, "X").is_some_and(|dtype| !dtype.is_float()))
        .rewrite(decompose)
        .proof("devices/integer_moves"),
    fault(OPENVINO, &["clip"], "rounds the bounds of integers inwards")
        .when(|site, op| is_integer(site, op) && ["min", "max"].iter().any(|it| site.number(op, it).fract() != 0.0))
        .formula(clip_by_extremes)
        .proof("devices/odd_integers"),
    // In the form of Paddle 2.4, `elementwise_floordiv` rounds towards zero.
    fault(OPENVINO, &["elementwise_div"], "rounds a quotient of constant integers down")
        .when(|site, op| is_integer(site, op) && op.reads().any(|name| !site.fact(name).is_non_negative()))
        .rewrite(|site, op| site.replace_with(op.clone().with_kind("elementwise_floordiv")))
        .proof("devices/odd_integers"),
];

fn is_integer(site: &Site, op: &Op) -> bool {
    site.dtype_in(op, "X").is_some_and(DType::is_integer)
}

/// A `scale` with its numbers in tensors of the dtype of its data.
pub(super) fn scale_in_steps(site: &mut Site, op: &Op) -> Term {
    let (mut term, bias) = (data(op)?, op.real("bias").unwrap_or(0.0));
    let is_bias_first = op.flag("bias_after_scale") == Some(false);
    if bias != 0.0 && is_bias_first {
        term = site.with_number("elementwise_add", &term, bias)?;
    }
    term = match (op.input("ScaleTensor"), site.number(op, "scale")) {
        (Some(factor), _) => {
            let factor = site.cast(&factor, site.dtype(&term)?)?;
            site.binary("elementwise_mul", &term, &factor)?
        }
        (None, 1.0) => term,
        (None, factor) => site.with_number("elementwise_mul", &term, factor)?,
    };
    if bias != 0.0 && !is_bias_first { site.with_number("elementwise_add", &term, bias) } else { Ok(term) }
}

pub(super) fn clip_by_extremes(site: &mut Site, op: &Op) -> Term {
    let mut term = data(op)?;
    // An exporter writes the extreme of the dtype for a bound that is not given.
    let open = match site.dtype(&term)? {
        DType::INT32 => 2f64.powi(31) - 256.0,
        DType::INT64 => 2f64.powi(62),
        _ => f64::INFINITY,
    };
    for (slot, attr, kind) in [("Min", "min", "elementwise_max"), ("Max", "max", "elementwise_min")] {
        term = match (op.input(slot), op.real(attr)) {
            (Some(bound), _) => {
                let bound = site.cast(&bound, site.dtype(&term)?)?;
                site.binary(kind, &term, &bound)?
            }
            (None, Some(bound)) if bound.abs() < open => site.with_number(kind, &term, bound)?,
            (None, _) => term,
        };
    }
    Ok(term)
}

fn first_extreme(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let axis = axis_of(op.int("axis").unwrap_or(-1), site.rank(&x));
    let axes = if is_set(op, "flatten") { Vec::new() } else { vec![axis? as i64] };
    let extreme = site.reduced(if op.kind() == "arg_max" { "reduce_max" } else { "reduce_min" }, &x, &axes, true)?;
    let mut marks = indicator(site, "equal", &x, &extreme, DType::FLOAT32)?;
    if site.target.tool() == Some(Tool::OpenVino) {
        marks = untied(site, &marks, axes.first().map(|axis| *axis as usize))?;
    }
    site.again(op.clone().with_kind("arg_max").with_input("X", &marks))
}

/// Weighs marks of 0 and 1 so that the first along `axis`, or else of all, is the largest.
fn untied(site: &mut Site, marks: &Name, axis: Option<usize>) -> Term {
    let rows = if axis.is_some() { marks.clone() } else { site.reshape(marks, &[-1])? };
    let axis = axis.unwrap_or(0);
    let (places, count) = (positions(site, &rows, axis, DType::FLOAT32)?, site.size_of(&rows, axis, DType::FLOAT32)?);
    let weights = site.binary("elementwise_sub", &count, &places)?;
    let weights = along(site, &weights, axis, site.rank(&rows))?;
    let weighed = site.binary("elementwise_mul", &rows, &weights)?;
    site.reshape_as(&weighed, marks)
}
