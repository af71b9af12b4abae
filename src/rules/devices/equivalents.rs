//! Ops that a deployment tool lacks, and that others add up to.

use super::{axis_of, data, result};
use crate::{
    finding::Rule,
    program::{DType, Op},
    rules::{
        formula::Term,
        run::{Run, UNTOUCHED, repaired},
        site::{Site, input},
    },
};

pub(in crate::rules) static RULE: Rule = Rule {
    id: "device-equivalent",
    summary: "A deployment tool lacks an op that others can stand in for",
    explanation: "Each tool has 150 to 250 of Paddle's ops. Where those can say the same as one that it lacks, as \
        `matmul_v2` can for `bmm`, progmig writes the op in them. `progmig targets TOOL` lists a tool's ops.",
    advice: "export the model without this op",
    allowable: false,
};

/// `None` when it does not hold for this use of the op.
type Formula = fn(&mut Site, &Op) -> Option<Term>;

/// Ops whose stand-in has the same attributes.
const ALIASES: [(&str, &str); 8] = [
    ("bmm", "matmul_v2"),
    ("mv", "matmul_v2"),
    ("depthwise_conv2d_transpose", "conv2d_transpose"),
    ("reduce_amax", "reduce_max"),
    ("reduce_amin", "reduce_min"),
    ("squeeze", "squeeze2"),
    ("unbind", "unstack"),
    ("unsqueeze", "unsqueeze2"),
];

const FORMULAS: &[(&str, Formula)] = &[
    ("addmm", |site, op| Some(addmm(site, op))),
    ("arg_min", |site, op| is_float(site, op).then(|| arg_min(site, op))),
    ("bitwise_and", logical),
    ("bitwise_not", logical),
    ("bitwise_or", logical),
    ("bitwise_xor", logical),
    ("brelu", |site, op| Some(bounded(site, op))),
    ("ceil", |site, op| is_float(site, op).then(|| ceil(site, op))),
    ("fill_zeros_like", |site, op| Some(data(op).and_then(|x| site.full_like(&x, 0.0)))),
    ("increment", |site, op| Some(increment(site, op))),
    ("instance_norm", instance_norm),
    ("log10", |site, op| is_float(site, op).then(|| logarithm(site, op, std::f32::consts::LOG10_E))),
    ("log2", |site, op| is_float(site, op).then(|| logarithm(site, op, std::f32::consts::LOG2_E))),
    ("log_softmax", |site, op| Some(log_softmax(site, op))),
    ("mean", |site, op| Some(data(op).and_then(|x| site.reduced("reduce_mean", &x, &[], false)))),
    ("mish", |site, op| (number(op, "threshold", 20.0) == 20.0).then(|| mish(site, op))),
    ("mul", mul),
    ("prelu", |site, op| Some(prelu(site, op))),
    ("reciprocal", |site, op| Some(reciprocal(site, op))),
    ("size", |site, op| Some(size(site, op))),
    ("softsign", |site, op| Some(softsign(site, op))),
    ("square", |site, op| Some(data(op).and_then(|x| site.binary("elementwise_mul", &x, &x)))),
    ("sum", |site, op| Some(sum(site, op))),
];

pub(in crate::rules) fn apply(run: &mut Run) {
    let Some(tool) = run.target.tool() else { return };
    run.each_where(
        |kind| !tool.runs(kind),
        &RULE,
        |site, op| {
            let kind = op.kind();
            if let Some((_, alias)) = ALIASES.iter().find(|(lacking, alias)| *lacking == kind && tool.runs(alias)) {
                site.emit(match (kind, op.clone().with_kind(alias)) {
                    ("mv", alias) => alias.without_input("Vec").with_inputs("Y", op.inputs("Vec")),
                    ("unbind", _) => {
                        let (parts, axis) = (op.outputs("Out"), op.int("axis").unwrap_or(0) as i32);
                        let unstack = Op::new(alias).with_inputs("X", op.inputs("X")).with_attr("axis", axis);
                        unstack.with_attr("num", parts.len() as i32).with_outputs("Y", parts)
                    }
                    (_, alias) => alias,
                });
                return repaired(format!("{tool} has `{alias}` in place of `{kind}`"));
            }
            let formula = FORMULAS.iter().find(|(lacking, _)| *lacking == kind);
            // Where a formula does not serve, the op stays and is reported as one that the tool lacks.
            let Some((Ok(term), Ok(out))) = formula.and_then(|(_, it)| it(site, op)).map(|it| (it, result(op))) else {
                return UNTOUCHED;
            };
            if !site.emitted.iter().all(|op| tool.runs(op.kind())) {
                return UNTOUCHED;
            }
            site.finish(&term, &out);
            repaired(format!("{tool} has no op `{kind}`"))
        },
    );
}

fn is_float(site: &Site, op: &Op) -> bool {
    data(op).and_then(|x| site.dtype(&x)).is_ok_and(|dtype| dtype == DType::FLOAT32)
}

fn number(op: &Op, attr: &str, default: f32) -> f32 {
    op.real(attr).map_or(default, |number| number as f32)
}

