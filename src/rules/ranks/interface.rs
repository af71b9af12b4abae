//! Inputs, outputs and weights stay 0-D under their own names, while the ops between them work on `[1]` twins.

use foldhash::{HashMap, HashSet};

use super::RULE;
use crate::{
    engine::{Legalizer, is_scaled},
    ops::Fact,
    program::{Name, Op, Var},
    recipes::axes::squeeze_into,
    report::Severity,
    rules::spell::jit_load::takes_a_desc,
};

/// `scalars` are the 0-D variables of the main block.
pub(super) fn convert(run: &mut Legalizer, scalars: &[Name]) {
    if scalars.is_empty() {
        return;
    }
    let (ops, is_scalar) = (&run.site.program.blocks[0].ops, HashSet::from_iter(scalars));
    let ends = |kind, variable: fn(&Op) -> Option<Name>| -> HashMap<_, _> {
        let ends = ops.iter().filter(|op| op.kind() == kind).filter_map(|op| Some((variable(op)?, op)));
        ends.filter(|(name, _)| is_scalar.contains(name)).collect()
    };
    let (feeds, fetches) = (ends("feed", |op| op.output("Out")), ends("fetch", |op| op.input("X")));
    for name in scalars {
        let (feed, fetch, is_weight) = (feeds.get(name).copied(), fetches.get(name).copied(), run.site.is_weight(name));
        let is_given = feed.is_some() || is_weight;
        let Some(dtype) = run.site.dtype(name).ok().filter(|_| is_given || fetch.is_some()) else { continue };
        let twin = run.site.temp(dtype, &[1]);
        // These releases would refuse a 0-D feed as having the wrong rank.
        let unchecked = |var: Var| if is_weight { var } else { var.with_feed_check(false) };
        // `jit.load` makes no parameter without axes, and then takes the shape from the weights file.
        let declared: &[i64] = if is_weight && takes_a_desc(run.site.route()) { &[1] } else { &[] };
        run.site.redeclare(name, Fact::of(dtype, &[]), |var| unchecked(var).with_tensor(dtype, declared));
        let carried = |what| format!("a 0-D {what} is carried as [1] inside the model");
        if is_given {
            run.report(&RULE, Severity::Repaired, carried(if is_weight { "weight" } else { "input" }), feed);
            let reshape = Op::new("reshape2").with_input("X", name).with_output("Out", &twin);
            run.open_with(reshape.with_attr("shape", vec![1]), feed);
        }
        if fetch.is_some() && (!is_given || run.site.usage(name).writes > 1) {
            run.report(&RULE, Severity::Repaired, carried("output"), fetch);
            let is_scaled = takes_a_desc(run.site.route()) && is_scaled(name);
            let squeezed = if is_scaled { run.site.temp(dtype, &[1]) } else { name.clone() };
            if is_scaled {
                run.site.redeclare(&squeezed, Fact::of(dtype, &[]), |var| var.with_tensor(dtype, &[]));
            }
            run.close_with(squeeze_into(&twin, &squeezed, 0), fetch);
            if is_scaled {
                let copy = Op::new("scale").with_input("X", &squeezed).with_output("Out", name);
                let copy = copy.with_attr("scale", 1f32).with_attr("bias", 0f32).with_attr("bias_after_scale", true);
                run.close_with(copy, fetch);
            }
        }
        run.twins().insert(name.clone(), twin);
    }
}
