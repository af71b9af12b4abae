//! `round`, whose ties and options differ between releases.

use crate::{
    engine::{On, Pattern, Remedy::Formula, Route, Site},
    program::{DType, Op},
    recipes::rounding::to_decimals,
    report::Rule,
    target::Behaviour,
};

pub static RULE: Rule = Rule {
    id: "rounding",
    summary: "`round` treats ties or `decimals` differently on the target",
    explanation: "Up to Paddle 3.0, `round` takes a tie away from zero, so 2.5 gives 3. From 3.1 it takes it to the even \
        neighbour and gives 2. Releases before 3.0 also ignore `decimals`, with no error. progmig writes out the \
        scaling and corrects the ties.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] = &[
    Pattern::change(
        &RULE,
        Behaviour::TIES_TO_EVEN,
        &["round"],
        "treats ties",
        [Formula(|site, op| to_decimals(site, op, true)), Formula(|site, op| to_decimals(site, op, false))],
    )
    .when(is_fractional)
    .proof("downgrade/round_half_331"),
    Pattern::fault(&RULE, On::Where(Route::ignores_options_of_3_0), &["round"], "ignores `decimals`")
        .when(|site, op| is_fractional(site, op) && op.int("decimals").is_some_and(|decimals| decimals != 0))
        .formula(|site, op| to_decimals(site, op, site.target.has(Behaviour::TIES_TO_EVEN)))
        .proof("downgrade/round_decimals_300"),
];

fn is_fractional(site: &Site, op: &Op) -> bool {
    !site.dtype_in(op, "X").is_some_and(DType::is_integer)
}
