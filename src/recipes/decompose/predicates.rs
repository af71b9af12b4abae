//! Ops that give truths.

use super::{Decomposition, formula};
use crate::{
    engine::{Site, Term, data, has_any, input, is_set, list, result},
    program::{DType, Op},
    recipes::tensors::{count_to, negated},
};

pub(super) const ROWS: &[Decomposition] = &[
    formula(&["equal_all"], equal_all, "devices/predicates"),
    formula(&["isfinite_v2", "isinf_v2", "isnan_v2"], classify, "devices/predicates"),
    formula(&["less_equal"], less_equal, "devices/predicates"),
    formula(&["reduce_all", "reduce_any"], all_or_any, "devices/predicates"),
    formula(&["sequence_mask"], sequence_mask, "devices/predicates"),
];

fn classify(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    if site.dtype(&x)? == DType::FLOAT64 {
        return Err("its stand-in takes no float64".into());
    }
    let x = site.cast(&x, DType::FLOAT32)?;
    let magnitude = site.unary("abs", &x)?;
    let opposite = negated(site, &magnitude)?;
    // OpenVINO takes a NaN for greater than any number, and no runtime takes it for less.
    let is_infinite = site.with_number("less_than", &opposite, f32::MIN.into())?;
    if op.kind() == "isinf_v2" {
        return Ok(is_infinite);
    }
    let is_number = site.with_number("less_than", &opposite, 1.0)?;
    match op.kind() {
        "isnan_v2" => site.unary("logical_not", &is_number),
        _ => site.binary("logical_xor", &is_number, &is_infinite),
    }
}

fn less_equal(site: &mut Site, op: &Op) -> Term {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    let y = site.aligned(op, &x, &y)?;
    site.binary("greater_equal", &y, &x)
}

fn all_or_any(site: &mut Site, op: &Op) -> Term {
    if op.reads().count() > 1 {
        return Err("its stand-in needs axes that are constant".into());
    }
    let truths = site.cast(&data(op)?, DType::BOOL)?;
    let counts = site.cast(&truths, DType::FLOAT32)?;
    let axes = if is_set(op, "reduce_all") { Vec::new() } else { list(op, "dim") };
    let kind = if op.kind() == "reduce_all" { "reduce_min" } else { "reduce_max" };
    let extreme = site.reduced(kind, &counts, &axes, is_set(op, "keep_dim"))?;
    site.with_number("greater_than", &extreme, 0.5)
}

fn equal_all(site: &mut Site, op: &Op) -> Term {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    if !site.fact(&x).has_shape_of(&site.fact(&y)) {
        return Err("its stand-in needs operands that are known to have one shape".into());
    }
    // Floats within 1e-8 count as equal.
    let same = if site.dtype(&x)?.is_float() {
        let gap = site.binary("elementwise_sub", &x, &y)?;
        let gap = site.unary("abs", &gap)?;
        site.with_number("less_than", &gap, 1e-8)?
    } else {
        site.binary("equal", &x, &y)?
    };
    let flat = site.reshape(&same, &[-1])?;
    let keeps = site.rank(&result(op)?) > 0;
    site.reduced("reduce_all", &flat, &[], keeps)
}

fn sequence_mask(site: &mut Site, op: &Op) -> Term {
    let lengths = site.cast(&data(op)?, DType::INT64)?;
    let longest = match op.int("maxlen").unwrap_or(-1) {
        _ if has_any(op, &["MaxLenTensor"]) => site.cast(&input(op, "MaxLenTensor")?, DType::INT64)?,
        ..0 => site.reduced("reduce_max", &lengths, &[], false)?,
        given => site.full(given as f64, DType::INT64, &[1]),
    };
    let longest = site.reshape(&longest, &[1])?;
    let (steps, column) = (count_to(site, &longest)?, site.unsqueeze(&lengths, &[site.rank(&lengths) as i64])?);
    let is_within = site.binary("greater_than", &column, &steps)?;
    site.cast(&is_within, op.dtype("out_dtype").ok_or("it has no `out_dtype`")?)
}
