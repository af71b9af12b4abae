//! Elementwise ops, reductions and constants.

use super::fault::{
    EVERY_TOOL, LITE, LITE_AND_ONNX, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, fault, fault_on_x86,
};
use super::integers::scale_in_steps;
use crate::{
    engine::{
        Done, Pattern, Site, Term, axis_of, data, has_any, input, is_copy, is_set, is_settled, list, result, says,
        settled,
    },
    ops::Fact,
    program::{DType, Name, Op, Scalar, Var, constant::Constant},
    recipes::{axes::transposes_a_vector, decompose, tensors::count_to},
};

const REDUCTIONS: &[&str] = &["reduce_max", "reduce_mean", "reduce_min", "reduce_prod", "reduce_sum"];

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
        .rewrite(decompose)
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
    fault(EVERY_TOOL, &["reduce_sum"], "gives no bool")
        .when(|site, op| dtypes(site, op) == Some((DType::BOOL, DType::BOOL)))
        .rewrite(|site, op| site.replace_with(op.clone().with_kind("reduce_any")))
        .proof("devices/truths"),
    fault(EVERY_TOOL, &["reduce_sum"], "sums in the dtype of its input")
        .when(|site, op| dtypes(site, op).is_some_and(|(from, to)| from != to))
        .rewrite(|site, op| {
            let dtype = site.dtype(&result(op)?)?;
            let sum = op.clone().with_input("X", &site.cast(&data(op)?, dtype)?).with_attr("in_dtype", -1);
            // Left to itself, a sum of int32 is int64.
            site.replace_with(sum.with_attr("out_dtype", if dtype == DType::INT32 { dtype.0 } else { -1 }))
        })
        .proof("patterns/sum_int_to_float_331_json"),
    fault(EVERY_TOOL, &[], "goes by a declared dtype that the exporter got wrong")
        .when(|site, op| misdeclared(site, op).next().is_some())
        .rewrite(|site, op| {
            for (name, dtype) in Vec::from_iter(misdeclared(site, op)) {
                let (is_scalar, dims) = (site.was_scalar(name.as_bytes()), site.declared_dims(&name));
                let fact = if is_scalar { Fact::of(dtype, &[]) } else { site.fact(&name).into_owned() };
                site.redeclare(&name, fact, |var| var.with_tensor(dtype, &dims));
            }
            site.replace_with(op.clone())
        })
        .proof("devices/orderings"),
    fault(LITE, &["reduce_all", "reduce_any"], "takes only one axis or all")
        .when(|site, op| !is_set(op, "reduce_all") && (2..dims(site, op, "X").len()).contains(&list(op, "dim").len()))
        .rewrite(decompose)
        .proof("devices/predicates"),
    fault(LITE_AND_ONNX, &["fill_constant"], "reads its value as a float32")
        .when(|_, op| precise_value(op).is_some())
        .rewrite(fill_from_table)
        .proof("patterns/full_0d_int64_331_json"),
    fault(OPENVINO, &["assign_value", "fill_any_like", "fill_constant", "set_value"], "cuts an int64 to 32 bits")
        .when(|_, op| holds_large_integer(op))
        .proof("downgrade/fill_constant_331"),
    fault_on_x86(&["pow"], "is wrong for some negative numbers")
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
    fault(ONNX, &["scale"], "drops a small bias, and a factor close to 1")
        .when(|_, op| {
            let is_dropped = |gap: f64| gap != 0.0 && gap.abs() <= 1e-6;
            op.real("bias").is_some_and(is_dropped) || op.real("scale").is_some_and(|it| is_dropped(it - 1.0))
        })
        .formula(scale_in_steps)
        .by_form()
        .proof("devices/small_numbers"),
    fault(LITE_AND_ONNX, &["log1p", "logsigmoid"], "loses a result close to zero, or far from it")
        .when(|site, op| site.dtype_in(op, "X") == Some(DType::FLOAT32))
        .rewrite(decompose)
        .proof("devices/small_numbers"),
    fault(LITE, &["p_norm"], "adds its `epsilon`, which Paddle leaves out")
        .when(|_, op| op.real("epsilon") != Some(0.0))
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("epsilon", 0f32)))
        .proof("devices/small_numbers"),
    fault(LITE_AND_ONNX, &["log_softmax"], "goes on below -64, where Paddle stops")
        .rewrite(decompose)
        .proof("devices/small_numbers"),
    fault(OPENVINO_AND_ONNX, &["atan2"], "is wrong on the axes").rewrite(decompose).proof("devices/elementary"),
    fault(OPENVINO_AND_ONNX, &["linspace"], "takes only a constant count above 1")
        .when(|site, op| {
            let count = op.input("Num").and_then(|count| site.constant(&count)?.first()?.to_i64());
            count.is_none_or(|count| count < 2)
        })
        .formula(linspace)
        .proof("devices/sizes_in_tensors"),
    fault_on_x86(REDUCTIONS, "gives stray memory for some of more than four axes")
        .when(|site, op| {
            let rank = dims(site, op, "X").len();
            rank > 4 && !is_set(op, "reduce_all") && (1..rank).contains(&list(op, "dim").len())
        })
        .formula(reduce_as_three_axes)
        .proof("devices/reduced_volumes"),
    fault(ONNX, &["cast"], "loses the cast of floats to integers before a cast to bool")
        .when(|site, op| {
            let first = op.input("X").and_then(|x| site.writer(&x)).filter(|it| it.kind() == "cast");
            op.dtype("out_dtype") == Some(DType::BOOL)
                && site.dtype_in(op, "X").is_some_and(DType::is_integer)
                && first.and_then(|it| site.dtype_in(it, "X")).is_some_and(DType::is_float)
        })
        .formula(|site, op| site.with_number("not_equal", &data(op)?, 0.0))
        .proof("devices/truths"),
    fault(EVERY_TOOL, &["matmul_v2"], "transposes a vector")
        .when(|site, op| turned_vectors(site, op).next().is_some())
        .rewrite(|site, op| {
            site.replace_with(turned_vectors(site, op).fold(op.clone(), |op, it| op.with_attr(it, false)))
        })
        .proof("devices/contractions"),
    fault(OPENVINO, &["cast"], "gives no bools of the values of a `top_k_v2`")
        .when(|site, op| op.dtype("out_dtype") == Some(DType::BOOL) && site.comes_from(op, "X", &["top_k_v2"]))
        .formula(|site, op| site.with_number("not_equal", &data(op)?, 0.0))
        .proof("devices/truths"),
    fault(OPENVINO, &["cumsum"], "is not folded, so that a size made of constants by it stays undefined")
        .when(|site, op| {
            let is_plain = !is_set(op, "reverse") && !is_set(op, "exclusive") && dims(site, op, "X").len() == 1;
            is_plain
                && op
                    .input("X")
                    .is_some_and(|x| site.dtype(&x).is_ok_and(DType::is_integer) && site.constant(&x).is_some())
        })
        .formula(|site, op| {
            let (x, mut total) = (data(op)?, 0i64);
            let sums = site.constant(&x).unwrap_or_default().into_iter().map(|number| {
                total = total.wrapping_add(number.to_i64().unwrap_or(0));
                Scalar::Int(total)
            });
            Ok(site.table(site.dtype(&x)?, &site.dims(&x), sums))
        })
        .proof("devices/truths"),
    fault(OPENVINO_AND_ONNX, &["range"], "counts constant steps in float64")
        .when(|site, op| safe_end(site, op).is_some())
        .rewrite(|site, op| {
            let end = site.full(safe_end(site, op).ok_or("its bounds are not constant")?, DType::FLOAT32, &[1]);
            site.replace_with(op.clone().with_input("End", &end))
        })
        .proof("devices/odd_sizes"),
    fault(ONNX, &["range"], "counts computed steps in float64")
        .when(|site, op| {
            let is_whole = |step: Vec<Scalar>| step.iter().all(|it| it.to_f64().fract() == 0.0);
            site.dtype_in(op, "Step") == Some(DType::FLOAT32)
                && !is_settled(op)
                && op.reads().any(|name| site.constant(&name.into()).is_none())
                && !op.input("Step").and_then(|step| site.constant(&step)).is_some_and(is_whole)
        })
        .rewrite(end_between_steps)
        .proof("devices/odd_sizes"),
    fault(EVERY_TOOL, &["matmul"], "transposes no vector")
        .when(transposes_a_vector)
        .proof("devices/first_product_of_a_column"),
    fault(ONNX, &["matmul"], "fails on two vectors")
        .when(|site, op| dims(site, op, "X").len() == 1 && dims(site, op, "Y").len() == 1)
        .rewrite(decompose)
        .proof("devices/odd_options"),
];

