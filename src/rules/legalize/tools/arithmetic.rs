//! Elementwise ops, reductions and constants.

use super::fault::{
    EVERY_TOOL, LITE, LITE_AND_ONNX, LITE_AND_OPENVINO, OPENVINO, OPENVINO_AND_ONNX, dims, fault, keep_apart,
};
use crate::{
    engine::{Done, Pattern, Site, Term, axis_of, data, has_any, input, is_copy, is_set, list, result, says},
    program::{DType, Name, Op, Scalar, Var, constant::Constant},
};

const COMPARISONS: &[&str] = &["equal", "greater_equal", "greater_than", "less_equal", "less_than", "not_equal"];

pub(super) const ROWS: &[Pattern] = &[
    fault(LITE_AND_ONNX, &["gelu"], "ignores `approximate`")
        .when(|_, op| is_set(op, "approximate"))
        .rewrite(gelu_by_tanh)
        .proof("devices/gelu_options_float32"),
    fault(LITE, &["leaky_relu"], "takes no slope above 1")
        .when(|_, op| op.real("alpha").is_some_and(|slope| slope > 1.0))
        .rewrite(|site, op| {
            let steep = site.scale(&data(op)?, site.number(op, "alpha") as f32, 0.0)?;
            let lower = site.binary("elementwise_min", &data(op)?, &steep)?;
            site.conclude(op, &lower)
        })
        .proof("patterns/leaky_relu_steep_331_json"),
    fault(OPENVINO_AND_ONNX, &["softplus"], "takes `beta` and `threshold` only at their defaults")
        .when(|_, op| op.real("beta").is_some_and(|it| it != 1.0) || op.real("threshold").is_some_and(|it| it != 20.0))
        .proof("patterns/softplus_options_float32_242"),
    fault(LITE, &["p_norm"], "is right only for the 2-norm of one axis")
        .when(|_, op| op.real("porder").is_some_and(|order| order != 2.0) || is_set(op, "asvector"))
        .rewrite(norm)
        .proof("patterns/norm_1_all_331_json"),
    fault(OPENVINO_AND_ONNX, &["p_norm"], "takes only one axis, and a finite order other than 0")
        .when(|_, op| {
            is_set(op, "asvector") || op.real("porder").is_some_and(|order| order == 0.0 || order.is_infinite())
        })
        .rewrite(norm)
        .proof("patterns/norm_1_all_262"),
    fault(EVERY_TOOL, &["reduce_sum"], "sums in the dtype of its input")
        .when(|site, op| dtypes(site, op).is_some_and(|(from, to)| from != to))
        .rewrite(|site, op| {
            let wide = site.cast(&data(op)?, site.dtype(&result(op)?)?)?;
            site.replace_with(op.clone().with_input("X", &wide).with_attr("in_dtype", -1).with_attr("out_dtype", -1))
        })
        .proof("patterns/sum_int_to_float_331_json"),
    fault(EVERY_TOOL, &[], "goes by a declared dtype that the exporter got wrong")
        .when(|site, op| misdeclared(site, op).next().is_some())
        .rewrite(|site, op| {
            for (name, dtype) in Vec::from_iter(misdeclared(site, op)) {
                let (fact, dims) = (site.fact(&name).into_owned(), site.declared_dims(&name));
                site.redeclare(&name, fact, |var| var.with_tensor(dtype, &dims));
            }
            site.replace_with(op.clone())
        })
        .proof("devices/unique_pir"),
    fault(LITE, &["reduce_all", "reduce_any"], "takes only one axis or all")
        .when(|site, op| !is_set(op, "reduce_all") && (2..dims(site, op, "X").len()).contains(&list(op, "dim").len()))
        .proof("patterns/all_two_keep_242"),
    fault(LITE, COMPARISONS, "broadcasts only its right side")
        .when(left_grows)
        .rewrite(|site, op| broadcast_first(site, op, None))
        .proof("patterns/counted_equal_small_left_int64_331_json"),
    fault(OPENVINO, &["elementwise_floordiv"], "broadcasts only its right side")
        .when(left_grows)
        .rewrite(|site, op| broadcast_first(site, op, None))
        .proof("patterns/floor_divide_0d_left_262"),
    fault(LITE, &["logical_and", "logical_or", "logical_xor"], "does not broadcast")
        .when(|site, op| {
            let (x, y) = (dims(site, op, "X"), dims(site, op, "Y"));
            x.len() != y.len() || x.iter().zip(&y).any(|(x, y)| (*x == 1) != (*y == 1))
        })
        .rewrite(|site, op| broadcast_first(site, op, Some(DType::BOOL)))
        .proof("patterns/counted_and_row_331_json"),
    fault(LITE, &["matmul_v2"], "does not broadcast the leading axes")
        .when(|site, op| {
            let (x, y) = (dims(site, op, "X"), dims(site, op, "Y"));
            let differs = |(x, y): (&i64, &i64)| (*x == 1) != (*y == 1) && *x >= 0 && *y >= 0;
            let is_batched = x.len() > 2 && y.len() > 2;
            x.len() == 1 && y.len() > 2
                || is_batched && (x.len() != y.len() || x.iter().zip(&y).take(x.len() - 2).any(differs))
        })
        .proof("patterns/matmul_vector_left_242"),
    fault(LITE_AND_ONNX, &["fill_constant"], "reads its value as a float32")
        .when(|_, op| precise_value(op).is_some())
        .rewrite(fill_from_table)
        .proof("patterns/full_0d_int64_331_json"),
    fault(OPENVINO, &["assign_value", "fill_any_like", "fill_constant", "set_value"], "cuts an int64 to 32 bits")
        .when(|_, op| holds_large_integer(op))
        .proof("downgrade/fill_constant_331"),
    fault(LITE, &["pow"], "is wrong for some negative numbers")
        .when(|_, op| !has_any(op, &["FactorTensor"]))
        .rewrite(|site, op| {
            let x = data(op)?;
            let power = match site.number(op, "factor") {
                2.0 => site.binary("elementwise_mul", &x, &x)?,
                exponent => site.with_number("elementwise_pow", &x, exponent)?,
            };
            site.conclude(op, &power)
        })
        .proof("devices/hypot"),
    fault(LITE, &["abs"], "is fused with the op before it into one that x86 lacks")
        .when(|site, op| site.comes_from(op, "X", &["elementwise_add", "elementwise_sub", "elementwise_mul"]))
        .rewrite(keep_apart)
        .proof("patterns/rint_331_json"),
    fault(LITE, &["scale"], "renames an input that it only copies")
        .when(|site, op| is_copy(op) && is_fed(site, op))
        .rewrite(copy)
        .proof("patterns/addmm_broadcast_331_json"),
    fault(OPENVINO, &["share_data"], "renames an input that it only copies")
        .when(is_fed)
        .rewrite(copy)
        .proof("patterns/clone_262"),
    fault(LITE_AND_OPENVINO, &["dropout"], "fails on a vector or on an input of the model")
        .when(|site, op| is_set(op, "is_test") && (is_fed(site, op) || dims(site, op, "X").len() < 2))
        .rewrite(dropout_by_scale)
        .proof("patterns/dropout_downscale_in_infer_331_json"),
];

