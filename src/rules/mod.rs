//! The rules, each of which finds one kind of difference and repairs it where it can.

mod census;
mod complex_constant;
mod constant_dtype;
mod constant_form;
mod devices;
mod drift;
mod edge_values;
mod empty_output;
pub(crate) mod files;
mod fill_text;
mod floor_division;
mod flow;
mod formula;
mod full_reduction;
mod half_rounding;
mod limits;
mod negative_index;
mod op_versions;
mod operand_order;
pub(crate) mod producer;
mod ranks;
mod replace;
mod result_dtype;
mod result_shape;
mod reverse_slice;
mod rounding;
mod run;
mod schema;
mod site;
mod slice_assignment;
mod stale_array;
#[cfg(test)]
mod tests;
mod zero_dim;

use self::run::Run;
use crate::{
    finding::{Finding, Rule, shared},
    pir,
    program::Program,
    target::{Producer, Target},
};

/// A walk over the program, and the rules that it reports under.
type Pass = (fn(&mut Run), &'static [&'static Rule]);

/// The only list of rules, in the order in which they run. Each sees the ops that those before it added.
static REGISTRY: &[Pass] = &[
    (producer::apply, &[&producer::FUTURE_RELEASE, &producer::UNKNOWN_PRODUCER]),
    (schema::repeated_attribute::apply, &[]),
    (op_versions::apply, &[&op_versions::RULE]),
    (complex_constant::apply, &[&complex_constant::RULE]),
    (empty_output::apply, &[&empty_output::RULE]),
    (limits::apply, &[&limits::RULE]),
    (schema::tensor_attribute::apply, &[&schema::tensor_attribute::RULE]),
    (edge_values::apply, &[&edge_values::RULE]),
    (reverse_slice::apply, &[&reverse_slice::RULE]),
    (negative_index::apply, &[&negative_index::RULE]),
    (half_rounding::apply, &[&half_rounding::RULE]),
    (fill_text::apply, &[&fill_text::RULE]),
    (floor_division::apply, &[&floor_division::RULE]),
    (rounding::apply, &[&rounding::RULE]),
    (operand_order::apply, &[&operand_order::RULE]),
    (result_dtype::apply, &[&result_dtype::RULE]),
    (replace::cross_entropy::apply, &[&replace::cross_entropy::RULE]),
    (replace::ops::apply, &[&replace::ops::RULE]),
    (replace::options::apply, &[&replace::options::RULE]),
    (full_reduction::apply, &[&full_reduction::RULE]),
    (result_shape::apply, &[&result_shape::RULE]),
    (stale_array::apply, &[&stale_array::RULE]),
    (slice_assignment::apply, &[&slice_assignment::RULE]),
    (constant_dtype::apply, &[&constant_dtype::RULE]),
    (zero_dim::apply, &[&zero_dim::RULE]),
    (constant_form::apply, &[&constant_form::RULE]),
    (schema::kernel::apply, &[&schema::kernel::DTYPE, &schema::kernel::GPU_ONLY]),
    (schema::unknown_op::apply, &[&shared::UNKNOWN_OP]),
    (devices::equivalents::apply, &[&devices::equivalents::RULE]),
    (devices::faults::apply, &[&devices::faults::RULE]),
    (devices::dtypes::apply, &[&devices::dtypes::RULE]),
    (devices::names::apply, &[]),
    (devices::support::apply, &[&devices::support::ARM_ONLY, &devices::support::TRAINING]),
    (schema::unknown_attribute::apply, &[&schema::unknown_attribute::UNKNOWN, &schema::unknown_attribute::DEFAULT]),
    (devices::attributes::apply, &[&devices::attributes::RULE]),
    (schema::attribute_type::apply, &[&schema::attribute_type::RULE]),
    (schema::slots::apply, &[&schema::slots::MISMATCH, &schema::slots::MISSING_OUTPUT]),
    (schema::variable_type::apply, &[&schema::variable_type::RULE]),
];

pub(crate) fn apply(program: &mut Program, producer: Producer, target: Target) -> Vec<Finding> {
    let mut run = Run::new(program, producer, target);
    REGISTRY.iter().for_each(|(pass, _)| pass(&mut run));
    run.findings
}

impl Rule {
    /// Every rule, by id.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        let mut rules: Vec<_> =
            REGISTRY.iter().flat_map(|(_, rules)| *rules).chain(&pir::RULES).chain(&files::RULES).copied().collect();
        rules.sort_by_key(|rule| rule.id);
        rules.into_iter()
    }

    /// The rule with this id.
    pub fn named(id: &str) -> Option<&'static Self> {
        Self::all().find(|rule| rule.id == id)
    }
}