fn addmm(site: &mut Site, op: &Op) -> Term {
    let (x, y, bias) = (input(op, "X")?, input(op, "Y")?, input(op, "Input")?);
    let product = site.shaped(Op::new("matmul_v2").with_input("Y", &y), &x, &site.dims(&result(op)?))?;
    let product = site.scale(&product, number(op, "Alpha", 1.0), 0.0)?;
    let bias = site.scale(&bias, number(op, "Beta", 1.0), 0.0)?;
    site.binary("elementwise_add", &product, &bias)
}

fn arg_min(site: &mut Site, op: &Op) -> Term {
    let (negated, out) = (site.scale(&data(op)?, -1.0, 0.0)?, result(op)?);
    let op = op.clone().with_kind("arg_max").with_input("X", &negated);
    Ok(site.produce(op, site.dtype(&out)?, &site.dims(&out)))
}

fn logical(site: &mut Site, op: &Op) -> Option<Term> {
    let x = data(op).ok().filter(|x| site.dtype(x).is_ok_and(|dtype| dtype == DType::BOOL))?;
    let kind = op.kind().replace("bitwise", "logical");
    Some(match op.input("Y") {
        Some(y) => site.binary(&kind, &x, &y),
        None => site.unary(&kind, &x),
    })
}

fn bounded(site: &mut Site, op: &Op) -> Term {
    let clip = Op::new("clip").with_attr("min", number(op, "t_min", 0.0)).with_attr("max", number(op, "t_max", 24.0));
    site.apply(clip, &data(op)?)
}

fn ceil(site: &mut Site, op: &Op) -> Term {
    // Adding -0 keeps the sign of a zero.
    let negated = site.scale(&data(op)?, -1.0, -0.0)?;
    let floor = site.unary("floor", &negated)?;
    site.scale(&floor, -1.0, -0.0)
}

fn increment(site: &mut Site, op: &Op) -> Term {
    site.with_number("elementwise_add", &data(op)?, number(op, "step", 1.0).into())
}

/// With one group for each channel.
fn instance_norm(site: &mut Site, op: &Op) -> Option<Term> {
    let x = data(op).ok()?;
    let channels = *site.dims(&x).get(1).filter(|channels| **channels > 0)?;
    let [scale, bias] = [("Scale", 1.0), ("Bias", 0.0)]
        .map(|(slot, neutral)| op.input(slot).unwrap_or_else(|| site.full(neutral, DType::FLOAT32, &[channels])));
    let norm = Op::new("group_norm").with_input("X", &x).with_input("Scale", &scale).with_input("Bias", &bias);
    let norm = norm.with_attr("groups", channels as i32).with_attr("epsilon", number(op, "epsilon", 1e-5));
    Some(site.temp_like(&x).inspect(|y| site.emit(norm.with_output("Y", y))))
}

fn logarithm(site: &mut Site, op: &Op, factor: f32) -> Term {
    let natural = site.unary("log", &data(op)?)?;
    site.scale(&natural, factor, 0.0)
}

/// Paddle's kernel keeps the shifted values above -64.
fn log_softmax(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let axis = axis_of(op.int("axis").unwrap_or(-1), site.rank(&x))?;
    let largest = site.reduced("reduce_max", &x, &[axis], true)?;
    let shifted = site.binary("elementwise_sub", &x, &largest)?;
    let shifted = site.with_number("elementwise_max", &shifted, -64.0)?;
    let powers = site.unary("exp", &shifted)?;
    let total = site.reduced("reduce_sum", &powers, &[axis], true)?;
    let total = site.unary("log", &total)?;
    site.binary("elementwise_sub", &shifted, &total)
}

fn mish(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let soft = site.unary("softplus", &x)?;
    let gate = site.unary("tanh", &soft)?;
    site.binary("elementwise_mul", &x, &gate)
}

/// The `fc` of Paddle 1.x, for a weight that is a matrix.
fn mul(site: &mut Site, op: &Op) -> Option<Term> {
    let (x, y, out) = (op.input("X")?, op.input("Y").filter(|y| site.rank(y) == 2)?, result(op).ok()?);
    let kept = usize::try_from(op.int("x_num_col_dims").unwrap_or(1)).ok().filter(|kept| *kept < site.rank(&x))?;
    let rows = site.flatten(&x, kept, site.rank(&x) - 1);
    Some(rows.and_then(|rows| site.shaped(Op::new("matmul_v2").with_input("Y", &y), &rows, &site.dims(&out))))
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

fn size(site: &mut Site, op: &Op) -> Term {
    let sizes = site.shape_of(&data(op)?);
    let sizes = site.cast(&sizes, DType::INT64)?;
    site.reduced("reduce_prod", &sizes, &[0], true)
}

fn softsign(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let magnitude = site.unary("abs", &x)?;
    let divisor = site.scale(&magnitude, 1.0, 1.0)?;
    site.binary("elementwise_div", &x, &divisor)
}

fn sum(site: &mut Site, op: &Op) -> Term {
    op.inputs("X").iter().skip(1).try_fold(data(op)?, |total, x| site.binary("elementwise_add", &total, x))
}
