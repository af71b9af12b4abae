//! Tensors that stand in for attributes.

use crate::{
    engine::{Obstacle, Site},
    program::{AttrType, Name, Op, Value},
};

/// The attributes of `op` that name variables, each with those.
pub(crate) fn variable_attrs(op: &Op) -> impl Iterator<Item = (String, Vec<Name>)> {
    op.attrs().filter_map(|attr| attr.variables().map(|names| (attr.label(), names)))
}

/// `op` with the numbers that `names` hold written into `attr`.
pub(crate) fn with_folded(site: &Site, op: Op, attr: &str, names: &[Name]) -> Result<Op, Obstacle> {
    let numbers: Option<Vec<_>> = names.iter().map(|name| site.constant(name)).collect();
    let declared = site.schema(op.kind().trim_end_matches("_grad")).and_then(|schema| schema.attr(attr));
    let attr_type = declared.map_or(AttrType::INT, |declared| declared.attr_type);
    let value = numbers.and_then(|numbers| Value::Scalars(numbers.concat()).rounded_to(attr_type));
    Ok(op.with_attr(attr, value.ok_or_else(|| format!("`{attr}` is computed at run time"))?))
}

/// Turns each input that `op` has into the attribute that it overrides.
pub(crate) fn with_inputs_folded(site: &Site, op: &Op, overrides: &[(&str, &str)]) -> Result<Op, Obstacle> {
    let mut given = overrides.iter().filter(|(slot, _)| op.input(slot).is_some());
    given.try_fold(op.clone(), |it, (slot, attr)| with_folded(site, it.without_input(slot), attr, &op.inputs(slot)))
}
