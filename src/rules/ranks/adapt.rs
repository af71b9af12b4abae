//! Makes each op that touches a 0-D tensor work with `[1]` in its place.

use foldhash::HashSet;

use super::{mixed, placeholder};
use crate::{
    engine::{Obstacle, Site, Step, UNTOUCHED, blocked, input, is_set, output, repaired},
    ops,
    program::{
        DType, Name, Op,
        constant::{self, Constant},
    },
    recipes::{axes::squeeze_into, operands::variable_attrs},
    rules::schemas::takes_variables,
};

/// Ops that do to `[1]` what they do to a 0-D tensor, provided that all their operands have one shape.
#[rustfmt::skip]
const INDIFFERENT: &[&str] = &[
    "allclose", "argsort", "atan2", "bce_loss", "bernoulli", "broadcast_tensors", "cumprod", "cumsum", "dist",
    "equal_all", "expand_as_v2", "expand_v2", "feed", "fetch", "huber_loss", "isclose", "kldiv_loss", "log_softmax",
    "logcumsumexp", "masked_select", "p_norm", "poisson", "prelu", "read_from_array", "searchsorted",
    "sigmoid_cross_entropy_with_logits", "softmax", "sum", "tile", "top_k_v2", "unique", "where", "write_to_array",
];

/// Of a plain op, only what its attributes make or name can be 0-D, or what a branch or a loop writes too.
pub(super) fn may_be_needed(site: &Site, op: &Op) -> bool {
    let makes_one = ops::is_creator(op.kind()) || constant::OPS.contains(&op.kind());
    let may_be_mixed = site.program.blocks.len() > 1;
    site.pads_scalars && (makes_one || may_be_mixed || variable_attrs(op).next().is_some() || !site.is_plain(op))
}

pub(super) fn repair(site: &mut Site, op: &Op) -> Step {
    let kind = op.kind();
    if ops::is_creator(kind) || constant::OPS.contains(&kind) {
        return create(site, op);
    }
    if kind == "tensor_array_to_tensor"
        && is_set(op, "use_stack")
        && site.once(ArraysOfScalars::of).0.contains(&input(op, "X")?)
    {
        site.emit(op.clone().with_attr("use_stack", false).with_attr("axis", 0));
        return repaired("stacking an array of 0-D tensors becomes joining them");
    }
    if kind == "read_from_array"
        && site.fact(&output(op, "Out")?).rank().is_none()
        && site.rank(&output(op, "Out")?) > 0
        && site.once(ArraysOfScalars::of).0.contains(&input(op, "X")?)
    {
        return blocked("this list holds 0-D tensors and others, which the target cannot tell apart");
    }
    if !site.has_scalars() {
        return UNTOUCHED;
    }
    let for_now = mixed::scalars_from(site, op);
    let always = ops::operands(op).chain(op.writes()).filter(|name| site.was_scalar(name));
    let scalars = HashSet::from_iter(always.chain(for_now.iter().map(Name::as_bytes)));
    if scalars.is_empty()
        && takes_variables(site.producer.newest, kind)
        && variable_attrs(op).flat_map(|(_, names)| names).any(|name| site.was_scalar(name.as_bytes()))
    {
        // The op is as it should be, once the variable is declared as [1].
        site.emit(op.clone());
        return repaired(format!("an attribute of `{kind}` names a 0-D tensor"));
    }
    // An op that the target lacks is another rule's to report.
    if scalars.is_empty() || site.schema(kind).is_none() {
        return UNTOUCHED;
    }
    if !ops::runs_a_block(kind) && op.writes().any(|name| scalars.contains(name) && site.is_weight(name)) {
        return blocked("the op updates a 0-D weight, which would lose its value between runs");
    }
    let is_scalar = |name: &[u8]| scalars.contains(name);
    adapt(site, op, ops::operands(op).any(is_scalar), &is_scalar)
}

struct ArraysOfScalars(HashSet<Name>);

impl ArraysOfScalars {
    fn of(site: &mut Site) -> Self {
        let mut arrays = HashSet::default();
        for (block, ops) in site.program.blocks.iter().map(|block| &block.ops).enumerate() {
            site.block = block;
            let writes = ops.iter().filter(|op| op.kind() == "write_to_array");
            let of_scalars = writes.filter(|op| op.input("X").is_some_and(|x| site.was_scalar(x.as_bytes())));
            arrays.extend(of_scalars.filter_map(|op| op.output("Out")));
        }
        Self(arrays)
    }
}

fn create(site: &mut Site, op: &Op) -> Step {
    let has_shape_tensor = op.input("ShapeTensor").or(op.input("ShapeTensorList")).is_some();
    let has_no_literal = op.kind().starts_with("set_value") && (op.input("ValueTensor").is_some() || !has_values(op));
    if has_shape_tensor
        || has_no_literal
        || placeholder::is_filled_by(site, op)
        || op.ints("shape").is_some_and(|shape| !shape.is_empty())
    {
        return UNTOUCHED;
    }
    site.emit(match op.kind() {
        "assign_value" | "truncated_gaussian_random" => op.clone().with_attr("shape", vec![1i32]),
        _ => op.clone().with_attr("shape", vec![1i64]),
    });
    repaired(format!("`{}` makes a 0-D tensor", op.kind()))
}

fn has_values(op: &Op) -> bool {
    Constant::of(op).is_some_and(|constant| constant.holder().is_some())
}