fn dtypes(site: &Site, op: &Op) -> Option<(DType, DType)> {
    site.dtype(&data(op).ok()?).ok().zip(site.dtype(&result(op).ok()?).ok())
}

fn gelu_by_tanh(site: &mut Site, op: &Op) -> Done {
    let (x, factor) = (data(op)?, std::f32::consts::FRAC_2_PI.sqrt());
    let square = site.binary("elementwise_mul", &x, &x)?;
    let slope = site.scale(&square, 0.044715 * factor, factor)?;
    let angle = site.binary("elementwise_mul", &x, &slope)?;
    let tangent = site.unary("tanh", &angle)?;
    let gate = site.scale(&tangent, 0.5, 0.5)?;
    let gated = site.binary("elementwise_mul", &x, &gate)?;
    site.conclude(op, &gated)
}

fn norm(site: &mut Site, op: &Op) -> Done {
    let (x, order, keeps) = (data(op)?, site.number(op, "porder") as f32, is_set(op, "keepdim"));
    let axes = if is_set(op, "asvector") {
        vec![]
    } else {
        vec![axis_of(op.int("axis").unwrap_or(-1), site.rank(&x))? as i64]
    };
    let magnitudes = site.unary("abs", &x)?;
    let power = |site: &mut Site, x: &Name, exponent: f32| -> Term {
        if exponent == 1.0 { Ok(x.clone()) } else { site.apply(Op::new("pow").with_attr("factor", exponent), x) }
    };
    let norm = match order {
        f32::INFINITY => site.reduced("reduce_max", &magnitudes, &axes, keeps)?,
        f32::NEG_INFINITY => site.reduced("reduce_min", &magnitudes, &axes, keeps)?,
        0.0 => {
            let is_counted = site.with_number("greater_than", &magnitudes, 0.0)?;
            let ones = site.cast(&is_counted, site.dtype(&x)?)?;
            site.reduced("reduce_sum", &ones, &axes, keeps)?
        }
        _ => {
            let powers = power(site, &magnitudes, order)?;
            let total = site.reduced("reduce_sum", &powers, &axes, keeps)?;
            power(site, &total, order.recip())?
        }
    };
    site.conclude(op, &norm)
}

