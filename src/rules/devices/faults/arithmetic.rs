//! Elementwise ops, reductions and constants.

use super::{
    Done, EVERY_TOOL, Fault, LITE, LITE_AND_ONNX, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, has_any,
    is_set, keep_apart, list, says,
};
use crate::{
    program::{DType, Name, Op, Scalar, constant::Constant},
    rules::{
        devices::{axis_of, data, is_copy, result},
        formula::Term,
        site::{Site, input},
    },
};

const COMPARISONS: &[&str] = &["equal", "greater_equal", "greater_than", "less_equal", "less_than", "not_equal"];

pub(super) const FAULTS: &[Fault] = &[
    Fault {
        tools: LITE_AND_ONNX,
        ops: &["gelu"],
        symptom: "ignores `approximate`",
        strikes: |_, op| is_set(op, "approximate"),
        detour: Some(gelu_by_tanh),
    },
    Fault {
        tools: LITE,
        ops: &["leaky_relu"],
        symptom: "takes no slope above 1",
        strikes: |_, op| op.real("alpha").is_some_and(|slope| slope > 1.0),
        detour: Some(|site, op| {
            let steep = site.scale(&data(op)?, op.real("alpha").unwrap_or(1.0) as f32, 0.0)?;
            let lower = site.binary("elementwise_min", &data(op)?, &steep)?;
            site.conclude(op, &lower)
        }),
    },
    Fault {
        tools: OPENVINO_AND_ONNX,
        ops: &["softplus"],
        symptom: "takes `beta` and `threshold` only at their defaults",
        strikes: |_, op| {
            op.real("beta").is_some_and(|it| it != 1.0) || op.real("threshold").is_some_and(|it| it != 20.0)
        },
        detour: None,
    },
    Fault {
        tools: ONNX,
        ops: &["round"],
        symptom: "takes ties to even",
        strikes: |_, _| true,
        detour: Some(round_away),
    },
    Fault {
        tools: LITE,
        ops: &["p_norm"],
        symptom: "is right only for the 2-norm of one axis",
        strikes: |_, op| op.real("porder").is_some_and(|order| order != 2.0) || is_set(op, "asvector"),
        detour: Some(norm),
    },
    Fault {
        tools: OPENVINO_AND_ONNX,
        ops: &["p_norm"],
        symptom: "takes only one axis, and a finite order other than 0",
        strikes: |_, op| {
            is_set(op, "asvector") || op.real("porder").is_some_and(|order| order == 0.0 || order.is_infinite())
        },
        detour: Some(norm),
    },
    Fault {
        tools: EVERY_TOOL,
        ops: &["reduce_sum"],
        symptom: "sums in the dtype of its input",
        strikes: |site, op| dtypes(site, op).is_some_and(|(from, to)| from != to),
        detour: Some(|site, op| {
            let wide = site.cast(&data(op)?, site.dtype(&result(op)?)?)?;
            site.emit(op.clone().with_input("X", &wide).with_attr("in_dtype", -1).with_attr("out_dtype", -1));
            Ok(())
        }),
    },
    Fault {
        tools: ONNX,
        ops: &["unique"],
        symptom: "goes by a declared dtype that the exporter got wrong",
        strikes: |site, op| !misdeclared_by_unique(site, op).is_empty(),
        detour: Some(|site, op| {
            misdeclared_by_unique(site, op).iter().for_each(|(name, dtype)| site.retype(name, *dtype));
            site.emit(op.clone());
            Ok(())
        }),
    },
    Fault {
        tools: EVERY_TOOL,
        ops: &["assign", "scale", "elementwise_add", "elementwise_sub", "elementwise_mul", "elementwise_div"],
        symptom: "goes by a declared dtype that the exporter got wrong",
        strikes: |site, op| dtypes(site, op).is_some_and(|(from, to)| from != to),
        detour: Some(|site, op| {
            site.retype(&result(op)?, site.dtype(&data(op)?)?);
            site.emit(op.clone());
            Ok(())
        }),
    },
    Fault {
        tools: LITE,
        ops: &["reduce_all", "reduce_any"],
        symptom: "takes only one axis or all",
        strikes: |site, op| {
            !is_set(op, "reduce_all") && (2..dims(site, op, "X").len()).contains(&list(op, "dim").len())
        },
        detour: None,
    },
    Fault {
        tools: LITE,
        ops: COMPARISONS,
        symptom: "broadcasts only its right side",
        strikes: |site, op| left_grows(site, op),
        detour: Some(|site, op| broadcast_first(site, op, None)),
    },
    Fault {
        tools: OPENVINO,
        ops: &["elementwise_floordiv"],
        symptom: "broadcasts only its right side",
        strikes: |site, op| left_grows(site, op),
        detour: Some(|site, op| broadcast_first(site, op, None)),
    },
    Fault {
        tools: LITE,
        ops: &["logical_and", "logical_or", "logical_xor"],
        symptom: "does not broadcast",
        strikes: |site, op| {
            let (x, y) = (dims(site, op, "X"), dims(site, op, "Y"));
            x.len() != y.len() || x.iter().zip(&y).any(|(x, y)| (*x == 1) != (*y == 1))
        },
        detour: Some(|site, op| broadcast_first(site, op, Some(DType::BOOL))),
    },
    Fault {
        tools: LITE,
        ops: &["matmul_v2"],
        symptom: "does not broadcast the leading axes",
        strikes: |site, op| {
            let (x, y) = (dims(site, op, "X"), dims(site, op, "Y"));
            let differs = |(x, y): (&i64, &i64)| (*x == 1) != (*y == 1) && *x >= 0 && *y >= 0;
            let is_batched = x.len() > 2 && y.len() > 2;
            x.len() == 1 && y.len() > 2
                || is_batched && (x.len() != y.len() || x.iter().zip(&y).take(x.len() - 2).any(differs))
        },
        detour: None,
    },
    Fault {
        tools: LITE_AND_ONNX,
        ops: &["fill_constant"],
        symptom: "reads its value as a float32",
        strikes: |_, op| precise_value(op).is_some(),
        detour: Some(fill_from_table),
    },
    Fault {
        tools: OPENVINO,
        ops: &["assign_value", "fill_any_like", "fill_constant", "set_value"],
        symptom: "cuts an int64 to 32 bits",
        strikes: |_, op| holds_large_integer(op),
        detour: None,
    },
    Fault {
        tools: LITE,
        ops: &["pow"],
        symptom: "is wrong for some negative numbers",
        strikes: |_, op| !has_any(op, &["FactorTensor"]),
        detour: Some(|site, op| {
            let x = data(op)?;
            let power = match op.real("factor").unwrap_or(1.0) {
                2.0 => site.binary("elementwise_mul", &x, &x)?,
                exponent => site.with_number("elementwise_pow", &x, exponent)?,
            };
            site.conclude(op, &power)
        }),
    },
    Fault {
        tools: LITE,
        ops: &["abs"],
        symptom: "is fused with the op before it into one that x86 lacks",
        strikes: |site, op| {
            let writer = op.input("X").and_then(|x| site.flow().writer(&x));
            writer.is_some_and(|it| matches!(it.kind(), "elementwise_add" | "elementwise_sub" | "elementwise_mul"))
        },
        detour: Some(keep_apart),
    },
    Fault {
        tools: LITE,
        ops: &["scale"],
        symptom: "renames an input that it only copies",
        strikes: |site, op| is_copy(op) && is_fed(site, op),
        detour: Some(copy),
    },
    Fault {
        tools: OPENVINO,
        ops: &["share_data"],
        symptom: "renames an input that it only copies",
        strikes: is_fed,
        detour: Some(copy),
    },
    Fault {
        tools: LITE_AND_OPENVINO,
        ops: &["dropout"],
        symptom: "fails on a vector or on an input of the model",
        strikes: |site, op| is_set(op, "is_test") && (is_fed(site, op) || dims(site, op, "X").len() < 2),
        detour: Some(dropout_by_scale),
    },
    Fault {
        tools: ONNX,
        ops: &["elementwise_floordiv"],
        symptom: "floors, where that of Paddle 2.4 truncates",
        strikes: |site, op| op.reads().any(|name| !site.flow().is_non_negative(&name.into())),
        detour: Some(|site, op| {
            site.emit(op.clone().with_kind("elementwise_div"));
            Ok(())
        }),
    },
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

/// `floor(|x| + 0.5)` would be wrong just below a half, where the sum rounds up.
fn round_away(site: &mut Site, op: &Op) -> Done {
    let x = data(op)?;
    let magnitude = site.unary("abs", &x)?;
    let whole = site.unary("floor", &magnitude)?;
    let fraction = site.binary("elementwise_sub", &magnitude, &whole)?;
    let is_high = site.with_number("greater_equal", &fraction, 0.5)?;
    let step = site.cast(&is_high, site.dtype(&x)?)?;
    let (nearest, sign) = (site.binary("elementwise_add", &whole, &step)?, site.unary("sign", &x)?);
    let signed = site.binary("elementwise_mul", &nearest, &sign)?;
    site.conclude(op, &signed)
}

fn norm(site: &mut Site, op: &Op) -> Done {
    let (x, order, keeps) = (data(op)?, op.real("porder").unwrap_or(2.0) as f32, is_set(op, "keepdim"));
    let axes =
        if is_set(op, "asvector") { vec![] } else { vec![axis_of(op.int("axis").unwrap_or(-1), site.rank(&x))?] };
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
    site.emit(widened);
    Ok(())
}

/// The integer of a `fill_constant` that only its text holds exactly.
fn precise_value(op: &Op) -> Option<i64> {
    let (text, rounded) = (op.text("str_value").filter(|_| !has_any(op, &["ValueTensor"]))?, op.real("value")?);
    let exact = text.parse().ok().or(text.parse::<f64>().ok().map(|exact| exact as i64))?;
    (matches!(op.dtype("dtype")?, DType::INT32 | DType::INT64) && i128::from(exact) != rounded as i128).then_some(exact)
}

fn fill_from_table(site: &mut Site, op: &Op) -> Done {
    let (value, dtype) = precise_value(op).zip(op.dtype("dtype")).ok_or("it has no value")?;
    let one = site.table(dtype, &[1], [Scalar::Int(value)].into_iter())?;
    if list(op, "shape") == [1] && op.reads().next().is_none() {
        return site.conclude(op, &one);
    }
    let zeros = op.clone().with_attr("value", 0f32).with_attr("str_value", "");
    let zeros = site.produce(zeros, dtype, &site.dims(&result(op)?));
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
    op.input("X").and_then(|x| site.flow().writer(&x)).is_some_and(|writer| writer.kind() == "feed")
}

fn copy(site: &mut Site, op: &Op) -> Done {
    site.conclude(op, &data(op)?)
}

fn dropout_by_scale(site: &mut Site, op: &Op) -> Done {
    if says(op, "dropout_implementation", "upscale_in_train") {
        return copy(site, op);
    }
    let kept = site.scale(&data(op)?, 1.0 - op.real("dropout_prob").unwrap_or(0.5) as f32, 0.0)?;
    site.conclude(op, &kept)
}

/// Each result with the dtype that it really has, where Paddle 3 declares float32.
fn misdeclared_by_unique(site: &Site, op: &Op) -> Vec<(Name, DType)> {
    let (of_values, of_positions) = (data(op).and_then(|x| site.dtype(&x)).ok(), op.dtype("dtype"));
    let results = [("Out", of_values), ("Indices", of_positions), ("Index", of_positions), ("Counts", of_positions)];
    let named = results.into_iter().filter_map(|(slot, dtype)| op.output(slot).zip(dtype));
    named.filter(|(name, dtype)| site.dtype(name).is_ok_and(|declared| declared != *dtype)).collect()
}