fn adapt(site: &mut Site, op: &Op, reads_scalar: bool, is_scalar: &dyn Fn(&[u8]) -> bool) -> Step {
    let kind = op.kind();
    let holds_scalar = |slot| op.input(slot).is_some_and(|name| is_scalar(name.as_bytes()));
    let gives_scalar = op.output("Out").is_some_and(|name| is_scalar(name.as_bytes()));
    match kind {
        _ if ops::broadcasts(kind) || ops::runs_a_block(kind) => return UNTOUCHED,
        // These take the first element of a lone scale, and give each element of their data a result.
        _ if kind.contains("quantize") || kind == "moving_average_abs_max_scale" => return UNTOUCHED,
        "reshape2" | "reshape" | "expand_v2" | "tile" | "expand_as_v2" if gives_scalar => {
            let result = site.reshape(&input(op, "X")?, &[1])?;
            site.finish(&result, &output(op, "Out")?);
        }
        "transpose2"
        | "transpose"
        | "flip"
        | "reverse"
        | "roll"
        | "squeeze2"
        | "squeeze"
        | "flatten_contiguous_range"
            if holds_scalar("X") =>
        {
            site.finish(&input(op, "X")?, &output(op, "Out")?);
        }
        "unsqueeze2" | "unsqueeze" if holds_scalar("X") => {
            let out = output(op, "Out")?;
            let result = site.reshape(&input(op, "X")?, &vec![1; site.rank(&out).max(1)])?;
            site.finish(&result, &out);
        }
        "stack" if reads_scalar => {
            site.emit(
                Op::new("concat")
                    .with_inputs("X", op.inputs("X"))
                    .with_output("Out", &output(op, "Y")?)
                    .with_attr("axis", 0),
            );
        }
        "shape" if reads_scalar => {
            let result = site.full(0.0, DType::INT32, &[0]);
            site.finish(&result, &output(op, "Out")?);
        }
        "gather" | "index_select" if holds_scalar("Index") && !holds_scalar("X") => {
            if gives_scalar || mixed::is_shapeless(site, &output(op, "Out")?) {
                return UNTOUCHED;
            }
            let axis = site.axis(op, if kind == "gather" { "axis" } else { "dim" }, &input(op, "X")?);
            let axis = axis.ok_or("`gather` has a 0-D index and an axis that is known only at run time")? as i64;
            drop_axis(site, op.clone(), "Out", axis)?;
        }
        "one_hot_v2" | "lookup_table_v2" if reads_scalar => drop_axis(site, op.clone(), "Out", 0)?,
        "sequence_mask" if reads_scalar => drop_axis(site, op.clone(), "Y", 0)?,
        "scatter" if holds_scalar("Ids") && !holds_scalar("X") => {
            if holds_scalar("Updates") {
                return UNTOUCHED;
            }
            let updates = site.unsqueeze(&input(op, "Updates")?, &[0])?;
            site.emit(op.clone().with_input("Updates", &updates));
        }
        // It pads its result only when it is given no axes.
        "nanmedian" if gives_scalar && !reads_scalar => {
            let out = output(op, "Out")?;
            pad_results(site, op, &|name| name == out.as_bytes())?
        }
        _ if ops::flattens(kind) || INDIFFERENT.contains(&kind) => return UNTOUCHED,
        _ if ops::pads_scalar_results(op) && (!reads_scalar || ops::reduction(kind).is_some()) => return UNTOUCHED,
        "arg_max" | "arg_min" if reads_scalar => {
            site.emit(op.clone().with_attr("flatten", true).with_attr("axis", 0i64))
        }
        _ if ops::is_exact(kind) && (!reads_scalar || matches!(kind, "kthvalue" | "mode")) => {
            pad_results(site, op, is_scalar)?
        }
        _ if !reads_scalar && !op.writes().any(|name| is_scalar(name) && site.usage(name).is_read) => {
            return UNTOUCHED;
        }
        _ => {
            return blocked(format!(
                "`{kind}` has a 0-D operand or result, and is not known to work with [1] in its place"
            ));
        }
    }
    repaired(format!("`{kind}` has a 0-D operand or result, and can tell it from [1]"))
}

/// Emits `op`, and removes from its result the axis that `[1]` in place of a 0-D operand has put there.
fn drop_axis(site: &mut Site, op: Op, slot: &str, axis: i64) -> Result<(), Obstacle> {
    let out = output(&op, slot)?;
    let mut dims = site.dims(&out);
    dims.insert(usize::try_from(axis).unwrap_or(0).min(dims.len()), 1);
    let padded = site.temp(site.dtype(&out)?, &dims);
    site.emit(op.with_output(slot, &padded));
    site.replace_with(squeeze_into(&padded, &out, axis))
}

/// Emits `op`, and reshapes each of its 0-D results to `[1]`.
fn pad_results(site: &mut Site, op: &Op, is_scalar: &dyn Fn(&[u8]) -> bool) -> Result<(), Obstacle> {
    let (mut exact, mut reshapes) = (op.clone(), Vec::new());
    for slot in op.output_slots().filter(|slot| slot.arguments().any(is_scalar)) {
        let mut names: Vec<Name> = slot.arguments().map(Name::from).collect();
        for name in names.iter_mut().filter(|name| is_scalar(name.as_bytes())) {
            let scalar = site.temp(site.dtype(name)?, &[]);
            reshapes.push(
                Op::new("reshape2").with_input("X", &scalar).with_output("Out", name).with_attr("shape", vec![1]),
            );
            *name = scalar;
        }
        exact = exact.with_outputs(&String::from_utf8_lossy(slot.name), names);
    }
    site.emit(exact);
    site.emitted.extend(reshapes);
    Ok(())
}
