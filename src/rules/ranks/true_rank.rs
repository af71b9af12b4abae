//! When an output may be 0-D or not, the variables of unknown rank keep their true one, if every op that writes
//! them can be made to give it.

use foldhash::{HashMap, HashSet};

use super::{adapt, mixed, placeholder};
use crate::{
    engine::{Done, Site, Step, UNTOUCHED, blocked, input, output, repaired},
    ops,
    program::{Name, Op, VarKind},
    recipes::axes::squeeze_into,
    rules::legalize::context::neighbours::in_order,
};

const AMBIGUOUS: &str = "may be 0-D in some runs and not in others, which the target cannot tell apart";

struct Plan {
    is_followed: bool,
    /// The variables whose rank follows from another unknown one.
    dependent: HashSet<Name>,
}

impl Plan {
    fn of(site: &mut Site) -> Self {
        let outputs =
            site.program.blocks[0].ops.iter().filter(|op| op.kind() == "fetch").filter_map(|op| op.input("X"));
        site.block = 0;
        let is_needed = site.target.tool().is_none() && outputs.into_iter().any(|x| mixed::is_ambiguous(site, &x));
        let mut plan = Self { is_followed: is_needed, dependent: HashSet::default() };
        if is_needed {
            in_order(site, &mut |site, op| {
                let results = Vec::from_iter(op.writes().filter(|name| is_open(site, name)).map(Name::from));
                if follows_its_operands(site, op) {
                    plan.dependent.extend(results);
                } else if !results.is_empty() {
                    let known = ops::infer(op, site.producer.newest, &|name| site.fact(name).into_owned());
                    let is_known = |name: &Name| known.iter().any(|(of, fact)| of == name && fact.rank().is_some());
                    let is_in_place = op.reads().any(|name| results.iter().any(|it| it.as_bytes() == name));
                    plan.is_followed &= results.iter().all(is_known) && !is_in_place;
                }
            });
        }
        plan
    }
}

fn is_open(site: &Site, name: &[u8]) -> bool {
    let is_tensor = site.var(name).is_some_and(|var| var.kind() == VarKind::TENSOR);
    is_tensor && site.fact(name).rank().is_none() && site.usage(name).is_read
}

fn follows_its_operands(site: &Site, op: &Op) -> bool {
    let is_aligned = ops::broadcasts(op.kind()) && op.int("axis").is_none_or(|axis| axis < 0);
    let gives_one = matches!(&op.outputs("Out")[..], [out] if is_open(site, out.as_bytes()));
    is_aligned && gives_one && (op.kind() == "select_input" || ops::operands(op).any(|name| is_open(site, name)))
}

pub(super) fn repair(site: &mut Site, op: &Op) -> Step {
    let kind = op.kind();
    if !op.reads().chain(op.writes()).any(|name| is_open(site, name)) {
        return UNTOUCHED;
    }
    if !site.once(Plan::of).is_followed {
        return if kind == "fetch" { refuse_ambiguous(site, op) } else { UNTOUCHED };
    }
    let is_dependent = |site: &mut Site| op.writes().any(|name| site.once(Plan::of).dependent.contains(name));
    if kind == "fetch" || ops::runs_a_block(kind) || placeholder::is_filled_by(site, op) {
        return UNTOUCHED;
    }
    if follows_its_operands(site, op) {
        match kind {
            "select_input" if ops::operands(op).any(|name| site.was_scalar(name)) => select_again(site, op)?,
            "assign" | "scale" | "select_input" => return UNTOUCHED,
            _ => placeholder::with_a_spare_axis(site, op)?,
        }
    } else if op.is_stand_in && is_dependent(site) {
        return blocked(format!("this result {AMBIGUOUS}"));
    } else {
        between_conversions(site, op)?;
    }
    repaired(format!("`{kind}` meets a tensor that is 0-D in some runs and not in others"))
}

pub(super) fn refuse_ambiguous(site: &mut Site, fetch: &Op) -> Step {
    if mixed::is_ambiguous(site, &input(fetch, "X")?) { blocked(format!("this output {AMBIGUOUS}")) } else { UNTOUCHED }
}

/// The result of the branch that was not taken cannot be read, so it is the chosen one that loses its axis.
fn select_again(site: &mut Site, op: &Op) -> Done {
    let out = output(op, "Out")?;
    let chosen = site.variable(site.fact(&out).into_owned(), &out)?;
    site.emit(op.clone().with_output("Out", &chosen));
    let (row, scalar) = (site.reshape(&chosen, &[-1])?, site.variable(site.fact(&out).into_owned(), &out)?);
    site.emit(squeeze_into(&row, &scalar, 0));
    let choices = op.inputs("X").into_iter().map(|x| if site.was_scalar(x.as_bytes()) { &scalar } else { &chosen });
    let again = op.clone().with_inputs("X", Vec::from_iter(choices.cloned()));
    site.replace_with(again)
}

/// Gives the op `[1]` for each operand that is 0-D, and takes the axis from each result that should have none.
fn between_conversions(site: &mut Site, op: &Op) -> Done {
    let mut twins = HashMap::<Name, Name>::default();
    for name in Vec::from_iter(op.reads().filter(|name| is_open(site, name)).map(Name::from)) {
        let deeper = site.unsqueeze(&name, &[0])?;
        let padded = site.apply(Op::new("tile").with_attr("repeat_times", vec![1, 1]), &deeper)?;
        let twin = site.variable(site.fact(&name).into_owned(), &name)?;
        site.emit(squeeze_into(&padded, &twin, 0));
        twins.insert(name, twin);
    }
    let mut squeezes = Vec::new();
    for name in mixed::scalars_from(site, op) {
        let twin = site.temp(site.dtype(&name)?, &[]);
        squeezes.push(squeeze_into(&twin, &name, 0));
        twins.insert(name, twin);
    }
    let (op, before) = (op.clone().renamed(|name| twins.get(name)), site.emitted.len());
    adapt::repair(site, &op)?;
    if site.emitted.len() == before {
        site.emit(op);
    }
    site.emitted.extend(squeezes);
    Ok(())
}
