//! The rules, each of which finds one kind of difference and repairs it where it can.

mod complex_constant;
mod constant_form;
mod flow;
mod formula;
mod op_versions;
mod producer;
mod run;
mod site;

use self::run::Run;
use crate::{
    finding::{Finding, Rule},
    pir,
    program::Program,
    target::{Producer, Target},
};

/// A walk over the program, and the rules that it reports under.
type Pass = (fn(&mut Run), &'static [&'static Rule]);

/// The only list of rules, in the order in which they run. Each sees the ops that those before it added.
static REGISTRY: &[Pass] = &[
    (producer::apply, &[&producer::FUTURE_RELEASE, &producer::UNKNOWN_PRODUCER]),
    (op_versions::apply, &[&op_versions::RULE]),
    (complex_constant::apply, &[&complex_constant::RULE]),
    (constant_form::apply, &[&constant_form::RULE]),
];

pub(crate) fn apply(program: &mut Program, producer: Producer, target: Target) -> Vec<Finding> {
    let mut run = Run::new(program, producer, target);
    REGISTRY.iter().for_each(|(pass, _)| pass(&mut run));
    run.findings
}

impl Rule {
    /// Every rule, by id.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        let mut rules: Vec<_> = REGISTRY.iter().flat_map(|(_, rules)| *rules).chain(&pir::RULES).copied().collect();
        rules.sort_by_key(|rule| rule.id);
        rules.into_iter()
    }

    /// The rule with this id.
    pub fn named(id: &str) -> Option<&'static Self> {
        Self::all().find(|rule| rule.id == id)
    }
}
