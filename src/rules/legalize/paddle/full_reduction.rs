//! Reductions over every axis.

use crate::{
    engine::{On, Pattern, Site, Step, UNTOUCHED, is_set, repaired, repaired_unless},
    ops,
    program::Op,
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "full-reduction",
    summary: "A reduction over every axis is written in a way that the target misreads",
    explanation: "Paddle 2.6 writes `x.sum()` with an empty list of axes and `reduce_all` off. Paddle 2.3 to 2.5 then \
        return the input unreduced, with no error, and 2.2 fails. From 2.5, `amax` and `amin` return stray memory \
        when `reduce_all` alone says so. progmig lists every axis and sets `reduce_all`.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Where(|_, kind| ops::reduction(kind).is_some()), &[], list_axes)
        .proof("sweep/max_of_0d_242")];

fn list_axes(site: &mut Site, op: &Op) -> Step {
    let (kind, release) = (op.kind(), site.release());
    let (Some((keep, attr)), Some(x)) = (ops::reduction(kind), op.input("X")) else { return UNTOUCHED };
    let Some(axes) = op.ints(attr).filter(|_| op.reads().count() == 1) else { return UNTOUCHED };
    let is_flagged = is_set(op, "reduce_all");
    let heeds_flag = release < Release::V2_5 || !matches!(kind, "reduce_amax" | "reduce_amin");
    let (copes, way) = match axes.len() {
        0 if release < Release::V2_6 && !site.is_home() => {
            (is_flagged && release >= Release::V2_3, "an empty list of them")
        }
        count if is_flagged && !heeds_flag && (1..site.rank(&x)).contains(&count) => (false, "`reduce_all` alone"),
        _ => return UNTOUCHED,
    };
    // A branch may give a 0-D placeholder for a tensor, in which these releases find no axis.
    let may_lack_axes = site.pads_scalars && site.fact(&x).rank().is_none() && (1..6).contains(&site.rank(&x));
    if may_lack_axes && site.target.tool().is_none() && !is_set(op, keep) {
        let x = site.unsqueeze(&x, &[0])?;
        site.emit(op.clone().with_input("X", &x).with_attr(attr, vec![0]).with_attr("reduce_all", true));
        return repaired(format!("`{kind}` means every axis by {way}"));
    }
    site.emit(op.clone().with_attr(attr, Vec::from_iter(0..site.rank(&x).max(1) as i32)).with_attr("reduce_all", true));
    repaired_unless(copes && site.target.tool().is_none(), format!("`{kind}` means every axis by {way}"))
}