fn left_grows(site: &Site, op: &Op) -> bool {
    let (x, y) = (dims(site, op, "X"), dims(site, op, "Y"));
    op.int("axis").unwrap_or(-1) == -1
        && (x.len() < y.len() || x.iter().rev().zip(y.iter().rev()).any(|(x, y)| *x == 1 && *y != 1))
}

/// Adds to each side the zeros of the other, which every tool broadcasts. `truths` are added as integers.
fn broadcast_first(site: &mut Site, op: &Op, truths: Option<DType>) -> Done {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    let dtype = truths.map_or(site.dtype(&x), Ok)?;
    let mut number = |name: &Name| {
        let name = site.cast(name, dtype)?;
        if dtype == DType::BOOL { site.cast(&name, DType::INT32) } else { Ok(name) }
    };
    let (x, y, mut widened) = (number(&x)?, number(&y)?, op.clone());
    for (slot, own, other) in [("X", &x, &y), ("Y", &y, &x)] {
        let zeros = site.full_like(other, 0.0)?;
        let grown = site.binary("elementwise_add", own, &zeros)?;
        widened = widened.with_input(slot, &site.cast(&grown, dtype)?);
    }
    site.replace_with(widened)
}

/// The integer of a `fill_constant` that only its text holds exactly.
fn precise_value(op: &Op) -> Option<i64> {
    let (text, rounded) = (op.text("str_value").filter(|_| !has_any(op, &["ValueTensor"]))?, op.real("value")?);
    let exact = text.parse().ok().or(text.parse::<f64>().ok().map(|exact| exact as i64))?;
    (matches!(op.dtype("dtype")?, DType::INT32 | DType::INT64) && i128::from(exact) != rounded as i128).then_some(exact)
}

fn fill_from_table(site: &mut Site, op: &Op) -> Done {
    let (value, dtype) = precise_value(op).zip(op.dtype("dtype")).ok_or("it has no value")?;
    let one = site.table(dtype, &[1], [Scalar::Int(value)].into_iter());
    if list(op, "shape") == [1] && op.reads().next().is_none() {
        return site.conclude(op, &one);
    }
    let zeros = site.again(op.clone().with_attr("value", 0f32).with_attr("str_value", ""))?;
    let filled = site.binary("elementwise_add", &zeros, &one)?;
    site.conclude(op, &filled)
}

/// The extremes stand for an open end of a slice, which cutting them leaves open.
fn holds_large_integer(op: &Op) -> bool {
    let is_large = |value: f64| (2f64.powi(31) + 1.0..2f64.powi(63)).contains(&value.abs());
    op.dtype("dtype") == Some(DType::INT64)
        && Constant::of(op)
            .map_or_else(|| op.real("value").is_some_and(is_large), |it| it.values().any(|it| is_large(it.to_f64())))
}

fn is_fed(site: &Site, op: &Op) -> bool {
    site.comes_from(op, "X", &["feed"])
}

fn copy(site: &mut Site, op: &Op) -> Done {
    site.conclude(op, &data(op)?)
}

fn dropout_by_scale(site: &mut Site, op: &Op) -> Done {
    if says(op, "dropout_implementation", "upscale_in_train") {
        return copy(site, op);
    }
    let kept = site.scale(&data(op)?, 1.0 - site.number(op, "dropout_prob") as f32, 0.0)?;
    site.conclude(op, &kept)
}

/// The results that are read and have another dtype than the declared one, each with that.
fn misdeclared(site: &Site, op: &Op) -> impl Iterator<Item = (Name, DType)> {
    let real = op.writes().filter_map(|name| Some((Name::from(name), site.tensor_dtype(name)?)));
    real.filter(|(name, dtype)| site.var(name).and_then(Var::dtype) != Some(*dtype) && site.usage(name).is_read)
}
