//! Conversions to float16 and bfloat16, which older releases make by cutting bits off.

use half::f16;

use crate::{
    engine::{
        On, Pattern,
        Remedy::{self, Formula},
        Site, Step, Term, UNTOUCHED, blocked_as, repaired, settled,
    },
    program::{
        DType, Name, Op, Scalar, Value,
        constant::{Constant, UNIFIED},
    },
    report::Rule,
    rules::legalize::DEVICE_DTYPE,
    target::{
        Behaviour, Release,
        narrowing::{narrow, rounds_since},
    },
};

pub static RULE: Rule = Rule {
    id: "half-rounding",
    summary: "A conversion to float16 or bfloat16 rounds differently on the target",
    explanation: "On the CPU, Paddle truncates to bfloat16 up to 2.6 and to float16 up to 3.1. Later releases round to \
        the nearest value, so a result can differ in its last bit. progmig narrows constants itself, as the exporting \
        release would, and rounds before a `cast` that would truncate. It does not make a later release truncate.",
    advice: "keep the tensor in float32, or pass `--allow half-rounding` if the last bit does not matter",
    allowable: true,
};

const NARROWERS: &[&str] = &["cast", "fill_any_like"];
const REMEDIES: [Remedy; 2] = [Formula(round_first), Formula(refuse)];

pub(super) const ROWS: &[Pattern] = &[
    Pattern::change(&RULE, Behaviour::FLOAT16_ROUNDING, NARROWERS, "narrows to float16", REMEDIES)
        .when(|site, op| loses_bits(site, op, DType::FLOAT16))
        .proof("patterns/cast_large_int_to_float16_331_json"),
    Pattern::change(&RULE, Behaviour::since(Release::V3_0), NARROWERS, "narrows to bfloat16", REMEDIES)
        .when(|site, op| loses_bits(site, op, DType::BFLOAT16))
        .proof("sweep/cast_through_bfloat16_300"),
    Pattern::check(&RULE, On::Every, &["set_value", "assign_value", "fill_constant", "fill_any_like"], constant)
        .proof("downgrade/av_bfloat16_331"),
];

/// The dtype of a constant, or the one that an op converts to.
fn wanted(site: &Site, op: &Op) -> Option<DType> {
    let named = op.dtype(if op.kind() == "cast" { "out_dtype" } else { "dtype" }).filter(|dtype| dtype.0 >= 0);
    named.or_else(|| site.dtype(&op.output("Out")?).ok())
}

/// The tensor whose elements the op converts.
fn converted(op: &Op) -> Option<Name> {
    if let Some(Value::Var(value)) = op.value("value") {
        Some(value)
    } else {
        op.input("X").filter(|_| op.kind() == "cast")
    }
}

fn is_exact(value: f32, dtype: DType) -> bool {
    narrow(value, dtype, true).to_bits() == narrow(value, dtype, false).to_bits()
}

fn loses_bits(site: &Site, op: &Op, to: DType) -> bool {
    let Some(x) = converted(op).filter(|_| wanted(site, op) == Some(to)) else { return false };
    let fits = |from: DType| from == to || matches!(from, DType::BOOL | DType::INT8 | DType::UINT8);
    let widened = site.writer(&x).filter(|writer| writer.kind() == "cast").and_then(|cast| site.dtype_in(cast, "X"));
    !site.dtype(&x).into_iter().chain(widened).any(fits)
        && !site.constant(&x).is_some_and(|all| all.iter().all(|number| is_exact(number.to_f32(), to)))
}

fn round_first(site: &mut Site, op: &Op) -> Term {
    let (x, to) = converted(op).zip(wanted(site, op)).ok_or("it converts nothing")?;
    let rounded = round_beforehand(site, &x, to)?;
    site.again(settled(match op.kind() {
        "cast" => op.clone().with_input("X", &rounded).with_attr("in_dtype", DType::FLOAT32),
        _ => op.clone().with_attr("value", Value::Var(rounded)),
    }))
}

