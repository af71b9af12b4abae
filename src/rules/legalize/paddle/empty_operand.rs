//! Ops that take an empty tensor only from Paddle 3. They get one with a spare row instead.

use super::limit::RULE;
use crate::{
    engine::{Done, On, Pattern, Route, Site, is_set, result},
    ops::{self, Dim},
    program::{Name, Op},
    recipes::axes::with_spare_row,
    rules::legalize::context::emptiness::Empty,
    target::Release,
};

pub(super) const ROWS: &[Pattern] =
    &[Pattern::fault(&RULE, On::Where(is_frail), &[], "fails on a tensor that may be empty")
        .rewrite(pad)
        .proof("patterns/empty_selection_sum_331_json")];

/// Paddle 2.2 cannot take the spare row off again.
fn is_frail(Route { producer, target, .. }: Route, kind: &str) -> bool {
    let is_older = (Release::V2_3..Release::V3_0).contains(&target.release()) && producer.newest >= Release::V3_0;
    let is_listed = broadcasts(kind)
        || ops::reduction(kind).is_some()
        || matches!(kind, "arg_max" | "arg_min" | "matmul_v2" | "stack");
    is_older && is_listed && target.tool().is_none()
}

fn broadcasts(kind: &str) -> bool {
    kind.starts_with("elementwise_") || ["equal", "_than"].iter().any(|ending| kind.ends_with(ending))
}

/// What a reduction may be given more of.
fn neutral(kind: &str) -> Option<f32> {
    match kind {
        "reduce_any" | "reduce_sum" => Some(0.0),
        "reduce_all" | "reduce_prod" => Some(1.0),
        _ => None,
    }
}

fn sizes(site: &Site, name: &Name) -> Vec<Dim> {
    site.fact(name).shape.iter().flatten().copied().collect()
}

/// The size that may be 0, unless a spare row would change what the op does.
fn open_size(site: &Site, op: &Op, empty: &Empty) -> Option<Dim> {
    let operands = Vec::from_iter(op.inputs("X").into_iter().chain(op.input("Y")));
    let (x, axis) = operands.iter().find_map(|name| Some((name, empty.axis(site, name)?)))?;
    let (size, from_the_end) = (sizes(site, x)[axis], site.rank(x) - 1 - axis);
    let agrees = |other: &Name| {
        let theirs = sizes(site, other);
        let has_it_once = theirs.iter().filter(|it| **it == size).count() <= 1 && site.fact(other).rank().is_some();
        has_it_once && theirs.into_iter().rev().nth(from_the_end).is_none_or(|it| it == size || it == Dim::Fixed(1))
    };
    let is_safe = match (op.kind(), &operands[..]) {
        ("matmul_v2", [first, weight]) => {
            first == x && from_the_end > 0 && !is_set(op, "trans_x") && site.is_weight(weight) && site.rank(weight) == 2
        }
        (kind, [a, b]) if broadcasts(kind) => {
            op.int("axis").is_none_or(|axis| axis < 0)
                && !site.fact(a).has_shape_of(&site.fact(b))
                && agrees(a)
                && agrees(b)
        }
        _ => operands.iter().all(|other| agrees(other) && sizes(site, other).contains(&size)),
    };
    is_safe.then_some(size)
}

fn pad(site: &mut Site, op: &Op) -> Done {
    let empty = site.once(Empty::of);
    let Some(size) = (!empty.is_none()).then(|| open_size(site, op, &empty)).flatten() else { return Ok(()) };
    let out = result(op)?;
    let kept = sizes(site, &out).iter().position(|it| *it == size);
    let is_plain =
        site.fact(&out).rank().is_some() && op.reads().count() == op.inputs("X").len() + op.inputs("Y").len();
    let Some(value) = neutral(op.kind()).or(kept.map(|_| 1.0)).filter(|_| is_plain) else { return Ok(()) };
    let mut padded = op.clone();
    for slot in ["X", "Y"].into_iter().filter(|slot| op.input(slot).is_some()) {
        let mut names = op.inputs(slot);
        for name in &mut names {
            if let Some(axis) = sizes(site, name).iter().position(|it| *it == size) {
                *name = with_spare_row(site, name, axis, value)?;
            }
        }
        padded = padded.with_inputs(slot, names);
    }
    let Some(axis) = kept else { return site.replace_with(padded) };
    let mut dims = site.dims(&out);
    dims[axis] += i64::from(dims[axis] >= 0);
    let longer = site.produce(padded, site.dtype(&out)?, &dims);
    let exact = site.slice(&longer, axis, 0, -1)?;
    site.conclude(op, &exact)
}
