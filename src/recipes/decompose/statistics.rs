//! Reductions, and the normalizations and poolings that are made of them.

use super::{Decomposition, floats, formula, rename, rewrite};
use crate::{
    engine::{Obstacle, Site, Term, axis_of, data, ints, is_set, list, result},
    program::{DType, Name, Op},
    recipes::tensors::along,
};

pub(super) const ROWS: &[Decomposition] = &[
    formula(&["arg_min"], arg_min, "patterns/argmin_of_0d_331_json"),
    formula(&["instance_norm"], instance_norm, "patterns/instance_norm_plain_262"),
    formula(&["log_softmax"], log_softmax, "patterns/log_softmax_axis_0_262"),
    formula(&["lp_pool2d"], lp_pool, "patterns/lp_pool2d_331_json"),
    formula(&["mean"], |site, op| site.reduced("reduce_mean", &data(op)?, &[], false), "patterns/mean_all_op_331_json"),
    formula(&["median"], median, "json/reduce"),
    formula(&["nansum"], nansum, "patterns/nansum_op_331_json"),
    rewrite(
        &["reduce_amax", "reduce_amin"],
        |site, op| rename(site, op, &op.kind().replace("_a", "_")),
        "sweep/amax_all_242",
    ),
    formula(&["size"], size, "patterns/numel_of_0d_331_json"),
    formula(
        &["std"],
        |site, op| variance(site, op).and_then(|variance| site.unary("sqrt", &variance)),
        "patterns/std_op_all_331_json",
    ),
    formula(&["var"], variance, "patterns/var_op_all_331_json"),
    formula(&["logsumexp"], logsumexp, "devices/contractions"),
];

fn arg_min(site: &mut Site, op: &Op) -> Term {
    let negated = site.scale(&floats(site, op)?, -1.0, 0.0)?;
    site.again(op.clone().with_kind("arg_max").with_input("X", &negated))
}

/// With one group for each channel.
fn instance_norm(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let &[_, channels @ (1..), _, _] = &site.dims(&x)[..] else { return instance_norm_by_moments(site, op) };
    let [scale, bias] = [("Scale", 1.0), ("Bias", 0.0)]
        .map(|(slot, neutral)| op.input(slot).unwrap_or_else(|| site.full(neutral, DType::FLOAT32, &[channels])));
    let norm = Op::new("group_norm").with_input("X", &x).with_input("Scale", &scale).with_input("Bias", &bias);
    let norm = norm.with_attr("groups", channels as i32).with_attr("epsilon", site.number(op, "epsilon") as f32);
    site.again(norm.with_output("Y", &result(op)?))
}

fn instance_norm_by_moments(site: &mut Site, op: &Op) -> Term {
    let (x, rank) = (data(op)?, site.rank(&data(op)?));
    if rank < 3 {
        return Err("its stand-in needs an axis after the channels".into());
    }
    let axes = Vec::from_iter(2..rank as i64);
    let mean = site.reduced("reduce_mean", &x, &axes, true)?;
    let deviations = site.binary("elementwise_sub", &x, &mean)?;
    let squares = site.binary("elementwise_mul", &deviations, &deviations)?;
    let variance = site.reduced("reduce_mean", &squares, &axes, true)?;
    let variance = site.with_number("elementwise_add", &variance, site.number(op, "epsilon"))?;
    let spread = site.unary("sqrt", &variance)?;
    let mut normal = site.binary("elementwise_div", &deviations, &spread)?;
    for (slot, kind) in [("Scale", "elementwise_mul"), ("Bias", "elementwise_add")] {
        if let Some(values) = op.input(slot) {
            let values = along(site, &values, 1, rank)?;
            normal = site.binary(kind, &normal, &values)?;
        }
    }
    Ok(normal)
}

fn logsumexp(site: &mut Site, op: &Op) -> Term {
    let (x, keeps) = (floats(site, op)?, is_set(op, "keepdim"));
    let axes = if is_set(op, "reduce_all") { Vec::new() } else { list(op, "axis") };
    let largest = site.reduced("reduce_max", &x, &axes, true)?;
    let shifted = site.binary("elementwise_sub", &x, &largest)?;
    let powers = site.unary("exp", &shifted)?;
    let total = site.reduced("reduce_sum", &powers, &axes, keeps)?;
    let (rest, largest) = (site.unary("log", &total)?, site.reduced("reduce_max", &largest, &axes, keeps)?);
    site.binary("elementwise_add", &rest, &largest)
}

/// Paddle's kernel keeps the shifted values above -64.
fn log_softmax(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let axis = axis_of(op.int("axis").unwrap_or(-1), site.rank(&x).max(1))? as i64;
    let largest = site.reduced("reduce_max", &x, &[axis], true)?;
    let shifted = site.binary("elementwise_sub", &x, &largest)?;
    let shifted = site.with_number("elementwise_max", &shifted, -64.0)?;
    let powers = site.unary("exp", &shifted)?;
    let total = site.reduced("reduce_sum", &powers, &[axis], true)?;
    let total = site.unary("log", &total)?;
    site.binary("elementwise_sub", &shifted, &total)
}

