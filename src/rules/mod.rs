//! The rules, each of which finds one kind of difference and repairs it where it can. A folder holds those of a phase.

mod admit;
pub(crate) mod files;
mod hints;
pub(crate) mod legalize;
pub(crate) mod meaning;
mod ranks;
mod schemas;
mod spell;
#[cfg(test)]
mod tests;
mod verify;

use std::sync::LazyLock;

pub(crate) use self::{admit::producer::overruled, hints::is_hint, spell::training_outputs};
use crate::{
    engine::{Legalizer, Pattern, Phase, Route, Site, UNKNOWN_PRODUCER},
    program::Program,
    report::{Finding, Rule},
};

static PATTERNS: LazyLock<Vec<(Phase, Pattern)>> = LazyLock::new(|| {
    let rows = |phase, rows: &'static [&[Pattern]]| rows.iter().copied().flatten().map(move |row| (phase, *row));
    (rows(Phase::Admit, admit::ROWS))
        .chain(rows(Phase::Meaning, meaning::ROWS))
        .chain(legalize::patterns().map(|pattern| (Phase::Legalize, pattern)))
        .chain(rows(Phase::Ranks, ranks::ROWS))
        .chain(rows(Phase::Tools, legalize::tools::ROWS))
        .chain(rows(Phase::Spell, spell::ROWS))
        .chain(rows(Phase::Verify, verify::ROWS))
        .collect()
});

/// Every rule of a ProgramDesc, some of them more than once.
pub(crate) fn all() -> impl Iterator<Item = &'static Rule> {
    let without_patterns =
        [&UNKNOWN_PRODUCER, &meaning::stale_array::RULE, &verify::ARM_ONLY, &legalize::tools::rounding::RULE];
    PATTERNS.iter().map(|(_, pattern)| pattern.rule).chain(admit::RULES).chain(without_patterns)
}

/// Rewrites `program` for its target.
pub(crate) fn apply(program: &mut Program, route: Route) -> Vec<Finding> {
    let undone = legalize::predictor::undo::detours(program, route);
    let completed = legalize::tools::branches::complete(program, route.target);
    let reordered = spell::output_order::judge(program, route);
    let mut run = Legalizer::new(Site::new(program, route), &PATTERNS);
    if admit::admits(&mut run) {
        ranks::begin(&mut run);
        run.walk();
        meaning::stale_array::reset(&mut run);
        ranks::end(&mut run);
        admit::empty_output::warn_of_no_boxes(&mut run);
        spell::jit_load::warn_of_weights(&mut run);
        legalize::tools::names::keep(&mut run);
        legalize::tools::weights::judge(&mut run);
        legalize::tools::rounding::judge(&mut run);
    }
    let (patch, mut findings) = run.finish();
    patch.apply(program);
    spell::output_order::restore(program, route);
    findings.extend(undone.into_iter().chain(completed).chain(reordered));
    findings
}
