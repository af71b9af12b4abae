//! Activations and other functions of single elements.

use super::{Decomposition, floats, formula};
use crate::{
    engine::{Site, Term, data, input},
    program::Op,
    recipes::rounding::nearest,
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