fn size(site: &mut Site, op: &Op) -> Term {
    let sizes = site.shape_of(&data(op)?);
    let sizes = site.cast(&sizes, DType::INT64)?;
    site.reduced("reduce_prod", &sizes, &[0], true)
}

fn lp_pool(site: &mut Site, op: &Op) -> Term {
    let (order, window) = (site.number(op, "norm_type"), list(op, "kernel_size"));
    let is_plain = !["ceil_mode", "adaptive", "global_pooling"].iter().any(|attr| is_set(op, attr));
    if !order.is_finite() || !is_plain || op.reads().count() > 1 {
        return Err("its stand-in needs a finite norm and whole windows of a fixed size".into());
    }
    let powers = site.apply(Op::new("pow").with_attr("factor", order as f32), &data(op)?)?;
    let pool = Op::new("pool2d").with_attr("pooling_type", "avg").with_attr("exclusive", false);
    let mut pool = pool.with_attr("ksize", ints(&window));
    for attr in ["strides", "paddings", "data_format", "padding_algorithm"] {
        pool = op.value(attr).into_iter().fold(pool, |pool, value| pool.with_attr(attr, value));
    }
    let means = site.shaped(pool, &powers, &site.dims(&result(op)?))?;
    let sums = site.with_number("elementwise_mul", &means, window.iter().map(|side| *side as f64).product())?;
    site.with_number("elementwise_pow", &sums, 1.0 / order)
}

/// The axes that an op of Paddle 3 reduces, and its data in the dtype of its result.
fn reduction(site: &mut Site, op: &Op) -> Result<(Vec<i64>, Name), Obstacle> {
    if op.reads().count() > 1 {
        return Err("its stand-in needs axes that are constant".into());
    }
    Ok((list(op, "axis"), site.cast(&data(op)?, site.dtype(&result(op)?)?)?))
}

fn median(site: &mut Site, op: &Op) -> Term {
    let ((axes, x), out, keeps) = (reduction(site, op)?, result(op)?, site.number(op, "keepdim") != 0.0);
    let indices = site.temp(DType::INT64, &op.output("medians").map(|it| site.dims(&it)).unwrap_or_default());
    let search = Op::new("nanmedian").with_attr("axis", ints(&axes)).with_attr("keepdim", keeps);
    let search =
        search.with_attr("mode", op.text("mode").as_deref().unwrap_or("avg")).with_output("MedianIndex", &indices);
    let ignoring_nan = site.shaped(search, &x, &site.dims(&out))?;
    if !site.dtype(&x)?.is_float() {
        return Ok(ignoring_nan);
    }
    let (is_nan, zeros) = (site.test("isnan_v2", &x), site.full_like(&x, 0.0)?);
    let only_nan = site.select(&is_nan, &x, &zeros)?;
    let nan_or_zero = site.reduced("reduce_sum", &only_nan, &axes, keeps)?;
    site.binary("elementwise_sub", &ignoring_nan, &nan_or_zero)
}

fn nansum(site: &mut Site, op: &Op) -> Term {
    let mut x = data(op)?;
    if site.dtype(&x)?.is_float() {
        let (is_nan, zeros) = (site.test("isnan_v2", &x), site.full_like(&x, 0.0)?);
        x = site.select(&is_nan, &zeros, &x)?;
    }
    let (axes, x) = reduction(site, &op.clone().with_input("x", &x))?;
    site.reduced("reduce_sum", &x, &axes, is_set(op, "keepdim"))
}

fn variance(site: &mut Site, op: &Op) -> Term {
    let (axes, x) = reduction(site, op)?;
    let mean = site.reduced("reduce_mean", &x, &axes, true)?;
    let deviations = site.binary("elementwise_sub", &x, &mean)?;
    let squares = site.unary("square", &deviations)?;
    let (total, dtype) = (site.reduced("reduce_sum", &squares, &axes, is_set(op, "keepdim"))?, site.dtype(&x)?);
    let [inputs, outputs] = [&x, &total].map(|of| {
        let count = site.produce(Op::new("size").with_input("Input", of), DType::INT64, &[]);
        site.cast(&count, dtype)
    });
    let count = site.binary("elementwise_div", &inputs?, &outputs?)?;
    let freedom = site.with_number("elementwise_sub", &count, site.number(op, "correction"))?;
    let variance = site.binary("elementwise_div", &total, &freedom)?;
    // With too few values for the correction, the kernel gives zero.
    let is_defined = site.with_number("greater_equal", &freedom, 0.0)?;
    let is_defined = site.cast(&is_defined, dtype)?;
    site.binary("elementwise_mul", &variance, &is_defined)
}
