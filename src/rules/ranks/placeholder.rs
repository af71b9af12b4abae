//! The 0-D zero with which an exporter fills a variable that one branch leaves unset, whatever its rank. Paddle 2.6
//! also does that to a tensor which the branch assigns into, and the model then computes with it. So it stays 0-D,
//! as does what a `squeeze` of dynamic sizes leaves.

use foldhash::{HashMap, HashSet};

use crate::{
    engine::{Done, Route, Site, Step, UNTOUCHED, list, repaired, result},
    ops,
    program::{Name, Op},
    recipes::axes::squeeze_into,
    rules::legalize::context::neighbours::in_order,
    target::Release,
};

pub(super) fn is_filled_by(site: &Site, op: &Op) -> bool {
    let is_passed_on = |out: &Name| site.usage(out).leaves_a_branch || site.program.var(site.block, out).is_none();
    op.kind() == "fill_constant" && op.output("Out").is_some_and(|out| is_passed_on(&out) && may_lack_axes(site, &out))
}

fn may_lack_axes(site: &Site, name: &Name) -> bool {
    site.fact(name).rank().is_none() && site.rank(name) > 0
}

fn may_squeeze_all(site: &Site, op: &Op) -> bool {
    op.kind() == "squeeze2" && {
        let (dims, axes) = (site.dims_in(op, "X"), list(op, "axes"));
        dims.iter().all(|size| matches!(size, -1 | 1)) && (axes.is_empty() || axes.len() == dims.len())
    }
}

pub(super) fn concerns(route: Route, kind: &str) -> bool {
    // A `select_input` takes any rank, and its operand from the other branch cannot be read.
    let computes = ops::broadcasts(kind) && kind != "select_input";
    let is_listed = computes || matches!(kind, "broadcast_tensors" | "flatten_contiguous_range");
    is_listed && route.target.tool().is_none() && route.target.release() < Release::V2_5
}

/// Repairs an op that fails on a placeholder, or gives it an axis.
pub(super) fn repair(site: &mut Site, op: &Op) -> Step {
    let kind = op.kind();
    let is_open =
        |site: &mut Site, name: &Name| site.fact(name).rank().is_none() && site.once(Open::of).0.contains(name);
    let operands = op.inputs("X").into_iter().chain(op.input("Y"));
    let (open, others): (Vec<_>, Vec<_>) = operands.partition(|name| is_open(site, name));
    let [x, ..] = &open[..] else { return UNTOUCHED };
    let broadcasts = kind == "broadcast_tensors" || ops::broadcasts(kind) && op.int("axis").is_none_or(|it| it < 0);
    if kind == "flatten_contiguous_range" && op.int("start_axis") == Some(0) && site.rank(&result(op)?) == 1 {
        let row = site.reshape(x, &[-1])?;
        site.conclude(op, &row)?;
    } else if broadcasts && (!others.is_empty() || open.iter().any(|name| name != x)) {
        with_a_spare_axis(site, op)?;
    } else {
        return UNTOUCHED;
    }
    repaired(format!("`{kind}` may meet a tensor that is 0-D in some runs"))
}

/// These releases broadcast no 0-D tensor, and the `[1]` of another would leave an axis too many.
pub(super) fn with_a_spare_axis(site: &mut Site, op: &Op) -> Done {
    let (mut twins, mut squeezes) = (HashMap::<Name, Name>::default(), Vec::new());
    for name in op.reads().map(Name::from).filter(|name| !site.was_scalar(name.as_bytes())).collect::<Vec<_>>() {
        let deeper = site.unsqueeze(&name, &[0])?;
        twins.insert(name, deeper);
    }
    let mut deeper = Vec::new();
    for out in op.outputs("Out") {
        let twin = site.temp(site.dtype(&out)?, &vec![-1; site.rank(&out) + 1]);
        squeezes.push(squeeze_into(&twin, &out, 0));
        deeper.push(twin);
    }
    site.emit(op.clone().renamed(|name| twins.get(name)).with_outputs("Out", deeper));
    site.emitted.extend(squeezes);
    Ok(())
}

/// The variables that may be a placeholder or squeezed to 0-D, or computed from one.
struct Open(HashSet<Name>);

impl Open {
    fn of(site: &mut Site) -> Self {
        let mut open = HashSet::<Name>::default();
        in_order(site, &mut |site, op| {
            if is_filled_by(site, op) || may_squeeze_all(site, op) || op.reads().any(|name| open.contains(name)) {
                open.extend(op.writes().filter(|name| site.fact(name).rank().is_none()).map(Name::from));
            }
        });
        Self(open)
    }
}