fn dtypes(site: &Site, op: &Op) -> Option<(DType, DType)> {
    site.dtype(&data(op).ok()?).ok().zip(site.dtype(&result(op).ok()?).ok())
}

/// The attributes that ask for the transpose of an operand with one axis, which Paddle leaves as it is.
fn turned_vectors(site: &Site, op: &Op) -> impl Iterator<Item = &'static str> + use<> {
    let is_turned =
        |(slot, attr): (&str, &'static str)| (is_set(op, attr) && dims(site, op, slot).len() == 1).then_some(attr);
    [("X", "trans_x"), ("Y", "trans_y")].map(is_turned).into_iter().flatten()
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

fn linspace(site: &mut Site, op: &Op) -> Term {
    if site.dtype(&result(op)?)? != DType::FLOAT32 {
        return Err("its stand-in gives only float32".into());
    }
    let mut number = |slot, dtype| {
        let number = site.cast(&input(op, slot)?, dtype)?;
        site.reshape(&number, &[1])
    };
    let (start, stop) = (number("Start", DType::FLOAT32)?, number("Stop", DType::FLOAT32)?);
    let (count, gaps) = (number("Num", DType::INT32)?, number("Num", DType::FLOAT32)?);
    let (places, gaps) = (count_to(site, &count)?, site.scale(&gaps, 1.0, -1.0)?);
    let (places, gaps) = (site.cast(&places, DType::FLOAT32)?, site.with_number("elementwise_max", &gaps, 1.0)?);
    // Weighing the two ends gives each of them exactly.
    let late = site.binary("elementwise_div", &places, &gaps)?;
    let early = site.scale(&late, -1.0, 1.0)?;
    let (early, late) =
        (site.binary("elementwise_mul", &early, &start)?, site.binary("elementwise_mul", &late, &stop)?);
    site.binary("elementwise_add", &early, &late)
}

/// Reduces one axis at a time, between all those before it and all those after it.
fn reduce_as_three_axes(site: &mut Site, op: &Op) -> Term {
    let (mut term, rank) = (data(op)?, site.rank(&data(op)?));
    let mut axes = list(op, "dim").into_iter().map(|axis| axis_of(axis, rank)).collect::<Result<Vec<_>, _>>()?;
    axes.sort_unstable();
    for axis in axes.into_iter().rev() {
        let (rank, mut model) = (site.rank(&term), site.slice(&term, axis, 0, 1)?);
        if !is_set(op, "keep_dim") {
            model = site.squeeze(&model, axis)?;
        }
        let merged = site.flatten(&term, (axis + 1).min(rank - 1), rank - 1)?;
        let merged = site.flatten(&merged, 0, axis.saturating_sub(1))?;
        let reduced = site.reduced(op.kind(), &merged, &[axis.min(1) as i64], true)?;
        term = site.reshape_as(&reduced, &model)?;
    }
    Ok(term)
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
    match (&list(op, "shape")[..], op.reads().next()) {
        ([1], None) => return site.conclude(op, &one),
        ([], None) => return site.reshape(&one, &[]).and_then(|scalar| site.conclude(op, &scalar)),
        _ => {}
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

/// An end half a step after the last element, for a constant range to which float64 gives another length.
fn safe_end(site: &Site, op: &Op) -> Option<f64> {
    let number = |slot| {
        let name = op.input(slot).filter(|_| site.dtype_in(op, slot) == Some(DType::FLOAT32))?;
        Some(site.constant(&name)?.first()?.to_f64())
    };
    let (start, end, step) = (number("Start")?, number("End")?, number("Step")?);
    let count = f64::from(((end as f32 - start as f32) / step as f32).ceil());
    (count.is_finite() && count > 0.0 && count != ((end - start) / step).ceil()).then_some(start + (count - 0.5) * step)
}

/// `safe_end` at run time.
fn end_between_steps(site: &mut Site, op: &Op) -> Done {
    let (start, step) = (input(op, "Start")?, input(op, "Step")?);
    let span = site.binary("elementwise_sub", &input(op, "End")?, &start)?;
    let steps = site.binary("elementwise_div", &span, &step)?;
    let count = site.unary("ceil", &steps)?;
    let steps = site.scale(&count, 1.0, -0.5)?;
    let span = site.binary("elementwise_mul", &steps, &step)?;
    let end = site.binary("elementwise_add", &start, &span)?;
    site.replace_with(settled(op.clone().with_input("End", &end)))
}
