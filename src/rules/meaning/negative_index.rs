//! Indices that count from the end.

use crate::{
    engine::{Done, On, Pattern, Site, Term, data, input},
    program::{DType, Name, Op},
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "negative-index",
    summary: "An index may be negative, which the target's op does not count from the end",
    explanation: "From Paddle 3.0, the ops that gather and scatter take a negative index from the end of its axis. Earlier \
        releases fail on it or read stray memory. progmig takes the index modulo the size of the axis, unless it can \
        tell that the index is never negative.",
    advice: "migrate the model",
    allowable: false,
};

#[rustfmt::skip]
const INDEXERS: &[&str] = &[
    "gather", "gather_nd", "index_add", "index_select", "put_along_axis", "scatter", "scatter_nd_add", "take_along_axis",
];

/// The repair changes nothing for an index that an earlier release could take, so a doubt needs no settling.
pub(super) const ROWS: &[Pattern] = &[Pattern::fault(
    &RULE,
    On::Where(|route, _| route.target.release() < Release::V3_0 && route.crosses(Release::V3_0)),
    INDEXERS,
    "does not take a negative index",
)
.when(|site, op| op.input(index_slot(op)).is_some_and(|index| !site.fact(index).is_non_negative()))
.rewrite(wrap)
.proof("sweep/gather_nd_negative_300")];

fn index_slot(op: &Op) -> &'static str {
    if op.kind() == "scatter" { "Ids" } else { "Index" }
}

fn wrap(site: &mut Site, op: &Op) -> Done {
    let (x, index) = (data(op)?, input(op, index_slot(op))?);
    let attr = ["axis", "dim", "Axis"].into_iter().find(|attr| op.attr(attr).is_some()).unwrap_or_default();
    let sizes = match site.axis(op, attr, &x) {
        _ if matches!(op.kind(), "gather_nd" | "scatter_nd_add") => leading_sizes(site, &x, &index)?,
        Some(axis) => site.size_of(&x, axis, site.dtype(&index)?)?,
        None => {
            let (sizes, axis) = (site.shape_of(&x), site.reshape(&input(op, "Axis")?, &[1])?);
            let axis = site.with_number("elementwise_mod", &axis, site.rank(&x).max(1) as f64)?;
            let size = site.shaped(Op::new("gather").with_input("Index", &axis), &sizes, &[1])?;
            site.cast(&size, site.dtype(&index)?)?
        }
    };
    let sizes = if site.rank(&index) == 0 { site.squeeze(&sizes, 0)? } else { sizes };
    let wrapped = site.binary("elementwise_mod", &index, &sizes)?;
    site.replace_with(op.clone().with_input(index_slot(op), &wrapped))
}

/// The sizes of the axes that the last axis of `index` has coordinates for.
fn leading_sizes(site: &mut Site, x: &Name, index: &Name) -> Term {
    let sizes = site.shape_of(x);
    let leading = match site.dims(index).last() {
        Some(&count @ 0..) => site.slice(&sizes, 0, 0, count)?,
        _ => {
            let count = site.size_of(index, site.rank(index).saturating_sub(1), DType::INT32)?;
            let op = Op::new("slice")
                .with_input("Input", &sizes)
                .with_input("EndsTensor", &count)
                .with_attr("axes", vec![0]);
            let op = op.with_attr("starts", vec![0]).with_attr("ends", vec![-1]).with_attr("infer_flags", vec![-1]);
            site.produce(op, DType::INT32, &[-1])
        }
    };
    site.cast(&leading, site.dtype(index)?)
}
