//! Conversions to float16 and bfloat16, which older releases make by cutting bits off.

use half::{bf16, f16};

use super::{
    formula::Term,
    run::{Obstacle, Run, Step, UNTOUCHED, blocked, repaired},
    site::{Site, input},
};
use crate::{
    finding::Rule,
    program::{
        DType, Name, Op, Scalar,
        constant::{Constant, UNIFIED},
    },
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "half-rounding",
    summary: "A conversion to float16 or bfloat16 rounds differently on the target",
    explanation: "On the CPU, Paddle truncates to bfloat16 up to 2.6 and to float16 up to 3.1. Later releases round to \
        the nearest value, so a result can differ in its last bit. progmig narrows constants itself, as the exporting \
        release would, and rounds before a `cast` that would truncate. It does not make a later release truncate.",
    advice: "keep the tensor in float32, or pass `--allow half-rounding` if the last bit does not matter",
    allowable: true,
};

/// The first release that rounds to `dtype`.
fn rounds_since(dtype: DType) -> Option<Release> {
    match dtype {
        DType::FLOAT16 => Some(Release::V3_2),
        DType::BFLOAT16 => Some(Release::V3_0),
        _ => None,
    }
}

/// The value of `dtype` that a kernel makes of `value`.
fn narrow(value: f32, dtype: DType, rounds: bool) -> f32 {
    let nearest = f16::from_f32(value);
    match (dtype, rounds) {
        _ if value.is_nan() => value,
        (DType::BFLOAT16, true) => bf16::from_f32(value).to_f32(),
        (DType::BFLOAT16, false) => f32::from_bits(value.to_bits() & 0xffff_0000),
        (_, false) if value.abs() > f16::MAX.to_f32() => f32::INFINITY.copysign(value),
        (_, false) if nearest.to_f32().abs() > value.abs() => f16::from_bits(nearest.to_bits() - 1).to_f32(),
        _ => nearest.to_f32(),
    }
}

/// Whether the producer rounds, when the target does the opposite.
fn disagreement(site: &Site, dtype: DType) -> Result<Option<bool>, Obstacle> {
    let Some(since) = rounds_since(dtype) else { return Ok(None) };
    let rounds = site.is_from(since, &format!("rounding to {dtype}"))?;
    Ok((rounds != (site.release() >= since)).then_some(rounds))
}

pub(super) fn apply(run: &mut Run) {
    run.each_of(&["cast"], &RULE, cast);
    run.each_of(&["set_value", "assign_value", "fill_constant", "fill_any_like"], &RULE, constant);
}

fn cast(site: &mut Site, op: &Op) -> Step {
    let Some(to) = op.dtype("out_dtype").filter(|to| rounds_since(*to).is_some() && !op.is_stand_in) else {
        return UNTOUCHED;
    };
    let x = input(op, "X")?;
    let fits = |from: DType| from == to || matches!(from, DType::BOOL | DType::INT8 | DType::UINT8);
    let widened =
        site.flow().writer(&x).filter(|writer| writer.kind() == "cast").and_then(|cast| cast.dtype("in_dtype"));
    let is_exact = |number: &Scalar| narrow(number.to_f32(), to, true) == narrow(number.to_f32(), to, false);
    if fits(site.dtype(&x)?)
        || widened.is_some_and(fits)
        || site.flow().constant(&x).is_some_and(|all| all.iter().all(is_exact))
    {
        return UNTOUCHED;
    }
    match disagreement(site, to)? {
        // The tools round. The copy tells a later check, which takes the file for one of 2.4, that this is meant.
        Some(true) if site.target.tool().is_some() => {
            let copy = site.unary("assign", &x)?;
            site.emit(op.clone().with_input("X", &copy));
            repaired(format!("the model's `cast` rounds to {to}, which is not what a file of Paddle 2.4 says"))
        }
        Some(true) => {
            let rounded = round_beforehand(site, &x, to)?;
            site.emit(op.clone().with_input("X", &rounded).with_attr("in_dtype", DType::FLOAT32));
            repaired(format!("the model's `cast` rounds to {to}, and that of Paddle {} truncates", site.release()))
        }
        Some(false) => {
            blocked(format!("the model's `cast` truncates to {to}, and that of Paddle {} rounds", site.release()))
        }
        None => UNTOUCHED,
    }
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
    let declared = op.output("Out").and_then(|out| site.dtype(&out).ok());
    let Some(dtype) = declared.filter(|dtype| rounds_since(*dtype).is_some()) else { return UNTOUCHED };
    let values: Vec<f32> = match Constant::of(op) {
        Some(constant) => constant.values().map(Scalar::to_f32).collect(),
        None => {
            let text = op.text("str_value").and_then(|text| text.parse::<f64>().ok());
            text.or(op.real("value")).map(|value| value as f32).into_iter().collect()
        }
    };
    let is_exact = |value: &f32| narrow(*value, dtype, true).to_bits() == narrow(*value, dtype, false).to_bits();
    if values.iter().all(is_exact) {
        return UNTOUCHED;
    }
    // A tool may round or not, whatever Paddle 2.4 does.
    let disagrees = disagreement(site, dtype)?;
    let Some(rounds) = disagrees.or(site.target.tool().map(|_| false)) else { return UNTOUCHED };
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
    let reader = site.target.tool().map_or_else(|| format!("Paddle {}", site.release()), |tool| tool.to_string());
    repaired(format!("{reader} would round this {dtype} constant differently"))
}

#[cfg(test)]
mod tests {
    use super::{DType, narrow};

    /// What `cast` gave on Paddle 2.6.2 and on 3.3.1.
    #[test]
    fn narrowing_matches_the_kernels() {
        let inputs = [1.0007, 1.006, 65519.0, 1e-7, 4.5e-8];
        let narrowed = |dtype, rounds| inputs.map(|value| narrow(value, dtype, rounds));
        assert_eq!(narrowed(DType::FLOAT16, false), [1.0, 1.005_859_4, f32::INFINITY, 5.960_464_5e-8, 0.0]);
        assert_eq!(narrowed(DType::FLOAT16, true), [1.000_976_6, 1.005_859_4, 65504.0, 1.192_092_9e-7, 5.960_464_5e-8]);
        assert_eq!(narrowed(DType::BFLOAT16, false)[..3], [1.0, 1.0, 65280.0]);
        assert_eq!(narrowed(DType::BFLOAT16, true)[..3], [1.0, 1.007_812_5, 65536.0]);
    }
}
