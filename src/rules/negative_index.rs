//! Indices that count from the end.

use super::{
    formula::Term,
    run::{Run, UNTOUCHED, repaired},
    site::{Site, input},
};
use crate::{
    finding::Rule,
    program::{DType, Name, Op},
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "negative-index",
    summary: "An index may be negative, which the target's op does not count from the end",
    explanation: "From Paddle 3.0, the ops that gather and scatter take a negative index from the end of its axis. Earlier \
        releases fail on it or read stray memory. progmig takes the index modulo the size of the axis, unless it can \
        tell that the index is never negative.",
    advice: "migrate the model",
    allowable: false,
};

/// The op, the slots of its tensor and of its indices, and the attribute that names the axis.
const INDEXERS: [(&str, &str, &str, &str); 8] = [
    ("gather", "X", "Index", "axis"),
    ("gather_nd", "X", "Index", ""),
    ("index_add", "X", "Index", "axis"),
    ("index_select", "X", "Index", "dim"),
    ("put_along_axis", "Input", "Index", "Axis"),
    ("scatter", "X", "Ids", ""),
    ("scatter_nd_add", "X", "Index", ""),
    ("take_along_axis", "Input", "Index", "Axis"),
];

pub(super) fn apply(run: &mut Run) {
    // The repair changes nothing for an index that an earlier release could take, so a doubt needs no settling.
    if run.release() >= Release::V3_0 || run.producer.newest < Release::V3_0 {
        return;
    }
    run.each_of(&INDEXERS.map(|row| row.0), &RULE, |site, op| {
        let Some((kind, tensor, slot, axis)) = INDEXERS.into_iter().find(|row| row.0 == op.kind()) else {
            return UNTOUCHED;
        };
        let (x, index) = (input(op, tensor)?, input(op, slot)?);
        if site.flow().is_non_negative(&index) {
            return UNTOUCHED;
        }
        let sizes = match site.axis(op, axis, &x) {
            _ if kind.contains("_nd") => leading_sizes(site, &x, &index)?,
            Some(axis) => site.size_of(&x, axis, site.dtype(&index)?)?,
            None => {
                // `op-limit` has seen to it that the axis is not negative.
                let (sizes, axis) = (site.shape_of(&x), site.reshape(&input(op, "Axis")?, &[1])?);
                let size = site.shaped(Op::new("gather").with_input("Index", &axis), &sizes, &[1])?;
                site.cast(&size, site.dtype(&index)?)?
            }
        };
        let sizes = if site.rank(&index) == 0 { site.squeeze(&sizes, 0)? } else { sizes };
        let wrapped = site.binary("elementwise_mod", &index, &sizes)?;
        site.emit(op.clone().with_input(slot, &wrapped));
        repaired(format!("the `{kind}` of Paddle {} does not take a negative index", site.release()))
    });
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
