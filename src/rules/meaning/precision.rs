//! Attributes that Paddle 3.3 holds as float64, and every earlier release as float32.

use super::resize;

use crate::{
    engine::{
        Pattern,
        Remedy::{self, Formula, Nothing, Refuse},
        Site, Term, data,
    },
    ops,
    program::{DType, Op},
    report::Rule,
    rules::legalize::OP_LIMIT,
    target::{Behaviour, Release},
};

pub static RULE: Rule = Rule {
    id: "json-precision",
    summary: "The target stores as a float32 a number that the op uses more exactly",
    explanation: "Paddle 3.3 keeps attributes such as the slope of `leaky_relu` and the `scale` of a resize as \
        float64. Rounding one is harmless on float32 data, unless it changes which pixels a resize reads or how many \
        it writes. On float64 data progmig rebuilds the op from exact constants where it can.",
    advice: "give a resize its output size instead of a factor, or pass `--allow json-precision` to round the number",
    allowable: true,
};

const WIDENED: [(&str, &[&str]); 5] = [
    ("group_norm", &["epsilon"]),
    ("leaky_relu", &["alpha"]),
    ("logit", &["eps"]),
    ("pad3d", &["value"]),
    ("softplus", &["beta", "threshold"]),
];

const fn change(ops: &'static [&'static str], remedy: Remedy) -> Pattern {
    Pattern::change(&RULE, Behaviour::since(Release::V3_3), ops, "keeps the digits of its option", [remedy, Nothing])
        .when(is_too_fine)
}

/// A ProgramDesc has no place for such a number, but its resizes change with the width of their arithmetic too.
const fn resizing(rule: &'static Rule) -> Pattern {
    Pattern::change(
        rule,
        Behaviour::since(Release::V3_3),
        ops::RESIZES,
        "rounds its factor",
        [Formula(resize::alike); 2],
    )
}

pub(super) const ROWS: &[Pattern] = &[
    change(&["group_norm"], Refuse).proof("patterns/group_norm_float64_331_json"),
    change(&["leaky_relu"], Formula(leaky_relu)).proof("patterns/leaky_relu_float64_331_json"),
    change(&["logit"], Formula(logit)).proof("patterns/logit_options_float64_331_json"),
    change(&["pad3d"], Formula(pad)).proof("json/shape"),
    change(&["softplus"], Formula(softplus)).proof("patterns/softplus_options_float64_331_json"),
    resizing(&RULE)
        .when(|site, op| resize::is_wide(op) && resize::differs(site, op))
        .proof("patterns/nearest_by_1.1_of_33_dynamic_331_json"),
    resizing(&OP_LIMIT)
        .when(|site, op| !resize::is_wide(op) && resize::differs(site, op))
        .proof("patterns/bicubic_by_fractions_262"),
];

/// Whether this rule judges what an attribute loses as a float32.
pub fn has_widened(kind: &str, attr: &[u8]) -> bool {
    let is_listed = |(of, attrs): &(&str, &[&str])| *of == kind && attrs.iter().any(|it| it.as_bytes() == attr);
    attr == b"scale" && ops::RESIZES.contains(&kind) || WIDENED.iter().any(is_listed)
}

fn is_too_fine(site: &Site, op: &Op) -> bool {
    let mut numbers = op.attrs().filter(|attr| has_widened(op.kind(), attr.name)).filter_map(|it| it.numbers()?.next());
    site.dtype_in(op, "X").is_some_and(|dtype| numbers.any(|number| !number.survives_float32(dtype)))
}

fn leaky_relu(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let is_positive = site.with_number("greater_than", &x, 0.0)?;
    let leaked = site.with_number("elementwise_mul", &x, site.number(op, "alpha"))?;
    site.select(&is_positive, &x, &leaked)
}

fn logit(site: &mut Site, op: &Op) -> Term {
    let (x, margin) = (data(op)?, site.number(op, "eps"));
    let [min, max] = [margin, 1.0 - margin].map(|bound| site.full(bound, DType::FLOAT64, &[1]));
    let clip = Op::new("clip").with_input("Min", &min).with_input("Max", &max);
    let (clipped, ones) =
        (site.apply(clip.with_attr("min", 0f32).with_attr("max", 1f32), &x)?, site.full_like(&x, 1.0)?);
    let rest = site.binary("elementwise_sub", &ones, &clipped)?;
    let odds = site.binary("elementwise_div", &clipped, &rest)?;
    site.unary("log", &odds)
}

fn pad(site: &mut Site, op: &Op) -> Term {
    let (with_ones, zeros) = (op.clone().with_attr("value", 1f32), site.full_like(&data(op)?, 0.0)?);
    let (padded, border) = (site.again(with_ones.clone())?, site.again(with_ones.with_input("X", &zeros))?);
    let is_border = site.cast(&border, DType::BOOL)?;
    let values = site.with_number("elementwise_mul", &border, site.number(op, "value"))?;
    site.select(&is_border, &values, &padded)
}

fn softplus(site: &mut Site, op: &Op) -> Term {
    let (x, beta) = (data(op)?, site.number(op, "beta"));
    let scaled = site.with_number("elementwise_mul", &x, beta)?;
    let is_linear = site.with_number("greater_than", &scaled, site.number(op, "threshold"))?;
    let grown = site.unary("exp", &scaled)?;
    let soft = site.unary("log1p", &grown)?;
    let soft = site.with_number("elementwise_div", &soft, beta)?;
    site.select(&is_linear, &x, &soft)
}
