//! Ops that the target lacks and that others add up to exactly.

use super::index_put::{fill_where, index_put};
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
    id: "replaced-op",
    summary: "The target lacks an op that others can stand in for",
    explanation: "Some ops only abbreviate what older ones can say, such as `index_put`, which is what `x[mask] = v` \
        exports as from Paddle 2.5. Others were dropped for a successor. progmig writes them in ops that the target has.",
    advice: "export the model without this op, or with static shapes",
    allowable: false,
};

/// Ops whose successor, or predecessor, has the same slots and attributes and computes the same.
const ALIASES: [(&str, &str); 5] = [
    ("reduce_amax", "reduce_max"),
    ("reduce_amin", "reduce_min"),
    ("flatten", "flatten2"),
    ("squeeze", "squeeze2"),
    ("unsqueeze", "unsqueeze2"),
];

type Formula = fn(&mut Site, &Op) -> Term;

/// Each gives the op's only result.
const FORMULAS: [(&str, Formula); 3] = [("index_put", index_put), ("masked_fill", masked_fill), ("shape64", shape64)];

pub(in crate::rules) fn apply(run: &mut Run) {
    let release = run.release();
    run.each_where(
        |kind| !release.table().has(kind),
        &RULE,
        |site, op| {
            let kind = op.kind();
            if let Some((_, alias)) = ALIASES.iter().find(|(lacking, _)| *lacking == kind) {
                site.emit(op.clone().with_kind(alias));
                return repaired(format!("Paddle {release} has `{alias}` in place of `{kind}`"));
            }
            let formula = FORMULAS.iter().find(|(lacking, _)| *lacking == kind);
            let Some(((_, formula), out)) = formula.zip(op.writes().next()) else { return UNTOUCHED };
            let result = formula(site, op)?;
            site.finish(&result, &out.into());
            repaired(format!("Paddle {release} has no op `{kind}`"))
        },
    );
}

fn masked_fill(site: &mut Site, op: &Op) -> Term {
    let [x, mask, value] = ["x", "mask", "value"].map(|slot| input(op, slot));
    let (mut x, mask, value) = (x?, mask?, value?);
    // The mask may be the larger of the two.
    if site.dims(&x) != site.dims(&op.writes().next().map_or(x.clone(), Into::into)) || site.dims(&x).contains(&-1) {
        let truths = site.cast(&x, DType::BOOL)?;
        let both = site.binary("logical_or", &truths, &mask)?;
        x = site.expand_as(&x, &both)?;
    }
    fill_where(site, &x, &mask, &value)
}

fn shape64(site: &mut Site, op: &Op) -> Term {
    let sizes = site.shape_of(&op.reads().next().ok_or("`shape64` has no input")?.into());
    site.cast(&sizes, DType::INT64)
}
