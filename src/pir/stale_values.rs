//! Values of a JSON program that a predictor keeps from one run to the next, although a run changes them.

use foldhash::HashSet;

use super::shared_storage::{Passed, is_in_place};
use crate::{
    engine::{On, Pattern, Site, data, data_slot, result},
    program::Name,
    rules::legalize::predictor::{
        self,
        detours::{copy_in_each_run, copy_last},
    },
};

pub(super) const ROWS: &[Pattern] = &[
    Pattern::fault(
        &predictor::RULE,
        On::Every,
        &[],
        "is computed once by a predictor, and its result then overwritten",
    )
    .rewrite(|site, op| match result(op) {
        Ok(out) if !op.is_stand_in && site.once(Spent::of).0.contains(&out) => copy_last(site, op, copy_in_each_run),
        _ => Ok(()),
    })
    .proof("predictors/overwritten_constant_331_json"),
    Pattern::fault(&predictor::RULE, On::Every, &[], "reads a buffer that a predictor takes for a constant")
        .when(|site, op| {
            let is_buffer = |x: Name| site.is_weight(&x) && site.usage(&x).writes > 1;
            (op.is_stand_in || !is_in_place(op))
                && op.origin.is_some()
                && data(op).is_ok_and(is_buffer)
                && op.reads().all(|it| site.is_weight(it))
        })
        .rewrite(|site, op| {
            let current = copy_in_each_run(site, &data(op)?)?;
            site.replace_with(op.clone().with_input(data_slot(op), &current))
        })
        .proof("predictors/call_counter_331_json"),
    Pattern::fault(
        &predictor::RULE,
        On::Every,
        &["index_put"],
        "starts from the result of its last run in a predictor",
    )
    .when(|site, op| !is_in_place(op) && op.input("x").is_some_and(|x| site.program.var(0, x).is_some()))
    .rewrite(|site, op| {
        let own = copy_in_each_run(site, &data(op)?)?;
        site.replace_with(op.clone().with_input("x", &own))
    })
    .proof("predictors/index_put_331_json"),
];

/// The variables that a predictor folds into weights, and that an op may then overwrite.
struct Spent(HashSet<Name>);

impl Spent {
    fn of(site: &mut Site) -> Self {
        let (passed, mut folded, mut spent) = (site.once(Passed::of), HashSet::default(), HashSet::default());
        for op in site.program.ops().filter(|op| op.origin.is_some() && !matches!(op.kind(), "assign_value" | "feed")) {
            if op.reads().all(|name| folded.contains(name) || site.is_weight(name)) {
                for name in op.writes().filter(|name| !site.is_weight(name) && site.tensor_dtype(name).is_some()) {
                    match site.usage(name).writes > 1 || passed.0.contains(name) {
                        true => spent.insert(name.into()),
                        false => folded.insert(name),
                    };
                }
            }
        }
        Self(spent)
    }
}
