//! Activations and other functions of single elements.

use super::{Decomposition, floats, formula};
use crate::{
    engine::{Site, Term, data, input},
    program::{Name, Op},
    recipes::{
        rounding::nearest,
        tensors::{negated, where_it_is},
    },
};

pub(super) const ROWS: &[Decomposition] = &[
    formula(&["brelu"], bounded, "patterns/hardtanh_331_json"),
    formula(&["ceil"], ceil, "patterns/ceil_0d_331_json"),
    formula(&["celu"], celu, "sweep/celu_options_float32_262"),
    formula(&["log10"], |site, op| logarithm(site, op, std::f32::consts::LOG10_E), "patterns/log10_331_json"),
    formula(&["log2"], |site, op| logarithm(site, op, std::f32::consts::LOG2_E), "patterns/log2_int64_331_json"),
    formula(&["mish"], mish, "patterns/mish_262"),
    formula(&["prelu"], prelu, "patterns/prelu_of_a_vector_262"),
    formula(&["reciprocal"], reciprocal, "patterns/reciprocal_0d_262"),
    formula(&["rint"], |site, op| nearest(site, &data(op)?, true), "patterns/rint_331_json"),
    formula(&["softsign"], softsign, "patterns/softsign_262"),
    formula(&["square"], |site, op| site.binary("elementwise_mul", &data(op)?, &data(op)?), "patterns/square_0d_262"),
    formula(&["swiglu"], swiglu, "patterns/swiglu_halves_331_json"),
    formula(&["elu", "selu"], elu, "devices/activations"),
    formula(&["hard_shrink", "thresholded_relu"], thresholded, "devices/activations"),
    formula(&["logsigmoid"], log_sigmoid, "devices/activations"),
    formula(&["softshrink", "tanh_shrink"], shrink, "devices/activations"),
];

fn bounded(site: &mut Site, op: &Op) -> Term {
    let [min, max] = ["t_min", "t_max"].map(|attr| site.number(op, attr) as f32);
    site.apply(Op::new("clip").with_attr("min", min).with_attr("max", max), &data(op)?)
}

fn ceil(site: &mut Site, op: &Op) -> Term {
    // Adding -0 keeps the sign of a zero.
    let negated = site.scale(&floats(site, op)?, -1.0, -0.0)?;
    let floor = site.unary("floor", &negated)?;
    site.scale(&floor, -1.0, -0.0)
}

fn logarithm(site: &mut Site, op: &Op, factor: f32) -> Term {
    let natural = site.unary("log", &floats(site, op)?)?;
    site.scale(&natural, factor, 0.0)
}

fn mish(site: &mut Site, op: &Op) -> Term {
    if site.number(op, "threshold") != 20.0 {
        return Err("its stand-in takes `threshold` only at its default".into());
    }
    let x = data(op)?;
    let soft = site.unary("softplus", &x)?;
    let gate = site.unary("tanh", &soft)?;
    site.binary("elementwise_mul", &x, &gate)
}

fn prelu(site: &mut Site, op: &Op) -> Term {
    let (x, mut slope) = (data(op)?, input(op, "Alpha")?);
    let rank = site.rank(&x);
    if op.text("mode").as_deref() == Some("channel") {
        let is_first = op.text("data_format").is_none_or(|format| format.starts_with("NC"));
        let trailing = if is_first { rank.saturating_sub(2) } else { 0 };
        slope = site.reshape(&slope, &[vec![-1], vec![1; trailing]].concat())?;
    }
    let (above, below) = (site.unary("relu", &x)?, site.with_number("elementwise_min", &x, 0.0)?);
    let below = site.binary("elementwise_mul", &below, &slope)?;
    site.binary("elementwise_add", &above, &below)
}

fn reciprocal(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let ones = site.full_like(&x, 1.0)?;
    site.binary("elementwise_div", &ones, &x)
}

fn softsign(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let magnitude = site.unary("abs", &x)?;
    let divisor = site.scale(&magnitude, 1.0, 1.0)?;
    site.binary("elementwise_div", &x, &divisor)
}

fn celu(site: &mut Site, op: &Op) -> Term {
    let (x, alpha) = (input(op, "X")?, site.number(op, "alpha"));
    let ratio = site.with_number("elementwise_div", &x, alpha)?;
    let growth = site.unary("expm1", &ratio)?;
    let below = site.with_number("elementwise_mul", &growth, alpha)?;
    let is_negative = site.with_number("less_than", &x, 0.0)?;
    site.select(&is_negative, &below, &x)
}

fn swiglu(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let (gate, value) = match (op.input("y"), site.dims(&x).last()) {
        (Some(y), _) => (x, y),
        (None, Some(&width @ 0..)) => {
            let last = site.rank(&x) - 1;
            (site.slice(&x, last, 0, width / 2)?, site.slice(&x, last, width / 2, width)?)
        }
        (None, _) => return Err("its stand-in needs a last size that is known".into()),
    };
    let gate = site.unary("silu", &gate)?;
    site.binary("elementwise_mul", &gate, &value)
}

fn elu(site: &mut Site, op: &Op) -> Term {
    let x = floats(site, op)?;
    let below = site.with_number("elementwise_min", &x, 0.0)?;
    let growth = site.unary("expm1", &below)?;
    let curved = site.with_number("elementwise_mul", &growth, site.number(op, "alpha"))?;
    let whole = where_it_is(site, &x, ("greater_than", 0.0), &x, &curved)?;
    if op.kind() == "elu" { Ok(whole) } else { site.with_number("elementwise_mul", &whole, site.number(op, "scale")) }
}

fn thresholded(site: &mut Site, op: &Op) -> Term {
    let x = floats(site, op)?;
    let tested = if op.kind() == "hard_shrink" { site.unary("abs", &x)? } else { x.clone() };
    let rest = site.full_like(&x, op.real("value").unwrap_or(0.0) as f32)?;
    where_it_is(site, &tested, ("greater_than", site.number(op, "threshold")), &x, &rest)
}

fn shrink(site: &mut Site, op: &Op) -> Term {
    let (x, limit) = (floats(site, op)?, site.number(op, "lambda") as f32);
    let part = match op.kind() {
        "tanh_shrink" => site.unary("tanh", &x)?,
        _ => site.apply(Op::new("clip").with_attr("min", -limit).with_attr("max", limit), &x)?,
    };
    site.binary("elementwise_sub", &x, &part)
}

/// `log(1 + exp(-|x|))`, which neither overflows nor loses a small result.
fn softness(site: &mut Site, x: &Name) -> Term {
    let magnitude = site.unary("abs", x)?;
    let exponent = negated(site, &magnitude)?;
    let power = site.unary("exp", &exponent)?;
    site.unary("log1p", &power)
}

fn log_sigmoid(site: &mut Site, op: &Op) -> Term {
    let x = floats(site, op)?;
    let (below, excess) = (site.with_number("elementwise_min", &x, 0.0)?, softness(site, &x)?);
    site.binary("elementwise_sub", &below, &excess)
}

pub(super) fn softplus(site: &mut Site, op: &Op) -> Term {
    let (x, steepness) = (floats(site, op)?, site.number(op, "beta"));
    let steep = site.with_number("elementwise_mul", &x, steepness)?;
    let (above, excess) = (site.unary("relu", &steep)?, softness(site, &steep)?);
    let soft = site.binary("elementwise_add", &above, &excess)?;
    let soft = site.with_number("elementwise_div", &soft, steepness)?;
    where_it_is(site, &steep, ("greater_than", site.number(op, "threshold").min(f32::MAX.into())), &x, &soft)
}