fn refuse(site: &mut Site, _: &Op) -> Term {
    let rule = if site.target.tool().is_some() { &DEVICE_DTYPE } else { &RULE };
    blocked_as(rule, "a target that rounds cannot be made to truncate".to_owned())
}

/// The float32 numbers nearest to `x` that `to` holds, with ties to even.
///
/// Adding and then subtracting a number whose last float64 bit is the last bit that `to` keeps of `x` does the rounding.
fn round_beforehand(site: &mut Site, x: &Name, to: DType) -> Term {
    let (fraction_bits, smallest_normal) =
        if to == DType::FLOAT16 { (10, f16::MIN_POSITIVE.into()) } else { (7, f32::MIN_POSITIVE) };
    let single = site.cast(x, DType::FLOAT32)?;
    let x = site.cast(&single, DType::FLOAT64)?;
    let magnitude = site.unary("abs", &x)?;
    let magnitude =
        site.apply(Op::new("clip").with_attr("min", smallest_normal).with_attr("max", f32::MAX), &magnitude)?;
    // These two products differ by the highest bit of the magnitude.
    let above = site.with_number("elementwise_mul", &magnitude, 2f64.powi(52) + 1.0)?;
    let below = site.with_number("elementwise_mul", &above, 1.0 - 2f64.powi(-53))?;
    let highest_bit = site.binary("elementwise_sub", &above, &below)?;
    let carrier = site.with_number("elementwise_mul", &highest_bit, 1.5 * 2f64.powi(52 - fraction_bits))?;
    let carried = site.binary("elementwise_add", &x, &carrier)?;
    let rounded = site.binary("elementwise_sub", &carried, &carrier)?;
    // That has lost the sign of what rounds to zero.
    let (is_nonzero, signed_zero) = (site.cast(&rounded, DType::BOOL)?, site.with_number("elementwise_mul", &x, 0.0)?);
    let rounded = site.select(&is_nonzero, &rounded, &signed_zero)?;
    site.cast(&rounded, DType::FLOAT32)
}

fn constant(site: &mut Site, op: &Op) -> Step {
    let Some((dtype, since)) = wanted(site, op).and_then(|it| Some((it, rounds_since(it)?))) else { return UNTOUCHED };
    let values: Vec<f32> = match Constant::of(op) {
        Some(constant) => constant.values().map(Scalar::to_f32).collect(),
        None => {
            let text = op.text("str_value").and_then(|text| text.parse::<f64>().ok());
            text.or(op.real("value")).map(|value| value as f32).into_iter().collect()
        }
    };
    if values.iter().all(|value| is_exact(*value, dtype)) {
        return UNTOUCHED;
    }
    let rounds = site.is_from(since, &format!("rounding to {dtype}"))?;
    // A tool may round a constant or not, whatever it does in a cast.
    if rounds == (site.release() >= since) && site.target.tool().is_none() {
        return UNTOUCHED;
    }
    let mut exact = values.into_iter().map(|value| narrow(value, dtype, rounds));
    site.emit(match Constant::of(op).and_then(Constant::holder) {
        Some(UNIFIED) => op.clone().with_scalars(UNIFIED, exact.map(|value| Scalar::Real(value.into()))),
        Some("fp64_values") => op.clone().with_attr("fp64_values", exact.map(f64::from).collect::<Vec<_>>()),
        Some(holder) => op.clone().without_attrs(&[holder]).with_attr("fp16_values", exact.collect::<Vec<_>>()),
        None if op.attr("str_value").is_some() => {
            op.clone().with_attr("value", exact.next().unwrap_or(0.0)).with_attr("str_value", "")
        }
        None => op.clone().with_attr("value", exact.next().unwrap_or(0.0)),
    });
    repaired(format!("{} would round this {dtype} constant differently", site.target.name()))
}
