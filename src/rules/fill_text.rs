//! The number that `fill_constant` keeps as text, which releases parse differently.

use super::{
    run::{Run, Step, UNTOUCHED, blocked, repaired},
    site::{Site, output},
};
use crate::{
    finding::Rule,
    program::{DType, Op, Scalar},
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "fill-text",
    summary: "The target reads another number from the text of a `fill_constant`",
    explanation: "`fill_constant` keeps its number as text. Up to Paddle 2.2 an int64 is read as an integer, and from 2.3 \
        through a float64, which changes numbers past 2^53. Paddle 2.3 and 2.4 also fail on numbers below 2.2e-308. \
        progmig writes the number that the exporting release would have used, in a way that the target reads exactly.",
    advice: "use a number that a float64 holds exactly",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    run.each_of(&["fill_constant"], &RULE, |site, op| {
        let text = op.text("str_value").unwrap_or_default();
        let Ok(real) = text.parse::<f64>() else { return UNTOUCHED };
        match op.dtype("dtype") {
            _ if op.input("ValueTensor").is_some() => UNTOUCHED,
            Some(DType::INT64) => integer(site, op, &text, real),
            dtype if real.is_subnormal() && matches!(site.release(), Release::V2_3 | Release::V2_4) => {
                if dtype != Some(DType::FLOAT64) {
                    site.emit(op.clone().with_attr("str_value", ""));
                    return repaired(format!("Paddle {} cannot parse a number as small as {text}", site.release()));
                }
                // Both factors are normal numbers, and a power of two scales exactly.
                let lift = 2f64.powi(100);
                let lifted = site.temp_like(&output(op, "Out")?)?;
                site.emit(
                    op.clone()
                        .with_attr("str_value", format!("{:e}", real * lift).as_str())
                        .with_output("Out", &lifted),
                );
                let result = site.with_number("elementwise_div", &lifted, lift)?;
                site.finish(&result, &output(op, "Out")?);
                repaired(format!("Paddle {} cannot parse a number as small as {text}", site.release()))
            }
            _ => UNTOUCHED,
        }
    });
}

fn integer(site: &mut Site, op: &Op, text: &str, real: f64) -> Step {
    // A C++ stream stops at the first character that is no digit, and x86 turns what is out of range into the minimum.
    let digits = text.split(['.', 'e', 'E']).next().and_then(|digits| digits.parse::<i64>().ok());
    let through_real = Scalar::Real(real).to_i64().unwrap_or(i64::MIN);
    let target_uses_real = site.release() >= Release::V2_3;
    if digits == Some(through_real)
        || site.is_from(Release::V2_3, "how `fill_constant` reads an int64")? == target_uses_real
    {
        return UNTOUCHED;
    }
    let out = output(op, "Out")?;
    if target_uses_real {
        let Some(exact) = digits else { return blocked(format!("`fill_constant` holds {text}, which is no int64")) };
        let zeros = site.temp_like(&out)?;
        site.emit(op.clone().with_attr("str_value", "0").with_attr("value", 0f32).with_output("Out", &zeros));
        let literal = Op::new("assign_value").with_attr("dtype", DType::INT64).with_attr("shape", vec![1]);
        let number = site.produce(literal.with_attr("int64_values", vec![exact]), DType::INT64, &[1]);
        let result = site.binary("elementwise_add", &zeros, &number)?;
        site.finish(&result, &out);
    } else {
        site.emit(op.clone().with_attr("str_value", through_real.to_string().as_str()));
    }
    repaired(format!("Paddle {} would read {text} as another int64", site.release()))
}
