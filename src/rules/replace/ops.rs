//! Ops that the target lacks and that others add up to exactly.

use super::{formulas, index_put::index_put};
use crate::{
    finding::Rule,
    program::{Name, Op},
    rules::{
        formula::Term,
        run::{Run, UNTOUCHED, blocked, repaired},
        site::{Site, input},
    },
    target::Schema,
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
const ALIASES: [(&str, &str); 6] = [
    ("multiclass_nms2", "multiclass_nms3"),
    ("reduce_amax", "reduce_max"),
    ("reduce_amin", "reduce_min"),
    ("flatten", "flatten2"),
    ("squeeze", "squeeze2"),
    ("unsqueeze", "unsqueeze2"),
];

type Formula = fn(&mut Site, &Op) -> Term;

/// Each gives the op's main result.
const FORMULAS: [(&str, Formula); 11] = [
    ("celu", formulas::celu),
    ("channel_shuffle", formulas::channel_shuffle),
    ("cos_sim", formulas::cos_sim),
    ("fill_zeros_like", |site, op| site.full_like(&input(op, "X")?, 0.0)),
    ("index_put", index_put),
    ("lerp", formulas::lerp),
    ("masked_fill", formulas::masked_fill),
    ("one_hot", formulas::one_hot),
    ("pad2d", formulas::pad2d),
    ("pixel_unshuffle", formulas::pixel_unshuffle),
    ("take_along_axis", formulas::take_along_axis),
];

pub(in crate::rules) fn apply(run: &mut Run) {
    let release = run.release();
    // Paddle 2.6 still declares `pad2d`, without a kernel.
    let is_lacking = |kind: &str| !release.table().schema(kind).is_some_and(Schema::has_kernels);
    run.each_where(is_lacking, &RULE, |site, op| {
        let kind = op.kind();
        if let Some((_, alias)) = ALIASES.iter().find(|(lacking, _)| *lacking == kind) {
            site.emit(op.clone().with_kind(alias));
            return repaired(format!("Paddle {release} has `{alias}` in place of `{kind}`"));
        }
        let formula = FORMULAS.iter().find(|(lacking, _)| *lacking == kind);
        let Some(((_, formula), out)) = formula.zip(op.output("Out").or_else(|| op.writes().next().map(Name::from)))
        else {
            return UNTOUCHED;
        };
        if op.writes().any(|name| name != out.as_bytes() && site.flow().is_read(name)) {
            return blocked(format!(
                "Paddle {release} has no op `{kind}`, and its stand-in gives only the main result"
            ));
        }
        let result = formula(site, op)?;
        site.finish(&result, &out);
        repaired(format!("Paddle {release} has no op `{kind}`"))
    });
}
