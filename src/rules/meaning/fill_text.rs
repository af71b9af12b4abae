//! The number that `fill_constant` keeps as text, which releases parse differently.

use crate::{
    engine::{On, Pattern, Site, Step, Term, UNTOUCHED, blocked, output, repaired},
    program::{DType, Op, Scalar},
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "fill-text",
    summary: "The target reads another number from the text of a `fill_constant`",
    explanation: "`fill_constant` keeps its number as text. Up to Paddle 2.2 an int64 is read as an integer, and from 2.3 \
        through a float64, which changes numbers past 2^53. Paddle 2.3 and 2.4 also fail on numbers below 2.2e-308. \
        progmig writes the number that the exporting release would have used, in a way that the target reads exactly.",
    advice: "use a number that a float64 holds exactly",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] = &[
    Pattern::check(&RULE, On::Every, &["fill_constant"], integer).proof("downgrade/fill_constant_331"),
    Pattern::fault(
        &RULE,
        On::Where(|route, _| matches!(route.target.release(), Release::V2_3 | Release::V2_4)),
        &["fill_constant"],
        "cannot parse so small a number",
    )
    .when(|_, op| number(op).is_some_and(|(_, real)| real.is_subnormal()))
    .formula(lifted)
    .proof("patterns/full_subnormal_300"),
];

fn number(op: &Op) -> Option<(String, f64)> {
    let text = op.text("str_value").filter(|_| op.input("ValueTensor").is_none())?;
    text.parse().ok().map(|real| (text, real))
}

fn lifted(site: &mut Site, op: &Op) -> Term {
    let Some((_, real)) = number(op).filter(|_| op.dtype("dtype") == Some(DType::FLOAT64)) else {
        return site.again(op.clone().with_attr("str_value", ""));
    };
    // Both factors are normal numbers, and a power of two scales exactly.
    let lift = 2f64.powi(100);
    let lifted = site.again(op.clone().with_attr("str_value", format!("{:e}", real * lift).as_str()))?;
    site.with_number("elementwise_div", &lifted, lift)
}

fn integer(site: &mut Site, op: &Op) -> Step {
    let Some((text, real)) = number(op).filter(|_| op.dtype("dtype") == Some(DType::INT64)) else { return UNTOUCHED };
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
        let zeros = site.again(op.clone().with_attr("str_value", "0").with_attr("value", 0f32))?;
        let number = site.table(DType::INT64, &[1], [Scalar::Int(exact)].into_iter());
        let result = site.binary("elementwise_add", &zeros, &number)?;
        site.finish(&result, &out);
    } else {
        site.emit(op.clone().with_attr("str_value", through_real.to_string().as_str()));
    }
    repaired(format!("Paddle {} would read {text} as another int64", site.release()))
}
