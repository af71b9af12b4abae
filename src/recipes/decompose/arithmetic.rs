//! Sums and products of several tensors.

use super::{Decomposition, floats, formula, rename, rewrite};
use crate::{
    engine::{Done, Site, Term, data, input, is_set, output, result},
    program::{DType, Name, Op},
};

pub(super) const ROWS: &[Decomposition] = &[
    formula(&["addmm", "baddbmm"], addmm, "patterns/addmm_broadcast_331_json"),
    formula(&["bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor"], logical, "patterns/bitwise_not_bool_262"),
    rewrite(&["bmm"], |site, op| rename(site, op, "matmul_v2"), "devices/bmm"),
    formula(&["cos_sim"], cos_sim, "upgrade/op_removed_222"),
    rewrite(
        &["depthwise_conv2d_transpose"],
        |site, op| rename(site, op, "conv2d_transpose"),
        "patterns/depthwise_conv2d_transpose_331_json",
    ),
    formula(&["fill_zeros_like"], |site, op| site.full_like(&data(op)?, 0.0), "sweep/retired_fill_zeros_like_242"),
    formula(
        &["increment"],
        |site, op| site.with_number("elementwise_add", &data(op)?, site.number(op, "step")),
        "patterns/increment_262",
    ),
    formula(&["lerp"], lerp, "sweep/lerp_262"),
    formula(&["linear_v2"], linear, "patterns/linear_v2_of_vector_331_json"),
    formula(&["mul"], mul, "patterns/retired_mul_300"),
    formula(&["mv"], |site, op| site.matmul(&data(op)?, &input(op, "Vec")?, false), "patterns/mv_331_json"),
    formula(&["sum"], sum, "patterns/add_n_0d_331_json"),
    formula(&["trunc_divide"], trunc_divide, "patterns/trunc_divide_331_json"),
    formula(&["dot"], dot, "devices/contractions"),
    rewrite(&["huber_loss"], huber_loss, "devices/activations"),
];

fn addmm(site: &mut Site, op: &Op) -> Term {
    let product = site.matmul(&input(op, "X")?, &input(op, "Y")?, false)?;
    let product = site.scale(&product, site.number(op, "Alpha") as f32, 0.0)?;
    let bias = site.scale(&input(op, "Input")?, site.number(op, "Beta") as f32, 0.0)?;
    site.binary("elementwise_add", &product, &bias)
}

fn logical(site: &mut Site, op: &Op) -> Term {
    let (x, kind) = (data(op)?, op.kind().replace("bitwise", "logical"));
    match op.input("Y") {
        _ if site.dtype(&x)? != DType::BOOL => Err("its stand-in takes only bools".into()),
        Some(y) => site.binary(&kind, &x, &y),
        None => site.unary(&kind, &x),
    }
}

fn linear(site: &mut Site, op: &Op) -> Term {
    let product = site.matmul(&input(op, "input")?, &input(op, "weight")?, is_set(op, "transpose_weight"))?;
    site.binary("elementwise_add", &product, &input(op, "bias")?)
}

/// The `fc` of Paddle 1.x.
fn mul(site: &mut Site, op: &Op) -> Term {
    let (x, y, kept) = (input(op, "X")?, input(op, "Y")?, site.number(op, "x_num_col_dims") as usize);
    if site.rank(&y) != 2 || kept >= site.rank(&x) {
        return Err("its stand-in needs a weight that is a matrix".into());
    }
    let rows = site.flatten(&x, kept, site.rank(&x) - 1)?;
    site.matmul(&rows, &y, false)
}

fn trunc_divide(site: &mut Site, op: &Op) -> Term {
    let quotient = site.binary("elementwise_div", &floats(site, op)?, &input(op, "y")?)?;
    site.unary("trunc", &quotient)
}

fn lerp(site: &mut Site, op: &Op) -> Term {
    let x = input(op, "X")?;
    let distance = site.binary("elementwise_sub", &input(op, "Y")?, &x)?;
    let step = site.binary("elementwise_mul", &distance, &input(op, "Weight")?)?;
    site.binary("elementwise_add", &step, &x)
}

/// Compares rows, each of all axes but the first. `Y` may have one row for all.
fn cos_sim(site: &mut Site, op: &Op) -> Term {
    let mut rows = |slot| {
        let tensor = input(op, slot)?;
        site.flatten(&tensor, 1, site.rank(&tensor).max(2) - 1)
    };
    let (x, y) = (rows("X")?, rows("Y")?);
    let mut dot = |a: &Name, b: &Name| {
        let products = site.binary("elementwise_mul", a, b)?;
        site.reduced("reduce_sum", &products, &[1], true)
    };
    let (xy, xx, yy) = (dot(&x, &y)?, dot(&x, &x)?, dot(&y, &y)?);
    let (x_norm, y_norm) = (site.unary("sqrt", &xx)?, site.unary("sqrt", &yy)?);
    let norms = site.binary("elementwise_mul", &x_norm, &y_norm)?;
    site.binary("elementwise_div", &xy, &norms)
}

fn sum(site: &mut Site, op: &Op) -> Term {
    op.inputs("X").iter().skip(1).try_fold(data(op)?, |total, x| site.binary("elementwise_add", &total, x))
}

fn dot(site: &mut Site, op: &Op) -> Term {
    let products = site.binary("elementwise_mul", &data(op)?, &input(op, "Y")?)?;
    let (rank, keeps) = (site.rank(&products) as i64, site.rank(&result(op)?) == site.rank(&products));
    site.reduced("reduce_sum", &products, &[rank - 1], keeps)
}

fn huber_loss(site: &mut Site, op: &Op) -> Done {
    let (residual, delta) = (output(op, "Residual")?, site.number(op, "delta"));
    let gap = site.binary("elementwise_sub", &input(op, "Y")?, &floats(site, op)?)?;
    let distance = site.unary("abs", &gap)?;
    let near = site.with_number("elementwise_min", &distance, delta)?;
    let half = site.scale(&near, 0.5, 0.0)?;
    let rest = site.binary("elementwise_sub", &distance, &half)?;
    let loss = site.binary("elementwise_mul", &near, &rest)?;
    site.conclude(op, &loss)?;
    if site.usage(&residual).is_read {
        site.finish(&gap, &residual);
    }
    Ok(())
}
