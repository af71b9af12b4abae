//! Variables that are 0-D in some runs, or rounds of a loop, and have axes in others. Where they hold `[1]` for 0-D as
//! the rest do, nothing tells an output which of the two it is.

use foldhash::HashSet;

use super::placeholder;
use crate::{
    engine::Site,
    ops,
    program::{Name, Op, VarKind},
    rules::legalize::context::neighbours::in_order,
};

/// The results that are 0-D when `op` gives them, and that another op gives axes.
pub(super) fn scalars_from(site: &Site, op: &Op) -> Vec<Name> {
    let is_mixed = |name: &[u8]| site.fact(name).rank().is_none() && site.usage(name).writes > 1;
    if !op.writes().any(is_mixed) {
        return Vec::new();
    }
    let results = ops::infer(op, site.producer.newest, &|name| site.fact(name).into_owned()).into_iter();
    results.filter(|(name, fact)| fact.rank() == Some(0) && is_mixed(name.as_bytes())).map(|(name, _)| name).collect()
}

/// Whether a `[1]` in this tensor may stand for 0-D, or for itself.
pub(super) fn is_ambiguous(site: &mut Site, name: &Name) -> bool {
    let is_open = site.fact(name).rank().is_none() && site.rank(name) > 0;
    may_be_padded(site, name) || is_open && site.once(Joined::of).0.contains(name)
}

/// A `squeeze2` gives the true rank, and a `scale` keeps it.
fn may_be_padded(site: &Site, name: &Name) -> bool {
    let is_exact = || {
        let writers = std::iter::successors(site.writer(name), |op| site.writer(&op.input("X")?));
        writers.take(8).find(|op| !matches!(op.kind(), "assign" | "scale")).is_some_and(|op| op.kind() == "squeeze2")
    };
    is_shapeless(site, name) && !is_exact()
}

/// Whether it is declared as 0-D, and inference cannot tell.
pub(super) fn is_shapeless(site: &Site, name: &Name) -> bool {
    site.var(name).is_some_and(|var| var.kind() == VarKind::TENSOR && var.rank() == 0)
        && site.fact(name).rank().is_none()
}

/// The variables to which branches or loops give 0-D values and others, and those computed from them.
struct Joined(HashSet<Name>);

impl Joined {
    fn of(site: &mut Site) -> Self {
        let ops = site.program.blocks.iter().flat_map(|block| &block.ops);
        let assigned = HashSet::from_iter(ops.filter(|op| op.kind() == "set_value").flat_map(Op::writes));
        // An exporter starts what only a loop sets with a 0-D value, which is no result of the model.
        let is_unset = |name: &[u8]| name.starts_with(b"undefined_var") || assigned.contains(name);
        let mut joined = HashSet::<Name>::default();
        in_order(site, &mut |site, op| {
            let joins = op.kind() == "select_input" && op.inputs("X").iter().any(|x| site.was_scalar(x.as_bytes()));
            let has_axes = |name| site.fact(name).rank() > Some(0);
            let keeps_them = ops::broadcasts(op.kind()) && op.reads().any(has_axes) || op.kind() == "squeeze2";
            if joins || !keeps_them && op.reads().any(|name| joined.contains(name)) {
                joined.extend(op.writes().filter(|name| site.fact(name).rank().is_none()).map(Name::from));
            } else if !placeholder::is_filled_by(site, op) {
                joined.extend(scalars_from(site, op).into_iter().filter(|name| !is_unset(name.as_bytes())));
            }
        });
        Self(joined)
    }
}
