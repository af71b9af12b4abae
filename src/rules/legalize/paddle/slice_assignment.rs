//! Forms of `set_value` that some releases crash on, or get wrong.

use std::cmp::Ordering;

use crate::{
    engine::{Done, On, Pattern, Site, data, has_any, list},
    program::{Op, constant::Constant},
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "slice-assignment",
    summary: "A slice assignment has a form that the target fails on or gets wrong",
    explanation: "The `set_value` of Paddle 2.0 has no `steps`, on which every later release crashes, so progmig adds \
        steps of 1. An assignment of no values fails on most releases, and one to an empty slice may before 3.0. \
        Both change nothing, and become a copy. Up to 2.4, a value with more axes than the slice is assigned with the \
        opposite sign, and from 3.1 it may fail, so progmig drops those axes. A model that was exported with that sign is \
        blocked for later releases.",
    advice: "drop the spare axes of the assigned value, and export again",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] = &[
    Pattern::fault(&RULE, On::Every, &["set_value"], "fails when it assigns nothing")
        .when(|site, op| fails_without_values(site, op) || site.release() < Release::V3_0 && fails_as_empty(site, op))
        .formula(|_, op| data(op))
        .proof("values/sv_empty_slice_262"),
    Pattern::fault(&RULE, On::Every, &["set_value", "set_value_grad"], "crashes without `steps`")
        .when(|_, op| {
            list(op, "steps").is_empty() && !has_any(op, &["StepsTensorList"]) && !list(op, "axes").is_empty()
        })
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("steps", vec![1i64; list(op, "axes").len()])))
        .proof("upgrade/sv_int32_202"),
    Pattern::fault(&RULE, On::Limit(Release::V2_5), &["set_value"], "negates a value with more axes than its range")
        .when(|site, op| spare_axes(site, op) > 0)
        .rewrite(drop_spare_axes)
        .proof("sweep/setitem_of_deeper_value_262"),
    Pattern::fault(
        &RULE,
        On::Where(|route, _| route.producer.newest < Release::V2_5 && route.target.release() >= Release::V2_5),
        &["set_value"],
        "does not negate a value with more axes than its range, as the exporting release does",
    )
    .when(|site, op| spare_axes(site, op) > 0)
    .proof("refused/negated_assignment_242"),
];

/// For JSON too, whose view meets no other row of this file.
pub(crate) const SINGLE_ELEMENT: Pattern = Pattern::fault(
    &RULE,
    On::Where(|route, _| route.producer.oldest < Release::V3_1 && route.target.release() >= Release::V3_1),
    &["set_value"],
    "fails on a value with more axes than a tensor of one element",
)
.when(|site, op| {
    let is_negated = site.producer.newest < Release::V2_5;
    !is_negated && spare_axes(site, op) > 0 && site.dims_in(op, "Input").iter().all(|size| size.abs() == 1)
})
.rewrite(drop_spare_axes)
.proof("patterns/setitem_of_all_by_a_deeper_value_262");

fn drop_spare_axes(site: &mut Site, op: &Op) -> Done {
    let spare = spare_axes(site, op);
    let Some(value) = op.input("ValueTensor") else {
        return site.replace_with(op.clone().with_attr("shape", list(op, "shape").split_off(spare)));
    };
    let value = (0..spare).try_fold(value, |value, _| site.squeeze(&value, 0))?;
    site.replace_with(op.clone().with_input("ValueTensor", &value))
}

/// How many more axes the value has than the range, which is never 0-D on these releases.
fn spare_axes(site: &Site, op: &Op) -> usize {
    let own = op.input("ValueTensor").map_or_else(|| list(op, "shape").len(), |value| site.rank(&value));
    if own < 2 {
        return 0;
    }
    let kept = site.dims_in(op, "Input").len().saturating_sub(list(op, "decrease_axes").len());
    own.saturating_sub((kept + list(op, "none_axes").len()).max(1))
}

fn fails_without_values(site: &Site, op: &Op) -> bool {
    match op.input("ValueTensor") {
        Some(values) => site.release() >= Release::V2_6 && !site.is_home() && site.fact(values).is_empty(),
        None => site.release() != Release::V2_5 && Constant::of(op).and_then(Constant::holder).is_none(),
    }
}

/// Whether a fixed slice is empty in a way that the target fails on: equal bounds on 2.2, and crossed ones.
fn fails_as_empty(site: &Site, op: &Op) -> bool {
    let list = |name| list(op, name);
    let is_empty = |(((axis, start), end), step): (((i64, i64), i64), i64)| {
        if start == 0 && end > 0 && step > 0 {
            return false;
        }
        let size = site.dims_in(op, "Input").get(axis as usize).copied().filter(|size| *size > 0);
        let position = |bound: i64| match size {
            Some(size) if bound < 0 => (size + bound).max(0),
            Some(size) if step > 0 => bound.min(size),
            _ => bound,
        };
        let highest = size.filter(|_| step < 0).map_or(i64::MAX, |size| size - 1);
        let (first, last) = (position(start).min(highest), position(end));
        match first.cmp(&last) {
            // These releases step all the way back to an end of -1.
            _ if step < 0 && end == -1 || (first < 0) != (last < 0) => false,
            Ordering::Equal => site.release() < Release::V2_3 && (step > 0 || last > 0),
            order => (order == Ordering::Greater) == (step > 0),
        }
    };
    let is_fixed = !has_any(op, &["StartsTensorList", "EndsTensorList", "StepsTensorList"]);
    is_fixed && list("axes").into_iter().zip(list("starts")).zip(list("ends")).zip(list("steps")).any(is_empty)
}
