//! `round`, whose ties and options differ between releases.

use super::{
    formula::Term,
    run::{Run, UNTOUCHED, repaired},
    site::{Site, input, output},
};
use crate::{finding::Rule, program::Name, target::Release};

pub(super) static RULE: Rule = Rule {
    id: "rounding",
    summary: "`round` treats ties or `decimals` differently on the target",
    explanation: "Up to Paddle 3.0, `round` takes a tie away from zero, so 2.5 gives 3. From 3.1 it takes it to the even \
        neighbour and gives 2. Releases before 3.0 also ignore `decimals`, with no error. progmig writes out the \
        scaling and corrects the ties.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    run.each_of(&["round"], &RULE, |site, op| {
        let (x, release) = (input(op, "X")?, site.release());
        // A stand-in rounds what is a whole number already, but for the error of a division.
        if op.is_stand_in || site.dtype(&x)?.is_integer() {
            return UNTOUCHED;
        }
        let wants_even = site.is_from(Release::V3_1, "how `round` treats ties")?;
        let ties_differ = wants_even != (release >= Release::V3_1);
        let decimals = op.int("decimals").unwrap_or(0);
        if !ties_differ && (decimals == 0 || release >= Release::V3_0) {
            return UNTOUCHED;
        }
        let factor = 10f64.powf(decimals.unsigned_abs() as f64);
        let (there, back) =
            if decimals > 0 { ("elementwise_mul", "elementwise_div") } else { ("elementwise_div", "elementwise_mul") };
        let scaled = if decimals == 0 { x } else { site.with_number(there, &x, factor)? };
        let mut result = site.unary("round", &scaled)?;
        if ties_differ {
            result = correct_ties(site, &scaled, &result, wants_even)?;
        }
        if decimals != 0 {
            result = site.with_number(back, &result, factor)?;
        }
        site.finish(&result, &output(op, "Out")?);
        repaired(match (ties_differ, wants_even) {
            (true, true) => format!("the model rounds ties to even, and Paddle {release} away from zero"),
            (true, false) => format!("the model rounds ties away from zero, and Paddle {release} to even"),
            (false, _) => format!("Paddle {release} ignores the `decimals` of `round`"),
        })
    });
}

fn correct_ties(site: &mut Site, x: &Name, rounded: &Name, wants_even: bool) -> Term {
    let error = site.binary("elementwise_sub", x, rounded)?;
    let distance = site.unary("abs", &error)?;
    // `equal` allows floats a small difference on some releases.
    let is_tie = site.with_number("greater_equal", &distance, 0.5)?;
    let at_tie = if wants_even {
        let half = site.with_number("elementwise_mul", x, 0.5)?;
        let half = site.unary("round", &half)?;
        site.with_number("elementwise_mul", &half, 2.0)?
    } else {
        let sign = site.unary("sign", x)?;
        let step = site.with_number("elementwise_mul", &sign, 0.5)?;
        site.binary("elementwise_add", x, &step)?
    };
    site.select(&is_tie, &at_tie, rounded)
}
