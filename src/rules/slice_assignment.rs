//! Forms of `set_value` that some releases crash on.

use std::cmp::Ordering;

use super::{
    run::{Run, UNTOUCHED, repaired},
    site::{Site, input, output},
};
use crate::{
    finding::Rule,
    program::{Op, constant::Constant},
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "slice-assignment",
    summary: "A slice assignment has a form that the target fails on",
    explanation: "The `set_value` of Paddle 2.0 has no `steps`, on which every later release crashes, so progmig adds \
        steps of 1. An assignment of no values fails on most releases, and one to an empty slice may before 3.0. \
        Both change nothing, and become a copy.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    run.each_of(&["set_value", "set_value_grad"], &RULE, |site, op| {
        let list = |name| op.ints(name).unwrap_or_default();
        let is_static = |slot| op.input(slot).is_none();
        if op.kind() == "set_value" {
            let release = site.release();
            let fails_without_values = match op.input("ValueTensor") {
                Some(values) => release >= Release::V2_6 && !site.is_home() && site.is_empty(&values),
                None => release != Release::V2_5 && Constant::of(op).and_then(Constant::holder).is_none(),
            };
            if fails_without_values || release < Release::V3_0 && fails_as_empty(site, op) {
                site.finish(&input(op, "Input")?, &output(op, "Out")?);
                return repaired("`set_value` assigns nothing");
            }
        }
        if list("steps").is_empty() && is_static("StepsTensorList") && !list("axes").is_empty() {
            site.emit(op.clone().with_attr("steps", vec![1i64; list("axes").len()]));
            return repaired(format!("`{}` has no `steps`", op.kind()));
        }
        UNTOUCHED
    });
}

/// Whether a fixed slice is empty in a way that the target fails on: equal bounds on 2.2, and crossed ones.
fn fails_as_empty(site: &Site, op: &Op) -> bool {
    let list = |name| op.ints(name).unwrap_or_default();
    let dims = op.input("Input").map(|x| site.dims(&x)).unwrap_or_default();
    let is_empty = |(((axis, start), end), step): (((i64, i64), i64), i64)| {
        let size = dims.get(axis as usize).copied().filter(|size| *size > 0);
        let position = |bound: i64| match size {
            Some(size) if bound < 0 => (size + bound).max(0),
            Some(size) if step > 0 => bound.min(size),
            _ => bound,
        };
        let (first, last) = (position(start), position(end));
        match first.cmp(&last) {
            // These releases step all the way back to an end of -1.
            _ if step < 0 && end == -1 || (first < 0) != (last < 0) => false,
            Ordering::Equal => site.release() < Release::V2_3 && (step > 0 || last > 0),
            order => (order == Ordering::Greater) == (step > 0),
        }
    };
    let is_fixed =
        ["StartsTensorList", "EndsTensorList", "StepsTensorList"].iter().all(|slot| op.input(slot).is_none());
    is_fixed && list("axes").into_iter().zip(list("starts")).zip(list("ends")).zip(list("steps")).any(is_empty)
}
